//! Ranks a scope's memories by words and by meaning together.

use std::collections::HashMap;

use super::error::Result;
use super::model::{Hit, Search};
use super::records::{COLUMNS, Record};
use super::store::{Nearest, RecordId, ScopeId, Statement, Transaction};
use super::words::{self, IndexTerm};

/// Later words of a query count only through its vector.
const MAX_QUERY_TERMS: usize = 64;
/// The most candidates that one term contributes. A term in more records than this is too common to
/// be useful.
const MAX_RECORDS_PER_TERM: usize = 500;
/// How far down the ranking an offset can reach.
const MAX_RANKED: usize = 150;
/// How many candidates beyond the limit the word search and the vector search each contribute.
const SPARE_CANDIDATES: usize = 20;
/// A record with all of the query's words closes this share of the gap between its similarity and
/// 1.
const WORD_MATCH_WEIGHT: f64 = 0.5;

pub(super) fn search(
    tx: &mut dyn Transaction,
    scope: ScopeId,
    query: &str,
    search: &Search,
    vector: Option<&[f32]>,
) -> Result<Vec<Hit>> {
    let kind = search.kind();
    let category = search.category.as_deref();
    let wanted = search.offset.saturating_add(search.limit).min(MAX_RANKED);
    let count = wanted + SPARE_CANDIDATES;
    let mut filters = Vec::new();
    filters.extend(kind.map(|kind| IndexTerm::kind(scope, kind)));
    filters.extend(category.map(|category| IndexTerm::category(scope, category)));
    let (weights, mut candidates) = by_words(tx, scope, query, &filters, count)?;
    if let Some(vector) = vector {
        let exact = search.exact;
        let nearest = tx.nearest(&Nearest {
            scope,
            kind,
            category,
            vector,
            count,
            exact,
        })?;
        candidates.extend(nearest.iter().map(|record| record.0));
    }

    let mut scored = Vec::new();
    for (record, similarity) in load(tx, &candidates, vector)? {
        // The indexes only suggest candidates. This check is what enforces the scope.
        let is_wanted = record.scope == scope
            && kind.is_none_or(|kind| kind == record.body.kind)
            && category.is_none_or(|category| category == record.body.category);
        let score = combine(weights.score(&record.body.content), similarity);
        if is_wanted && round(score) >= search.score_threshold {
            scored.push((score, similarity.unwrap_or_default(), record));
        }
    }
    // Of two that match equally, such as a statement and its correction, the newer comes first.
    scored.sort_by(|a, b| {
        b.0.total_cmp(&a.0)
            .then(b.1.total_cmp(&a.1))
            .then(b.2.updated_at.cmp(&a.2.updated_at))
            .then(b.2.id.cmp(&a.2.id))
    });
    scored.truncate(wanted);
    scored
        .into_iter()
        .skip(search.offset)
        .map(|(score, _, record)| record.into_hit(round(score)))
        .collect()
}

/// The word score is squared, so that one shared word does not outrank a closer meaning.
fn combine(words: f64, similarity: Option<f64>) -> f64 {
    match similarity.map(|similarity| similarity.clamp(0.0, 1.0)) {
        Some(similarity) => similarity + (1.0 - similarity) * WORD_MATCH_WEIGHT * words * words,
        None => words,
    }
}

fn round(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}

/// A query's terms. The rarer one is in the scope, the more it weighs.
pub(super) struct Weights(Vec<(String, f64)>);

impl Weights {
    /// From 0 to 1: the weighted share of the query's terms that `text` has, reduced by up to a
    /// fifth if `text` has many other terms.
    fn score(&self, text: &str) -> f64 {
        let terms = words::terms(text);
        let shared: Vec<_> = self
            .0
            .iter()
            .filter(|(term, _)| terms.contains(term))
            .collect();
        if shared.is_empty() {
            return 0.0;
        }
        let coverage = shared.iter().map(|(_, weight)| weight).sum::<f64>()
            / self.0.iter().map(|(_, weight)| weight).sum::<f64>();
        let focus = (shared.len() as f64 / words::key_terms(&terms).len() as f64).min(1.0);
        coverage * (0.8 + 0.2 * focus)
    }
}

/// Up to `count` records that have words of `query` and all of `filters`, best first.
pub(super) fn by_words(
    tx: &mut dyn Transaction,
    scope: ScopeId,
    query: &str,
    filters: &[IndexTerm],
    count: usize,
) -> Result<(Weights, Vec<i64>)> {
    let mut with_all = |terms: &[&str]| {
        let words = terms.iter().map(|term| IndexTerm::word(scope, term));
        let terms: Vec<_> = words.chain(filters.iter().cloned()).collect();
        tx.with_terms(&terms, MAX_RECORDS_PER_TERM)
    };

    let query = words::terms(query);
    let mut weights = Vec::new();
    let mut common = Vec::new();
    let mut totals = HashMap::<RecordId, f64>::new();
    let mut credit = |records: Vec<RecordId>, weight: f64| {
        for record in records {
            *totals.entry(record).or_default() += weight;
        }
    };
    for term in words::key_terms(&query).into_iter().take(MAX_QUERY_TERMS) {
        let records = with_all(&[term])?;
        let weight = 1.0 / (1.0 + (records.len() as f64).ln_1p());
        if records.len() == MAX_RECORDS_PER_TERM {
            common.push(term);
        }
        credit(records, weight);
        weights.push((term.to_owned(), weight));
    }
    // The lists of common terms were cut short, and may have left out the best matches.
    if !common.is_empty() && weights.len() > 1 {
        let all: Vec<_> = weights.iter().map(|(term, _)| term.as_str()).collect();
        credit(with_all(&all)?, MAX_QUERY_TERMS as f64);
        if (2..all.len()).contains(&common.len()) {
            credit(with_all(&common)?, 0.1 * common.len() as f64);
        }
    }

    let mut best: Vec<_> = totals.into_iter().collect();
    best.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    let best = best.iter().take(count).map(|(record, _)| record.0);
    Ok((Weights(weights), best.collect()))
}

/// Each record with its similarity to `vector`, if it has a vector yet.
fn load(
    tx: &mut dyn Transaction,
    ids: &[i64],
    vector: Option<&[f32]>,
) -> Result<Vec<(Record, Option<f64>)>> {
    let mut statement = Statement::default();
    let among = tx.is_in(&statement.bind(ids));
    let similarity = vector.map_or("NULL".to_owned(), |vector| {
        let similarity = tx.similarity_to(&statement.bind(vector));
        format!("(SELECT {similarity} FROM vectors WHERE record = records.id)")
    });
    let sql = format!("SELECT {COLUMNS}, {similarity} FROM records WHERE id {among}");
    let rows = tx.query(&sql, statement.params())?;
    rows.iter()
        .map(|row| Ok((Record::from_row(row)?, row.get(Record::WIDTH)?)))
        .collect()
}
