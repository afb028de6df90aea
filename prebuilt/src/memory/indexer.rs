//! Gives records their vectors, in the order in which they were written.
//!
//! The backlog is a table, so the work survives a crash and any process may do it. A record leaves
//! the backlog in the transaction that stores its vector, so that happens exactly once. A "turn" is
//! a record's sequence number in the backlog.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::time::{sleep, timeout};

use super::background;
use super::embed::{CheckedEmbedder, Outcome};
use super::engine::Engine;
use super::error::{MemoryError, Result};
use super::model::Scope;
use super::records::{self, COLUMNS, Record};
use super::store::{Access, Header, Partition, ScopeId, Statement, Transaction};
use crate::support::sync::lock;
use crate::support::wording::Examples;

const BATCH: usize = 32;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const MAX_RETRY: Duration = Duration::from_secs(60);
/// Longer than for an outage, since a text may be refused for good, and each try can cost money.
const MAX_REFUSAL_RETRY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Indexer {
    wake: Arc<Notify>,
    refused: Arc<Notify>,
    /// Held while a batch is embedded, so that this process does not request a vector twice.
    embedding: Mutex<()>,
    /// The last turn that this process has tried. Refused texts after it are due for another try,
    /// as they all are when a store is opened.
    last_tried: AtomicI64,
    /// The scopes that have gained vectors since the store was last optimized.
    grown: std::sync::Mutex<BTreeSet<i64>>,
    optimizing: Mutex<()>,
}

impl Indexer {
    pub(super) fn wake(&self) {
        self.wake.notify_one();
    }

    async fn make_refused_texts_due(&self) {
        let _between_batches = self.embedding.lock().await;
        self.last_tried.store(0, Relaxed);
    }
}

/// Lets the background tasks see that the store is closed.
impl Drop for Indexer {
    fn drop(&mut self) {
        self.wake();
        self.refused.notify_one();
    }
}

/// Works on the backlog now and after every write, until the store is closed.
pub(super) fn start(engine: &Arc<Engine>) -> Result<()> {
    if engine.embedder.is_some() {
        let Indexer { wake, refused, .. } = &engine.indexer;
        let runtime = background::runtime()?;
        runtime.spawn(index_in_background(
            Arc::downgrade(engine),
            Arc::clone(wake),
        ));
        runtime.spawn(retry_refusals(Arc::downgrade(engine), Arc::clone(refused)));
    }
    Ok(())
}

async fn index_in_background(engine: Weak<Engine>, wake: Arc<Notify>) {
    let mut delay = FIRST_RETRY;
    while let Some(engine) = engine.upgrade() {
        let outcome = embed_batch(&engine, Range::ALL).await;
        if let Ok(None) = outcome {
            // This can take minutes, and new writes must not wait for it. A flush reports failures.
            let engine = Arc::clone(&engine);
            tokio::spawn(async move { optimize(&engine).await });
        }
        drop(engine);
        match outcome {
            Ok(Some(_)) => delay = FIRST_RETRY,
            Ok(None) => wake.notified().await,
            Err(_) => {
                sleep(delay).await;
                delay = MAX_RETRY.min(delay * 2);
            }
        }
    }
}

/// The cause of a refusal can go away, as when a server's limit on input is raised.
async fn retry_refusals(engine: Weak<Engine>, refused: Arc<Notify>) {
    let mut delay = FIRST_RETRY;
    while engine.strong_count() > 0 {
        if timeout(MAX_REFUSAL_RETRY, refused.notified())
            .await
            .is_err()
        {
            delay = FIRST_RETRY;
            continue;
        }
        sleep(delay).await;
        delay = MAX_REFUSAL_RETRY.min(delay * 2);
        if let Some(engine) = engine.upgrade() {
            engine.indexer.make_refused_texts_due().await;
            engine.indexer.wake();
        }
    }
}

/// Embeds a scope's backlog ahead of the others'. False if that failed or took too long.
pub(super) async fn wait_for(engine: &Arc<Engine>, scope: &Scope, limit: Duration) -> Result<bool> {
    let scope = scope.clone();
    let last_tried = engine.indexer.last_tried.load(Relaxed);
    let look = engine.transact(Access::Read, move |tx, _| {
        let Some(scope) = records::find_scope(tx, &scope)? else {
            return Ok(None);
        };
        let last = "SELECT turn FROM backlog WHERE scope = $1 AND (refusal IS NULL OR turn > $2)
                    ORDER BY turn DESC LIMIT 1";
        let last = tx.optional(last, &[scope.into(), last_tried.into()])?;
        Ok(last.map(|last| Range {
            scope: Some(scope),
            after: 0,
            last,
        }))
    });
    let Some(range) = look.await? else {
        return Ok(true);
    };
    let engine = Arc::clone(engine);
    background::run(async move {
        let outcome = timeout(limit, drain(&engine, range)).await;
        Ok(matches!(outcome, Ok(Ok(()))))
    })
    .await
}

pub(super) async fn flush(engine: &Arc<Engine>) -> Result<()> {
    if engine.embedder.is_none() {
        return Ok(());
    }
    let last = engine.transact(Access::Read, |tx, _| {
        tx.value("SELECT max(turn) FROM backlog", &[])
    });
    if let Some(last) = last.await? {
        engine.indexer.make_refused_texts_due().await;
        drain(engine, Range { last, ..Range::ALL }).await?;
    }
    optimize(engine).await?;
    engine
        .transact(Access::Read, |tx, _| report_refusals(tx))
        .await
}

fn report_refusals(tx: &mut dyn Transaction) -> Result<()> {
    let refused = "SELECT uuid, refusal FROM backlog JOIN records ON id = record
                   WHERE refusal IS NOT NULL ORDER BY turn";
    let mut examples = Examples::default();
    for row in tx.query(refused, &[])? {
        examples.add(format!(
            "{} ({})",
            row.get::<String>(0)?,
            row.get::<String>(1)?
        ));
    }
    match examples.note("the embedder refused these, which are stored without a vector") {
        Some(note) => Err(MemoryError::embedding(note)),
        None => Ok(()),
    }
}

async fn optimize(engine: &Arc<Engine>) -> Result<()> {
    let _alone = engine.indexer.optimizing.lock().await;
    loop {
        let Some(scope) = lock(&engine.indexer.grown).pop_first() else {
            return Ok(());
        };
        let shared = Arc::clone(engine);
        let optimizing = background::run_blocking(move || shared.store.optimize(ScopeId(scope)));
        if let Err(error) = optimizing.await {
            lock(&engine.indexer.grown).insert(scope);
            return Err(error);
        }
    }
}

/// A range of turns in the backlog. The end is fixed, so that continuous writes cannot make a
/// caller wait for ever.
#[derive(Clone, Copy)]
struct Range {
    scope: Option<ScopeId>,
    after: i64,
    last: i64,
}

impl Range {
    const ALL: Self = Self {
        scope: None,
        after: 0,
        last: i64::MAX,
    };
}

struct Job {
    turn: i64,
    record: Record,
}

async fn drain(engine: &Arc<Engine>, mut range: Range) -> Result<()> {
    while let Some(turn) = embed_batch(engine, range).await? {
        range.after = turn;
    }
    Ok(())
}

/// Embeds the first records of `range` that are due. Gives the last one's turn, if there were any.
async fn embed_batch(engine: &Arc<Engine>, range: Range) -> Result<Option<i64>> {
    let Some(embedder) = &engine.embedder else {
        return Ok(None);
    };
    let indexer = &engine.indexer;
    let _alone = indexer.embedding.lock().await;
    let last_tried = indexer.last_tried.load(Relaxed);
    let checked = embedder.clone();
    let next = engine.transact(Access::Read, move |tx, header| {
        header.check_embedder(checked.identity(), None)?;
        next_jobs(tx, range, last_tried)
    });
    let jobs = next.await?;
    let Some(last) = jobs.last().map(|job| job.turn) else {
        return Ok(None);
    };
    let texts = jobs.iter().map(|job| job.record.body.content.clone());
    let outcomes = embedder.embed_each(texts.collect()).await?;
    if outcomes.iter().any(Outcome::is_err) {
        indexer.refused.notify_one();
    }
    lock(&indexer.grown).extend(jobs.iter().map(|job| job.record.scope.0));
    let embedder = embedder.clone();
    let storing = engine.transact(Access::Write, move |tx, header| {
        store_vectors(tx, header, &embedder, &jobs, &outcomes)
    });
    storing.await?;
    // A batch for one scope has skipped the other scopes' texts.
    if range.scope.is_none() {
        indexer.last_tried.fetch_max(last, Relaxed);
    }
    Ok(Some(last))
}

fn next_jobs(tx: &mut dyn Transaction, range: Range, last_tried: i64) -> Result<Vec<Job>> {
    let mut statement = Statement::default();
    let mut condition = format!(
        "turn > {} AND turn <= {} AND (refusal IS NULL OR turn > {})",
        statement.bind(range.after),
        statement.bind(range.last),
        statement.bind(last_tried)
    );
    if let Some(scope) = range.scope {
        condition += &format!(" AND scope = {}", statement.bind(scope));
    }
    let sql = format!(
        "SELECT {COLUMNS}, turn FROM (
             SELECT turn, record FROM backlog WHERE {condition} ORDER BY turn LIMIT {BATCH}
         ) AS due JOIN records ON id = record ORDER BY turn"
    );
    let mut jobs = Vec::new();
    for row in tx.query(&sql, statement.params())? {
        jobs.push(Job {
            turn: row.get(Record::WIDTH)?,
            record: Record::from_row(&row)?,
        });
    }
    Ok(jobs)
}

fn store_vectors(
    tx: &mut dyn Transaction,
    header: &Header,
    embedder: &CheckedEmbedder,
    jobs: &[Job],
    outcomes: &[Outcome],
) -> Result<()> {
    let mut vectors = outcomes.iter().flatten();
    if header.has_embedder() {
        vectors.try_for_each(|vector| header.check_embedder(embedder.identity(), Some(vector)))?;
    } else {
        vectors.try_for_each(|vector| Header::adopt(tx, embedder.identity(), vector))?;
    }
    // In ascending order, so that two processes cannot each hold what the other waits for.
    let scopes: BTreeSet<_> = jobs.iter().map(|job| job.record.scope.0).collect();
    scopes
        .into_iter()
        .try_for_each(|scope| tx.lock(ScopeId(scope)))?;
    jobs.iter()
        .zip(outcomes)
        .try_for_each(|(job, outcome)| match outcome {
            Ok(vector) => store_vector(tx, job, vector),
            Err(refusal) => tx.execute(
                "UPDATE backlog SET refusal = $2 WHERE turn = $1",
                &[job.turn.into(), (&refusal.replace('\0', "")).into()],
            ),
        })
}

fn store_vector(tx: &mut dyn Transaction, job: &Job, vector: &[f32]) -> Result<()> {
    let claim = "DELETE FROM backlog WHERE turn = $1 RETURNING turn";
    if tx.first(claim, &[job.turn.into()])?.is_none() {
        // Another process got there first, or the record has changed since.
        return Ok(());
    }
    let Record {
        id, scope, body, ..
    } = &job.record;
    let partition = Partition {
        scope: *scope,
        kind: &body.kind,
        category: &body.category,
    };
    tx.add_vector(*id, &partition, vector)
}
