//! A prompt: messages that a user picks by name, made from the arguments that they fill in.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Completers;
use crate::schema::{entries, items};
use crate::tool::Spec;
use crate::{Output, SchemaError, Tool, ToolContext, ToolError};

const KIND: &str = "prompt";
/// The key, in an output's host data, of the role of each block.
const ROLES_KEY: &str = "toolwright/roles";
const USER: &str = "user";

/// Messages that an MCP client offers its user. One comes from [`#[prompt]`](crate::mcp::prompt) or
/// [`Prompt::from_schema`], and is served by [`Server::with_prompts`](crate::mcp::Server::with_prompts).
#[derive(Clone)]
pub struct Prompt {
    pub(crate) function: Tool,
    pub(crate) completers: Completers,
}

#[doc(hidden)]
pub struct PromptRegistration(pub fn() -> Prompt);

inventory::collect!(PromptRegistration);

super::common_methods!(Prompt);

impl Prompt {
    /// Every `#[prompt]` function in every crate that is linked into the program, sorted by name.
    pub fn discover() -> Vec<Self> {
        let all = inventory::iter::<PromptRegistration>();
        let mut all: Vec<_> = all.map(|entry| entry.0()).collect();
        all.sort_by(|a, b| a.name().cmp(b.name()));
        all
    }

    /// A prompt that is known only at run time. The properties of `schema` are its arguments, which
    /// `handler` gets converted and validated. It returns text, an [`Output`] or [`Message`]s.
    #[track_caller]
    pub fn from_schema<F, Fut, T>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        handler: F,
    ) -> Result<Self, SchemaError>
    where
        F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: Into<Output>,
    {
        let name = name.into();
        let function = Tool::with_any_name(
            format!("{KIND}:{name}"),
            description.into(),
            schema,
            handler,
        )?;
        Ok(Self::new(function, &name))
    }

    pub(crate) fn declared(spec: &'static Spec) -> Self {
        Self::new(Tool::declared(spec, None), spec.name)
    }

    fn new(function: Tool, name: &str) -> Self {
        Self {
            function: function.into_primitive(KIND, name),
            completers: Completers::default(),
        }
    }

    fn has_parameter(&self, name: &str) -> bool {
        let input_rules = self.function.input_rules().ok();
        let name = input_rules
            .and_then(|it| it.name_behind(name))
            .unwrap_or(name);
        self.function.input_schema()["properties"]
            .get(name)
            .is_some()
    }

    fn required(&self) -> HashSet<&str> {
        let names = items(&self.function.input_schema()["required"]);
        names.iter().filter_map(Value::as_str).collect()
    }

    /// The arguments of its function. A client sends a field that was left blank as empty text.
    pub(crate) fn arguments(&self, mut sent: Map<String, Value>) -> Value {
        let required = self.required();
        sent.retain(|name, value| {
            value != "" || required.contains(&**name) || !self.has_parameter(name)
        });
        sent.into()
    }

    pub(crate) fn entry(&self) -> Value {
        let required = self.required();
        let argument = |(name, schema): (&String, &Value)| {
            json!({
                "name": name,
                "title": schema["title"].as_str(),
                "description": schema["description"].as_str(),
                "required": required.contains(&**name),
            })
        };
        let mut entry = super::entry(&self.function);
        entry["arguments"] = entries(&self.function.input_schema()["properties"])
            .map(argument)
            .collect();
        entry
    }

    fn check(&self) -> Result<(), SchemaError> {
        self.function.check_usable()?;
        match self.completers.stray(|name| self.has_parameter(name)) {
            Some(reason) => Err(SchemaError::new(self.function.name(), reason)),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prompt")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

pub(crate) struct Prompts {
    pub(crate) by_name: BTreeMap<String, Arc<Prompt>>,
    all: Vec<Arc<Prompt>>,
}

impl Prompts {
    pub(crate) fn new(all: Vec<Arc<Prompt>>) -> Self {
        let named = all
            .iter()
            .map(|prompt| (prompt.name().to_owned(), prompt.clone()));
        Self {
            by_name: named.collect(),
            all,
        }
    }

    pub(crate) fn mistakes(&self) -> impl Iterator<Item = SchemaError> {
        self.all.iter().filter_map(|prompt| {
            let other = &self.by_name[prompt.name()];
            if Arc::ptr_eq(prompt, other) {
                return prompt.check().err();
            }
            let [own, others] = [prompt, other].map(|prompt| {
                let source = prompt.function.source();
                format!("{}:{}", source.file, source.line)
            });
            let reason = format_args!("two have this name, at {own} and at {others}; rename one");
            Some(SchemaError::new(prompt.function.name(), reason))
        })
    }
}

/// One turn of a prompt. Its content is text or an [`Output`], with images or embedded resources.
/// MCP has one block to a message, so each block becomes a message of the same role.
#[derive(Clone, Debug)]
pub struct Message {
    role: &'static str,
    content: Output,
}

impl Message {
    /// What the user says.
    pub fn user(content: impl Into<Output>) -> Self {
        Self {
            role: USER,
            content: content.into(),
        }
    }

    /// What the model says, as in an example of a good answer.
    pub fn assistant(content: impl Into<Output>) -> Self {
        Self {
            role: "assistant",
            content: content.into(),
        }
    }
}

impl From<Message> for Output {
    fn from(message: Message) -> Self {
        vec![message].into()
    }
}

impl From<Vec<Message>> for Output {
    fn from(messages: Vec<Message>) -> Self {
        let mut output = Self::default();
        let mut roles = Vec::new();
        for Message { role, content } in messages {
            roles.extend(content.blocks().map(|_| role));
            output = output.followed_by(content);
        }
        output.with_host_data(ROLES_KEY, roles)
    }
}

/// The role of each block in turn. It is the user's where no [`Message`] says otherwise.
pub(crate) fn roles(output: &Output) -> impl Iterator<Item = &str> {
    let given = output.host_data(ROLES_KEY).map_or(&[][..], items);
    given
        .iter()
        .filter_map(Value::as_str)
        .chain(std::iter::repeat(USER))
}
