//! Calls that wait in the database for a manager: `waiting`, then `approved` or `rejected`.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwright::policy::{Call, Decision, Hook};
use toolwright::{PendingCall, ToolResult};

use crate::db::Db;
use crate::login::{Role, User};
use crate::{App, Failure};

/// Stores each deferred call before the model is told that it is waiting.
pub(crate) struct Queue(pub(crate) Db);

impl Hook for Queue {
    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        if let Some(pending) = result.pending()
            && let Err(error) = self.store(pending).await
        {
            eprintln!("error: {error:#}");
            *result = call.refuse("the request for approval could not be saved");
        }
    }
}

impl Queue {
    async fn store(&self, pending: &PendingCall) -> anyhow::Result<()> {
        let sql =
            "INSERT INTO approvals VALUES ($1, $2, $3, 'waiting', NULL) ON CONFLICT DO NOTHING";
        self.0
            .run(
                sql,
                &[
                    &pending.id(),
                    &pending.user_id(),
                    &serde_json::to_string(pending)?,
                ],
            )
            .await
    }
}

#[derive(Deserialize)]
struct Stored {
    call: String,
}

#[derive(Serialize)]
pub(crate) struct Waiting {
    id: String,
    user: Option<String>,
    tool: String,
    arguments: Value,
}

fn manager(user: Option<Extension<User>>) -> Result<User, Failure> {
    match user {
        Some(Extension(user)) if user.role == Role::Manager => Ok(user),
        Some(_) => Err(Failure(
            StatusCode::FORBIDDEN,
            "Only a manager may do this.",
        )),
        None => Err(Failure(StatusCode::UNAUTHORIZED, "Log in first.")),
    }
}

/// Those that are waiting, and those whose replica died between the approval and the outcome.
pub(crate) async fn list(
    State(app): State<App>,
    user: Option<Extension<User>>,
) -> Result<Json<Vec<Waiting>>, Failure> {
    manager(user)?;
    let mut waiting = Vec::new();
    for Stored { call } in app
        .db
        .all("SELECT call FROM approvals WHERE outcome IS NULL", &[])
        .await?
    {
        let pending: PendingCall = serde_json::from_str(&call)?;
        waiting.push(Waiting {
            id: pending.id().to_owned(),
            user: pending.user_id().map(str::to_owned),
            tool: pending.tool_name().to_owned(),
            arguments: pending.arguments(),
        });
    }
    Ok(Json(waiting))
}

pub(crate) async fn approve(
    State(app): State<App>,
    user: Option<Extension<User>>,
    Path(id): Path<String>,
) -> Result<String, Failure> {
    decide(&app, &manager(user)?, &id, "approved", Decision::Allow).await
}

pub(crate) async fn reject(
    State(app): State<App>,
    user: Option<Extension<User>>,
    Path(id): Path<String>,
) -> Result<String, Failure> {
    decide(
        &app,
        &manager(user)?,
        &id,
        "rejected",
        Decision::refuse("a manager rejected it"),
    )
    .await
}

/// The first decision stands, and may be sent again. So an approval that a crash has cut short can
/// be finished, and the tool's idempotency key keeps it from paying twice.
async fn decide(
    app: &App,
    manager: &User,
    id: &str,
    state: &str,
    decision: Decision,
) -> Result<String, Failure> {
    let sql = "UPDATE approvals SET state = $1 WHERE id = $2 AND name <> $3 AND state IN ('waiting', $1) RETURNING call";
    let Some(Stored { call }) = app.db.first(sql, &[&state, &id, &manager.name]).await? else {
        return Err(Failure(
            StatusCode::CONFLICT,
            "There is no such request, or it is your own, or it was decided otherwise.",
        ));
    };
    let pending: PendingCall = serde_json::from_str(&call)?;

    // It runs as the user who asked, with the rights that they have now.
    let sql = "SELECT name, role FROM staff WHERE name = $1";
    let Some(user) = app.db.first::<User>(sql, &[&pending.user_id()]).await? else {
        return Err(Failure(
            StatusCode::CONFLICT,
            "The user who asked has left.",
        ));
    };
    let tools = app.registry.filter(&user.role.tools());
    let ctx = app
        .ctx
        .clone()
        .with_separate_taint()
        .with_user_id(&user.name)
        .with_state(user);
    let result = tools.resume(&pending, decision, &ctx).await;
    if result.error().is_some_and(|error| error.is_retryable()) {
        return Err(Failure(StatusCode::SERVICE_UNAVAILABLE, "Try again."));
    }
    app.db
        .run(
            "UPDATE approvals SET outcome = $1 WHERE id = $2",
            &[&result.text(), &id],
        )
        .await?;
    Ok(result.text().to_owned())
}
