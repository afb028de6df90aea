//! `search_tools`.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::platform::sleep;
use crate::registry::built_in::{SEARCH_TOOLS, built_in};
use crate::registry::{Found, FoundTool};
use crate::{Output, Registry, State, Tool, ToolContext, ToolError};

const DEFAULT_LIMIT: usize = 5;
const MAX_LIMIT: usize = 20;
const MAX_QUERY_CHARS: usize = 2000;
/// Within the tool's time-out, so that there is time left to search by words.
const RANKER_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) fn search_tools() -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "minLength": 1, "maxLength": MAX_QUERY_CHARS, "description": "What the tool should do, in a few words, or its name."},
            "limit": {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT},
        },
        "required": ["query"],
        "additionalProperties": false,
    });
    let description = "Find tools that are not listed, with their arguments. There are many, so search before you decide that something cannot be done.";
    built_in(SEARCH_TOOLS, description, schema, search)
}

#[derive(Deserialize)]
struct Request {
    query: String,
    limit: Option<usize>,
}

async fn search(
    Request { query, limit }: Request,
    registry: State<Registry>,
    _: ToolContext,
) -> Result<Output, ToolError> {
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    let mut ranked = pin!(registry.search_ranked(&query, limit));
    let mut timer = pin!(sleep(RANKER_TIMEOUT));
    let ranked = poll_fn(|task| match ranked.as_mut().poll(task) {
        Poll::Pending => timer
            .as_mut()
            .poll(task)
            .map(|()| Err("it took too long".into())),
        ready => ready,
    });
    let (tools, note) = match ranked.await {
        Ok(tools) if tools.is_empty() => {
            (tools, Some("No tool matches. Try other words.".to_owned()))
        }
        Ok(tools) => (tools, None),
        Err(error) => {
            let note = format!("These match by their words alone, since ranking failed: {error}");
            (registry.search(&query, limit), Some(note))
        }
    };
    let describe = |tool: &Tool| FoundTool {
        name: tool.name().to_owned(),
        description: registry.described(tool).description().to_owned(),
        input_schema: tool.input().portable().clone(),
        examples: Vec::<Value>::from_iter(tool.fitting_examples().cloned()),
    };
    let tools = tools.into_iter().map(describe).collect();
    Output::json(&Found { tools, note })
}
