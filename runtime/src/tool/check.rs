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
    ///
    /// # Patterns
    ///
    /// Patterns mean what they do in JavaScript, so `\d`, `\w` and `\b` are ASCII. A POSIX class
    /// such as `[[:alpha:]]` is rewritten to its ranges, and `[\w-.]` to `[\w\-.]`. Look-around,
    /// back-references and surrogates such as `\uD83D` are not supported.
    ///
    /// # Limits
    ///
    /// - A compiled pattern may take 32 MiB, and all those of a schema 512 MiB, by a high estimate.
    ///   That allows about 25,000 short patterns, or a dozen like `\p{L}{1,255}`.
    /// - The targets of references may add up to 32 MiB.
    /// - References and unions may nest 32 deep without descending into the value.
    ///
    /// Two further limits apply to a call, which fails as too deep. Its arguments may pass through
    /// 384 nested references and unions. And serde may need at most ten million steps to try the
    /// variants of untagged enums. Only variants that share a recursive field come near that: with
    /// three of them, a value can nest 12 levels. Tagged enums have no such limit.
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
        self.input_rules()
            .map(drop)
            .map_err(|reason| SchemaError::new(self.name(), reason))
    }

    /// A model copies an example, so it has to be right with no repair.
    fn check_example(&self, example: &Value) -> Result<(), String> {
        let reader = Reader {
            tool: self.name(),
            input_rules: self.input_rules()?,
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
        self.input_rules()
            .is_ok_and(|input_rules| input_rules.validator.is_valid(arguments))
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
