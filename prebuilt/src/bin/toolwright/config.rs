//! The `toolwright` program's `--config` file: one TOML table for each tool that has options.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};
use toolwright::{Registry, Tool};
use toolwright_prebuilt::OptionsError;
#[cfg(feature = "browser")]
use toolwright_prebuilt::browser;
use toolwright_prebuilt::data;
#[cfg(feature = "js")]
use toolwright_prebuilt::js;
#[cfg(feature = "query")]
use toolwright_prebuilt::query;
#[cfg(feature = "search")]
use toolwright_prebuilt::search;
#[cfg(feature = "shell")]
use toolwright_prebuilt::shell;
#[cfg(feature = "web")]
use toolwright_prebuilt::web;

use crate::code::SandboxTable;
#[cfg(feature = "web")]
use crate::fetching::{self, FetchingTable};

/// The tools that only `--allow-code` adds.
const CODE_TOOLS: [&str; 4] = [
    "browser_action",
    "python_execute",
    "sandboxed_js",
    "terminal_execute",
];

/// A family adds a field for each of its tools here, and a line for each to [`Config::register`].
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    csv_parse: Option<data::CsvParseOptions>,
    current_time: Option<data::CurrentTimeOptions>,
    html_to_markdown: Option<data::HtmlToMarkdownOptions>,
    text_extract: Option<data::TextExtractOptions>,
    #[cfg(feature = "query")]
    query_file: Option<query::QueryFileOptions>,

    #[cfg(feature = "web")]
    fetching: Option<FetchingTable>,
    #[cfg(feature = "web")]
    fetch_url: Option<web::FetchUrlOptions>,
    #[cfg(feature = "web")]
    http_request: Option<web::HttpRequestOptions>,
    #[cfg(feature = "web")]
    web_fetch: Option<web::WebFetchOptions>,

    #[cfg(feature = "search")]
    google_web_search: Option<search::GoogleWebSearchOptions>,
    #[cfg(feature = "search")]
    vertex_ai_search: Option<search::VertexAiSearchOptions>,
    #[cfg(feature = "search")]
    web_search: Option<search::WebSearchOptions>,

    #[cfg(feature = "browser")]
    browser_action: Option<browser::BrowserOptions>,
    #[cfg(feature = "shell")]
    python_execute: Option<shell::PythonOptions>,
    #[cfg(feature = "js")]
    pub(crate) run_code: Option<js::RunCodeOptions>,
    #[cfg(feature = "js")]
    sandboxed_js: Option<js::JsOptions>,
    #[cfg(feature = "shell")]
    terminal_execute: Option<shell::TerminalOptions>,
    pub(crate) sandbox: Option<SandboxTable>,

    /// The whole file, for the tables that a sandbox's worker needs.
    #[serde(skip)]
    pub(crate) tables: Map<String, Value>,

    #[cfg(feature = "memory")]
    pub(crate) memory: Option<crate::memory::MemorySettings>,
}

/// Builds each tool that has a table, with the constructor of that name in its family.
macro_rules! register_tables {
    ($config:ident, $registry:ident, $family:ident: $($tool:ident),+) => {$(
        register($registry, stringify!($tool), $config.$tool.map($family::$tool))?;
    )+};
}

/// Builds each tool from its table, or else with its default options.
#[cfg_attr(not(feature = "full"), allow(unused_macros))]
macro_rules! register_always {
    ($config:ident, $registry:ident, $family:ident: $($tool:ident),+) => {{$(
        let options = $config.$tool.take().unwrap_or_default();
        register($registry, stringify!($tool), Some($family::$tool(options)))?;
    )+}};
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
        // The parser's own report quotes the line, which may hold a key.
        let explain = |error: toml::de::Error| {
            let span = error.span().unwrap_or_default();
            let line = 1 + text
                .bytes()
                .take(span.start)
                .filter(|&b| b == b'\n')
                .count();
            match (error.message().trim_end(), text.get(span)) {
                ("duplicate key", Some(key)) => format!("line {line}: {}", given_twice(key)),
                (message, _) => format!("line {line}: {message}"),
            }
        };
        let tables: Map<String, Value> = toml::from_str(&text).map_err(explain)?;
        // serde would accept an array for a struct, and fill in the fields by position.
        if let Some((name, _)) = tables.iter().find(|(_, table)| table.is_array()) {
            return Err(format!("write [{name}], not a list: {}", given_twice(name)));
        }
        let config: Self = toml::from_str(&text).map_err(explain)?;
        Ok(Self { tables, ..config })
    }

    /// With what `[fetching]` and `--allow-private-hosts` say written into each tool's options.
    #[cfg(feature = "web")]
    pub(crate) fn with_fetching_rules(self, allow_private_hosts: bool) -> Result<Self, String> {
        let mut tables = self.tables;
        if let Some(shared) = self.fetching {
            shared.apply(&mut tables)?;
        }
        if allow_private_hosts {
            fetching::allow_private_hosts(&mut tables);
        }
        let config = Self::deserialize(&tables).map_err(|error| error.to_string())?;
        Ok(Self { tables, ..config })
    }

    pub(crate) fn warn_of_code_tables(&self) {
        for tool in CODE_TOOLS {
            if self.tables.contains_key(tool) {
                print_error!("warning: [{tool}] has no effect without --allow-code");
            }
        }
    }

    /// Adds the tools that run code, whether or not they have tables.
    #[cfg_attr(not(feature = "full"), allow(unused_variables))]
    pub(crate) fn register_code(&mut self, registry: &mut Registry) -> Result<(), String> {
        #[cfg(feature = "browser")]
        {
            // The program gives it a sandbox of its own, which has the network.
            let tool = browser::browser_action(self.browser_action.take().unwrap_or_default());
            let tool = tool.map(|tool| tool.with_sandbox_execution(true));
            register(registry, "browser_action", Some(tool))?;
        }
        #[cfg(feature = "js")]
        register_always!(self, registry, js: sandboxed_js);
        #[cfg(feature = "shell")]
        register_always!(self, registry, shell: python_execute, terminal_execute);
        Ok(())
    }

    /// Adds the configured tools, which replace the discovered ones of the same names.
    pub(crate) fn register(self, registry: &mut Registry) -> Result<(), String> {
        register_tables!(self, registry, data: csv_parse, current_time, html_to_markdown, text_extract);
        #[cfg(feature = "query")]
        register_tables!(self, registry, query: query_file);
        #[cfg(feature = "web")]
        register_tables!(self, registry, web: fetch_url, http_request, web_fetch);
        #[cfg(feature = "search")]
        register_tables!(self, registry, search: google_web_search, vertex_ai_search, web_search);
        Ok(())
    }
}

fn given_twice(key: &str) -> String {
    let advice = match key {
        "http_request" => {
            "; for several APIs, build a tool for each in Rust, with a name of its own"
        }
        _ => "",
    };
    format!("`{key}` may be given only once{advice}")
}

fn register(
    registry: &mut Registry,
    table: &str,
    tool: Option<Result<Tool, OptionsError>>,
) -> Result<(), String> {
    let tool = tool
        .transpose()
        .map_err(|error| format!("[{table}]: {error}"))?;
    registry
        .register_all(tool)
        .map_err(|clash| clash.to_string())
}
