//! Gives records their vectors, in the order in which they were written.
//!
//! The backlog is a table, so the work survives a crash and any process may do it. A record leaves
//! the backlog in the transaction that stores its vector, so it is settled exactly once.

use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{Mutex, Notify};

use super::background;
use super::embed::{CheckedEmbedder, Outcome};
use super::engine::Engine;
use super::error::{MemoryError, Result};
use super::model::Scope;
use super::records::{self, COLUMNS, Record};
use super::store::{Access, Header, ScopeId, Shelf, Statement, Transaction};
use crate::wording::Examples;

const BATCH: usize = 32;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Indexer {
    wake: Arc<Notify>,
    /// Held for a batch, so that this process pays for each vector once.
    embedding: Mutex<()>,
    /// The scopes that have gained vectors since the store was last tuned.
    grown: std::sync::Mutex<BTreeSet<i64>>,
    tuning: Mutex<()>,
}

impl Indexer {
    pub(super) fn wake(&self) {
        self.wake.notify_one();
    }

    fn grown(&self) -> MutexGuard<'_, BTreeSet<i64>> {
        self.grown.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Lets the background task see that the store is closed.
impl Drop for Indexer {
    fn drop(&mut self) {
        self.wake();
    }
}

/// Works on the backlog now and after every write, until the store is closed.
pub(super) fn start(engine: &Arc<Engine>) -> Result<()> {
    if engine.embedder.is_some() {
        let wake = Arc::clone(&engine.indexer.wake);
        background::runtime()?.spawn(keep_up(Arc::downgrade(engine), wake));
    }
    Ok(())
}

async fn keep_up(engine: Weak<Engine>, wake: Arc<Notify>) {
    let mut retry = FIRST_RETRY;
    while let Some(engine) = engine.upgrade() {
        let outcome = step(&engine, Part::ALL).await;
        if let Ok(Step::Done) = outcome {
            // This can take minutes, and new writes must not wait for it. A flush reports failures.
            let engine = Arc::clone(&engine);
            tokio::spawn(async move { tune(&engine).await });
        }
        drop(engine);
        match outcome {
            Ok(Step::More) => retry = FIRST_RETRY,
            Ok(Step::Done) => wake.notified().await,
            Err(_) => {
                tokio::time::sleep(retry).await;
                retry = LONGEST_RETRY.min(retry * 2);
            }
        }
    }
}

/// Embeds a scope's backlog ahead of the others'. False if that failed or took too long.
pub(super) async fn wait_for(
    engine: &Arc<Engine>,
    scope: &Scope,
    patience: Duration,
) -> Result<bool> {
    let scope = scope.clone();
    let look = engine.transact(Access::Read, move |tx, _| {
        let Some(scope) = records::find_scope(tx, &scope)? else {
            return Ok(None);
        };
        let last = "SELECT turn FROM backlog WHERE scope = $1 AND refusal IS NULL
                    ORDER BY turn DESC LIMIT 1";
        let last_turn = tx.optional(last, &[scope.into()])?;
        Ok(last_turn.map(|last_turn| Part {
            scope: Some(scope),
            last_turn,
        }))
    });
    let Some(part) = look.await? else {
        return Ok(true);
    };
    let engine = Arc::clone(engine);
    background::run(async move {
        let outcome = tokio::time::timeout(patience, drain(&engine, part)).await;
        Ok(matches!(outcome, Ok(Ok(()))))
    })
    .await
}

pub(super) async fn flush(engine: &Arc<Engine>) -> Result<()> {
    if engine.embedder.is_none() {
        return Ok(());
    }
    let last = |tx: &mut dyn Transaction, _: &Header| {
        tx.first("SELECT max(turn), count(refusal) FROM backlog", &[])
    };
    if let Some(row) = engine.transact(Access::Read, last).await?
        && let Some(last_turn) = row.get(0)?
    {
        if row.get::<i64>(1)? > 0 {
            let forgive = "UPDATE backlog SET refusal = NULL WHERE refusal IS NOT NULL";
            engine
                .transact(Access::Write, |tx, _| tx.execute(forgive, &[]))
                .await?;
        }
        drain(
            engine,
            Part {
                scope: None,
                last_turn,
            },
        )
        .await?;
    }
    tune(engine).await?;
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

async fn tune(engine: &Arc<Engine>) -> Result<()> {
    let _alone = engine.indexer.tuning.lock().await;
    loop {
        let Some(scope) = engine.indexer.grown().pop_first() else {
            return Ok(());
        };
        let shared = Arc::clone(engine);
        let tuning = background::run_blocking(move || shared.store.tune(ScopeId(scope)));
        if let Err(error) = tuning.await {
            engine.indexer.grown().insert(scope);
            return Err(error);
        }
    }
}

/// Some of the backlog. Its end is fixed, so that steady writing cannot keep a waiter waiting.
#[derive(Clone, Copy)]
struct Part {
    scope: Option<ScopeId>,
    last_turn: i64,
}

impl Part {
    const ALL: Self = Self {
        scope: None,
        last_turn: i64::MAX,
    };
}

enum Step {
    More,
    Done,
}

struct Job {
    turn: i64,
    record: Record,
}

async fn drain(engine: &Arc<Engine>, part: Part) -> Result<()> {
    while let Step::More = step(engine, part).await? {}
    Ok(())
}

async fn step(engine: &Arc<Engine>, part: Part) -> Result<Step> {
    let Some(embedder) = &engine.embedder else {
        return Ok(Step::Done);
    };
    let _alone = engine.indexer.embedding.lock().await;
    let checked = embedder.clone();
    let next = engine.transact(Access::Read, move |tx, header| {
        header.admit(checked.identity(), None)?;
        next_jobs(tx, part)
    });
    let jobs = next.await?;
    if jobs.is_empty() {
        return Ok(Step::Done);
    }
    let texts = jobs.iter().map(|job| job.record.body.content.clone());
    let outcomes = embedder.embed_each(texts.collect()).await?;
    engine
        .indexer
        .grown()
        .extend(jobs.iter().map(|job| job.record.scope.0));
    let embedder = embedder.clone();
    let settle = engine.transact(Access::Write, move |tx, header| {
        settle_all(tx, header, &embedder, &jobs, &outcomes)
    });
    settle.await.map(|()| Step::More)
}

fn next_jobs(tx: &mut dyn Transaction, part: Part) -> Result<Vec<Job>> {
    let mut statement = Statement::default();
    let mut condition = format!(
        "refusal IS NULL AND turn <= {}",
        statement.bind(part.last_turn)
    );
    if let Some(scope) = part.scope {
        condition += &format!(" AND scope = {}", statement.bind(scope));
    }
    let sql =
        format!("SELECT turn, record FROM backlog WHERE {condition} ORDER BY turn LIMIT {BATCH}");
    let select = format!("SELECT {COLUMNS} FROM records WHERE id = $1");
    let mut jobs = Vec::new();
    for row in tx.query(&sql, statement.params())? {
        if let Some(record) = tx.first(&select, &[row.get::<i64>(1)?.into()])? {
            jobs.push(Job {
                turn: row.get(0)?,
                record: Record::from_row(&record)?,
            });
        }
    }
    Ok(jobs)
}

fn settle_all(
    tx: &mut dyn Transaction,
    header: &Header,
    embedder: &CheckedEmbedder,
    jobs: &[Job],
    outcomes: &[Outcome],
) -> Result<()> {
    let mut vectors = outcomes.iter().flatten();
    if header.has_embedder() {
        vectors.try_for_each(|vector| header.admit(embedder.identity(), Some(vector)))?;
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
            Ok(vector) => settle(tx, job, vector),
            Err(refusal) => tx.execute(
                "UPDATE backlog SET refusal = $2 WHERE turn = $1",
                &[job.turn.into(), (&refusal.replace('\0', "")).into()],
            ),
        })
}

fn settle(tx: &mut dyn Transaction, job: &Job, vector: &[f32]) -> Result<()> {
    let claim = "DELETE FROM backlog WHERE turn = $1 RETURNING turn";
    if tx.first(claim, &[job.turn.into()])?.is_none() {
        // Another process got there first, or the record has changed since.
        return Ok(());
    }
    let Record {
        id, scope, body, ..
    } = &job.record;
    let shelf = Shelf {
        scope: *scope,
        kind: &body.kind,
        category: &body.category,
    };
    tx.add_vector(*id, &shelf, vector)
}
