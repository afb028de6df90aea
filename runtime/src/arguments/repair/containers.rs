//! Repairs inside arrays and objects, and the making of an array.

use super::Repairer;
use super::scalars::read_text;
use crate::RepairKind;
use crate::json::{Json, Shape, Step, Written};
use crate::text::quote;
use crate::validator::node::{ArrayRules, ObjectRules, Types};

/// What becomes of one child of a container.
pub(super) enum Edit {
    Keep,
    Replace(String),
    Remove,
}

impl Repairer<'_> {
    /// Writes a container again, if `edit` changes any of its children.
    pub(super) fn rewrite(
        &mut self,
        container: Written<'_>,
        mut edit: impl FnMut(&mut Self, usize, &str, Written<'_>) -> Edit,
    ) -> Option<String> {
        let (open, close) = match container.value.shape() {
            Shape::Array(_) => (b'[', b']'),
            _ => (b'{', b'}'),
        };
        let mut text = Vec::new();
        let mut is_changed = false;
        for (index, (key, child)) in container.children().enumerate() {
            let edit = edit(self, index, key.unwrap_or_default(), child);
            if !is_changed && !matches!(edit, Edit::Keep) {
                is_changed = true;
                text = opened(open);
                for (key, earlier) in container.children().take(index) {
                    append(&mut text, key, earlier, None)?;
                }
            }
            match edit {
                Edit::Keep if is_changed => append(&mut text, key, child, None)?,
                Edit::Replace(new) => append(&mut text, key, child, Some(&new))?,
                Edit::Keep | Edit::Remove => {}
            }
        }
        if !is_changed {
            return None;
        }
        self.fuel = self.fuel.saturating_sub(text.len() / 16);
        text.push(close);
        String::from_utf8(text).ok()
    }

    pub(super) fn items(
        &mut self,
        rules: &ArrayRules,
        array: Written<'_>,
        len: usize,
    ) -> Option<String> {
        // For a list of lists, `["a", "b"]` could be one row or two.
        let has_rows = array
            .value
            .items()
            .any(|item| matches!(item.shape(), Shape::Array(_)));
        self.rewrite(array, |this, index, _, item| {
            let may_wrap = index < rules.prefix.len() || len == 1 || has_rows;
            let visit = |this: &mut Self| this.visit(rules.item(index)?, item);
            let repaired = this.within(Step::Index(index), may_wrap, visit);
            repaired.map_or(Edit::Keep, Edit::Replace)
        })
    }

    pub(super) fn entries(&mut self, rules: &ObjectRules, object: Written<'_>) -> Option<String> {
        self.rewrite(object, |this, _, key, sent| {
            this.within(Step::key(key), true, |this| {
                if this.means_absent(rules, key, sent) {
                    this.note(RepairKind::Absent);
                    return Edit::Remove;
                }
                let mut repaired = None;
                for id in rules.nodes_for(key) {
                    repaired = this.then(sent, repaired, |this, value| this.visit(id, value));
                }
                repaired.map_or(Edit::Keep, Edit::Replace)
            })
        })
    }

    /// Whether `sent` is a `null` or a `""` that cannot be read as itself, under a key that may be
    /// left out.
    fn means_absent(&self, rules: &ObjectRules, key: &str, sent: Written<'_>) -> bool {
        let is_empty_text = self.is_on && sent.value.text() == Some("");
        if !is_empty_text && !matches!(sent.value.shape(), Shape::Null) {
            return false;
        }
        // For a `Patch`, an empty string could also mean "clear it".
        if rules
            .nodes_for(key)
            .any(|id| self.validator.node(id).is_patch)
        {
            return false;
        }
        let is_optional = rules
            .property(key)
            .is_some_and(|property| !property.required);
        if let Some(blanks) = &self.blanks
            && is_empty_text
        {
            let has_format = |id| self.validator.resolve(id).format.is_some();
            let is_required = rules.required.iter().any(|required| required == key);
            if (is_optional && rules.nodes_for(key).any(has_format))
                || (!is_required && blanks.contains(&self.path))
            {
                return true;
            }
        }
        is_optional && !rules.nodes_for(key).all(|id| self.fits(id, sent))
    }

    /// Makes an array of a lone item, or of numbers or enum values with commas between them.
    pub(super) fn wrap(&mut self, rules: Option<&ArrayRules>, sent: Written<'_>) -> Option<String> {
        let text = sent.value.text().map(str::trim);
        let own_type = match sent.value.shape() {
            Shape::Null => return None,
            // Text that opens like an array but did not parse as one is a broken array.
            _ if text.is_some_and(|text| text.is_empty() || text.starts_with('[')) => return None,
            Shape::String(text) if read_text(text, Types::NUMBER).is_none() => Types::NONE,
            Shape::String(_) | Shape::Number(_) => Types::NUMBER,
            shape => Types::of(shape),
        };
        if !self.may_wrap || !self.spend_fuel(sent) || self.must_stay(own_type) {
            return None;
        }
        let validator = self.validator;
        let first = rules.and_then(|rules| rules.item(0));
        let item_types = first.map_or(Types::ANY, |id| validator.node(id).admits);
        let members = first.and_then(|id| validator.resolve(id).allowed.as_deref());
        let is_free_text = item_types.meets(Types::STRING) && members.is_none();
        // A comma in free text may or may not separate two items.
        if is_free_text
            && text.is_some_and(|text| text.contains(',') || may_be_more_than_text(text))
        {
            return None;
        }
        let is_list = match (sent.value.text(), members) {
            (Some(text), Some(members)) => {
                text.contains(',') && members.iter().all(|member| member != text)
            }
            (Some(text), None) => text.contains(',') && item_types.meets(Types::NUMBER),
            (None, _) => false,
        };

        let repairs_before = self.repairs.len();
        self.note(RepairKind::ToArray);
        let items = if is_list {
            let pieces = text?.split(',').map(|piece| Some(quote(piece.trim())));
            self.wrapped(rules, sent, pieces)
        } else {
            self.wrapped(rules, sent, [None].into_iter())
        };
        if items.is_none() {
            self.repairs.truncate(repairs_before);
        }
        items
    }

    /// The array of `pieces`, where `None` is `sent` itself, if each can be given its item's type.
    fn wrapped(
        &mut self,
        rules: Option<&ArrayRules>,
        sent: Written<'_>,
        pieces: impl Iterator<Item = Option<String>>,
    ) -> Option<String> {
        let mut text = opened(b'[');
        for (index, mut piece) in pieces.enumerate() {
            if let Some(id) = rules.and_then(|rules| rules.item(index)) {
                // An item is not wrapped in turn, since `5` is no likely way to write `[[5]]`.
                piece = self.within(Step::Index(index), false, |this| {
                    this.then(sent, piece, |this, item| this.visit(id, item))
                });
                let types = self.read(sent, piece.as_deref(), |_, item| {
                    Some(Types::of(item.value.shape()))
                })?;
                if !self.validator.node(id).admits.meets(types) {
                    return None;
                }
            }
            append(&mut text, None, sent, piece.as_deref())?;
        }
        text.push(b']');
        String::from_utf8(text).ok()
    }
}

/// The start of a container's text, with room for a small one.
fn opened(bracket: u8) -> Vec<u8> {
    let mut text = Vec::with_capacity(128);
    text.push(bracket);
    text
}

/// Adds a child to the text of a container that is still open.
fn append(
    text: &mut Vec<u8>,
    key: Option<&str>,
    sent: Written<'_>,
    repaired: Option<&str>,
) -> Option<()> {
    if text.len() > 1 {
        text.push(b',');
    }
    if let Some(key) = key {
        serde_json::to_writer(&mut *text, key).ok()?;
        text.push(b':');
    }
    match repaired {
        Some(repaired) => text.extend_from_slice(repaired.as_bytes()),
        None => serde_json::to_writer(text, &sent).ok()?,
    }
    Some(())
}

/// Whether `text` could be an object or another language's null, such as `None`, and not just a
/// word.
fn may_be_more_than_text(text: &str) -> bool {
    let nothings = ["null", "none", "nil", "undefined"];
    nothings.iter().any(|word| word.eq_ignore_ascii_case(text))
        || (text.starts_with('{') && text.ends_with('}'))
}
