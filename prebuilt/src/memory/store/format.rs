//! The version of a store's format, and the identity of its vectors.

use super::{Access, Store, Transaction, sql};
use crate::memory::error::{MemoryError, MemoryErrorKind, Result};

/// Raising this takes a step in [`Header::prepare`] that upgrades the previous format in place.
const FORMAT: i64 = 1;

/// The SQL that creates the shared tables, given a database's syntax for an auto-increment key.
pub(super) fn tables(serial_key: &str) -> String {
    let tables = include_str!("tables.sql").replace("SERIAL_KEY", serial_key);
    format!("{tables} INSERT INTO header (format) VALUES ({FORMAT});")
}

pub(in crate::memory) struct Header {
    /// The embedder's identity and its vectors' length, from when the first vector is stored.
    embedder: Option<(String, i64)>,
}

impl Header {
    /// Makes the tables if there are none. A store that has them is only read.
    pub(in crate::memory) fn prepare(store: &dyn Store) -> Result<Self> {
        let mut tx = store.begin(Access::Read)?;
        if tx.is_set_up()? {
            return Self::read(&mut *tx);
        }
        drop(tx);
        let mut tx = store.begin(Access::Exclusive)?;
        if !tx.is_set_up()? {
            tx.set_up()?;
        }
        let header = Self::read(&mut *tx)?;
        tx.commit()?;
        Ok(header)
    }

    /// Every transaction starts here, since another process may upgrade or re-embed at any time.
    pub(in crate::memory) fn read(tx: &mut dyn Transaction) -> Result<Self> {
        let format: i64 = tx.value("SELECT format FROM header", &[])?;
        if format > FORMAT {
            let message = format!(
                "memory store has format {format}, and this release reads formats up to {FORMAT}; \
                 upgrade Toolwright to use it"
            );
            return Err(MemoryError::new(MemoryErrorKind::NewerFormat, message));
        }
        let row = tx.first("SELECT embedder, dimensions FROM header", &[])?;
        let row = row.ok_or_else(sql::damaged)?;
        let embedder = Option::zip(row.get(0)?, row.get(1)?);
        Ok(Self { embedder })
    }

    pub(in crate::memory) fn has_embedder(&self) -> bool {
        self.embedder.is_some()
    }

    /// Fails if the stored vectors cannot be compared with this embedder's.
    pub(in crate::memory) fn check_embedder(
        &self,
        identity: &str,
        vector: Option<&[f32]>,
    ) -> Result<()> {
        let Some((stored, dimensions)) = &self.embedder else {
            return Ok(());
        };
        let difference = match vector {
            _ if stored != identity => format!("was embedded with {stored:?}, not {identity:?}"),
            Some(vector) if vector.len() as i64 != *dimensions => format!(
                "has vectors of {dimensions} dimensions, but {identity:?} now gives {}",
                vector.len()
            ),
            _ => return Ok(()),
        };
        let message = format!(
            "memory store {difference}; go back to the earlier embedder, or re-embed the store \
             (MemoryBuilder::reembed, or --reembed in the program)"
        );
        Err(MemoryError::new(MemoryErrorKind::OtherEmbedder, message))
    }

    /// Records whose vectors the store holds, unless that is settled already.
    pub(in crate::memory) fn adopt(
        tx: &mut dyn Transaction,
        identity: &str,
        sample: &[f32],
    ) -> Result<()> {
        tx.execute(
            "UPDATE header SET embedder = $1, dimensions = $2 WHERE embedder IS NULL",
            &[identity.into(), (sample.len() as i64).into()],
        )?;
        Self::read(tx)?.check_embedder(identity, Some(sample))
    }

    /// Drops every vector, and puts its record back in the backlog.
    pub(in crate::memory) fn forget_embedder(tx: &mut dyn Transaction) -> Result<()> {
        tx.execute("UPDATE header SET embedder = NULL, dimensions = NULL", &[])?;
        tx.execute("UPDATE backlog SET refusal = NULL", &[])?;
        tx.execute(
            "INSERT INTO backlog (record, scope, unless_duplicate)
             SELECT record, scope, 0 FROM vectors ORDER BY record",
            &[],
        )?;
        tx.clear_vectors()
    }
}
