//! A request for a resource or a prompt: finding it, and making a reply of its function's result.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{
    CompleteRequestParams, CompleteResult, ErrorCode, GetPromptResult, JsonObject,
    ReadResourceResult, Reference, ServerResult,
};
use serde_json::{Value, json};

use super::Server;
use super::catalogue::Catalogue;
use super::lists::{milliseconds, typed};
use super::users::Caller;
use crate::mcp::primitives::{Prompts, Resources, media_type_of, own_name, roles};
use crate::mcp::{Completion, Prompt, Rejection, Resource, UNKNOWN_BYTES};
use crate::registry::passes;
use crate::text::{quote, shorten};
use crate::{Block, ErrorKind, Filter, Output, Tool, ToolError, ToolResult};

const MAX_URI_BYTES: usize = 16 * 1024;
const MAX_COMPLETIONS: usize = 100;
const MAX_QUOTED_CHARS: usize = 200;
const MAX_ERROR_CHARS: usize = 10_000;

pub(super) enum Primitive {
    /// With the URI that is read.
    Resource(Arc<Resource>, String),
    Prompt(Arc<Prompt>),
}

impl Catalogue {
    pub(super) fn resources(&self) -> Result<&Resources, ErrorData> {
        self.resources
            .as_ref()
            .ok_or_else(|| not_served("resources"))
    }

    pub(super) fn prompts(&self) -> Result<&Prompts, ErrorData> {
        self.prompts.as_ref().ok_or_else(|| not_served("prompts"))
    }

    pub(super) fn admits(&self, function: &Tool, filter: &Filter) -> bool {
        passes(&self.offer.filter, function) && passes(filter, function)
    }

    /// A hidden resource is not found, and no wider template answers in its place.
    pub(super) fn resource(&self, uri: &str, filter: &Filter) -> Result<&Arc<Resource>, ErrorData> {
        let resources = self.resources()?;
        if uri.len() > MAX_URI_BYTES {
            let rule = format!("a URI may have {MAX_URI_BYTES} bytes");
            return Err(ErrorData::invalid_params(rule, None));
        }
        let found = resources.find(uri);
        let is_admitted = found.iter().all(|it| self.admits(&it.function, filter));
        if !is_admitted {
            return Err(not_found(uri));
        }
        found.first().copied().ok_or_else(|| not_found(uri))
    }

    pub(super) fn prompt(&self, name: &str, filter: &Filter) -> Result<&Arc<Prompt>, ErrorData> {
        let found = self.prompts()?.by_name.get(name);
        found
            .filter(|it| self.admits(&it.function, filter))
            .ok_or_else(|| unknown("prompt", name))
    }

    /// What to call for `resources/read`, and with what.
    pub(super) fn to_read(
        &self,
        uri: String,
        filter: &Filter,
    ) -> Result<(Primitive, Value), ErrorData> {
        let resource = self.resource(&uri, filter)?.clone();
        let arguments = resource.arguments(&uri);
        let arguments = arguments.map_err(|fault| invalid(&resource.function, [fault]))?;
        Ok((Primitive::Resource(resource, uri), arguments))
    }

    /// What to call for `prompts/get`, and with what.
    pub(super) fn to_render(
        &self,
        name: &str,
        sent: JsonObject,
        filter: &Filter,
    ) -> Result<(Primitive, Value), ErrorData> {
        let prompt = self.prompt(name, filter)?;
        Ok((Primitive::Prompt(prompt.clone()), prompt.arguments(sent)))
    }

    pub(super) async fn complete(
        &self,
        request: CompleteRequestParams,
        caller: &Caller,
    ) -> Result<CompleteResult, ErrorData> {
        if self.resources.is_none() && self.prompts.is_none() {
            return Err(not_served("completions"));
        }
        let permitted = caller.permitted();
        let (function, completers) = match &request.r#ref {
            Reference::Prompt(reference) => {
                let prompt = self.prompt(&reference.name, &permitted)?;
                (&prompt.function, &prompt.completers)
            }
            Reference::Resource(reference) => {
                let Resources {
                    templates, plain, ..
                } = self.resources()?;
                let found = templates.get(&reference.uri).or(plain.get(&reference.uri));
                let found = found.filter(|it| self.admits(&it.function, &permitted));
                let resource = found.ok_or_else(|| unknown("resource template", &reference.uri))?;
                (&resource.function, &resource.completers)
            }
            _ => return Err(ErrorData::invalid_params("unknown kind of reference", None)),
        };
        let completion = Completion {
            parameter: request.argument.name,
            typed: request.argument.value,
            others: request
                .context
                .and_then(|it| it.arguments)
                .unwrap_or_default(),
        };
        let values = completers.suggest(function, completion, &caller.ctx).await;
        let mut values = values.map_err(|error| failure(function, &error))?;
        let total = values.len();
        values.truncate(MAX_COMPLETIONS);
        typed(
            json!({"completion": {"total": total, "hasMore": total > values.len(), "values": values}}),
        )
    }
}

impl Primitive {
    pub(super) fn function(&self) -> &Tool {
        match self {
            Self::Resource(resource, _) => &resource.function,
            Self::Prompt(prompt) => &prompt.function,
        }
    }

    /// Tells this request from those for anything else, since resources may share a name.
    pub(super) fn label(&self) -> String {
        match self {
            Self::Resource(_, uri) => format!("resource:{uri}"),
            Self::Prompt(prompt) => prompt.function.name().to_owned(),
        }
    }

    pub(super) fn response(
        &self,
        result: &ToolResult,
        catalogue: &Catalogue,
    ) -> Result<ServerResult, ErrorData> {
        match (self, &result.outcome) {
            (Self::Resource(resource, uri), Ok(output)) => {
                let contents = contents(resource, uri, output);
                let read = json!({"contents": contents, "ttlMs": milliseconds(resource.cache_time), "cacheScope": "private"});
                typed::<ReadResourceResult>(read).map(ServerResult::ReadResourceResult)
            }
            (Self::Prompt(prompt), Ok(output)) => {
                let blocks = catalogue
                    .content(Some(&prompt.function), output)
                    .into_iter();
                let message = |(content, role)| json!({"role": role, "content": content});
                let messages: Value = blocks.zip(roles(output)).map(message).collect();
                let description = Some(prompt.description()).filter(|text| !text.is_empty());
                typed::<GetPromptResult>(json!({"description": description, "messages": messages}))
                    .map(ServerResult::GetPromptResult)
            }
            (Self::Resource(_, uri), Err(error))
                if matches!(rejection(error), Some(Rejection::NotFound)) =>
            {
                Err(not_found(uri))
            }
            (_, Err(error)) => Err(failure(self.function(), error)),
        }
    }
}

/// Refuses a result that is too large, since a client would take a truncated file for the whole.
pub(super) fn limit(result: &mut ToolResult, max_bytes: usize) {
    let bytes = result.output().map_or(0, Output::size_over_mcp);
    if bytes > max_bytes {
        let cause = format_args!("it has {bytes} bytes, and the server's limit is {max_bytes}");
        result.outcome = Err(ToolError::plain(cause));
    }
}

/// One entry for each block. An embedded resource keeps its own URI.
fn contents(resource: &Resource, uri: &str, output: &Output) -> Vec<Value> {
    let declared = resource.media_type.as_deref();
    let text = |text: &str, usual: &str| {
        let media_type = media_type_of(output).or(declared).unwrap_or(usual);
        json!({"uri": uri, "mimeType": media_type, "text": text})
    };
    let stand_ins: HashMap<_, _> = output.mcp_blocks().collect();
    let embedded = |index| {
        let mut block: Value = serde_json::from_str(stand_ins.get(&index)?).ok()?;
        match block.get("data") {
            Some(audio) => Some(json!({"uri": uri, "mimeType": block["mimeType"], "blob": audio})),
            None => block.get_mut("resource").map(Value::take),
        }
    };
    let entry = |(index, block)| {
        embedded(index).unwrap_or_else(|| match block {
            Block::Text(plain) => text(plain, "text/plain"),
            Block::Json(json) => text(json, "application/json"),
            Block::Image(bytes) => {
                let known = Some(bytes.media_type()).filter(|given| *given != UNKNOWN_BYTES);
                let media_type = known.or(declared).unwrap_or(UNKNOWN_BYTES);
                json!({"uri": uri, "mimeType": media_type, "blob": bytes.to_base64()})
            }
        })
    };
    let mut contents: Vec<_> = output.blocks().enumerate().map(entry).collect();
    // An empty list would read as "not found".
    if contents.is_empty() {
        contents.push(text("", "text/plain"));
    }
    let meta = &resource.function.mcp().meta;
    for entry in contents
        .iter_mut()
        .filter(|entry| !meta.is_empty() && entry["_meta"].is_null())
    {
        entry["_meta"] = meta.clone().into();
    }
    contents
}

fn rejection(error: &ToolError) -> Option<&Rejection> {
    error.source()?.downcast_ref()
}

/// Such as `Resource 'order'`.
fn subject(function: &Tool) -> String {
    let kind = if function.name().starts_with("prompt:") {
        "Prompt"
    } else {
        "Resource"
    };
    format!("{kind} '{}'", own_name(function))
}

/// These have no result that can say "error", so each failure is the protocol's.
pub(super) fn failure(function: &Tool, error: &ToolError) -> ErrorData {
    let subject = subject(function);
    let message = match (error.kind(), rejection(error)) {
        (ErrorKind::Tool, Some(Rejection::Invalid(reason))) => {
            return invalid(function, [reason.clone()]);
        }
        (ErrorKind::InvalidArguments, _) if error.faults().is_empty() => {
            return invalid(function, [error.message().to_owned()]);
        }
        (ErrorKind::InvalidArguments, _) => {
            return invalid(function, error.faults().iter().map(ToString::to_string));
        }
        (ErrorKind::Panic | ErrorKind::MissingState | ErrorKind::InvalidSchema, _) => {
            format!("{subject} failed with an internal error.")
        }
        _ => match error
            .message()
            .strip_prefix(&format!("Tool '{}'", function.name()))
        {
            Some(what) => format!("{subject}{what}"),
            None => format!("{subject} failed: {}", error.message()),
        },
    };
    ErrorData::internal_error(shorten(&message, MAX_ERROR_CHARS).into_owned(), None)
}

fn invalid(function: &Tool, faults: impl IntoIterator<Item = String>) -> ErrorData {
    let faults = Vec::from_iter(faults).join("\n- ");
    let message = format!(
        "{} received invalid arguments:\n- {faults}",
        subject(function)
    );
    ErrorData::invalid_params(message, None)
}

/// rmcp gives this the code of the client's revision.
fn not_found(uri: &str) -> ErrorData {
    ErrorData::resource_not_found("Resource not found", Some(json!({"uri": uri})))
}

fn unknown(kind: &str, name: &str) -> ErrorData {
    let message = format!("Unknown {kind} {}", quote(&shorten(name, MAX_QUOTED_CHARS)));
    ErrorData::invalid_params(message, None)
}

fn not_served(what: &str) -> ErrorData {
    ErrorData::new(
        ErrorCode::METHOD_NOT_FOUND,
        format!("this server has no {what}"),
        None,
    )
}

/// For the command line, which has no client. Each gives the result as MCP would carry it, or the message of an error.
impl Server {
    pub(crate) async fn read_here(&self, uri: String) -> Result<Value, String> {
        self.run_here(|catalogue| catalogue.to_read(uri, &Filter::default()))
            .await
    }

    pub(crate) async fn render_here(
        &self,
        name: &str,
        arguments: JsonObject,
    ) -> Result<Value, String> {
        self.run_here(|catalogue| catalogue.to_render(name, arguments, &Filter::default()))
            .await
    }

    async fn run_here(
        &self,
        find: impl FnOnce(&Catalogue) -> Result<(Primitive, Value), ErrorData>,
    ) -> Result<Value, String> {
        let catalogue = self.catalogue();
        catalogue.check().map_err(|error| error.to_string())?;
        let (primitive, arguments) = find(&catalogue).map_err(|error| error.message)?;
        let function = primitive.function();
        let call = catalogue.uncut.call_found(
            function.name(),
            Some(function),
            (&arguments).into(),
            &self.context,
        );
        let mut result = call.await;
        limit(&mut result, self.limits.resource_bytes);
        let response = primitive
            .response(&result, &catalogue)
            .map_err(|error| error.message)?;
        Ok(json!(response))
    }

    /// The resources and the prompts that it offers.
    pub(crate) fn primitives(&self) -> (Vec<Resource>, Vec<Prompt>) {
        let catalogue = self.catalogue();
        let offer = &catalogue.offer;
        let resources = offer
            .resources
            .iter()
            .flatten()
            .filter(|it| passes(&offer.filter, &it.function));
        let prompts = offer
            .prompts
            .iter()
            .flatten()
            .filter(|it| passes(&offer.filter, &it.function));
        (resources.cloned().collect(), prompts.cloned().collect())
    }
}
