//! Suggesting values for a parameter: from its schema, or from the author's function.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::platform::BoxFuture;
use crate::schema::items;
use crate::{Tool, ToolContext, ToolError};

/// Enough for an optional list of a referenced enum. A schema may refer to itself.
const MAX_DEPTH: usize = 4;

/// What a user has typed so far. See [`Prompt::with_completion`](super::Prompt::with_completion).
/// None of it has been validated.
#[derive(Clone, Debug)]
pub struct Completion {
    pub(crate) parameter: String,
    pub(crate) typed: String,
    pub(crate) others: HashMap<String, String>,
}

impl Completion {
    /// The start of the value.
    pub fn typed(&self) -> &str {
        &self.typed
    }

    /// The value of another parameter, if the client has sent it.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.others.get(name).map(String::as_str)
    }
}

type Suggested = Result<Vec<String>, ToolError>;
type Completer =
    Arc<dyn Fn(Completion, ToolContext) -> BoxFuture<'static, Suggested> + Send + Sync>;

/// By parameter. `None` stands for all the others.
#[derive(Clone, Default)]
pub(crate) struct Completers(HashMap<Option<String>, Completer>);

impl Completers {
    pub(crate) fn add<F, Fut>(&mut self, parameter: Option<String>, complete: F)
    where
        F: Fn(Completion, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Suggested> + Send + 'static,
    {
        self.0.insert(
            parameter,
            Arc::new(move |typed, ctx| Box::pin(complete(typed, ctx))),
        );
    }

    /// A parameter that has a function here, and does not exist.
    pub(super) fn stray(&self, exists: impl Fn(&str) -> bool) -> Option<String> {
        let name = self.0.keys().flatten().find(|name| !exists(name))?;
        Some(format!(
            "it has a completion for '{name}', and no such parameter"
        ))
    }

    pub(crate) async fn suggest(
        &self,
        function: &Tool,
        request: Completion,
        ctx: &ToolContext,
    ) -> Suggested {
        let own = self.0.get(&Some(request.parameter.clone()));
        if let Some(complete) = own.or(self.0.get(&None)) {
            return super::assist(function, ctx, |ctx| complete(request, ctx)).await;
        }
        let schema = function.input_schema();
        let mut values = choices(&schema["properties"][&request.parameter], schema, MAX_DEPTH);
        let typed = request.typed.to_lowercase();
        values.retain(|value| value.to_lowercase().starts_with(&typed));
        Ok(values)
    }
}

/// The values that a schema spells out, as a client would send them.
fn choices(schema: &Value, root: &Value, depth: usize) -> Vec<String> {
    let written = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let members = items(&schema["enum"]).iter().chain(schema.get("const"));
    let mut values: Vec<_> = members.filter_map(written).collect();
    let mut types = items(&schema["type"]).iter().chain([&schema["type"]]);
    if values.is_empty() && types.any(|name| name == "boolean") {
        values = vec!["true".to_owned(), "false".to_owned()];
    }
    if let Some(depth) = depth.checked_sub(1) {
        let pointer = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        let branches = items(&schema["anyOf"])
            .iter()
            .chain(items(&schema["oneOf"]));
        for inner in branches.chain(pointer.and_then(|pointer| root.pointer(pointer))) {
            values.extend(choices(inner, root, depth));
        }
    }
    values
}
