//! Finding the faulty strings inside a value that serde buffers.
//!
//! serde copies a tagged enum or a flattened struct before it decodes it, so an error from inside
//! names only the whole. To find its cause, each string is decoded alone, in arguments that have
//! nothing but the containers and tags that lead to it.

use super::InputRules;
use super::decoding::try_decoding;
use crate::json::{Address, Cursor, DecodeError, Document, Json, Shape};
use crate::text::quote;

/// The most text that the probes of one call may decode. Past it, the whole value is blamed.
const MAX_BYTES: usize = 256 * 1024;

pub(super) struct Prober<'p> {
    input_rules: &'p InputRules,
    bytes_left: usize,
}

/// The text before and after a value.
type Frame<'f> = (&'f str, &'f str);

impl<'p> Prober<'p> {
    pub(super) fn new(input_rules: &'p InputRules) -> Self {
        Self {
            input_rules,
            bytes_left: MAX_BYTES,
        }
    }

    pub(super) fn faults_within(
        &mut self,
        root: Cursor<'_>,
        blamed: Cursor<'_>,
    ) -> Vec<(Address, DecodeError)> {
        let mut found = Vec::new();
        if matches!(blamed.shape(), Shape::Object(_) | Shape::Array(_)) {
            self.descend(root, blamed, ("", ""), &mut found);
        }
        found
    }

    fn descend(
        &mut self,
        value: Cursor<'_>,
        blamed: Cursor<'_>,
        (before, after): Frame<'_>,
        found: &mut Vec<(Address, DecodeError)>,
    ) {
        let (before, after) = match value.shape() {
            Shape::Array(_) => (format!("{before}["), format!("]{after}")),
            _ => (format!("{before}{{"), format!("}}{after}")),
        };
        let nodes = self.input_rules.validator.nodes().iter();
        let mut arrays = nodes.filter_map(|node| node.array.as_ref());
        let may_be_tuple = matches!(value.shape(), Shape::Array(len) if arrays.any(|rules| rules.prefix.len() == len));
        // What must come before a child: the tags, or the items that give it its place in a tuple.
        let mut siblings = self.tags(value);
        let mut previous: Option<Cursor<'_>> = None;
        let items = value.items().map(|item| (None, item));
        for (key, child) in items.chain(value.entries().map(|(key, child)| (Some(key), child))) {
            if may_be_tuple && let Some(item) = previous.replace(child) {
                siblings = siblings + &item.to_text() + ",";
            }
            if !blamed.holds(child.address()) && !child.holds(blamed.address()) {
                continue;
            }
            let without_child = format!("{before}{}{after}", siblings.trim_end_matches(','));
            let key = key.map(|key| quote(key) + ":").unwrap_or_default();
            let before = format!("{before}{siblings}{key}");
            let Some(left) = self
                .bytes_left
                .checked_sub(before.len() + child.text().map_or(0, str::len))
            else {
                self.bytes_left = 0;
                return;
            };
            self.bytes_left = left;
            match child.shape() {
                Shape::Array(_) | Shape::Object(_) => {
                    self.descend(child, blamed, (&before, &after), found)
                }
                Shape::String(text) => {
                    let mut errors = self.decode(&format!("{before}{}{after}", quote(text)));
                    // An error that comes without the string too is not about it.
                    if !errors.is_empty() {
                        let others = self.decode(&without_child);
                        errors.retain(|error| {
                            others
                                .iter()
                                .all(|other| other.0.message != error.0.message)
                        });
                    }
                    found.extend(errors.pop().map(|error| (child.address(), error)));
                }
                _ => {}
            }
        }
    }

    /// The entries of `object` that may choose an enum's variant, each followed by a comma.
    fn tags(&self, object: Cursor<'_>) -> String {
        let validator = &self.input_rules.validator;
        let mut tags = String::new();
        for rules in validator
            .nodes()
            .iter()
            .filter_map(|node| node.object.as_ref())
        {
            for property in &rules.properties {
                if let Some([tag]) = validator.resolve(property.node).allowed.as_deref()
                    && object
                        .field(&property.name)
                        .and_then(Json::text)
                        .is_some_and(|sent| tag == sent)
                {
                    let entry = format!("{}:{tag},", quote(&property.name));
                    if !tags.contains(&entry) {
                        tags += &entry;
                    }
                }
            }
        }
        tags
    }

    /// What is refused in `text`, apart from the fields that the probe left out. A probe of a tag
    /// repeats its key, and so finds nothing.
    fn decode(&self, text: &str) -> Vec<DecodeError> {
        let errors = Document::scan(text, usize::MAX).and_then(|document| {
            try_decoding(self.input_rules, document.root(), &|_, _| false).ok()
        });
        let mut errors = errors.unwrap_or_default();
        errors.retain(|error| !error.0.is_incomplete && !error.0.is_about_key);
        errors
    }
}
