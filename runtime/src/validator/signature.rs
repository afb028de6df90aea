//! A schema in a line: `search(query: string, limit?: integer 1..100 = 10)`.

use super::Validator;
use super::node::{ArrayRules, Bound, Node, NodeId, ObjectRules, Relation, Size, Types};
use crate::Limits;
use crate::text::{list, shorten};

/// Deeper objects and arrays are only named. The model has the schema for those.
const LEVELS: usize = 3;

/// A value that is missing altogether is shown further down, so that one retry can supply it.
const MISSING_LEVELS: usize = 8;

/// Past this many nodes the rest are only named, which bounds the line for any schema.
const MAX_NODES: usize = 400;

impl Validator {
    fn writer<'w>(&'w self, limits: &'w Limits, is_detailed: bool) -> Writer<'w> {
        Writer {
            validator: self,
            limits,
            nodes_left: MAX_NODES,
            is_detailed,
        }
    }

    /// How to call the tool `name`: one form for each branch when the root is a union.
    pub(crate) fn usage(&self, name: &str, limits: &Limits) -> String {
        let mut writer = self.writer(limits, false);
        let forms = self.root_forms().into_iter().take(limits.listed_names);
        let forms = forms.map(|form| format!("{name}({})", writer.parameters(form)));
        forms.collect::<Vec<_>>().join(" or ")
    }

    /// What fits any of `branches`.
    pub(super) fn signature(&self, branches: &[NodeId], limits: &Limits) -> String {
        self.writer(limits, true).union(branches, LEVELS)
    }

    /// What fits a property of an object at `depth`, unless the usage line says it all.
    pub(super) fn beyond_usage(&self, id: NodeId, depth: usize, limits: &Limits) -> Option<String> {
        let whole = self.writer(limits, true).node(id, MISSING_LEVELS);
        let Some(levels) = LEVELS.checked_sub(depth) else {
            return Some(whole);
        };
        // A minimum length of 1 on required text is obvious, so it is not shown.
        let rules = self.resolve(id).string.as_deref();
        let non_empty = Size {
            min: 1,
            ..Size::ANY
        };
        let is_obvious =
            rules.is_some_and(|rules| rules.chars == non_empty && rules.pattern.is_none());
        (!is_obvious && whole != self.writer(limits, false).node(id, levels)).then_some(whole)
    }
}

struct Writer<'w> {
    validator: &'w Validator,
    limits: &'w Limits,
    nodes_left: usize,
    /// Shows patterns and lengths too, which would crowd a usage line.
    is_detailed: bool,
}

impl Writer<'_> {
    fn parameters(&mut self, form: &Node) -> String {
        let validator = self.validator;
        let parts = form.logic.iter().flat_map(|logic| &logic.all);
        let objects = std::iter::once(form)
            .chain(parts.map(|id| validator.resolve(*id)))
            .filter_map(|node| node.object.as_deref())
            .take(self.limits.listed_names);
        let mut fields: Vec<_> = objects.map(|rules| self.fields(rules, LEVELS)).collect();
        fields.retain(|fields| !fields.is_empty());
        fields.join(", ")
    }

    fn node(&mut self, id: NodeId, levels: usize) -> String {
        let node = self.validator.resolve(id);
        let levels = if self.nodes_left == 0 { 0 } else { levels };
        self.nodes_left = self.nodes_left.saturating_sub(1);
        if let Some(allowed) = &node.allowed {
            let values = allowed.iter().map(|value| self.value(value));
            return self.alternatives(values.collect());
        }
        let union = node.logic.as_ref().and_then(|logic| logic.unions.first());
        if let Some(union) = union
            && levels > 0
            && node.object.is_none()
        {
            return self.union(&union.branches, levels);
        }
        let types = match (self.validator.node(id).admits, &node.object) {
            (Types::ANY, None) => return "any".to_owned(),
            (Types::ANY, Some(_)) => Types::OBJECT,
            (Types::NONE, _) => return "nothing".to_owned(),
            (types, _) => types,
        };
        types
            .names()
            .map(|name| self.typed(name, node, levels))
            .collect::<Vec<_>>()
            .join("|")
    }

    fn value(&self, value: &serde_json::Value) -> String {
        shorten(&value.to_string(), self.limits.echoed_chars).into_owned()
    }

    fn union(&mut self, branches: &[NodeId], levels: usize) -> String {
        let branches = branches
            .iter()
            .map(|branch| self.node(*branch, levels))
            .collect();
        self.alternatives(branches)
    }

    fn alternatives(&self, mut forms: Vec<String>) -> String {
        forms.dedup();
        if forms.len() > self.limits.listed_names {
            forms.truncate(self.limits.listed_names);
            forms.push("...".to_owned());
        }
        forms.join("|")
    }

    fn typed(&mut self, name: &str, node: &Node, levels: usize) -> String {
        let short = |text| shorten(text, self.limits.echoed_chars);
        let mut words = vec![name.to_owned()];
        let mut length = Size::ANY;
        match (name, &node.array, &node.object) {
            ("integer" | "number", ..) => words.extend(range(&node.bounds)),
            ("string", ..) => {
                if let Some(format) = &node.format {
                    words.push(format!("({})", short(format)));
                }
                if let Some(rules) = &node.string
                    && self.is_detailed
                {
                    words.extend(
                        rules
                            .pattern
                            .iter()
                            .map(|p| format!("/{}/", short(&p.source))),
                    );
                    length = rules.chars;
                }
            }
            ("array", Some(rules), _) if levels > 0 => {
                if let Some(items) = self.array(rules, levels - 1) {
                    words[0] = items;
                }
                // A tuple's items show its length already.
                if rules.len.min != rules.prefix.len() || rules.items.is_some() {
                    length = rules.len;
                }
            }
            ("object", _, Some(rules)) if levels > 0 => {
                words[0] = format!("{{{}}}", self.fields(rules, levels - 1));
                length = rules.len;
            }
            _ => {}
        }
        if self.is_detailed && length != Size::ANY {
            words.push(match length.max {
                usize::MAX => format!("of length {}..", length.min),
                max => format!("of length {}..{max}", length.min),
            });
        }
        words.join(" ")
    }

    fn array(&mut self, rules: &ArrayRules, levels: usize) -> Option<String> {
        let mut items: Vec<_> = rules
            .prefix
            .iter()
            .map(|id| self.node(*id, levels))
            .collect();
        if let Some(rest) = rules.items.filter(|id| self.is_possible(*id)) {
            items.push(format!("{}, ...", self.node(rest, levels)));
        }
        (!items.is_empty()).then(|| format!("[{}]", list(items, self.limits.listed_names)))
    }

    fn fields(&mut self, rules: &ObjectRules, levels: usize) -> String {
        let mut fields = Vec::new();
        for property in &rules.properties {
            let mark = if property.required { "" } else { "?" };
            let default = self.validator.node(property.node).default.as_deref();
            let default = default
                .map(|value| format!(" = {}", self.value(value)))
                .unwrap_or_default();
            fields.push(format!(
                "{}{mark}: {}{default}",
                property.name,
                self.node(property.node, levels)
            ));
        }
        let undeclared = rules
            .required
            .iter()
            .filter(|key| rules.property(key).is_none());
        fields.extend(undeclared.cloned());
        for (pattern, id) in &rules.patterns {
            fields.push(format!("/{}/: {}", pattern.source, self.node(*id, levels)));
        }
        if let Some(rest) = rules.additional.filter(|id| self.is_possible(*id)) {
            fields.push(format!("<key>: {}", self.node(rest, levels)));
        }
        list(fields, self.limits.listed_names)
    }

    fn is_possible(&self, id: NodeId) -> bool {
        self.validator.node(id).admits != Types::NONE
    }
}

/// `1..100`, `1..` or `..100` with both ends included, or else such as `> 0 and <= 1`.
fn range(bounds: &[Bound]) -> Option<String> {
    let mut min = String::new();
    let mut max = String::new();
    let mut terms = Vec::new();
    let mut is_inclusive = true;
    for Bound {
        relation, limit, ..
    } in bounds.iter().filter(|bound| bound.printed)
    {
        match relation {
            Relation::AtLeast => min = limit.to_string(),
            Relation::AtMost => max = limit.to_string(),
            _ => is_inclusive = false,
        }
        terms.push(match relation {
            Relation::AtLeast => format!(">= {limit}"),
            Relation::Above => format!("> {limit}"),
            Relation::AtMost => format!("<= {limit}"),
            Relation::Below => format!("< {limit}"),
            Relation::MultipleOf => format!("in steps of {limit}"),
        });
    }
    if terms.is_empty() {
        None
    } else if is_inclusive {
        Some(format!("{min}..{max}"))
    } else {
        Some(terms.join(" and "))
    }
}
