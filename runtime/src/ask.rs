//! Asking the person that a tool works for, and reading the answer as a call's arguments are read.

use std::any::type_name;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::arguments::{Invocation, Reader};
use crate::json::OwnedDocument;
use crate::schema::{Arg, Form, LONE_FIELD};
use crate::tool::Spec;
use crate::{Answer, Arguments, AskError, AskErrorKind, Limits, Question, Tool, ToolContext};

impl ToolContext {
    /// Asks the user, and waits for the answer: through the client in an MCP server, and otherwise
    /// through [`with_asker`](Self::with_asker). The wait does not count towards the time-out.
    ///
    /// `T` is text, a number, a `bool`, an enum of names, a list of such an enum, or a struct of
    /// those. The answer is repaired and validated like arguments. `key` names the question among
    /// those of this tool. Never ask for a password, a key or payment details.
    ///
    /// Over MCP, a tool that is `read_only` or `idempotent` may be started again from the top for
    /// each answer, and then gets the earlier answers at once. Any other tool runs only once.
    ///
    /// ```
    /// use serde_json::json;
    /// use toolwright::{Answer, AskError, ToolContext, tool};
    ///
    /// /// Book a table.
    /// #[tool]
    /// async fn book(ctx: &ToolContext) -> Result<String, AskError> {
    ///     let guests: u8 = ctx.ask("guests", "How many are coming?").await?;
    ///     Ok(format!("a table for {guests}"))
    /// }
    ///
    /// # #[tokio::main] async fn main() {
    /// let ctx = ToolContext::new().with_asker(|_| async { Answer::Accept(json!({"value": 4})) });
    /// assert_eq!(book_tool().call("{}", &ctx).await.text(), "a table for 4");
    /// # }
    /// ```
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        key: impl Into<String>,
        message: impl Into<String>,
    ) -> Result<T, AskError> {
        let key = key.into();
        let form = Form::derive(SchemaGenerator::subschema_for::<T>).map_err(unsupported::<T>)?;
        let holder = holder::<T>(form.is_struct);
        let input_rules = holder.input_rules().map_err(unsupported::<T>)?;
        let question = Question {
            key: key.clone(),
            message: message.into(),
            schema: form.schema,
            context: self.clone(),
            is_approval: false,
        };
        let content = match self.put_question(question).await? {
            Answer::Accept(content) => content,
            Answer::Decline => {
                let message = format!("the user declined to answer the question '{key}'");
                return Err(AskError::new(AskErrorKind::Declined, message));
            }
            Answer::Cancel => {
                let message = format!("the question '{key}' was cancelled without an answer");
                return Err(AskError::new(AskErrorKind::Cancelled, message));
            }
        };

        let invalid = |faults: String| {
            let message = format!("the user's answer to the question '{key}' is invalid:{faults}");
            AskError::new(AskErrorKind::InvalidAnswer, message)
        };
        let reader = Reader {
            tool: &key,
            input_rules,
            limits: &Limits::new(),
            repairs: true,
        };
        let document = validate(reader, &content).map_err(invalid)?;
        let mut fields =
            Invocation::new(input_rules, document.borrow_dependent().root(), None, None);
        let answer = if form.is_struct {
            fields.flattened(0)
        } else {
            fields.argument(LONE_FIELD)
        };
        answer.ok_or_else(|| invalid(" it cannot be decoded".to_owned()))
    }
}

fn unsupported<T>(reason: impl std::fmt::Display) -> AskError {
    let message = format_args!("a form cannot ask for `{}`: {reason}", type_name::<T>());
    AskError::new(AskErrorKind::UnsupportedType, message)
}

/// A tool that is never called, whose arguments are the answer.
fn holder<T: DeserializeOwned + JsonSchema>(is_struct: bool) -> Tool {
    let spec = if is_struct {
        const {
            &Spec {
                parameters: |all| {
                    all.add::<T>(Arg {
                        flatten: true,
                        ..Arg::new(LONE_FIELD)
                    });
                },
                start: |fields| fields.flattened::<T>(0).and(None),
                ..Spec::EMPTY
            }
        }
    } else {
        const {
            &Spec {
                parameters: |all| all.add::<T>(Arg::new(LONE_FIELD)),
                start: |fields| fields.argument::<T>(LONE_FIELD).and(None),
                ..Spec::EMPTY
            }
        }
    };
    Tool::declared(spec, None).with_format_checks(true)
}

/// The repaired answer, or its faults with one on each line.
fn validate(reader: Reader<'_>, content: &Value) -> Result<OwnedDocument, String> {
    let lines = |error: crate::ToolError| -> String {
        let faults = error.faults().iter();
        faults.map(|fault| format!("\n- {fault}")).collect()
    };
    let content = Arguments::from(content);
    let repaired = reader.repair(&reader.text(&content).map_err(lines)?);
    repaired.fits.map_err(lines)?;
    let document = repaired.document.ok_or(" it cannot be read")?;
    let decoded = reader.decode(document.borrow_owner());
    let decoded = decoded.map_err(|_| " reading it failed with an internal error")?;
    decoded.fits.map_err(lines)?;
    Ok(decoded.document.unwrap_or(document))
}
