//! What a tool's arguments are held to.

use serde_json::{Value, json};

use super::decoding::try_decoding;
use super::repair::Repairer;
use super::{Start, Supplied};
use crate::json::{Json as _, OwnedDocument};
use crate::schema::FlattenedKeys;
use crate::validator::{Checker, Validator};
use crate::{Limits, RepairKind};

#[derive(Default)]
pub(crate) struct InputRules {
    pub(crate) validator: Validator,
    pub(crate) flattened: Vec<FlattenedKeys>,
    /// `None` for a tool that takes a `Value`, and so anything that fits the schema.
    pub(crate) decoder: Option<Start>,
    /// Each with the name that it stands for.
    pub(crate) aliases: Vec<(&'static str, &'static str)>,
    pub(crate) supplied: Supplied,
}

impl InputRules {
    pub(crate) fn check_default(&self, name: &str, default: &Value) -> Result<(), String> {
        let validator = &self.validator;
        let mut forms = validator.root_forms().into_iter();
        let property = forms.find_map(|form| form.object.as_ref()?.property(name));
        let limits = Limits::new().argument_depth(usize::MAX);
        let document = OwnedDocument::scan(default.to_string(), limits.argument_depth);
        if default.is_null() {
            return Ok(());
        }
        let (Some(property), Some(document)) = (property, document) else {
            return Ok(());
        };
        // A serialised `None` is a null that the schema leaves out.
        let mut repairer = Repairer::new(validator, &limits, false);
        let repaired = repairer.repair(property.node, document);
        let is_clamped = repairer
            .repairs
            .iter()
            .any(|repair| repair.kind == RepairKind::Clamped);
        let passes = |document: OwnedDocument| {
            Checker::new(validator).passes(property.node, document.borrow_dependent().root())
        };
        if !is_clamped && repaired.is_some_and(passes) {
            return Ok(());
        }
        Err(format!(
            "parameter `{name}`: the default {default} does not fit the parameter's own schema"
        ))
    }

    /// Tries the decoder and the check of one parameter on a value that fits its schema.
    pub(crate) fn check_decodes(&self, name: &str, value: &Value) -> Result<(), String> {
        let document = OwnedDocument::scan(json!({name: value}).to_string(), usize::MAX);
        let document = document.ok_or("the value is not JSON")?;
        let root = document.borrow_dependent().root();
        // A fault in the arguments as a whole comes from the parameters that are missing here.
        let is_own = |address| address != root.address();
        let errors = try_decoding(self, root, &|value, _| is_own(value.address()))?;
        match errors
            .iter()
            .find(|error| error.0.address.is_some_and(is_own))
        {
            Some(error) if error.0.is_from_check => Err(format!("the value is refused: {error}")),
            // A decoder may quote the value, which may be a secret.
            Some(_) => Err("the value cannot be decoded as the parameter's type".to_owned()),
            None => Ok(()),
        }
    }
}
