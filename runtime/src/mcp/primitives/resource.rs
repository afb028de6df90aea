//! A resource: a URI or a template, and the function that reads it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolwright_syntax::template::Template;

use super::{Completers, Rejection, uri};
use crate::mcp::{Error, ErrorKind};
use crate::platform::BoxFuture;
use crate::schema::items;
use crate::tool::Spec;
use crate::{Output, SchemaError, Tool, ToolContext, ToolError};

pub(crate) const UNKNOWN_BYTES: &str = "application/octet-stream";
/// The key of the media type in an output's host data.
const MEDIA_TYPE_KEY: &str = "toolwright/media_type";
const KIND: &str = "resource";
const MAX_INSTANCES: usize = 100_000;

type Listed = Result<Vec<Instance>, ToolError>;
type Lister = Arc<dyn Fn(ToolContext) -> BoxFuture<'static, Listed> + Send + Sync>;

/// Something that MCP clients read by its URI. One comes from [`#[resource]`](crate::mcp::resource) or
/// [`Resource::from_schema`], and is served by [`Server::with_resources`](crate::mcp::Server::with_resources).
#[derive(Clone)]
pub struct Resource {
    pub(crate) function: Tool,
    pub(crate) completers: Completers,
    uri: String,
    /// `None` for a plain URI.
    template: Option<Template>,
    pub(crate) media_type: Option<String>,
    pub(crate) cache_time: Duration,
    list: Option<Lister>,
    /// What else a mounted server has said of it, such as its size.
    pub(crate) foreign_fields: Map<String, Value>,
}

#[doc(hidden)]
pub struct ResourceRegistration(pub fn() -> Resource);

inventory::collect!(ResourceRegistration);

super::common_methods!(Resource);

impl Resource {
    /// Every `#[resource]` function in every crate that is linked into the program, sorted by URI.
    pub fn discover() -> Vec<Self> {
        let all = inventory::iter::<ResourceRegistration>();
        let mut all: Vec<_> = all.map(|entry| entry.0()).collect();
        all.sort_by(|a, b| a.uri.cmp(&b.uri));
        all
    }

    /// A resource that is known only at run time. `handler` gets the variables of `uri` as an
    /// object, converted and validated by `schema`; with `json!({})` they stay text. It returns text,
    /// a `Value` or [`Contents`], or `None` for "not found".
    ///
    /// ```
    /// use serde_json::json;
    /// use toolwright::mcp::Resource;
    ///
    /// let schema = json!({"properties": {"n": {"type": "integer", "maximum": 100}}});
    /// let square = Resource::from_schema("math://square/{n}", "square", "A square.", schema,
    ///     |values, _ctx| async move { Ok(values["n"].as_i64().map(|n| json!(n * n))) })?;
    /// assert_eq!(square.uri_for([("n", 7)])?, "math://square/7");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn from_schema<F, Fut, T>(
        uri: impl Into<String>,
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        handler: F,
    ) -> Result<Self, SchemaError>
    where
        F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Option<T>, ToolError>> + Send + 'static,
        T: Into<Output>,
    {
        let uri = uri.into();
        let name = name.into();
        let label = format!("{KIND}:{name}");
        let template = Template::parse(&uri).map_err(|reason| SchemaError::new(&label, reason))?;
        let read = move |values, ctx| {
            let found = handler(values, ctx);
            async { found.await?.ok_or_else(|| Rejection::NotFound.into()) }
        };
        let function = Tool::with_any_name(label, description.into(), schema, read)?;
        let resource = Self::new(function, &name, uri, Some(template));
        resource.check().map(|()| resource)
    }

    pub(crate) fn declared(spec: &'static Spec, uri: &str) -> Self {
        let template = Template::parse(uri).expect("the macro has parsed it");
        Self::new(
            Tool::declared(spec, None),
            spec.name,
            uri.to_owned(),
            Some(template),
        )
    }

    pub(crate) fn new(function: Tool, name: &str, uri: String, template: Option<Template>) -> Self {
        Self {
            function: function.into_primitive(KIND, name),
            completers: Completers::default(),
            uri,
            template: template
                .filter(|template| template.variables().next().is_some())
                .map(uri::for_matching),
            media_type: None,
            cache_time: Duration::ZERO,
            list: None,
            foreign_fields: Map::new(),
        }
    }

    /// Its URI, or its template.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The URI with these values, percent-encoded. Fails if one is missing or unknown, or could not
    /// be read back, as `..` cannot.
    pub fn uri_for(
        &self,
        values: impl IntoIterator<Item = (impl Into<String>, impl fmt::Display)>,
    ) -> Result<String, Error> {
        let values = values
            .into_iter()
            .map(|(name, value)| (name.into(), value.to_string()));
        self.expand(&values.collect::<Vec<_>>())
            .map_err(|fault| Error::new(ErrorKind::Settings, fault).within(&self.uri))
    }

    fn expand(&self, values: &[(String, String)]) -> Result<String, String> {
        match (&self.template, values) {
            (Some(template), _) => uri::expand(template, values),
            (None, []) => Ok(self.uri.clone()),
            (None, _) => Err("it has no variables".to_owned()),
        }
    }

    /// Says what its content is, such as `text/markdown`. Without this, text is `text/plain`, JSON
    /// is `application/json`, and bytes are `application/octet-stream`.
    #[must_use]
    pub fn with_media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }

    /// Lets a client keep what it has read for this long, for that user alone. It starts at zero.
    #[must_use]
    pub fn with_cache_time(mut self, time: Duration) -> Self {
        self.cache_time = time;
        self
    }

    /// Puts a template's instances in the list of resources. `list` is called for each page, with the
    /// user's context, and may give up to 100,000.
    ///
    /// ```
    /// use toolwright::mcp::{Instance, resource};
    /// use toolwright::{ToolContext, ToolError};
    ///
    /// async fn orders(_ctx: ToolContext) -> Result<Vec<Instance>, ToolError> {
    ///     Ok(vec![Instance::new("Order 7").with_value("id", 7)])
    /// }
    ///
    /// #[resource("shop://orders/{id}", list = orders)]
    /// fn order(id: u32) -> String {
    ///     format!("Order {id}")
    /// }
    /// ```
    #[must_use]
    pub fn with_list<F, Fut>(mut self, list: F) -> Self
    where
        F: Fn(ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Vec<Instance>, ToolError>> + Send + 'static,
    {
        self.list = Some(Arc::new(move |ctx| Box::pin(list(ctx))));
        self
    }

    pub(super) fn template(&self) -> Option<&Template> {
        self.template.as_ref()
    }

    pub(crate) fn is_mounted(&self) -> bool {
        self.function.mcp().prefix.is_some()
    }

    /// Such resources cannot clash, since their own server chooses between them.
    pub(super) fn is_mounted_with(&self, other: &Self) -> bool {
        let prefixes = self
            .function
            .mcp()
            .prefix
            .as_ref()
            .zip(other.function.mcp().prefix.as_ref());
        prefixes.is_some_and(|(own, others)| Arc::ptr_eq(own, others))
    }

    pub(super) fn clash_with(&self, other: &Self) -> SchemaError {
        let place = |resource: &Self| {
            let source = resource.function.source();
            format!("{} at {}:{}", resource.uri, source.file, source.line)
        };
        let own = place(self);
        let others = place(other);
        let reason = format_args!("{own} fits the same URIs as {others}; change one");
        SchemaError::new(self.function.name(), reason)
    }

    pub(super) fn check(&self) -> Result<(), SchemaError> {
        self.function.check_usable()?;
        if self.is_mounted() {
            return Ok(());
        }
        let variables = Vec::from_iter(self.template.iter().flat_map(Template::variables));
        let schema = self.function.input_schema();
        let input_rules = self.function.input_rules().ok();
        let parameter = |variable: &str| {
            input_rules
                .and_then(|it| it.name_behind(variable))
                .unwrap_or(variable)
                .to_owned()
        };
        let parameters = Vec::from_iter(variables.iter().copied().map(parameter));
        let is_closed = schema["additionalProperties"] == false;
        let unknown = parameters
            .iter()
            .find(|name| is_closed && schema["properties"].get(name).is_none());
        let mut required = items(&schema["required"]).iter().filter_map(Value::as_str);
        let missing = required.find(|name| !parameters.iter().any(|given| given == name));
        let reason = match (unknown, missing) {
            (Some(name), _) => Some(format!("no parameter takes `{{{name}}}` of its template")),
            (_, Some(name)) => Some(format!("its URI gives `{name}` no value")),
            _ if self.list.is_some() && self.template.is_none() => {
                Some("only a template has instances to list".to_owned())
            }
            _ => self
                .completers
                .stray(|name| variables.contains(&name) || parameters.iter().any(|it| it == name)),
        };
        reason.map_or(Ok(()), |reason| {
            Err(SchemaError::new(self.function.name(), reason))
        })
    }

    /// The arguments of its function for a URI that matches it, or what is wrong with that URI.
    pub(crate) fn arguments(&self, uri: &str) -> Result<Value, String> {
        match &self.template {
            Some(_) if self.is_mounted() => {
                uri::check_no_dot_segment(uri).map(|()| json!({"uri": uri}))
            }
            None if self.is_mounted() => Ok(json!({"uri": uri})),
            Some(template) => uri::values(template, uri).map(Value::from),
            None => Ok(json!({})),
        }
    }

    /// Its entry in the list of resources or of templates.
    pub(crate) fn entry(&self) -> Value {
        let mut entry = super::entry(&self.function);
        let key = if self.template.is_some() {
            "uriTemplate"
        } else {
            "uri"
        };
        entry[key] = self.uri.as_str().into();
        entry["mimeType"] = self.media_type.as_deref().into();
        for (key, value) in &self.foreign_fields {
            entry[key] = value.clone();
        }
        entry
    }

    /// Each instance with its URI. There are none without a function that lists them.
    pub(crate) async fn instances(
        &self,
        ctx: &ToolContext,
    ) -> Result<Vec<(String, Instance)>, ToolError> {
        let Some(list) = &self.list else {
            return Ok(Vec::new());
        };
        let instances = super::assist(&self.function, ctx, |ctx| list(ctx)).await?;
        if instances.len() > MAX_INSTANCES {
            return Err(ToolError::plain(format_args!(
                "it lists more than {MAX_INSTANCES} instances"
            )));
        }
        let with_uri = |instance: Instance| match self.expand(&instance.values) {
            Ok(uri) => Ok((uri, instance)),
            Err(fault) => Err(ToolError::plain(format_args!(
                "it lists an instance with no URI: {fault}"
            ))),
        };
        instances.into_iter().map(with_uri).collect()
    }

    pub(crate) fn entry_of(&self, uri: &str, instance: &Instance) -> Value {
        let mut entry = super::entry(&self.function);
        entry["uri"] = uri.into();
        entry["name"] = instance.name.as_str().into();
        // Clients show a title in place of the name, and the template's is the same for all.
        entry["title"] = Value::Null;
        entry["mimeType"] = self.media_type.as_deref().into();
        if let Some(description) = &instance.description {
            entry["description"] = description.as_str().into();
        }
        entry
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resource")
            .field("uri", &self.uri)
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

/// One of the resources that a template stands for. See [`Resource::with_list`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Instance {
    name: String,
    description: Option<String>,
    values: Vec<(String, String)>,
}

impl Instance {
    /// One with this name, which clients show.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: None,
            values: Vec::new(),
        }
    }

    /// Gives a variable of the template its value.
    pub fn with_value(mut self, variable: impl Into<String>, value: impl fmt::Display) -> Self {
        self.values.push((variable.into(), value.to_string()));
        self
    }

    /// Describes it, in place of the template's description.
    pub fn with_description(mut self, description: impl Into<String>) -> Self {
        self.description = Some(description.into());
        self
    }
}

/// What a resource returns when its media type is known only as it is read.
#[derive(Clone, Debug)]
pub struct Contents(Output);

impl Contents {
    /// Text of this media type.
    pub fn text(media_type: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Output::text(text).with_host_data(MEDIA_TYPE_KEY, media_type.into()))
    }

    /// Bytes of this media type.
    pub fn bytes(media_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self(Output::image(media_type, bytes))
    }
}

impl From<Contents> for Output {
    fn from(contents: Contents) -> Self {
        contents.0
    }
}

/// What [`Contents::text`] was given.
pub(crate) fn media_type_of(output: &Output) -> Option<&str> {
    output.host_data(MEDIA_TYPE_KEY)?.as_str()
}
