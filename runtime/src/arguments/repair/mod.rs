//! Repairs the mistakes that have exactly one meaning. A value that fits is never altered.
//!
//! Each step reads a document and gives the value's new text, or `None` if it changed nothing.
//! Text is the smallest form of a value, so repair needs little memory whatever the shape.

mod containers;
mod scalars;
#[cfg(test)]
mod tests;
mod unions;

use crate::json::{Document, Json, OwnedDocument, Path, Shape, Step, Written};
use crate::validator::node::{Logic, Node, NodeId, Types};
use crate::validator::{Checker, MAX_LOGIC_DEPTH, Validator};
use crate::{Limits, Repair, RepairKind};

/// Trying the branches of nested unions can take exponential time. Repair stops once it has
/// looked at the arguments this many times over, and validation reports what is left.
const MAX_PASSES: usize = 48;
const MIN_FUEL: usize = 200_000;

/// Where several schemas apply to one value, a repair for one can call for another.
const MAX_ROUNDS: usize = 4;

/// Later repairs are made but not listed, since each path can outweigh its value.
const MAX_LISTED: usize = 1000;

pub(super) struct Repairer<'r> {
    pub(super) validator: &'r Validator,
    pub(super) limits: &'r Limits,
    /// When off, only what changes no meaning is done, and what the tool's author has asked for: an
    /// optional `null` is left out, `7.0` is written `7`, and a clamped number is clamped.
    pub(super) is_on: bool,
    pub(super) repairs: Vec<Repair>,
    path: Path,
    may_wrap: bool,
    /// The schemas for this value in every branch of the unions and conditions being decided.
    alternatives: Vec<NodeId>,
    /// The empty strings that did not decode, once decoding has been tried.
    blanks: Option<Vec<Path>>,
    logic_depth: usize,
    fuel: usize,
}

impl<'r> Repairer<'r> {
    pub(super) fn new(validator: &'r Validator, limits: &'r Limits, is_on: bool) -> Self {
        Self {
            validator,
            limits,
            is_on,
            repairs: Vec::new(),
            path: Path::default(),
            may_wrap: true,
            alternatives: Vec::new(),
            blanks: None,
            logic_depth: 0,
            fuel: 0,
        }
    }

    /// `None` if repair makes the value deeper than the limit.
    pub(super) fn repair(
        &mut self,
        id: NodeId,
        mut document: OwnedDocument,
    ) -> Option<OwnedDocument> {
        let max_depth = self.limits.argument_depth;
        let repairs_before = self.repairs.len();
        let mut sent = None;
        self.refuel(document.borrow_dependent());
        for _ in 0..MAX_ROUNDS {
            let Some(text) = self.visit(id, document.borrow_dependent().written()) else {
                return Some(document);
            };
            // This frees the old tokens before the new ones are made.
            sent.get_or_insert(document.into_owner());
            document = OwnedDocument::scan(text, max_depth)?;
            if self.fits(id, document.borrow_dependent().written()) {
                return Some(document);
            }
        }
        // Two schemas keep undoing each other's repairs, so leave the value as it was sent.
        drop(document);
        self.repairs.truncate(repairs_before);
        OwnedDocument::scan(sent?, max_depth)
    }

    /// Leaves out `blanks`, and with them every optional date, address or the like that is blank:
    /// a long list can have more of those than decoding finds.
    pub(super) fn drop_blanks(
        &mut self,
        document: &Document<'_>,
        blanks: Vec<Path>,
    ) -> Option<String> {
        let has_formats = self
            .validator
            .nodes()
            .iter()
            .any(|node| node.format.is_some());
        if !self.is_on || (blanks.is_empty() && !has_formats) {
            return None;
        }
        self.blanks = Some(blanks);
        self.refuel(document);
        self.visit(Validator::ROOT, document.written())
    }

    pub(super) fn note(&mut self, kind: RepairKind) {
        if self.repairs.len() < MAX_LISTED {
            let path = self.path.clone();
            self.repairs.push(Repair { path, kind });
        }
    }

    /// Notes a repair of one parameter.
    pub(super) fn note_at(&mut self, key: &str, kind: RepairKind) {
        self.within(Step::key(key), true, |this| this.note(kind));
    }

    fn fits(&self, id: NodeId, written: Written<'_>) -> bool {
        Checker::new(self.validator).fits(id, written.value)
    }

    fn scan<'t>(&self, text: &'t str) -> Option<Document<'t>> {
        Document::scan(text, self.limits.argument_depth)
    }

    fn refuel(&mut self, document: &Document<'_>) {
        self.fuel = MIN_FUEL + MAX_PASSES * document.root().weight();
    }

    /// Subtracts the cost of one pass over a value from the fuel. False if too little is left.
    fn spend_fuel(&mut self, written: Written<'_>) -> bool {
        if self.fuel > 0 {
            self.fuel = self.fuel.saturating_sub(written.value.weight());
        }
        self.fuel > 0
    }

    /// Looks at a value as the steps so far have left it.
    fn read<T>(
        &mut self,
        sent: Written<'_>,
        repaired: Option<&str>,
        look: impl FnOnce(&mut Self, Written<'_>) -> Option<T>,
    ) -> Option<T> {
        match repaired {
            Some(text) => look(self, self.scan(text)?.written()),
            None => look(self, sent),
        }
    }

    /// Takes one more step with a value that earlier steps may have repaired.
    fn then(
        &mut self,
        sent: Written<'_>,
        repaired: Option<String>,
        step: impl FnOnce(&mut Self, Written<'_>) -> Option<String>,
    ) -> Option<String> {
        self.read(sent, repaired.as_deref(), step).or(repaired)
    }

    fn visit(&mut self, id: NodeId, sent: Written<'_>) -> Option<String> {
        let node = self.validator.node(id);
        self.fuel = self.fuel.saturating_sub(1);
        if self.path.0.len() > self.limits.argument_depth || self.logic_depth > MAX_LOGIC_DEPTH {
            return None;
        }
        // If the node has references or unions, leave the choice of a type to them.
        let types = if node.logic.is_some() {
            node.types
        } else {
            node.admits
        };
        let has_type = types.meets(Types::kind_of(sent.value.shape()));
        let mut repaired = self.convert(id, types, sent);
        if repaired.is_none() && self.is_on && !has_type && types.meets(Types::ARRAY) {
            repaired = self.wrap(node.array.as_deref(), sent);
        } else if node.array.is_some() || node.object.is_some() {
            repaired = self.then(sent, repaired, |this, value| this.children(node, value));
        }
        // Each visit costs fuel, so that references which fan out end too.
        if let Some(logic) = &node.logic
            && self.fuel > 0
        {
            self.logic_depth += 1;
            repaired = self.logic(logic, sent, repaired);
            self.logic_depth -= 1;
        }
        if let Some(range) = node.range.as_deref().filter(|range| range.clamps) {
            repaired = self.then(sent, repaired, |this, value| this.clamp(range, value));
        }
        repaired
    }

    /// Takes a step one level down.
    fn within<T>(&mut self, step: Step, may_wrap: bool, visit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.may_wrap, may_wrap);
        let alternatives = std::mem::take(&mut self.alternatives);
        if !alternatives.is_empty() {
            self.alternatives = self.validator.possible_below(&alternatives, &step);
        }
        self.path.0.push(step);
        let outcome = visit(self);
        self.path.0.pop();
        self.alternatives = alternatives;
        self.may_wrap = outer;
        outcome
    }

    fn children(&mut self, node: &Node, sent: Written<'_>) -> Option<String> {
        match (sent.value.shape(), &node.array, &node.object) {
            (Shape::Array(len), Some(rules), _) => self.items(rules, sent, len),
            (Shape::Object(_), _, Some(rules)) => self.entries(rules, sent),
            _ => None,
        }
    }

    fn logic(
        &mut self,
        logic: &Logic,
        sent: Written<'_>,
        mut repaired: Option<String>,
    ) -> Option<String> {
        for part in &logic.all {
            repaired = self.then(sent, repaired, |this, value| this.visit(*part, value));
        }
        for union in &logic.unions {
            repaired = self.then(sent, repaired, |this, value| this.union(union, value));
        }
        if let Some(condition) = &logic.condition {
            repaired = self.then(sent, repaired, |this, value| {
                this.condition(condition, value)
            });
        }
        for (key, dependent) in &logic.dependents {
            repaired = self.then(sent, repaired, |this, written| {
                written.value.field(key)?;
                this.visit(*dependent, written)
            });
        }
        repaired
    }
}
