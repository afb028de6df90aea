//! A support desk: an axum application with its own login, whose staff work through MCP. A refund
//! waits in the database until a manager has approved it. `docs/serving.md` walks through it.
//!
//! ```sh
//! cargo run -p toolwright-examples-support-desk --example support_desk
//! ```
//!
//! | Variable | Is | Default |
//! |---|---|---|
//! | `DESK_DATABASE` | A PostgreSQL URL, or a SQLite file | `support_desk.db` |
//! | `DESK_ADDRESS` | Where to listen | `127.0.0.1:8080` |
//! | `DESK_PASSWORD` | The password that `agent-1`, `agent-2` and `manager` are created with | `demo` |
//! | `DESK_SIGNING_KEY` | 32 bytes or more, the same on every replica | Random |

mod approvals;
mod db;
mod login;
mod tools;

use std::env;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use tokio::net::TcpListener;
use toolwright::mcp::{Access, Denied, Server};
use toolwright::policy::Decision;
use toolwright::{Registry, ToolContext};

use db::Db;
use login::User;

#[derive(Clone)]
struct App {
    db: Db,
    registry: Registry,
    ctx: ToolContext,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let setting = |name, default: &str| env::var(name).unwrap_or_else(|_| default.to_owned());
    let db = Db::open(&setting("DESK_DATABASE", "support_desk.db")).await?;
    login::add_demo_users(&db, &setting("DESK_PASSWORD", "demo")).await?;

    let registry = Registry::discover()?
        .with_approver(|_| async { Decision::Defer })
        .with_hook(approvals::Queue(db.clone()));
    let ctx = ToolContext::new().with_state(db.clone());
    let mut server = Server::new(registry.clone())
        .with_identity("support-desk", "1.0.0")
        .with_context(ctx.clone())
        .with_access(|request| async move {
            let user = request
                .extensions
                .get::<User>()
                .ok_or_else(Denied::unauthorized)?;
            Ok(Access::user(&user.name)
                .with_filter(user.role.tools())
                .with_state(user.clone()))
        });
    if let Ok(key) = env::var("DESK_SIGNING_KEY") {
        server = server.with_signing_key(key)?;
    }
    let mcp = server.into_service();

    let app = Router::new()
        .nest_service("/mcp", mcp.clone())
        .route("/approvals", get(approvals::list))
        .route("/approvals/{id}/approve", post(approvals::approve))
        .route("/approvals/{id}/reject", post(approvals::reject))
        .route("/login", post(login::log_in))
        .layer(from_fn_with_state(db.clone(), login::identify))
        .with_state(App { db, registry, ctx });
    let socket = TcpListener::bind(setting("DESK_ADDRESS", "127.0.0.1:8080")).await?;
    println!("http://{}", socket.local_addr()?);
    let stop = async move {
        let _ = tokio::signal::ctrl_c().await;
        mcp.shut_down().await;
    };
    Ok(axum::serve(socket, app)
        .with_graceful_shutdown(stop)
        .await?)
}

/// The answer to a request that failed.
struct Failure(StatusCode, &'static str);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        eprintln!("error: {:#}", error.into());
        Self(StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong.")
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}
