//! Finds the facts of a graph that hold now, with the entities and themes around them.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{Graph, THEME};
use crate::memory::error::{MemoryError, Result};
use crate::memory::store::{Access, Row, ScopeId, Statement, Transaction};
use crate::memory::{indexer, limits, records};

const MIN_SIMILARITY: f64 = 0.5;

pub(in crate::memory) enum Strategy {
    Around(Vec<Uuid>),
    Like(String),
    Tagged,
}

pub(in crate::memory) struct Question {
    pub(in crate::memory) strategy: Strategy,
    /// A fact needs one of these, and one of `scope_tags`. An empty list asks for nothing.
    pub(in crate::memory) tags: Vec<String>,
    pub(in crate::memory) scope_tags: Vec<String>,
    pub(in crate::memory) limit: usize,
    pub(in crate::memory) patience: Duration,
}

#[derive(Default, Serialize, JsonSchema)]
pub(in crate::memory) struct Answer {
    facts: Vec<FoundFact>,
    entities: Vec<FoundEntity>,
    themes: Vec<FoundTheme>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FoundFact {
    id: String,
    content: String,
    /// ISO 8601, in UTC.
    valid_from: String,
    tags: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct FoundEntity {
    id: String,
    name: String,
    r#type: String,
}

#[derive(Serialize, JsonSchema)]
struct FoundTheme {
    label: String,
}

impl Graph {
    pub(in crate::memory) fn embeds(&self) -> bool {
        self.engine.embedder.is_some()
    }

    pub(in crate::memory) async fn answer(&self, question: Question) -> Result<Answer> {
        question
            .tags
            .iter()
            .try_for_each(|tag| limits::check_name("a tag", tag))?;
        let (mut embedded, mut answer) = (None, Answer::default());
        if let (Strategy::Like(query), Some(embedder)) = (&question.strategy, &self.engine.embedder)
        {
            limits::check_size("query", query)?;
            embedded = Some((embedder.clone(), embedder.embed_one(query).await?));
            let patience = question.patience.min(self.engine.pending_wait);
            if !indexer::wait_for(&self.engine, &self.scope, patience).await? {
                answer
                    .notes
                    .push("The newest facts are not embedded yet, and were left out.".to_owned());
            }
        }
        let scope = self.scope.clone();
        let read = self.engine.transact(Access::Read, move |tx, header| {
            if let Some((embedder, vector)) = &embedded {
                header.admit(embedder.identity(), Some(vector))?;
            }
            if let Some(scope) = records::find_scope(tx, &scope)? {
                let (question, now) = (&question, records::now());
                let mut reader = Reader {
                    tx,
                    scope,
                    question,
                    now,
                    answer: &mut answer,
                };
                reader.read(embedded.as_ref().map(|(_, vector)| &vector[..]))?;
            }
            Ok(answer)
        });
        read.await
    }
}

struct Reader<'a> {
    tx: &'a mut dyn Transaction,
    scope: ScopeId,
    question: &'a Question,
    now: i64,
    answer: &'a mut Answer,
}

/// SQL for whether a row of `facts` or `relations` holds at the time `now`.
fn holds(now: &str) -> String {
    format!(
        "invalidated_at IS NULL AND valid_from <= {now} AND (valid_until IS NULL OR valid_until > {now})"
    )
}

impl<'a> Reader<'a> {
    fn read(&mut self, vector: Option<&[f32]>) -> Result<()> {
        if let Strategy::Around(seeds) = &self.question.strategy {
            let seeds: Vec<_> = seeds.iter().map(Uuid::to_string).collect();
            let facts = self.facts_around(&seeds)?;
            self.entities_around(&seeds)?;
            return self.themes(&facts, None);
        }
        let facts = match vector {
            Some(vector) => {
                let facts = self.facts_like(vector)?;
                self.entities_of(&facts)?;
                facts
            }
            None => self.facts(Statement::default(), "", "facts", "")?,
        };
        self.themes(&facts, vector)
    }

    /// SQL for whether this tool may show a row of `facts`.
    fn is_visible<'p>(&self, statement: &mut Statement<'p>) -> String
    where
        'a: 'p,
    {
        let (scope, now) = (statement.bind(self.scope), statement.bind(self.now));
        format!(
            "facts.scope = {scope} AND {}
             AND NOT EXISTS (SELECT 1 FROM fact_tags WHERE fact = facts.record AND tag = 'quarantined')
             {}",
            holds(&now),
            self.and_has_any(&self.question.scope_tags, statement)
        )
    }

    fn and_has_any<'p>(&self, tags: &'p [String], statement: &mut Statement<'p>) -> String {
        if tags.is_empty() {
            return String::new();
        }
        let among = self.tx.is_in(&statement.bind(tags));
        format!("AND EXISTS (SELECT 1 FROM fact_tags WHERE fact = facts.record AND tag {among})")
    }

    /// SQL for whether `links`, a join with `facts` that ends in a condition, has a fact in scope.
    fn is_tied_to_scope<'p>(&self, links: &str, statement: &mut Statement<'p>) -> String
    where
        'a: 'p,
    {
        if self.question.scope_tags.is_empty() {
            return "TRUE".to_owned();
        }
        format!(
            "EXISTS (SELECT 1 FROM {links} AND {})",
            self.is_visible(statement)
        )
    }

    /// SQL that defines `near (entity, hops)`.
    fn near<'p>(&self, seeds: &'p [String], statement: &mut Statement<'p>) -> String {
        let seeds = self.tx.is_in(&statement.bind(seeds));
        let (scope, holds) = (statement.bind(self.scope), holds(&statement.bind(self.now)));
        let step = |from: &str| {
            format!(
                "SELECT target FROM {from} JOIN relations ON source = entity WHERE {holds}
                 UNION SELECT source FROM {from} JOIN relations ON target = entity WHERE {holds}"
            )
        };
        format!(
            "WITH hop0 (entity) AS (SELECT id FROM entities WHERE uuid {seeds} AND scope = {scope}),
             hop1 (entity) AS ({}),
             hop2 (entity) AS ({}),
             near (entity, hops) AS (
                 SELECT entity, min(hops) FROM (
                     SELECT entity, 0 AS hops FROM hop0
                     UNION ALL SELECT entity, 1 FROM hop1
                     UNION ALL SELECT entity, 2 FROM hop2
                 ) AS reached GROUP BY entity
             )",
            step("hop0"),
            step("hop1")
        )
    }

    /// SQL that defines `alike (record, similarity)`, over the records that meet `condition`.
    fn alike<'p>(
        &self,
        vector: &'p [f32],
        condition: &str,
        statement: &mut Statement<'p>,
    ) -> String {
        let similarity = self.tx.similarity_to(&statement.bind(vector));
        // Less a rounding error, since vectors have single precision.
        format!(
            "alike (record, similarity) AS MATERIALIZED (
                 SELECT record, {similarity} FROM vectors
                 WHERE scope = {} AND {condition} AND {similarity} >= {MIN_SIMILARITY} - 1e-6
             )",
            statement.bind(self.scope)
        )
    }

    fn facts_around(&mut self, seeds: &[String]) -> Result<Vec<i64>> {
        let mut statement = Statement::default();
        let with = format!(
            "{}, found (id, hops) AS (
                 SELECT fact, min(hops) FROM near JOIN fact_entities USING (entity) GROUP BY fact
             )",
            self.near(seeds, &mut statement)
        );
        self.facts(statement, &with, "found JOIN facts ON record = id", "hops,")
    }

    fn facts_like(&mut self, vector: &[f32]) -> Result<Vec<i64>> {
        let mut statement = Statement::default();
        let with = format!(
            "WITH {}, found (id, best) AS (
                 SELECT record, max(similarity) FROM (
                     SELECT record, similarity FROM alike
                     UNION ALL SELECT fact, similarity FROM alike JOIN theme_facts ON theme = record
                 ) AS reached GROUP BY record
             )",
            self.alike(vector, "TRUE", &mut statement)
        );
        self.facts(
            statement,
            &with,
            "found JOIN facts ON record = id",
            "best DESC,",
        )
    }

    /// Adds the visible facts of `source` to the answer, by `order` and then newest first.
    fn facts<'p>(
        &mut self,
        mut statement: Statement<'p>,
        with: &str,
        source: &str,
        order: &str,
    ) -> Result<Vec<i64>>
    where
        'a: 'p,
    {
        let sql = format!(
            "{with} SELECT record, valid_from FROM {source} WHERE {} {}
             ORDER BY {order} valid_from DESC, record DESC",
            self.is_visible(&mut statement),
            self.and_has_any(&self.question.tags, &mut statement)
        );
        let mut ids = Vec::new();
        for row in self.limited("facts", &sql, &statement)? {
            let id: i64 = row.get(0)?;
            let since =
                Timestamp::from_millisecond(row.get(1)?).map_err(MemoryError::unavailable)?;
            let tags = "SELECT tag FROM fact_tags WHERE fact = $1 ORDER BY place";
            self.answer.facts.push(FoundFact {
                id: self
                    .tx
                    .value("SELECT uuid FROM records WHERE id = $1", &[id.into()])?,
                content: self
                    .tx
                    .value("SELECT content FROM records WHERE id = $1", &[id.into()])?,
                valid_from: format!("{since:.3}"),
                tags: self.tx.column(tags, &[id.into()])?,
            });
            ids.push(id);
        }
        Ok(ids)
    }

    fn entities_around(&mut self, seeds: &[String]) -> Result<()> {
        let mut statement = Statement::default();
        let links =
            "fact_entities JOIN facts ON record = fact WHERE fact_entities.entity = entities.id";
        let sql = format!(
            "{} SELECT uuid, name, kind FROM near JOIN entities ON id = entity WHERE {} ORDER BY hops, id",
            self.near(seeds, &mut statement),
            self.is_tied_to_scope(links, &mut statement)
        );
        self.entities(&sql, &statement)
    }

    fn entities_of(&mut self, facts: &[i64]) -> Result<()> {
        let mut statement = Statement::default();
        let sql = format!(
            "SELECT uuid, name, kind FROM fact_entities JOIN entities ON id = entity
             WHERE fact {} GROUP BY id ORDER BY count(*) DESC, id",
            self.tx.is_in(&statement.bind(facts))
        );
        self.entities(&sql, &statement)
    }

    fn entities(&mut self, sql: &str, statement: &Statement<'_>) -> Result<()> {
        for row in self.limited("entities", sql, statement)? {
            self.answer.entities.push(FoundEntity {
                id: row.get(0)?,
                name: row.get(1)?,
                r#type: row.get(2)?,
            });
        }
        Ok(())
    }

    /// The themes that are like `vector`, best first, and then those of `facts`.
    fn themes(&mut self, facts: &[i64], vector: Option<&[f32]>) -> Result<()> {
        let mut statement = Statement::default();
        let among = self.tx.is_in(&statement.bind(facts));
        let mut reached = format!("SELECT theme, 0.0 AS score FROM theme_facts WHERE fact {among}");
        let mut with = String::new();
        if let Some(vector) = vector {
            with = format!(
                "WITH {}",
                self.alike(vector, &format!("kind = '{THEME}'"), &mut statement)
            );
            let links = "theme_facts JOIN facts ON facts.record = fact WHERE theme = alike.record";
            let is_tied = self.is_tied_to_scope(links, &mut statement);
            reached += &format!(" UNION ALL SELECT record, similarity FROM alike WHERE {is_tied}");
        }
        let sql = format!(
            "{with} SELECT content FROM ({reached}) AS reached JOIN records ON id = theme
             GROUP BY id ORDER BY max(score) DESC, count(*) DESC, id"
        );
        for row in self.limited("themes", &sql, &statement)? {
            self.answer.themes.push(FoundTheme { label: row.get(0)? });
        }
        Ok(())
    }

    /// The first rows of a query, with a note in the answer if there are more.
    fn limited(&mut self, list: &str, sql: &str, statement: &Statement<'_>) -> Result<Vec<Row>> {
        let limit = self.question.limit;
        let mut rows = self
            .tx
            .query(&format!("{sql} LIMIT {}", limit + 1), statement.params())?;
        if rows.len() > limit {
            rows.truncate(limit);
            self.answer
                .notes
                .push(format!("More {list} match; these are the first {limit}."));
        }
        Ok(rows)
    }
}
