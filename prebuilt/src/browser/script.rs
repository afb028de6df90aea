//! Runs JavaScript in a tab: the model's in the page's own world, and ours where it cannot meddle.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::link::{Fault, Link};
use crate::support::wording::{first_chars, shorten};

const MAX_RESULT_CHARS: usize = 5000;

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
            (value, ..) => (self.description.clone()).unwrap_or_else(|| value.to_string()),
        }
    }
}

impl Link<'_> {
    /// Calls a function of ours.
    pub(super) fn run<T: DeserializeOwned>(
        &self,
        function: &str,
        argument: Value,
    ) -> Result<T, Fault> {
        let world = json!({"frameId": self.tab, "worldName": "toolwright"});
        let world: World = self.ask("Page.createIsolatedWorld", world)?;
        let done: Evaluation = self.ask(
            "Runtime.callFunctionOn",
            json!({"functionDeclaration": function, "arguments": [{"value": argument}],
                   "executionContextId": world.execution_context_id,
                   "returnByValue": true, "awaitPromise": true}),
        )?;
        match done.exception_details {
            Some(thrown) => Err(Fault::Rejected(thrown.exception.describe())),
            None => serde_json::from_value(done.result.value)
                .map_err(|e| Fault::Rejected(e.to_string())),
        }
    }

    /// The value of the model's `code`, or what it threw.
    pub(super) fn execute(&self, code: &str) -> Result<Value, Fault> {
        let mut done = self.evaluate(code)?;
        let thrown = done
            .exception_details
            .as_ref()
            .map(|e| e.exception.describe());
        if thrown.is_some_and(|text| text == "SyntaxError: Illegal return statement") {
            done = self.evaluate(&format!("(async () => {{{code}\n}})()"))?;
        }
        let object = done
            .result
            .object_id
            .as_ref()
            .filter(|_| done.exception_details.is_none());
        let is_json = object.is_some();
        if let Some(object) = object {
            done = self.ask(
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
                _ if is_json => serde_json::from_str(&text).unwrap_or(text.into()),
                _ => text.into(),
            },
            // Such as NaN or a BigInt.
            Value::Null => (done.result.description)
                .map(|text| shorten(&text, MAX_RESULT_CHARS).into_owned())
                .into(),
            value => value,
        })
    }

    /// As in the console, where `await` works and a `const` may be declared again.
    fn evaluate(&self, code: &str) -> Result<Evaluation, Fault> {
        let params = json!({"expression": code, "replMode": true, "userGesture": true});
        self.ask("Runtime.evaluate", params)
    }
}
