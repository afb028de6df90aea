//! The arguments that the host gives a tool: fixed ones, and defaults that a constraint has
//! changed.
//!
//! They join the model's only as the tool starts. So policy sees arguments that fit the schema
//! which the model was shown, and no message about them can quote a fixed value.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::json::{Cursor, Document, Json as _, OwnedDocument, Step, equal, object_text};
use crate::text::quote;
use crate::validator::Finding;

#[derive(Default)]
pub(crate) struct Supplied {
    /// An object, unless there are none.
    values: Option<OwnedDocument>,
    /// The parameters that a model cannot set. One that has no value stays absent.
    fixed: Vec<String>,
}

impl Supplied {
    pub(crate) fn new(values: Map<String, Value>, fixed: Vec<String>) -> Self {
        let text = (!values.is_empty()).then(|| Value::from(values).to_string());
        Self {
            values: text.and_then(|text| OwnedDocument::scan(text, usize::MAX)),
            fixed,
        }
    }

    fn document(&self) -> &Document<'_> {
        static NONE: Document<'static> = Document::NONE;
        self.values
            .as_ref()
            .map_or(&NONE, OwnedDocument::borrow_dependent)
    }

    pub(crate) fn is_fixed(&self, name: &str) -> bool {
        self.fixed.iter().any(|fixed| fixed == name)
    }

    /// Whether a fault is in a fixed value, which a model can neither see nor change. A flattened
    /// parameter is decoded as a whole, so its faults show only in a call.
    pub(super) fn is_in_fixed_value(&self, fault: &Finding, arguments: Cursor<'_>) -> bool {
        if let Some(first) = fault.path.0.first() {
            let is_its =
                |name: &String| *first == Step::key(name) && arguments.field(name).is_none();
            return self.fixed.iter().any(is_its);
        }
        let mut texts = self.fixed.iter().filter_map(|name| self.get(name)?.text());
        texts.any(|text| !text.is_empty() && fault.message.contains(&quote(text)))
    }

    /// Whether the function's own default for `name` has been overridden.
    pub(crate) fn covers(&self, name: &str) -> bool {
        self.is_fixed(name) || self.get(name).is_some()
    }

    #[inline]
    pub(super) fn get(&self, name: &str) -> Option<Cursor<'_>> {
        self.values.as_ref()?.borrow_dependent().root().field(name)
    }

    pub(super) fn missing_from<'a>(
        &'a self,
        arguments: Cursor<'a>,
    ) -> impl Iterator<Item = (&'a str, Cursor<'a>)> + Clone {
        let entries = self.document().root().children().entries();
        entries.filter(move |(name, _)| arguments.field(name).is_none())
    }

    pub(crate) fn add_to(&self, arguments: &mut Value) {
        if let Value::Object(arguments) = arguments {
            for (name, value) in self.document().root().entries() {
                arguments.entry(name).or_insert_with(|| value.to_value());
            }
        }
    }

    /// The text of `arguments` with these added, for the same tool in another process.
    pub(crate) fn added_to_text(&self, arguments: &Document<'_>) -> String {
        if self.values.is_none() {
            return arguments.text().to_owned();
        }
        let own = self.document().written().entries();
        let missing = own.filter(|(name, _)| arguments.root().field(name).is_none());
        object_text(arguments.written().entries().chain(missing))
    }

    /// Arguments from another process, less those that are fixed here too. An error is the name of
    /// one that is fixed to another value.
    pub(crate) fn taken_from_text<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, &str> {
        let scanned = (!self.fixed.is_empty()).then(|| Document::scan(text, usize::MAX));
        let Some(arguments) = scanned.flatten() else {
            return Ok(text.into());
        };
        for name in &self.fixed {
            if let Some(sent) = arguments.root().field(name)
                && !self.get(name).is_some_and(|own| equal(own, sent))
            {
                return Err(name);
            }
        }
        let entries = arguments.written().entries();
        Ok(object_text(entries.filter(|(name, _)| !self.is_fixed(name))).into())
    }
}
