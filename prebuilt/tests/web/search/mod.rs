//! The four services, played by local servers that answer as their documents say.

mod brave;
mod credentials;
mod grounded;
mod sdk;
mod service;
mod tavily;

use serde_json::{Value, json};
use toolwright::Tool;
use toolwright_prebuilt::search::{
    self, GoogleWebSearchOptions, SearchProvider, VertexAiSearchOptions, WebSearchOptions,
};

use crate::server::{Answer, Server};
use crate::support::{KEY, Reply, call};

pub(crate) const DATASTORE: &str =
    "projects/shop/locations/global/collections/default_collection/dataStores/manuals";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Service {
    Brave,
    Tavily,
    Gemini,
    Vertex,
}

impl Service {
    pub(crate) const ALL: [Self; 4] = [Self::Brave, Self::Tavily, Self::Gemini, Self::Vertex];
    const GROUNDED: [Self; 2] = [Self::Gemini, Self::Vertex];

    fn name(self) -> String {
        format!("{self:?}").replace("Vertex", "Vertex AI")
    }

    pub(crate) fn tool(self, server: &Server) -> Tool {
        self.tool_with(server, |_| ())
    }

    /// With options as a configuration file would give them.
    fn tool_with(self, server: &Server, adjust: impl FnOnce(&mut Value)) -> Tool {
        let mut options = match self {
            Self::Brave => json!({"provider": "brave", "api_key": KEY}),
            Self::Tavily => json!({"provider": "tavily", "api_key": KEY}),
            Self::Gemini => json!({"api_key": KEY}),
            Self::Vertex => json!({"access_token": KEY, "project": "shop", "location": "global"}),
        };
        options["base_url"] = server.url("").into();
        adjust(&mut options);
        match self {
            Self::Gemini => search::google_web_search(serde_json::from_value(options).unwrap()),
            Self::Vertex => search::vertex_ai_search(serde_json::from_value(options).unwrap()),
            _ => search::web_search(serde_json::from_value(options).unwrap()),
        }
        .unwrap()
    }

    pub(crate) async fn call(self, tool: &Tool, mut arguments: Value) -> Reply {
        if self == Self::Vertex {
            arguments["datastore"] = DATASTORE.into();
        }
        call(tool, arguments).await
    }

    pub(crate) async fn search(self, tool: &Tool) -> Reply {
        self.call(tool, json!({"query": "tea"})).await
    }

    /// The result of one search, and how many requests it took.
    pub(crate) async fn given<const N: usize>(self, answers: [Answer; N]) -> (Reply, usize) {
        let server = Server::in_turn(answers).await;
        let reply = self.search(&self.tool(&server)).await;
        (reply, server.seen().len())
    }
}

fn empty() -> Answer {
    Answer::json(200, json!({}))
}

fn web_options(provider: SearchProvider, server: &Server) -> WebSearchOptions {
    let options = WebSearchOptions::new(provider);
    options.base_url(server.url("")).api_key(KEY)
}

fn gemini_options(server: &Server) -> GoogleWebSearchOptions {
    let options = GoogleWebSearchOptions::default();
    options.base_url(server.url("")).api_key(KEY)
}

/// Still without credentials.
fn vertex_options(server: &Server) -> VertexAiSearchOptions {
    let options = VertexAiSearchOptions::default().base_url(server.url(""));
    options.project("shop").location("global")
}
