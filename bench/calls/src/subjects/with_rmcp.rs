//! rmcp's `ToolRouter::call`, with no transport in the way.

use anyhow::{Context, Result, bail};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, RunningService, serve_directly};
use rmcp::{RoleServer, ServerHandler, tool, tool_router};
use serde_json::to_string;
use tokio::io::DuplexStream;

use super::Subject;
use crate::workloads::{self, AddArgs, OrderArgs, SearchArgs};

struct Server;

impl ServerHandler for Server {}

// They return text, since rmcp's `Json` would build a `Value` of the result too.
#[tool_router]
impl Server {
    /// Add two numbers.
    #[tool]
    async fn add(&self, Parameters(AddArgs { a, b }): Parameters<AddArgs>) -> String {
        to_string(&(a + b)).unwrap_or_default()
    }

    /// Search the catalogue.
    #[tool]
    async fn search(&self, Parameters(args): Parameters<SearchArgs>) -> String {
        to_string(&workloads::search(
            &args.query,
            args.limit,
            args.mode,
            &args.tags,
        ))
        .unwrap_or_default()
    }

    /// Place an order.
    #[tool]
    async fn create_order(&self, Parameters(args): Parameters<OrderArgs>) -> String {
        to_string(&workloads::create_order(&args.order)).unwrap_or_default()
    }
}

pub struct Tools {
    router: ToolRouter<Server>,
    request: RequestContext<RoleServer>,
    /// A request needs a peer, and only a running service has one.
    _service: (RunningService<RoleServer, Server>, DuplexStream),
}

impl Tools {
    pub fn new() -> Self {
        let (ours, theirs) = tokio::io::duplex(64);
        let service = serve_directly(Server, ours, None);
        let request = RequestContext::new(RequestId::Number(1), service.peer().clone());
        Self {
            router: Server::tool_router(),
            request,
            _service: (service, theirs),
        }
    }
}

impl Subject for Tools {
    async fn call(
        &mut self,
        tool: &'static str,
        arguments: &str,
        read: impl FnOnce(&str),
    ) -> Result<bool> {
        let call =
            CallToolRequestParams::new(tool).with_arguments(serde_json::from_str(arguments)?);
        let response = self
            .router
            .call(ToolCallContext::new(&Server, call, self.request.clone()))
            .await?;
        let CallToolResponse::Complete(result) = response else {
            bail!("the call did not complete")
        };
        read(
            &result
                .content
                .first()
                .and_then(|block| block.as_text())
                .context("no text")?
                .text,
        );
        Ok(result.is_error != Some(true))
    }
}
