//! A server's resources and prompts as our own, for a gateway to pass on.

use std::sync::Arc;

use rmcp::model::{
    self, ClientRequest, CompleteRequest, ErrorCode, GetPromptRequest, GetPromptRequestParams,
    ListPromptsRequest, ListResourceTemplatesRequest, ListResourcesRequest, ReadResourceRequest,
    ReadResourceRequestParams, ServerCapabilities,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use toolwright_syntax::template::Template;

use super::Mount;
use super::link::Link;
use super::listing::{self, List, described};
use crate::mcp::{
    Completion, Error, ErrorKind, Message, Prompt, Rejection, Resource, add_block, prefixed_uri,
    split_scheme,
};
use crate::result::not_shown;
use crate::schema::items;
use crate::text::shorten;
use crate::{Output, Tool, ToolContext, ToolError};

const MAX_QUOTED_CHARS: usize = 2000;

impl Mount {
    /// Asks the server for its resources and templates, for [`Server::with_resources`](crate::mcp::Server::with_resources).
    /// The prefix becomes the first segment of each URI, so `shop://orders/7` under `eu_` is
    /// `shop://eu_/orders/7`. They taint. Needs both MCP features.
    ///
    /// Links and embedded resources in the server's results, and an MCP App's `resourceUri`, are
    /// rewritten to the prefixed URI if the gateway serves it.
    ///
    /// The other server validates the values in a URI, except that control characters and the
    /// segments `.` and `..` are rejected here. A template in a form that cannot be matched here
    /// takes every URI with the same start. If several take the same URIs, a user's filter must
    /// pass them all.
    ///
    /// One unusable entry fails the whole list, here and in `prompts`.
    pub async fn resources(&self) -> Result<Vec<Resource>, Error> {
        let plain = List {
            method: "resources/list",
            key: "resources",
            request: |page| ListResourcesRequest::with_param(page).into(),
        };
        let templates = List {
            method: "resources/templates/list",
            key: "resourceTemplates",
            request: |page| ListResourceTemplatesRequest::with_param(page).into(),
        };
        let is_offered = |offered: &ServerCapabilities| offered.resources.is_some();
        let mut resources = self
            .adopt::<model::Resource, _>(plain, is_offered, Self::resource)
            .await?;
        resources.extend(
            self.adopt::<model::ResourceTemplate, _>(templates, is_offered, Self::resource)
                .await?,
        );
        Ok(resources)
    }

    /// Asks the server for its prompts, for [`Server::with_prompts`](crate::mcp::Server::with_prompts).
    /// Each has the prefix before its name, and taints. Needs both MCP features.
    pub async fn prompts(&self) -> Result<Vec<Prompt>, Error> {
        let list = List {
            method: "prompts/list",
            key: "prompts",
            request: |page| ListPromptsRequest::with_param(page).into(),
        };
        self.adopt::<model::Prompt, _>(list, |offered| offered.prompts.is_some(), Self::prompt)
            .await
    }

    /// Each entry must be an `Entry`, or it would spoil the lists that it is served in.
    async fn adopt<Entry: DeserializeOwned, T>(
        &self,
        list: List,
        is_offered: fn(&ServerCapabilities) -> bool,
        adopt: fn(&Self, &Value) -> Result<T, String>,
    ) -> Result<Vec<T>, Error> {
        let method = list.method;
        let fetch = async {
            let connection = self.link.connection().await?;
            if !connection
                .server_info()
                .is_some_and(|info| is_offered(&info.capabilities))
            {
                return Ok(Vec::new());
            }
            match self.link.in_time(listing::fetch(&connection, list)).await {
                // Some servers with resources know no templates.
                Err(error) if listing::is_unknown_method(&error) => Ok(Vec::new()),
                listed => listed,
            }
        };
        let entries = fetch.await.map_err(|error| self.link.blame(error))?;
        let adopt = |entry: &Value| {
            let checked = Entry::deserialize(entry).map_err(|error| error.to_string());
            checked.and_then(|_| adopt(self, entry)).map_err(|reason| {
                let reason = shorten(&reason, MAX_QUOTED_CHARS);
                let fault = format_args!(
                    "its answer to {method} has an entry that cannot be used: {reason}"
                );
                self.link.blame(Error::new(ErrorKind::Tools, fault))
            })
        };
        entries.iter().map(adopt).collect()
    }

    fn name_and_description(&self, entry: &Value) -> (String, String) {
        let text = |key: &str| entry[key].as_str().unwrap_or_default();
        (
            format!("{}{}", self.prefix, text("name")),
            text("description").to_owned(),
        )
    }

    /// Its function takes the whole URI, which only its own server can validate.
    fn resource(&self, entry: &Value) -> Result<Resource, String> {
        let (name, description) = self.name_and_description(entry);
        let written = entry["uriTemplate"].as_str();
        let uri = prefixed_uri(
            &self.prefix,
            written.or(entry["uri"].as_str()).unwrap_or_default(),
        );
        let template = written.map(|_| matcher(&uri)).transpose()?;
        let link = self.link.clone();
        let prefix = self.prefix.clone();
        let handler = move |arguments, ctx| read(link.clone(), prefix.clone(), arguments, ctx);
        let function = Tool::with_any_name(name.clone(), description, json!({}), handler);
        let function = described(
            function.map_err(|error| error.to_string())?,
            entry,
            &self.prefix,
            &self.link,
        );

        let mut resource = Resource::new(function, &name, uri, template);
        resource.media_type = entry["mimeType"].as_str().map(str::to_owned);
        let kept = |key: &str| Some((key.to_owned(), entry.get(key)?.clone()));
        resource.foreign_fields = ["size", "annotations"]
            .into_iter()
            .filter_map(kept)
            .collect();
        if let Some(written) = written {
            let link = self.link.clone();
            let reference = json!({"type": "ref/resource", "uri": written});
            resource.completers.add(None, move |typed, ctx| {
                complete(link.clone(), reference.clone(), typed, ctx)
            });
        }
        Ok(resource)
    }

    fn prompt(&self, entry: &Value) -> Result<Prompt, String> {
        let (name, description) = self.name_and_description(entry);
        let mut properties = Map::new();
        let mut required = Vec::new();
        for argument in items(&entry["arguments"]) {
            let name = argument["name"].as_str().unwrap_or_default();
            let mut schema = json!({"type": "string"});
            for key in ["title", "description"]
                .into_iter()
                .filter(|key| argument[key].is_string())
            {
                schema[key] = argument[key].clone();
            }
            properties.insert(name.to_owned(), schema);
            if argument["required"] == true {
                required.push(name);
            }
        }
        let schema = json!({"properties": properties, "required": required});
        let own_name = entry["name"].as_str().unwrap_or_default().to_owned();
        let reference = json!({"type": "ref/prompt", "name": own_name});

        let link = self.link.clone();
        let handler = move |arguments, ctx| render(link.clone(), own_name.clone(), arguments, ctx);
        let mut prompt = Prompt::from_schema(name, description, schema, handler)
            .map_err(|error| error.to_string())?;
        prompt.function = described(prompt.function, entry, &self.prefix, &self.link);
        let link = self.link.clone();
        prompt.completers.add(None, move |typed, ctx| {
            complete(link.clone(), reference.clone(), typed, ctx)
        });
        Ok(prompt)
    }
}

/// A template in a form that we cannot match takes all that starts as it does.
fn matcher(template: &str) -> Result<Template, String> {
    Template::parse(template).or_else(|_| {
        let fixed = template.split(['{', '?', '#']).next().unwrap_or_default();
        let (start, _) = fixed.rsplit_once('/').unwrap_or_default();
        Template::parse(&format!("{start}/{{+rest}}"))
    })
}

async fn ask(link: &Link, request: ClientRequest, ctx: ToolContext) -> Result<Value, ToolError> {
    let answer = async {
        link.connection()
            .await?
            .call(request, Map::new(), ctx)
            .await
    };
    let result =
        answer
            .await
            .map_err(|error| match error.refusal.as_deref().and_then(rejection) {
                Some(rejection) => rejection.into(),
                None => ToolError::plain(format_args!("its MCP server failed: {error}"))
                    .with_source(link.blame(error)),
            })?;
    if result["resultType"]
        .as_str()
        .is_some_and(|kind| kind != "complete")
    {
        return Err(ToolError::plain(
            "its MCP server wants more input, which a gateway cannot give",
        ));
    }
    Ok(result)
}

fn rejection(refusal: &rmcp::ErrorData) -> Option<Rejection> {
    let names_a_uri = refusal
        .data
        .as_ref()
        .is_some_and(|data| data["uri"].is_string());
    match refusal.code {
        ErrorCode::RESOURCE_NOT_FOUND => Some(Rejection::NotFound),
        ErrorCode::INVALID_PARAMS if names_a_uri => Some(Rejection::NotFound),
        ErrorCode::INVALID_PARAMS => Some(Rejection::Invalid(
            shorten(&refusal.message, MAX_QUOTED_CHARS).into_owned(),
        )),
        _ => None,
    }
}

fn listed<'a>(result: &'a Value, key: &str) -> Result<&'a [Value], ToolError> {
    match &result[key] {
        Value::Array(entries) => Ok(entries),
        _ => Err(ToolError::plain(format_args!(
            "its MCP server sent no list of {key}"
        ))),
    }
}

async fn read(
    link: Arc<Link>,
    prefix: Arc<str>,
    arguments: Value,
    ctx: ToolContext,
) -> Result<Output, ToolError> {
    let (scheme, rest) = split_scheme(arguments["uri"].as_str().unwrap_or_default());
    let rest = if prefix.is_empty() {
        rest
    } else {
        rest.strip_prefix(&format!("{prefix}/")).unwrap_or(rest)
    };
    let request =
        ReadResourceRequest::new(ReadResourceRequestParams::new(format!("{scheme}{rest}")));
    let result = ask(&link, request.into(), ctx).await?;
    let contents = listed(&result, "contents")?;
    if contents.is_empty() {
        return Err(Rejection::NotFound.into());
    }
    let mut output = Output::default();
    for mut entry in contents.iter().filter(|entry| entry.is_object()).cloned() {
        entry["uri"] = prefixed_uri(&prefix, entry["uri"].as_str().unwrap_or_default()).into();
        let notice = not_shown(entry["mimeType"].as_str().unwrap_or("binary"));
        let stand_in = entry["text"].as_str().map_or(notice, str::to_owned);
        output = output.with_stand_in(&stand_in, &json!({"type": "resource", "resource": entry}));
    }
    Ok(output)
}

async fn render(
    link: Arc<Link>,
    name: String,
    arguments: Value,
    ctx: ToolContext,
) -> Result<Vec<Message>, ToolError> {
    let params =
        GetPromptRequestParams::new(name).with_arguments(serde_json::from_value(arguments)?);
    let result = ask(&link, GetPromptRequest::new(params).into(), ctx).await?;
    let message = |message: &Value| {
        let content = add_block(Output::default(), &message["content"]);
        match message["role"].as_str() {
            Some("assistant") => Message::assistant(content),
            _ => Message::user(content),
        }
    };
    Ok(listed(&result, "messages")?.iter().map(message).collect())
}

async fn complete(
    link: Arc<Link>,
    reference: Value,
    completion: Completion,
    ctx: ToolContext,
) -> Result<Vec<String>, ToolError> {
    let params = serde_json::from_value(json!({
        "ref": reference,
        "argument": {"name": completion.parameter, "value": completion.typed},
        "context": {"arguments": completion.others},
    }))?;
    let connection = link.connection().await.ok();
    let info = connection.and_then(|connection| connection.server_info());
    if info.is_some_and(|info| info.capabilities.completions.is_none()) {
        return Ok(Vec::new());
    }
    let result = ask(&link, CompleteRequest::new(params).into(), ctx).await?;
    let values = listed(&result["completion"], "values")?.iter();
    Ok(values
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect())
}
