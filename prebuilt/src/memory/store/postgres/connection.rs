//! A blocking connection to PostgreSQL, on which nothing waits for ever.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::memory::background;
use crate::memory::error::{MemoryError, Result, with_causes};
use crate::memory::store::sql::{Cell, Param, Row};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PREPARED: usize = 256;

pub(super) fn parse_url(url: &str) -> Result<Config> {
    // The driver knows only `require`, and checks the certificate and the host name under it.
    let url = url.replace("sslmode=verify-full", "sslmode=require");
    // The driver's own message may quote a piece of the password.
    let mut config: Config = url.parse().map_err(|_| {
        MemoryError::invalid(
            "the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST/DATABASE, with \
             special characters percent-encoded and an sslmode of disable, prefer or require",
        )
    })?;
    if config.get_application_name().is_none() {
        config.application_name("toolwright");
    }
    Ok(config)
}

pub(super) struct Connection {
    client: Client,
    prepared: HashMap<String, tokio_postgres::Statement>,
    /// How long the server may take to answer.
    pub(super) timeout: Duration,
}

impl Connection {
    pub(super) fn open(config: &Config) -> Result<Self> {
        let timeout = config
            .get_connect_timeout()
            .map_or(CONNECT_TIMEOUT, |time| *time);
        let secure =
            || Ok::<_, MemoryError>(wait(timeout, connect(config, tls()?))?.map_err(failed));
        let plain = || wait(timeout, connect(config, NoTls))?.map_err(failed);
        let client = match config.get_ssl_mode() {
            SslMode::Disable => plain()?,
            // As in libpq, `prefer` goes on without TLS if that fails.
            SslMode::Prefer if tls().is_err() => plain()?,
            SslMode::Prefer => secure()?.or_else(|error| plain().map_err(|_| error))?,
            _ => secure()??,
        };
        Ok(Self {
            client,
            prepared: HashMap::new(),
            timeout,
        })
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

    pub(super) fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let (values, types): (Vec<_>, Vec<_>) = params.iter().map(to_sql).unzip();
        if !self.prepared.contains_key(sql) {
            if self.prepared.len() == MAX_PREPARED {
                self.prepared.clear();
            }
            let statement = wait(self.timeout, self.client.prepare_typed(sql, &types))?;
            self.prepared
                .insert(sql.to_owned(), statement.map_err(failed)?);
        }
        let rows = wait(
            self.timeout,
            self.client.query(&self.prepared[sql], &values),
        )?;
        rows.and_then(|rows| rows.iter().map(to_row).collect())
            .map_err(failed)
    }
}

fn tls() -> Result<MakeRustlsConnect> {
    static TLS: LazyLock<Result<MakeRustlsConnect>> = LazyLock::new(|| {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(BuilderVerifierExt::with_platform_verifier)
            .map_err(MemoryError::unavailable)?;
        Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
    });
    TLS.clone()
}

async fn connect<T>(config: &Config, tls: T) -> Result<Client, tokio_postgres::Error>
where
    T: MakeTlsConnect<Socket, Stream: Send + 'static>,
{
    let (client, traffic) = config.connect(tls).await?;
    tokio::spawn(traffic);
    Ok(client)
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
    match error.as_db_error() {
        Some(error) if *error.code() == SqlState::LOCK_NOT_AVAILABLE => {
            MemoryError::unavailable("it is locked by another connection; try again later")
        }
        // Without the detail, which can quote another scope's rows.
        Some(error) => MemoryError::unavailable(error.message()),
        None => MemoryError::unavailable(with_causes(&error)),
    }
}
