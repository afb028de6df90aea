//! The one walk of a value against its schema. A [`Report`] decides whether the walk stops at
//! the first fault, for a verdict, or goes on, for an explanation.

use serde_json::Value;

use super::Validator;
use super::format::Format;
use super::node::{
    ArrayRules, Bound, Node, NodeId, ObjectRules, Pattern, Size, StringRules, Types,
};
use crate::json::{Address, Json, Number, Shape, equal, first_repeat, same_short_text};

/// The walk is over.
pub(super) struct Stop;

pub(super) type Walk = Result<(), Stop>;

/// What is wrong with a value, before it is put into words.
pub(super) enum Problem<'p> {
    Type(&'p Node),
    NotAllowed(&'p [Value]),
    Bound(&'p Bound),
    /// The bounds, the length found, and what was counted.
    Size(Size, usize, &'static str),
    Pattern(&'p Pattern, &'p Node),
    Format(&'p Format),
    Repeat(usize, usize),
    Contains(NodeId, Size, usize),
    /// The value is under a key that its object does not allow. Holds the keys it does allow.
    Unknown(Option<&'p ObjectRules>),
    BadName(NodeId),
    /// The value is an object that lacks this key.
    Missing(&'p str, &'p ObjectRules),
    MissingCompanion {
        key: &'p str,
        of: &'p str,
    },
    MissingTag(&'p str, &'p [Value]),
    NoBranch(&'p [NodeId]),
    SeveralBranches(&'p [NodeId]),
    Excluded(NodeId),
}

#[derive(Clone, Copy)]
pub(crate) enum Child<'a> {
    Key(&'a str),
    Index(usize),
}

pub(super) trait Report<'a, J: Json<'a>> {
    const EXPLAINS: bool;

    fn fault(&mut self, value: J, problem: Problem<'_>) -> Walk;

    fn enter(&mut self, _child: Child<'a>, _parent: J) {}

    fn leave(&mut self) {}

    /// Nothing more is to be said about `key` of the current object.
    fn settle(&mut self, _key: &str) {}
}

pub(super) struct Verdict;

impl<'a, J: Json<'a>> Report<'a, J> for Verdict {
    const EXPLAINS: bool = false;

    #[inline(always)]
    fn fault(&mut self, _: J, _: Problem<'_>) -> Walk {
        Err(Stop)
    }
}

/// By node and value: whether it passed, and whether it needs rewriting.
type Memo = foldhash::HashMap<(NodeId, Address), (bool, bool)>;

/// The state of one walk. It must not outlive a change to the value.
pub(crate) struct Checker<'v> {
    pub(super) validator: &'v Validator,
    /// A valid number is written in a way that decoding would refuse or round. See [`Self::fits`].
    pub(super) needs_rewriting: bool,
    pub(super) gave_up: bool,
    pub(super) logic_depth: usize,
    pub(super) logic_visits: usize,
    /// Those of them that `memo` saves from being made again.
    pub(super) remembered_visits: usize,
    pub(super) memo: Option<Box<Memo>>,
}

impl<'v> Checker<'v> {
    #[inline]
    pub(crate) fn new(validator: &'v Validator) -> Self {
        Self {
            validator,
            needs_rewriting: false,
            gave_up: false,
            logic_depth: 0,
            logic_visits: 0,
            remembered_visits: 0,
            memo: None,
        }
    }

    /// Whether the value nests too deeply through references and unions to be judged.
    pub(crate) fn gave_up(&self) -> bool {
        self.gave_up
    }

    #[inline(always)]
    pub(crate) fn passes<'a>(&mut self, id: NodeId, value: impl Json<'a>) -> bool {
        self.visit(id, value, &mut Verdict).is_ok()
    }

    /// Whether `value` passes with every integer written as one. The standard lets `7.0` be an
    /// integer, but neither serde nor `Value::as_i64` does. Nor may a decimal lose digits to a float.
    #[inline]
    pub(crate) fn fits<'a>(&mut self, id: NodeId, value: impl Json<'a>) -> bool {
        self.needs_rewriting = false;
        self.passes(id, value) && !self.needs_rewriting && !self.gave_up
    }

    /// Settles the commonest cases in line, and leaves the rest to [`Self::visit_fully`].
    #[inline(always)]
    pub(super) fn visit<'a, J: Json<'a>>(
        &mut self,
        id: NodeId,
        value: J,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        let node = self.validator.node(id);
        if node.fast_accept.contains(value.shape()) {
            return Ok(());
        }
        let is_only = |types| node.types == types && node.allowed.is_none() && node.logic.is_none();
        match (value.shape(), &node.object, &node.array) {
            (Shape::Object(len), Some(rules), _) if is_only(Types::OBJECT) => {
                self.object(rules, value, len, report)
            }
            (Shape::Array(len), _, Some(rules)) if is_only(Types::ARRAY) => {
                self.array(rules, value, len, report)
            }
            _ => self.visit_fully(id, node, value, report),
        }
    }

    #[inline(never)]
    fn visit_fully<'a, J: Json<'a>>(
        &mut self,
        id: NodeId,
        node: &Node,
        value: J,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        let shape = value.shape();
        if let Some(allowed) = &node.allowed
            && !is_among(value, allowed)
        {
            return report.fault(value, Problem::NotAllowed(allowed));
        }
        if !node.types.meets(Types::of(shape)) {
            return report.fault(value, Problem::Type(node));
        }
        match shape {
            Shape::Object(len) => {
                if let Some(rules) = &node.object {
                    self.object(rules, value, len, report)?;
                }
            }
            Shape::Array(len) => {
                if let Some(rules) = &node.array {
                    self.array(rules, value, len, report)?;
                }
            }
            Shape::String(text) => {
                if let Some(rules) = &node.string {
                    string(node, rules, value, text, report)?;
                }
                if let Some(range) = &node.range {
                    for bound in range.broken_by(shape) {
                        report.fault(value, Problem::Bound(bound))?;
                    }
                }
            }
            Shape::Number(found) => {
                self.needs_rewriting |= matches!(found, Number::Float(_))
                    && (!node.types.meets(Types::FRACTION)
                        || (node.is_decimal() && value.is_long_decimal()));
                number(&node.bounds, value, found, report)?;
            }
            Shape::Null | Shape::Bool(_) => {}
        }
        match &node.logic {
            Some(logic) => self.logic(id, logic, value, report),
            None => Ok(()),
        }
    }

    #[inline(always)]
    pub(super) fn visit_child<'a, J: Json<'a>>(
        &mut self,
        id: NodeId,
        (child, value): (Child<'a>, J),
        parent: J,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        report.enter(child, parent);
        self.visit(id, value, report)?;
        report.leave();
        Ok(())
    }

    #[inline(never)]
    fn array<'a, J: Json<'a>>(
        &mut self,
        rules: &ArrayRules,
        array: J,
        len: usize,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        if !rules.len.allows(len) {
            report.fault(array, Problem::Size(rules.len, len, "item"))?;
        }
        for (index, item) in array.items().enumerate() {
            let Some(node) = rules.item(index) else { break };
            self.visit_child(node, (Child::Index(index), item), array, report)?;
        }
        if rules.unique
            && let Some((earlier, later)) = first_repeat(array)
        {
            report.fault(array, Problem::Repeat(earlier, later))?;
        }
        if let Some((node, wanted)) = rules.contains {
            let found = array
                .items()
                .filter(|item| self.passes(node, *item))
                .count();
            if !wanted.allows(found) {
                report.fault(array, Problem::Contains(node, wanted, found))?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn object<'a, J: Json<'a>>(
        &mut self,
        rules: &ObjectRules,
        object: J,
        len: usize,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        let has_key_rules = !rules.patterns.is_empty() || rules.names.is_some();
        let mut required_seen = 0;
        // Keys mostly come in the order of the schema, so that is tried before the hash table.
        let mut expected = 0;
        for (key, value) in object.entries() {
            let position = match rules.properties.get(expected) {
                Some(property) if same_short_text(&property.name, key) => Some(expected),
                _ => rules.position(key),
            };
            if let Some(position) = position {
                let property = &rules.properties[position];
                expected = position + 1;
                required_seen += usize::from(property.required);
                self.visit_child(property.node, (Child::Key(key), value), object, report)?;
            }
            if position.is_none() || has_key_rules {
                report.enter(Child::Key(key), object);
                self.other_key_rules(rules, (key, value), position.is_some(), report)?;
                report.leave();
            }
        }
        if required_seen < rules.required.len()
            || rules.len != Size::ANY
            || !rules.companions.is_empty()
        {
            key_set_rules(rules, object, len, report)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn other_key_rules<'a, J: Json<'a>>(
        &mut self,
        rules: &ObjectRules,
        (key, value): (&str, J),
        mut is_known: bool,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        if let Some(names) = rules.names
            && !Checker::new(self.validator).passes(names, &Value::from(key))
        {
            report.fault(value, Problem::BadName(names))?;
        }
        for node in rules.matching_patterns(key) {
            is_known = true;
            self.visit(node, value, report)?;
        }
        match rules.additional {
            Some(node) if !is_known => self.undeclared(node, value, Some(rules), report),
            _ => Ok(()),
        }
    }

    pub(super) fn undeclared<'a, J: Json<'a>>(
        &mut self,
        id: NodeId,
        value: J,
        declared: Option<&ObjectRules>,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        match self.validator.node(id).types {
            Types::NONE => report.fault(value, Problem::Unknown(declared)),
            _ => self.visit(id, value, report),
        }
    }
}

#[inline]
fn is_among<'a>(value: impl Json<'a>, allowed: &[Value]) -> bool {
    match value.text() {
        Some(text) => allowed.iter().any(|candidate| candidate == text),
        None => allowed.iter().any(|candidate| equal(value, candidate)),
    }
}

#[inline(never)]
fn key_set_rules<'a, J: Json<'a>>(
    rules: &ObjectRules,
    object: J,
    len: usize,
    report: &mut impl Report<'a, J>,
) -> Walk {
    if !rules.len.allows(len) {
        report.fault(object, Problem::Size(rules.len, len, "key"))?;
    }
    for key in rules
        .required
        .iter()
        .filter(|key| object.field(key).is_none())
    {
        report.fault(object, Problem::Missing(key, rules))?;
    }
    for (of, key) in &rules.companions {
        if object.field(of).is_some() && object.field(key).is_none() {
            report.fault(object, Problem::MissingCompanion { key, of })?;
        }
    }
    Ok(())
}

#[inline(never)]
fn string<'a, J: Json<'a>>(
    node: &Node,
    rules: &StringRules,
    value: J,
    text: &str,
    report: &mut impl Report<'a, J>,
) -> Walk {
    let chars = if rules.chars == Size::ANY {
        0
    } else {
        text.chars().count()
    };
    if !rules.chars.allows(chars) {
        report.fault(value, Problem::Size(rules.chars, chars, "character"))?;
    }
    if let Some(pattern) = &rules.pattern
        && !pattern.regex.is_match(text)
    {
        report.fault(value, Problem::Pattern(pattern, node))?;
    }
    match rules.format {
        Some(format) if !format.allows(text) => report.fault(value, Problem::Format(format)),
        _ => Ok(()),
    }
}

#[inline(never)]
fn number<'a, J: Json<'a>>(
    bounds: &[Bound],
    value: J,
    number: Number,
    report: &mut impl Report<'a, J>,
) -> Walk {
    let mut reported = false;
    for bound in bounds.iter().filter(|bound| !bound.allows(number)) {
        // The Rust type's own range is mentioned only if no bound of the schema is broken.
        if bound.printed || !reported {
            report.fault(value, Problem::Bound(bound))?;
        }
        reported = true;
    }
    Ok(())
}
