//! One set of SQL statements, on SQLite or PostgreSQL. A larger application would use a pool.

use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio_postgres::types::{ToSql, Type};

const TABLES: [&str; 7] = [
    "CREATE TABLE IF NOT EXISTS staff (name TEXT PRIMARY KEY, role TEXT NOT NULL, salt TEXT NOT NULL, hash TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS logins (hash TEXT PRIMARY KEY, name TEXT NOT NULL, expires BIGINT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, customer TEXT NOT NULL, cents BIGINT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS tickets (id TEXT PRIMARY KEY, owner TEXT NOT NULL, subject TEXT NOT NULL, resolution TEXT)",
    "CREATE TABLE IF NOT EXISTS approvals (id TEXT PRIMARY KEY, name TEXT NOT NULL, call TEXT NOT NULL, state TEXT NOT NULL, outcome TEXT)",
    // One row for each payment. Its key is what makes a refund happen only once.
    "CREATE TABLE IF NOT EXISTS payments (id TEXT PRIMARY KEY, order_id TEXT NOT NULL UNIQUE, cents BIGINT NOT NULL)",
    "INSERT INTO orders VALUES ('o-1', 'c-1', 4900), ('o-2', 'c-1', 1500), ('o-3', 'c-2', 990) ON CONFLICT DO NOTHING",
];

/// A value for `$1`, `$2` and so on, which must first appear in that order.
pub(crate) trait Parameter: rusqlite::ToSql + ToSql + Sync {}

impl<T: rusqlite::ToSql + ToSql + Sync> Parameter for T {}

#[derive(Clone)]
pub(crate) enum Db {
    Sqlite(Arc<Mutex<rusqlite::Connection>>),
    Postgres(Arc<tokio_postgres::Client>),
}

impl Db {
    pub(crate) async fn open(place: &str) -> Result<Self> {
        let db = if place.starts_with("postgres") || place.contains("host=") {
            let (client, connection) =
                tokio_postgres::connect(place, tokio_postgres::NoTls).await?;
            tokio::spawn(connection);
            Self::Postgres(client.into())
        } else {
            Self::Sqlite(Mutex::new(rusqlite::Connection::open(place)?).into())
        };
        for statement in TABLES {
            db.run(statement, &[]).await?;
        }
        Ok(db)
    }

    pub(crate) async fn run(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<()> {
        self.all::<Value>(sql, parameters).await.map(drop)
    }

    pub(crate) async fn first<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &[&dyn Parameter],
    ) -> Result<Option<T>> {
        Ok(self.all(sql, parameters).await?.into_iter().next())
    }

    /// Each row is read by the names of its columns, which are text or `BIGINT`.
    pub(crate) async fn all<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &[&dyn Parameter],
    ) -> Result<Vec<T>> {
        let rows = match self {
            Self::Sqlite(connection) => {
                tokio::task::block_in_place(|| on_sqlite(connection, sql, parameters))?
            }
            Self::Postgres(client) => on_postgres(client, sql, parameters).await?,
        };
        rows.into_iter()
            .map(|row| Ok(T::deserialize(Value::from(row))?))
            .collect()
    }
}

type Row = Map<String, Value>;

fn on_sqlite(
    connection: &Mutex<rusqlite::Connection>,
    sql: &str,
    parameters: &[&dyn Parameter],
) -> Result<Vec<Row>> {
    let connection = connection
        .lock()
        .map_err(|_| anyhow!("an earlier query panicked"))?;
    let mut statement = connection.prepare(sql)?;
    let names = Vec::from_iter(statement.column_names().map(str::to_owned));
    let parameters = parameters.iter().map(|one| *one as &dyn rusqlite::ToSql);
    let rows = statement.query_map(rusqlite::params_from_iter(parameters), |row| {
        let cell = |name: &String| match row.get::<_, i64>(&**name) {
            Ok(number) => Ok((name.clone(), number.into())),
            Err(_) => Ok((name.clone(), row.get::<_, Option<String>>(&**name)?.into())),
        };
        names.iter().map(cell).collect()
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

async fn on_postgres(
    client: &tokio_postgres::Client,
    sql: &str,
    parameters: &[&dyn Parameter],
) -> Result<Vec<Row>> {
    let parameters = Vec::from_iter(parameters.iter().map(|one| *one as &(dyn ToSql + Sync)));
    let read = |row: &tokio_postgres::Row| {
        let cell = |column: &tokio_postgres::Column| {
            let value = match *column.type_() {
                Type::INT8 => row.try_get::<_, i64>(column.name())?.into(),
                _ => row.try_get::<_, Option<String>>(column.name())?.into(),
            };
            Ok((column.name().to_owned(), value))
        };
        row.columns().iter().map(cell).collect()
    };
    client
        .query(sql, &parameters)
        .await?
        .iter()
        .map(read)
        .collect()
}
