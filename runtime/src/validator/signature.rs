//! A schema in a line: `search(query: string, limit?: integer 1..100 = 10)`.

use super::Validator;
use super::node::{ArrayRules, Bound, Node, NodeId, ObjectRules, Relation, Size, Types};
use crate::Limits;
use crate::text::{list, shorten};

/// Deeper objects and arrays are only named. The model has the schema for those.
const LEVELS: usize = 3;

/// Past this many nodes the rest are only named, which bounds the line for any schema.
const MOST_NODES: usize = 400;

impl Validator {
    /// How to call the tool `name`: one form for each branch when the root is a union.
    pub(crate) fn usage(&self, name: &str, limits: &Limits) -> String {
        let mut writer = Writer {
            validator: self,
            limits,
            nodes_left: MOST_NODES,
            shows_string_rules: false,
        };
        let forms = (self.root_forms().into_iter())
            .take(limits.listed_names)
            .map(|form| format!("{name}({})", writer.parameters(form)));
        forms.collect::<Vec<_>>().join(" or ")
    }

    /// What fits any of `branches`.
    pub(super) fn signature(&self, branches: &[NodeId], limits: &Limits) -> String {
        Writer {
            validator: self,
            limits,
            nodes_left: MOST_NODES,
            shows_string_rules: true,
        }
        .union(branches, LEVELS)
    }
}

struct Writer<'w> {
    validator: &'w Validator,
    limits: &'w Limits,
    nodes_left: usize,
    /// Patterns and lengths would crowd a usage line, but are what tells two strings apart.
    shows_string_rules: bool,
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
        if let Some(union) = union.filter(|_| levels > 0 && node.object.is_none()) {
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
        let detail = match (name, levels.checked_sub(1)) {
            ("integer" | "number", _) => range(&node.bounds).map(|range| format!("{name} {range}")),
            ("string", _) => Some(self.string(node)),
            ("array", Some(levels)) => node
                .array
                .as_ref()
                .and_then(|rules| self.array(rules, levels)),
            ("object", Some(levels)) => node
                .object
                .as_ref()
                .map(|rules| format!("{{{}}}", self.fields(rules, levels))),
            _ => None,
        };
        detail.unwrap_or_else(|| name.to_owned())
    }

    fn string(&self, node: &Node) -> String {
        let short = |text| shorten(text, self.limits.echoed_chars);
        let mut words = vec!["string".to_owned()];
        words.extend((node.format.as_deref()).map(|format| format!("({})", short(format))));
        if let Some(rules) = node.string.as_ref().filter(|_| self.shows_string_rules) {
            words.extend((rules.pattern.as_ref()).map(|p| format!("/{}/", short(&p.source))));
            words.extend(match (rules.chars.min, rules.chars.max) {
                _ if rules.chars == Size::ANY => None,
                (min, usize::MAX) => Some(format!("of length {min}..")),
                (min, max) => Some(format!("of length {min}..{max}")),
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

/// `1..100`, `1..` or `..100`, with both ends included.
fn range(bounds: &[Bound]) -> Option<String> {
    let end = |relation| {
        let bound = bounds
            .iter()
            .find(|bound| bound.printed && bound.relation == relation);
        bound
            .map(|bound| bound.limit.to_string())
            .unwrap_or_default()
    };
    Some(format!(
        "{}..{}",
        end(Relation::AtLeast),
        end(Relation::AtMost)
    ))
    .filter(|range| range != "..")
}
