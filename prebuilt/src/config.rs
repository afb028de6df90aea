//! The `toolwright` program's `--config` file: one TOML table for each tool that has options.

use std::path::Path;

use serde::Deserialize;
use toolwright::{Registry, Tool};
use toolwright_prebuilt::OptionsError;
use toolwright_prebuilt::data;
#[cfg(feature = "search")]
use toolwright_prebuilt::search;
#[cfg(feature = "web")]
use toolwright_prebuilt::web;

/// A family adds a field for each of its tools here, and a line for each to [`Config::register`].
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    csv_parse: Option<data::CsvParseOptions>,
    current_time: Option<data::CurrentTimeOptions>,
    html_to_markdown: Option<data::HtmlToMarkdownOptions>,
    text_extract: Option<data::TextExtractOptions>,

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

    #[cfg(feature = "memory")]
    pub(crate) memory: Option<crate::memory_setup::MemorySettings>,
}

/// Builds each tool that has a table, with the constructor of that name in its family.
macro_rules! register_tables {
    ($config:ident, $registry:ident, $family:ident: $($tool:ident),+) => {$(
        register($registry, stringify!($tool), $config.$tool.map($family::$tool))?;
    )+};
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
        // The parser's own report quotes the line, which may hold a key.
        toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(start).filter(|&b| b == b'\n').count();
            format!("line {line}: {}", error.message().trim_end())
        })
    }

    /// Turns the option on for every tool that has it.
    #[cfg(feature = "web")]
    pub(crate) fn allowing_private_hosts(self) -> Self {
        Self {
            fetch_url: Some(self.fetch_url.unwrap_or_default().allow_private_hosts(true)),
            web_fetch: Some(self.web_fetch.unwrap_or_default().allow_private_hosts(true)),
            http_request: self.http_request.map(|tool| tool.allow_private_hosts(true)),
            ..self
        }
    }

    /// Adds the configured tools, which replace the discovered ones of the same names.
    pub(crate) fn register(self, registry: &mut Registry) -> Result<(), String> {
        register_tables!(self, registry, data: csv_parse, current_time, html_to_markdown, text_extract);
        #[cfg(feature = "web")]
        register_tables!(self, registry, web: fetch_url, http_request, web_fetch);
        #[cfg(feature = "search")]
        register_tables!(self, registry, search: google_web_search, vertex_ai_search, web_search);
        Ok(())
    }
}

fn register(
    registry: &mut Registry,
    table: &str,
    tool: Option<Result<Tool, OptionsError>>,
) -> Result<(), String> {
    let tool = (tool.transpose()).map_err(|error| format!("[{table}]: {error}"))?;
    (registry.register_all(tool)).map_err(|clash| clash.to_string())
}
