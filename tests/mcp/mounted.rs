//! A service inside an axum application with a login of its own, and clients of it.

use std::sync::Mutex;
use std::time::Duration;

use axum::extract::Request;
use axum::middleware::map_request;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use toolwright::mcp::{Access, Denied, Server};
use toolwright::{AskError, Filter, Progress, Registry, State, ToolContext, tool};

use crate::wire::{PREVIOUS, call, post, text};

/// A bearer token is `NAME` or `NAME.ROLE`.
#[derive(Clone)]
pub(crate) struct Login {
    name: String,
    role: String,
}

/// What the tools have done.
#[derive(Default)]
pub(crate) struct Log(Mutex<Vec<String>>);

impl Log {
    pub(crate) fn add(&self, entry: impl Into<String>) {
        self.0.lock().unwrap().push(entry.into());
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub(crate) async fn wait_for(&self, entry: &str) {
        while !self.0.lock().unwrap().iter().any(|logged| logged == entry) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

/// Say who is calling.
#[tool(tags = ["staff"], read_only, register = false)]
async fn whoami(login: State<Login>, log: State<Log>, ctx: &ToolContext) -> String {
    log.add("whoami");
    format!("{} as {}", ctx.user_id().unwrap(), login.role)
}

/// Show the books.
#[tool(tags = ["admin"], alias = "books", register = false)]
async fn audit(log: State<Log>) {
    log.add("audit");
}

/// Read outside data.
#[tool(tags = ["staff"], taints, register = false)]
async fn read_mail() -> &'static str {
    "a stranger's words"
}

/// Send a message.
#[tool(tags = ["staff"], capabilities = ["send"], register = false)]
async fn send_mail(#[arg(default = "")] to: &str, log: State<Log>) -> &'static str {
    log.add(format!("sent to {to}"));
    "sent"
}

/// Keep something until the session ends.
#[tool(tags = ["staff"], register = false)]
async fn hold(log: State<Log>, ctx: &ToolContext) -> &'static str {
    let entry = format!("released for {}", ctx.user_id().unwrap_or("anybody"));
    ctx.on_session_end(move || log.add(entry));
    "held"
}

/// Ask two questions, with side effects around them.
#[tool(tags = ["staff"], register = false)]
pub(crate) async fn book(
    #[arg(default = "")] note: &str,
    #[arg(default)] day: u8,
    log: State<Log>,
    ctx: &ToolContext,
) -> Result<String, AskError> {
    log.add("began");
    ctx.report_progress(Progress::new(1));
    let answers = async {
        let guests: u8 = ctx.ask("guests", "How many?").await?;
        ctx.report_progress(Progress::new(2));
        Ok((guests, ctx.ask::<bool>("outside", "Outside?").await?))
    };
    let (guests, outside) = answers
        .await
        .inspect_err(|error: &AskError| log.add(format!("{:?}", error.kind())))?;
    log.add("booked");
    Ok(format!("{guests} {outside} {day}{note}"))
}

/// `look` is `book` as a tool that may be started again.
pub(crate) fn desk() -> Registry {
    let look = book_tool().with_name("look").unwrap().with_read_only(true);
    let mut registry = Registry::new().with_approval_when_tainted(["send"]);
    let tools = [
        whoami_tool(),
        audit_tool(),
        read_mail_tool(),
        send_mail_tool(),
        hold_tool(),
    ];
    registry
        .register_all(tools.into_iter().chain([book_tool(), look]))
        .unwrap();
    registry
}

pub(crate) fn for_users(server: Server) -> Server {
    server.with_access(|request| async move {
        let login = request
            .extensions
            .get::<Login>()
            .cloned()
            .ok_or_else(Denied::unauthorized)?;
        match &*login.role {
            "banned" => return Err(Denied::forbidden()),
            "panic" => panic!("a secret detail"),
            _ => {}
        }
        let access = Access::user(&login.name).with_filter(Filter::any_tag(["staff", &login.role]));
        Ok(access
            .with_config("user_id", "somebody else")
            .with_state(login))
    })
}

async fn log_in(mut request: Request) -> Request {
    let header = request
        .headers()
        .get("authorization")
        .and_then(|value| value.to_str().ok());
    if let Some(token) = header.and_then(|header| header.strip_prefix("Bearer ")) {
        let (name, role) = token.split_once('.').unwrap_or((token, "staff"));
        let name = name.to_owned();
        let role = role.to_owned();
        request.extensions_mut().insert(Login { name, role });
    }
    request
}

pub(crate) struct Mounted {
    pub(crate) url: String,
    pub(crate) log: State<Log>,
    task: JoinHandle<std::io::Result<()>>,
}

impl Mounted {
    pub(crate) async fn new(server: Server) -> Self {
        let ctx = ToolContext::new().with_state(Log::default());
        let log = ctx.state().unwrap();
        let service = server.with_context(ctx).into_service();
        let app = axum::Router::new()
            .nest_service("/api/tools", service)
            .layer(map_request(log_in));
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        Self {
            url: format!("http://{}/api/tools", socket.local_addr().unwrap()),
            log,
            task: tokio::spawn(axum::serve(socket, app).into_future()),
        }
    }

    /// The desk, for users.
    pub(crate) async fn desk(adjust: impl FnOnce(Server) -> Server) -> Self {
        Self::new(adjust(for_users(Server::new(desk())))).await
    }

    pub(crate) async fn ask(&self, token: &str, message: &Value) -> Value {
        let response = post(&self.url, message)
            .bearer_auth(token)
            .send()
            .await
            .unwrap();
        last_message(response).await
    }

    pub(crate) async fn text(&self, token: &str, tool: &str) -> String {
        text(&self.ask(token, &call(1, tool, json!({}))).await).to_owned()
    }

    /// A request of the previous revision.
    pub(crate) fn in_session(
        &self,
        method: reqwest::Method,
        token: &str,
    ) -> reqwest::RequestBuilder {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();
        let request = client.request(method, &self.url).bearer_auth(token);
        request.header("accept", "application/json, text/event-stream")
    }

    /// Gives the id of a new session of the previous revision.
    pub(crate) async fn initialize(&self, token: &str) -> String {
        let client = json!({"name": "test", "version": "0"});
        let params = json!({"protocolVersion": PREVIOUS, "capabilities": {}, "clientInfo": client});
        let message = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        let request = self.in_session(reqwest::Method::POST, token).json(&message);
        let response = request.send().await.unwrap();
        response.headers()["mcp-session-id"]
            .to_str()
            .unwrap()
            .to_owned()
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Of a body of JSON, or of a stream of events.
pub(crate) async fn last_message(response: reqwest::Response) -> Value {
    let body = response.text().await.unwrap();
    let last = body
        .lines()
        .rfind(|line| line.contains('{'))
        .unwrap_or_else(|| panic!("{body}"));
    serde_json::from_str(last.trim_start_matches("data:")).unwrap()
}
