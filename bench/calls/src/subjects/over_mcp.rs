//! A whole `tools/call`, from a line of input to a line of output, over in-memory pipes.

use anyhow::{Result, ensure};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::{Json, ServerHandler, tool, tool_handler, tool_router};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};

use super::{Subject, with_toolwright};
use crate::workloads::{self, AddArgs, Found, OrderArgs, Receipt, SearchArgs, Workload};

const PIPE_BYTES: usize = 64 * 1024;

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
const META: &str = r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Revision {
    /// 2025-11-25, which starts with `initialize`.
    Handshake,
    /// 2026-07-28, where each request says what the client speaks.
    Stateless,
}

/// The same tools on rmcp alone, with structured content wherever Toolwright sends it.
struct RmcpServer {
    router: ToolRouter<Self>,
    revision: Revision,
}

#[tool_router]
impl RmcpServer {
    /// Add two numbers.
    #[tool]
    async fn add(&self, Parameters(AddArgs { a, b }): Parameters<AddArgs>) -> CallToolResult {
        match self.revision {
            // Here only an object may be structured content.
            Revision::Handshake => {
                CallToolResult::success(vec![ContentBlock::text((a + b).to_string())])
            }
            Revision::Stateless => CallToolResult::structured((a + b).into()),
        }
    }

    /// Search the catalogue.
    #[tool]
    async fn search(&self, Parameters(args): Parameters<SearchArgs>) -> Json<Found> {
        Json(workloads::search(
            &args.query,
            args.limit,
            args.mode,
            &args.tags,
        ))
    }

    /// Place an order.
    #[tool]
    async fn create_order(&self, Parameters(args): Parameters<OrderArgs>) -> Json<Receipt> {
        Json(workloads::create_order(&args.order))
    }
}

// By default the macro would build the router again for each call.
#[tool_handler(router = self.router)]
impl ServerHandler for RmcpServer {}

/// Sends one prewritten line again and again, so that nearly all the cost is the server's.
pub struct Client {
    requests: DuplexStream,
    responses: BufReader<DuplexStream>,
    request: String,
    response: String,
}

impl Client {
    pub async fn of_toolwright(revision: Revision, workload: &Workload) -> Result<Self> {
        let server = toolwright::mcp::Server::new(with_toolwright::registry()?);
        Self::start(revision, workload, |input, output| async move {
            Ok(server.serve_streams(input, output).await?)
        })
        .await
    }

    pub async fn of_rmcp(revision: Revision, workload: &Workload) -> Result<Self> {
        let router = RmcpServer::tool_router();
        let server = RmcpServer { router, revision };
        Self::start(revision, workload, |input, output| async move {
            let service = rmcp::serve_server(server, (input, output)).await?;
            service.waiting().await?;
            Ok(())
        })
        .await
    }

    async fn start<F: Future<Output = Result<()>> + Send + 'static>(
        revision: Revision,
        workload: &Workload,
        serve: impl FnOnce(DuplexStream, DuplexStream) -> F,
    ) -> Result<Self> {
        let (requests, input) = duplex(PIPE_BYTES);
        let (output, responses) = duplex(PIPE_BYTES);
        tokio::spawn(serve(input, output));
        let mut client = Self {
            requests,
            responses: BufReader::new(responses),
            request: format!("{INITIALIZE}\n"),
            response: String::new(),
        };
        let mut meta = META;
        if revision == Revision::Handshake {
            meta = "";
            client.exchange().await?;
            let notice = format!("{INITIALIZED}\n");
            client.requests.write_all(notice.as_bytes()).await?;
        }
        let Workload {
            tool, arguments, ..
        } = workload;
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}{meta}}}"#);
        client.request =
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
        client.request.push('\n');
        // A server finishes starting at its first request.
        client.exchange().await?;
        Ok(client)
    }

    async fn exchange(&mut self) -> Result<()> {
        self.requests.write_all(self.request.as_bytes()).await?;
        self.response.clear();
        let bytes = self.responses.read_line(&mut self.response).await?;
        ensure!(bytes > 0, "the server has ended");
        Ok(())
    }
}

impl Subject for Client {
    /// Passes on the whole response. The report checks it, where that is not measured.
    async fn call(&mut self, _: &str, _: &str, read: impl FnOnce(&str)) -> Result<bool> {
        self.exchange().await?;
        read(&self.response);
        Ok(true)
    }
}
