//! Finds the facts of a graph that hold now, with the entities and themes around them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{Graph, THEME};
use crate::memory::error::Result;
use crate::memory::query::QueryVector;
use crate::memory::store::{Access, Row, ScopeId, Statement, Transaction};
use crate::memory::{limits, ranking, records, time};

const MIN_SIMILARITY: f64 = 0.5;
/// How many facts and themes a search by words considers, before tags and validity narrow them.
const MAX_WORD_MATCHES: usize = 1000;

pub(in crate::memory) enum Strategy {
    Around(Vec<Uuid>),
    Like(String),
    Tagged,
}

pub(in crate::memory) struct Question {
    pub(in crate::memory) strategy: Strategy,
    /// A fact needs one of these tags, and one of `scope_tags`. An empty list does not filter.
    pub(in crate::memory) tags: Vec<String>,
    pub(in crate::memory) scope_tags: Vec<String>,
    pub(in crate::memory) limit: usize,
    pub(in crate::memory) timeout: Duration,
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
    /// When it stops holding, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    valid_until: Option<String>,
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
        let embedded = match &question.strategy {
            Strategy::Like(query) => {
                QueryVector::new(&self.engine, &self.scope, query, question.timeout).await?
            }
            _ => QueryVector::Unused,
        };
        let mut answer = Answer::default();
        answer.notes.extend(embedded.failure_note());
        if embedded.has_backlog() {
            let note = "The newest facts are not embedded yet, and were left out.";
            answer.notes.push(note.to_owned());
        }
        let scope = self.scope.clone();
        let read = self.engine.transact(Access::Read, move |tx, header| {
            let vector = embedded.checked(header)?;
            if let Some(scope) = records::find_scope(tx, &scope)? {
                let mut reader = Reader {
                    tx,
                    scope,
                    question: &question,
                    now: time::now(),
                    answer: &mut answer,
                };
                reader.read(vector)?;
            }
            Ok(answer)
        });
        read.await
    }
}

/// How a query finds facts and themes.
enum Matcher<'a> {
    Vector(&'a [f32]),
    /// The records that have its words, best first. There is at least one.
    Words(Vec<i64>),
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
        let matcher = match (&self.question.strategy, vector) {
            (Strategy::Around(seeds), _) => {
                let seeds: Vec<_> = seeds.iter().map(Uuid::to_string).collect();
                let facts = self.facts_around(&seeds)?;
                self.entities_around(&seeds)?;
                return self.themes(&facts, None);
            }
            (Strategy::Tagged, _) => {
                let facts = self.facts(Statement::default(), "", "facts", "")?;
                return self.themes(&facts, None);
            }
            (Strategy::Like(_), Some(vector)) => Matcher::Vector(vector),
            (Strategy::Like(query), None) => {
                let (_, records) =
                    ranking::by_words(self.tx, self.scope, query, &[], MAX_WORD_MATCHES)?;
                if records.is_empty() {
                    return Ok(());
                }
                Matcher::Words(records)
            }
        };
        let facts = self.facts_like(&matcher)?;
        self.entities_of(&facts)?;
        self.themes(&facts, Some(&matcher))
    }

    /// SQL for whether this tool may show a row of `facts`.
    fn is_visible<'p>(&self, statement: &mut Statement<'p>) -> String
    where
        'a: 'p,
    {
        let scope = statement.bind(self.scope);
        let now = statement.bind(self.now);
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
        let scope = statement.bind(self.scope);
        let holds = holds(&statement.bind(self.now));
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
        matcher: &'p Matcher<'_>,
        condition: &str,
        statement: &mut Statement<'p>,
    ) -> String {
        let vector = match matcher {
            Matcher::Vector(vector) => *vector,
            Matcher::Words(records) => {
                let ranked = records.iter().rev().zip(1..);
                let rows: Vec<_> = ranked.map(|(id, rank)| format!("({id}, {rank})")).collect();
                return format!(
                    "matched (id, rank) AS (VALUES {}), alike (record, similarity) AS (
                         SELECT id, rank FROM matched JOIN records USING (id) WHERE {condition}
                     )",
                    rows.join(", ")
                );
            }
        };
        let similarity = self.tx.similarity_to(&statement.bind(vector));
        // The 1e-6 allows for rounding, since vectors have single precision.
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

    fn facts_like(&mut self, matcher: &Matcher<'_>) -> Result<Vec<i64>> {
        let mut statement = Statement::default();
        let with = format!(
            "WITH {}, found (id, best) AS (
                 SELECT record, max(similarity) FROM (
                     SELECT record, similarity FROM alike
                     UNION ALL SELECT fact, similarity FROM alike JOIN theme_facts ON theme = record
                 ) AS reached GROUP BY record
             )",
            self.alike(matcher, "TRUE", &mut statement)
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
            "{with} SELECT record, valid_from, valid_until FROM {source} WHERE {} {}
             ORDER BY {order} valid_from DESC, record DESC",
            self.is_visible(&mut statement),
            self.and_has_any(&self.question.tags, &mut statement)
        );
        let mut ids = Vec::new();
        for row in self.limited("facts", &sql, &statement)? {
            let id: i64 = row.get(0)?;
            let until = row
                .get::<Option<i64>>(2)?
                .map(time::from_stored)
                .transpose()?;
            let uuid = "SELECT uuid FROM records WHERE id = $1";
            let content = "SELECT content FROM records WHERE id = $1";
            let tags = "SELECT tag FROM fact_tags WHERE fact = $1 ORDER BY place";
            self.answer.facts.push(FoundFact {
                id: self.tx.value(uuid, &[id.into()])?,
                content: self.tx.value(content, &[id.into()])?,
                valid_from: time::format(time::from_stored(row.get(1)?)?),
                valid_until: until.map(time::format),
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

    /// The themes that `matcher` finds, best first, and then those of `facts`.
    fn themes(&mut self, facts: &[i64], matcher: Option<&Matcher<'_>>) -> Result<()> {
        let mut statement = Statement::default();
        let among = self.tx.is_in(&statement.bind(facts));
        let mut reached = format!("SELECT theme, 0.0 AS score FROM theme_facts WHERE fact {among}");
        let mut with = String::new();
        if let Some(matcher) = matcher {
            with = format!(
                "WITH {}",
                self.alike(matcher, &format!("kind = '{THEME}'"), &mut statement)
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
