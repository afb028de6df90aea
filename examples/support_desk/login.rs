//! The application's own login, which knows nothing of MCP.

use std::num::NonZeroU32;
use std::time::SystemTime;

use anyhow::Result;
use aws_lc_rs::{constant_time, digest, pbkdf2, rand};
use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use toolwright::Filter;

use crate::db::Db;
use crate::{App, Failure};

const LOGIN_SECONDS: i64 = 12 * 60 * 60;
const HASH_ROUNDS: NonZeroU32 = NonZeroU32::new(100_000).unwrap();

#[derive(Clone, Deserialize)]
pub(crate) struct User {
    pub(crate) name: String,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Agent,
    Manager,
}

impl Role {
    pub(crate) fn tools(self) -> Filter {
        match self {
            Self::Agent => Filter::any_tag(["agent"]),
            Self::Manager => Filter::any_tag(["agent", "manager"]),
        }
    }
}

pub(crate) async fn add_demo_users(db: &Db, password: &str) -> Result<()> {
    for (name, role) in [
        ("agent-1", "agent"),
        ("agent-2", "agent"),
        ("manager", "manager"),
    ] {
        let salt = random_id()?;
        let hash = hash_password(password, &salt);
        let sql = "INSERT INTO staff VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        db.run(sql, &[&name, &role, &salt, &hash]).await?;
    }
    Ok(())
}

#[derive(Deserialize)]
pub(crate) struct Credentials {
    name: String,
    password: String,
}

#[derive(Serialize)]
pub(crate) struct Login {
    token: String,
}

pub(crate) async fn log_in(
    State(app): State<App>,
    Json(given): Json<Credentials>,
) -> Result<Json<Login>, Failure> {
    #[derive(Default, Deserialize)]
    struct Stored {
        salt: String,
        hash: String,
    }

    let stored = app
        .db
        .first(
            "SELECT salt, hash FROM staff WHERE name = $1",
            &[&given.name],
        )
        .await?;
    // An unknown name takes as long as a wrong password.
    let Stored { salt, hash } = stored.unwrap_or_default();
    let tried = hash_password(&given.password, &salt);
    if constant_time::verify_slices_are_equal(tried.as_bytes(), hash.as_bytes()).is_err() {
        return Err(Failure(StatusCode::UNAUTHORIZED, "Wrong name or password."));
    }
    let token = random_id()?;
    let expires = now()? + LOGIN_SECONDS;
    let sql = "INSERT INTO logins VALUES ($1, $2, $3)";
    app.db
        .run(sql, &[&hash_token(&token), &given.name, &expires])
        .await?;
    Ok(Json(Login { token }))
}

/// Adds the [`User`] to a request that has a valid token.
pub(crate) async fn identify(
    State(db): State<Db>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let header = request
        .headers()
        .get("authorization")
        .and_then(|value| value.to_str().ok());
    if let Some(hash) = header
        .and_then(|header| header.strip_prefix("Bearer "))
        .map(hash_token)
    {
        let sql = "SELECT name, role FROM logins JOIN staff USING (name) WHERE logins.hash = $1 AND expires > $2";
        if let Some(user) = db.first::<User>(sql, &[&hash, &now()?]).await? {
            request.extensions_mut().insert(user);
        }
    }
    Ok(next.run(request).await)
}

pub(crate) fn random_id() -> Result<String> {
    let mut bytes = [0; 16];
    rand::fill(&mut bytes)?;
    Ok(hex(&bytes))
}

fn hash_password(password: &str, salt: &str) -> String {
    let mut hash = [0; 64];
    tokio::task::block_in_place(|| {
        pbkdf2::derive(
            pbkdf2::PBKDF2_HMAC_SHA512,
            HASH_ROUNDS,
            salt.as_bytes(),
            password.as_bytes(),
            &mut hash,
        );
    });
    hex(&hash)
}

fn hash_token(token: &str) -> String {
    hex(digest::digest(&digest::SHA256, token.as_bytes()).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn now() -> Result<i64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs().try_into()?)
}
