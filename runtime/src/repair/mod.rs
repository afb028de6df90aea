//! Mends the slips that have exactly one reading. A value that fits is never altered.

mod readings;
mod record;
#[cfg(test)]
mod tests;

pub use record::{Repair, RepairKind};

use serde_json::{Map, Value};

use self::readings::Spellings;
use crate::Limits;
use crate::json::{Document, Json, Path, Shape, Step, equal, parse_first};
use crate::validator::node::{ArrayRules, Logic, Node, NodeId, ObjectRules, Types, Union};
use crate::validator::{Checker, DEEPEST_LOGIC, Validator};

/// Trying the branches of nested unions can take exponential time. Repair stops once it has
/// looked at the arguments this many times over, and validation reports what is left.
const MOST_PASSES: usize = 48;
const LEAST_FUEL: usize = 200_000;

const MOST_ROUNDS: usize = 4;

/// Later repairs are made but not listed, since each path can outweigh its value.
pub(crate) const MOST_LISTED: usize = 1000;

pub(crate) struct Repairer<'r> {
    pub(crate) validator: &'r Validator,
    pub(crate) limits: &'r Limits,
    /// When off, only what changes no meaning is done: an optional `null` is left out, and
    /// `7.0` is written `7`.
    pub(crate) is_on: bool,
    pub(crate) repairs: Vec<Repair>,
    pub(crate) spellings: Spellings,
    path: Path,
    may_wrap: bool,
    drops_blanks_with_a_format: bool,
    logic_depth: usize,
    fuel: usize,
}

impl<'r> Repairer<'r> {
    pub(crate) fn new(validator: &'r Validator, limits: &'r Limits, is_on: bool) -> Self {
        Self {
            validator,
            limits,
            is_on,
            repairs: Vec::new(),
            spellings: Spellings::default(),
            path: Path::default(),
            may_wrap: true,
            drops_blanks_with_a_format: false,
            logic_depth: 0,
            fuel: 0,
        }
    }

    pub(crate) fn repair(&mut self, id: NodeId, value: &mut Value) {
        self.fuel = LEAST_FUEL + MOST_PASSES * weight(value);
        let (sent, repairs_before) = (value.clone(), self.repairs.len());
        // Where several schemas apply to one value, a repair for one can call for another.
        for _ in 0..MOST_ROUNDS {
            let repairs_so_far = self.repairs.len();
            self.visit(id, value);
            if self.repairs.len() == repairs_so_far || self.fits(id, value) {
                return;
            }
        }
        // They pull it to and fro, so it has no one reading.
        *value = sent;
        self.repairs.truncate(repairs_before);
    }

    pub(crate) fn note(&mut self, kind: RepairKind) {
        let path = match self.repairs.len() {
            ..MOST_LISTED => self.path.clone(),
            _ => Path::default(),
        };
        self.repairs.push(Repair { path, kind });
    }

    fn note_absent(&mut self, key: &str) {
        self.path.0.push(Step::key(key));
        self.note(RepairKind::Absent);
        self.path.0.pop();
    }

    /// Leaves out the optional dates, addresses and the like that are blank, and says if any were.
    pub(crate) fn drop_blanks_with_a_format(&mut self, value: &mut Value) -> bool {
        let repairs_before = self.repairs.len();
        if self.is_on && self.validator.has_formats() {
            self.drops_blanks_with_a_format = true;
            self.repair(Validator::ROOT, value);
        }
        self.repairs.len() > repairs_before
    }

    /// `value` without those of the `blanks` that are optional, if there are any.
    pub(crate) fn without_blanks(&mut self, value: &Value, blanks: &[Path]) -> Option<Value> {
        let mut repaired = None;
        let faults = |value: &Value| {
            let document = Document::from_value(value, self.limits).ok()?;
            Some(
                self.validator
                    .explain(document.root(), self.limits)
                    .faults
                    .len(),
            )
        };
        for path in blanks.iter().filter(|_| self.is_on) {
            let current = repaired.as_ref().unwrap_or(value);
            let mut candidate = current.clone();
            if remove(&mut candidate, path).is_some() && faults(&candidate) == faults(current) {
                self.repairs.push(Repair {
                    path: path.clone(),
                    kind: RepairKind::Absent,
                });
                repaired = Some(candidate);
            }
        }
        repaired
    }

    fn fits(&self, id: NodeId, value: &Value) -> bool {
        Checker::new(self.validator).fits(id, value)
    }

    /// Pays for one pass over `value`, if there is fuel left.
    fn afford(&mut self, value: &Value) -> bool {
        if self.fuel > 0 {
            self.fuel = self.fuel.saturating_sub(weight(value));
        }
        self.fuel > 0
    }

    fn visit(&mut self, id: NodeId, value: &mut Value) {
        let node = self.validator.node(id);
        self.fuel = self.fuel.saturating_sub(1);
        if self.path.0.len() > self.limits.argument_depth || self.logic_depth > DEEPEST_LOGIC {
            return;
        }
        self.reshape(node, value);
        match (&mut *value, &node.array, &node.object) {
            (Value::Array(items), Some(rules), _) => self.items(rules, items),
            (Value::Object(entries), _, Some(rules)) => self.entries(rules, entries),
            _ => {}
        }
        if let Some(logic) = &node.logic {
            self.logic_depth += 1;
            self.logic(logic, value);
            self.logic_depth -= 1;
        }
    }

    fn visit_child(&mut self, step: Step, id: NodeId, value: &mut Value, may_wrap: bool) {
        let outer = std::mem::replace(&mut self.may_wrap, may_wrap);
        self.path.0.push(step);
        self.visit(id, value);
        self.path.0.pop();
        self.may_wrap = outer;
    }

    /// Gives `value` itself a type that `node` accepts, without looking inside it.
    fn reshape(&mut self, node: &Node, value: &mut Value) {
        let types = if node.logic.is_some() {
            node.types
        } else {
            node.admits
        };
        let has_type = types.meets(Types::of(value.shape()));
        let is_float_integer = has_type && value.is_f64() && !node.types.meets(Types::FRACTION);
        if (self.is_on && !has_type) || is_float_integer {
            let converted = readings::convert(value, types, &self.spellings)
                .or_else(|| self.parse(value, types));
            match converted {
                Some((kind, converted)) => {
                    self.note(kind);
                    *value = converted;
                }
                None if types.meets(Types::ARRAY) && !has_type => {
                    self.wrap(node.array.as_deref(), value)
                }
                None => {}
            }
        }
        if let (Some(allowed), Some(sent)) = (&node.allowed, value.as_str())
            && self.is_on
            && !allowed.contains(value)
            && let Some(meant) = readings::ignoring_case(sent, allowed)
        {
            self.note(RepairKind::EnumCase);
            *value = meant.clone();
        }
        // In an enum that mixes types, "1" has one of the types and still is no member.
        if let (Some(allowed), true) = (&node.allowed, self.is_on && value.is_string())
            && !allowed.contains(value)
            && let Some((kind, meant)) = readings::convert(value, types, &self.spellings)
            && allowed.contains(&meant)
        {
            self.note(kind);
            *value = meant;
        }
    }

    fn parse(&mut self, value: &Value, types: Types) -> Option<(RepairKind, Value)> {
        let text = value.as_str()?.trim();
        let is_wanted = (text.starts_with('[') && types.meets(Types::ARRAY))
            || (text.starts_with('{') && types.meets(Types::OBJECT));
        if !is_wanted || !self.afford(value) {
            return None;
        }
        let (parsed, _) = parse_first(text, self.limits)
            .ok()
            .filter(|(_, rest)| rest.is_empty())?;
        self.spellings.learn(text);
        Some((RepairKind::ParsedJson, parsed))
    }

    /// Makes an array of a lone item, or of numbers or enum values with commas between them.
    fn wrap(&mut self, rules: Option<&ArrayRules>, value: &mut Value) {
        let item = |index| rules.and_then(|rules| rules.item(index));
        let text = value.as_str().map(str::trim);
        // Text that opens like an array but did not parse as one is a broken array.
        let is_no_item =
            value.is_null() || text.is_some_and(|text| text.is_empty() || text.starts_with('['));
        if !self.may_wrap || is_no_item || !self.afford(value) {
            return;
        }
        let first = item(0).map(|id| (self.validator.node(id).admits, self.validator.resolve(id)));
        let is_free_text =
            first.is_none_or(|(types, node)| types.meets(Types::STRING) && node.allowed.is_none());
        let is_splittable = first.is_some_and(|(types, node)| {
            node.allowed
                .as_ref()
                .map_or(types.meets(Types::NUMBER), |allowed| {
                    !allowed.contains(value)
                })
        });
        if is_free_text && text.is_some_and(readings::may_stand_for_more_than_text) {
            return;
        }
        let mut items = match text.filter(|text| text.contains(',')) {
            Some(_) if is_free_text => return,
            Some(text) if is_splittable => {
                text.split(',').map(|piece| piece.trim().into()).collect()
            }
            _ => vec![value.clone()],
        };

        let repairs_before = self.repairs.len();
        self.note(RepairKind::ToArray);
        for (index, value) in items.iter_mut().enumerate() {
            let Some(id) = item(index) else { break };
            self.visit_child(Step::Index(index), id, value, false);
            if !self
                .validator
                .node(id)
                .admits
                .meets(Types::of(value.shape()))
            {
                return self.repairs.truncate(repairs_before);
            }
        }
        *value = items.into();
    }

    fn items(&mut self, rules: &ArrayRules, items: &mut [Value]) {
        // For a list of lists, `["a", "b"]` could be one row or two.
        let is_row_or_column = items.len() > 1 && !items.iter().any(Value::is_array);
        for (index, item) in items.iter_mut().enumerate() {
            let Some(id) = rules.item(index) else { break };
            let may_wrap = index < rules.prefix.len() || !is_row_or_column;
            self.visit_child(Step::Index(index), id, item, may_wrap);
        }
    }

    fn entries(&mut self, rules: &ObjectRules, entries: &mut Map<String, Value>) {
        entries.retain(|key, value| {
            let nodes = rules.nodes_for(key);
            let is_blank = value.is_null() || (self.is_on && value == "");
            let is_optional = rules
                .property(key)
                .is_some_and(|property| !property.required);
            let fits = |id: &NodeId| {
                let has_format = self.validator.resolve(*id).format.is_some();
                !(self.drops_blanks_with_a_format && has_format && value.is_string())
                    && self.fits(*id, value)
            };
            if is_blank && is_optional && !nodes.iter().all(fits) {
                self.note_absent(key);
                return false;
            }
            nodes
                .into_iter()
                .for_each(|id| self.visit_child(Step::key(key), id, value, true));
            true
        });
    }

    fn logic(&mut self, logic: &Logic, value: &mut Value) {
        // Each visit costs fuel, so that references which fan out end too.
        if self.fuel == 0 {
            return;
        }
        logic.all.iter().for_each(|part| self.visit(*part, value));
        logic
            .unions
            .iter()
            .for_each(|union| self.union(union, value));
        if let Some(condition) = &logic.condition
            && self.afford(value)
            && let Some(branch) = Checker::new(self.validator).consequence(condition, &*value)
        {
            self.visit(branch, value);
        }
        for (key, dependent) in &logic.dependents {
            if value.get(key).is_some() {
                self.visit(*dependent, value);
            }
        }
    }

    /// A union at the root is shown as one object, in which a property that only some branches
    /// have is optional. A strict dialect sends `null` for those of the other branches.
    fn drop_nulls_of_other_branches(&mut self, union: &Union, entries: &mut Map<String, Value>) {
        let validator = self.validator;
        entries.retain(|key, value| {
            let property = |id: &NodeId| validator.resolve(*id).object.as_ref()?.property(key);
            let owners = || union.branches.iter().filter_map(property);
            let is_absent = value.is_null()
                && (1..union.branches.len()).contains(&owners().count())
                && !owners().any(|property| self.fits(property.node, value));
            if is_absent {
                self.note_absent(key);
            }
            !is_absent
        });
    }

    fn union(&mut self, union: &Union, value: &mut Value) {
        if self.path.0.is_empty()
            && value.entries().any(|(_, child)| child.is_null())
            && self.afford(value)
            && !union.branches.iter().any(|id| self.fits(*id, value))
            && let Some(entries) = value.as_object_mut()
        {
            self.drop_nulls_of_other_branches(union, entries);
        }
        if let Some(branch) = tagged_branch(union, value, self.is_on) {
            return self.visit(branch, value);
        }
        let is_object = value.is_object();
        let possible = |id: &NodeId| {
            !is_object
                || self
                    .validator
                    .node(*id)
                    .admits
                    .meets(Types::OBJECT | Types::ARRAY)
        };
        let branches: Vec<_> = (union.branches.iter().copied())
            .filter(|id| {
                possible(id) && (value.is_null() || self.validator.node(*id).admits != Types::NULL)
            })
            .collect();
        if let [only] = branches[..] {
            return self.visit(only, value);
        }
        if !self.afford(value) || branches.iter().any(|id| self.fits(*id, value)) {
            return;
        }
        // It is valid, but for an integer that was written as a float.
        let passes = |id: &&NodeId| Checker::new(self.validator).passes(**id, &*value);
        if let Some(branch) = branches.iter().find(passes) {
            return self.visit(*branch, value);
        }
        // "7" is the number 7 before it is a list of one.
        let may_wrap = self.may_wrap;
        for wrapping in [false, true]
            .into_iter()
            .filter(|wrapping| may_wrap || !wrapping)
        {
            self.may_wrap = wrapping;
            let readings = self.readings(&branches, value);
            self.may_wrap = may_wrap;
            if let Some(((first, repairs), others)) = readings.split_first() {
                if self.fuel > 0 && others.iter().all(|(other, _)| equal(first, other)) {
                    self.repairs.extend_from_slice(repairs);
                    *value = first.clone();
                }
                return;
            }
        }
        // Nothing mends it whole. Mending the branch to be explained keeps its harmless slips
        // out of the message.
        if let Some(nearest) = self.validator.nearest_branch(&union.branches, &*value)
            && matches!(value.shape(), Shape::Array(_) | Shape::Object(_))
            && self.afford(value)
        {
            self.visit(nearest, value);
        }
    }

    /// What `value` becomes under each branch that it can be made to fit.
    fn readings(&mut self, branches: &[NodeId], value: &Value) -> Vec<(Value, Vec<Repair>)> {
        let mut readings = Vec::new();
        for branch in branches {
            if !self.afford(value) {
                break;
            }
            let (mut reading, repairs_before) = (value.clone(), self.repairs.len());
            self.visit(*branch, &mut reading);
            let repairs = self.repairs.split_off(repairs_before);
            if self.fits(*branch, &reading) {
                readings.push((reading, repairs));
            }
        }
        readings
    }
}

fn tagged_branch(union: &Union, value: &Value, ignore_case: bool) -> Option<NodeId> {
    let tag = union.tag.as_ref()?;
    let sent = value.get(&tag.key)?.as_str()?;
    let meant = || {
        readings::ignoring_case(sent, &tag.values)
            .filter(|_| ignore_case)?
            .as_str()
    };
    union
        .branch_named(sent)
        .or_else(|| union.branch_named(meant()?))
}

/// Roughly the work of one pass over `value`.
fn weight(value: &Value) -> usize {
    let children = value.items().chain(value.entries().map(|(_, child)| child));
    1 + value.as_str().map_or(0, str::len) / 16 + children.map(weight).sum::<usize>()
}

fn remove(root: &mut Value, path: &Path) -> Option<Value> {
    let (Step::Key(key), parents) = path.0.split_last()? else {
        return None;
    };
    let parent = parents.iter().try_fold(root, |value, step| match step {
        Step::Index(index) => value.get_mut(index),
        Step::Key(key) => value.get_mut(key),
    })?;
    parent.as_object_mut()?.shift_remove(key)
}
