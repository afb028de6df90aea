//! Finding a tool's mistakes ahead of any call.

use std::error::Error;

use serde_json::Value;

use super::Tool;
use crate::arguments::Reader;
use crate::platform::catch;
use crate::{Limits, SchemaError, ToolContext};

impl Tool {
    /// Compiles its schema, and checks that all of it can be enforced, and that the defaults and the
    /// examples fit it. A mounted tool that fails only for its
    /// [`unenforced_reason`](Self::unenforced_reason) still works.
    pub fn check(&self) -> Result<(), SchemaError> {
        self.check_usable()?;
        for example in self.examples() {
            self.check_example(example).map_err(|faults| {
                SchemaError::new(
                    self.name(),
                    format_args!("the example {example} is refused: {faults}"),
                )
            })?;
        }
        match self.unenforced_reason() {
            Some(reason) => Err(SchemaError::new(
                self.name(),
                format_args!("left to its server: {reason}"),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn check_usable(&self) -> Result<(), SchemaError> {
        self.contract()
            .map(drop)
            .map_err(|reason| SchemaError::new(self.name(), reason))
    }

    /// A model copies an example, so it has to be right with no repair.
    fn check_example(&self, example: &Value) -> Result<(), String> {
        let reader = Reader {
            tool: self.name(),
            contract: self.contract()?,
            limits: &Limits::new(),
            repairs: false,
        };
        reader
            .decode(&example.to_string())?
            .fits
            .map(drop)
            .map_err(|error| {
                let faults: Vec<_> = error.faults().iter().map(ToString::to_string).collect();
                faults.join("; ")
            })
    }

    /// Whether `arguments` fit its schema.
    pub(super) fn takes(&self, arguments: &Value) -> bool {
        self.contract()
            .is_ok_and(|contract| contract.validator.is_valid(arguments))
    }

    /// The examples that a model may be shown. A provider refuses a request with any other.
    pub(crate) fn fitting_examples(&self) -> impl Iterator<Item = &Value> {
        self.examples().iter().filter(|example| self.takes(example))
    }

    /// Checks that `ctx` has all that is to be injected.
    pub(crate) fn check_context(&self, ctx: &ToolContext) -> Result<(), SchemaError> {
        let reason = match catch(|| self.try_injecting(ctx)) {
            Ok(Ok(())) => return Ok(()),
            // The cause says what the model is not told.
            Ok(Err(rejection)) => match rejection.source() {
                Some(cause) => format!("{rejection}: {cause}"),
                None => rejection.to_string(),
            },
            Err(panic) => format!("injecting a parameter panicked: {panic}"),
        };
        Err(SchemaError::new(self.name(), reason))
    }
}
