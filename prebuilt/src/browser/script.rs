//! Runs JavaScript in a tab. The model's code runs in the page's own context, and ours in an
//! isolated world that the page cannot change.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwright::ToolError;

use super::link::{CommandError, Link};
use crate::support::process::replace_lone_surrogates;
use crate::support::wording::{first_chars, shorten};

const MAX_RESULT_CHARS: usize = 5000;

/// Our own functions, which call each other.
const FUNCTIONS: &str = concat!(
    include_str!("scripts/fields.js"),
    include_str!("scripts/points.js"),
    include_str!("scripts/ready.js"),
    include_str!("scripts/references.js"),
    include_str!("scripts/rendered.js"),
    include_str!("scripts/scroll.js"),
    include_str!("scripts/source.js"),
    include_str!("scripts/survey.js"),
);

/// Why a function of ours did nothing.
#[derive(Deserialize)]
struct Refusal {
    message: String,
    hint: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RemoteValue {
    r#type: String,
    name: String,
    subtype: Option<String>,
    class_name: Option<String>,
    value: Value,
    description: Option<String>,
    object_id: Option<String>,
    preview: Option<Preview>,
}

#[derive(Deserialize)]
struct Preview {
    properties: Vec<RemoteValue>,
    overflow: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Exception {
    pub(super) exception: RemoteValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Evaluation {
    result: RemoteValue,
    exception_details: Option<Exception>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct World {
    execution_context_id: i64,
}

impl RemoteValue {
    /// Much as a console would print it.
    pub(super) fn describe(&self) -> String {
        let list = |preview: &Preview, item: fn(&Self) -> String| {
            let more = preview.overflow.then(|| "...".to_owned());
            Vec::from_iter(preview.properties.iter().map(item).chain(more)).join(", ")
        };
        match (&self.value, &self.preview, self.subtype.as_deref()) {
            (Value::String(text), ..) => text.clone(),
            (_, Some(preview), Some("array")) => format!("[{}]", list(preview, Self::describe)),
            (_, Some(preview), None) => {
                format!(
                    "{{{}}}",
                    list(preview, |p| format!("{}: {}", p.name, p.describe()))
                )
            }
            _ if self.r#type == "undefined" => self.r#type.clone(),
            (value, ..) => self
                .description
                .clone()
                .unwrap_or_else(|| value.to_string()),
        }
    }
}

impl Link<'_> {
    /// Calls one of [`FUNCTIONS`] with an array of arguments, which are passed as data.
    pub(super) fn run<T: DeserializeOwned>(
        &self,
        name: &str,
        arguments: Value,
    ) -> Result<T, CommandError> {
        let function = format!(
            "function (values) {{
                {FUNCTIONS}
                try {{
                    return {{ Ok: {name}(...values) ?? null }};
                }} catch (error) {{
                    if (!(error instanceof Refusal)) throw error;
                    return {{ Err: {{ message: error.message, hint: error.hint }} }};
                }}
            }}"
        );
        let world = json!({"frameId": self.tab, "worldName": "toolwright"});
        let world: World = self.call("Page.createIsolatedWorld", world)?;
        let done: Evaluation = self.call(
            "Runtime.callFunctionOn",
            json!({"functionDeclaration": function, "arguments": [{"value": arguments}],
                   "executionContextId": world.execution_context_id, "returnByValue": true}),
        )?;
        if let Some(thrown) = done.exception_details {
            return Err(CommandError::Rejected(thrown.exception.describe()));
        }
        let outcome: Result<T, Refusal> = serde_json::from_value(done.result.value)
            .map_err(|error| CommandError::Rejected(error.to_string()))?;
        outcome.map_err(|refusal| {
            ToolError::new(refusal.message)
                .with_hint(refusal.hint)
                .into()
        })
    }

    /// The value of the model's `code`, or what it threw.
    pub(super) fn execute(&self, code: &str) -> Result<Value, CommandError> {
        let mut done = self.evaluate(code)?;
        let thrown = done
            .exception_details
            .as_ref()
            .map(|e| e.exception.describe());
        if thrown.is_some_and(|text| text == "SyntaxError: Illegal return statement") {
            done = self.evaluate(&format!("(async () => {{{code}\n}})()"))?;
        }
        let object = if done.exception_details.is_none() {
            done.result.object_id.as_ref()
        } else {
            None
        };
        let is_json = object.is_some();
        if let Some(object) = object {
            done = self.call(
                "Runtime.callFunctionOn",
                json!({"functionDeclaration": include_str!("scripts/serialise.js"),
                       "objectId": object, "returnByValue": true, "awaitPromise": true}),
            )?;
        }
        if let Some(Exception { exception }) = done.exception_details {
            let text = exception.describe();
            let kind = exception.class_name.unwrap_or(exception.r#type);
            let message = text.split("\n    at ").next().unwrap_or_default();
            let message = message
                .strip_prefix(&format!("{kind}: "))
                .unwrap_or(message);
            return Ok(json!({"error": true, "error_type": shorten(&kind, 100),
                             "error_message": shorten(message, MAX_RESULT_CHARS)}));
        }
        Ok(match done.result.value {
            Value::String(text) => match first_chars(&text, MAX_RESULT_CHARS) {
                kept if kept.len() < text.len() => {
                    format!("{kept}\n[truncated: the first {MAX_RESULT_CHARS} characters]").into()
                }
                _ if is_json => {
                    serde_json::from_str(&replace_lone_surrogates(&text)).unwrap_or(text.into())
                }
                _ => text.into(),
            },
            // Such as NaN or a BigInt.
            Value::Null => done
                .result
                .description
                .map(|text| shorten(&text, MAX_RESULT_CHARS).into_owned())
                .into(),
            value => value,
        })
    }

    /// As in the console, where `await` works and a `const` may be declared again.
    fn evaluate(&self, code: &str) -> Result<Evaluation, CommandError> {
        let params = json!({"expression": code, "replMode": true, "userGesture": true});
        self.call("Runtime.evaluate", params)
    }
}
