//! A blocking connection to PostgreSQL, on which nothing waits for ever.
//!
//! Behind a pooler, each transaction may get another session. So nothing may outlive one: no named
//! statement, no `SET` but `SET LOCAL`, and no session's lock.

use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};

use super::url::Target;
use crate::memory::background;
use crate::memory::error::{MemoryError, Result};
use crate::memory::store::sql::{Cell, Param, Row};
use crate::support::http::with_causes;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Connection {
    client: Client,
    /// How long the server may take to answer.
    pub(super) timeout: Duration,
}

impl Connection {
    pub(super) fn open(target: &Target) -> Result<Self> {
        let timeout = target.config.get_connect_timeout();
        let timeout = timeout.copied().unwrap_or(CONNECT_TIMEOUT);
        let mut outcome = wait(timeout, connect(target, target.tls.first))?;
        if outcome.as_ref().is_err_and(is_rejected_by_pg_hba)
            && let Some(mode) = target.tls.second
        {
            let second = wait(timeout, connect(target, mode))?;
            if !second.as_ref().is_err_and(is_rejected_by_pg_hba) {
                outcome = second;
            }
        }
        let client = outcome.map_err(failed)?;
        Ok(Self { client, timeout })
    }

    /// Whether the server still answers: it may have restarted since the last use.
    pub(super) fn is_alive(&self) -> bool {
        matches!(
            wait(PING_TIMEOUT, self.client.batch_execute("")),
            Ok(Ok(()))
        )
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        wait(self.timeout, self.client.batch_execute(sql))?.map_err(failed)
    }

    pub(super) fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let params: Vec<_> = params.iter().map(to_sql).collect();
        let rows = wait(self.timeout, self.client.query_typed(sql, &params))?;
        rows.and_then(|rows| rows.iter().map(to_row).collect())
            .map_err(failed)
    }
}

async fn connect(target: &Target, mode: SslMode) -> Result<Client, tokio_postgres::Error> {
    let mut config = target.config.clone();
    let connector = target.tls.connector.clone();
    let (client, traffic) = config.ssl_mode(mode).connect(connector).await?;
    tokio::spawn(traffic);
    Ok(client)
}

/// Whether `pg_hba.conf` has no line for such a connection. A wrong password has another code.
fn is_rejected_by_pg_hba(error: &tokio_postgres::Error) -> bool {
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}

fn wait<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T> {
    let runtime = background::runtime()?.handle();
    let outcome = runtime.block_on(async { tokio::time::timeout(timeout, work).await });
    outcome.map_err(|_| MemoryError::unavailable(format!("no answer within {timeout:?}")))
}

fn to_sql<'a>(param: &'a Param<'_>) -> (&'a (dyn ToSql + Sync), Type) {
    match param {
        Param::Integer(value) => (value, Type::INT8),
        Param::Text(value) => (value, Type::TEXT),
        Param::Integers(list) => (list, Type::INT8_ARRAY),
        Param::Texts(list) => (list, Type::TEXT_ARRAY),
        Param::Vector(vector) => (vector, Type::FLOAT4_ARRAY),
    }
}

fn to_row(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let cells = row.columns().iter().enumerate().map(|(i, column)| {
        let cell = match *column.type_() {
            Type::BOOL => row
                .try_get::<_, Option<bool>>(i)?
                .map(|b| Cell::Integer(b.into())),
            Type::INT8 => row.try_get::<_, Option<_>>(i)?.map(Cell::Integer),
            Type::FLOAT8 => row.try_get::<_, Option<_>>(i)?.map(Cell::Real),
            _ => row.try_get::<_, Option<_>>(i)?.map(Cell::Text),
        };
        Ok(cell.unwrap_or(Cell::Null))
    });
    cells.collect::<Result<_, _>>().map(Row)
}

fn failed(error: tokio_postgres::Error) -> MemoryError {
    if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) {
        return MemoryError::unavailable("it is locked by another connection; try again later");
    }
    let cause = match error.as_db_error() {
        // Without the detail, which can quote another scope's rows.
        Some(error) => error.message().to_owned(),
        None => with_causes(&error),
    };
    // None of these has an error code of its own, so the text is all there is to match on.
    let advice = if cause.contains("invalid peer certificate") {
        "; set sslrootcert to the file of the server's authority, and use a host name that its \
         certificate has"
    } else if cause.contains("TLS handshake") {
        "; correct the server's TLS settings, or set sslmode=disable to connect in plain text"
    } else if cause.contains("shared memory segment") {
        "; give the server a larger /dev/shm, or set its max_parallel_maintenance_workers to 0"
    } else {
        ""
    };
    MemoryError::unavailable(cause + advice)
}
