//! An inverted index with BM25 weights, so that a search touches only the tools that share a term with it.

use std::collections::HashMap;

use serde_json::Value;

use super::words::terms;
use crate::Tool;
use crate::schema::{entries, items};

/// BM25's usual settings: how soon repeats of a term stop counting, and how much a long text is discounted.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// A name says what a tool is for. Parameters are many, and say little of that.
const NAME_WEIGHT: f32 = 2.0;
const TEXT_WEIGHT: f32 = 1.0;
const PARAMETER_WEIGHT: f32 = 0.3;

pub(crate) struct Index {
    pub(super) tools: Vec<Tool>,
    /// For each term, the tools that have it, by position, with the score that it gives each.
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl Index {
    pub(super) fn new(tools: Vec<Tool>) -> Self {
        let mut postings: HashMap<_, Vec<(usize, f32)>> = HashMap::new();
        let mut lengths = vec![0.0; tools.len()];
        for (position, tool) in tools.iter().enumerate() {
            for (text, weight) in texts(tool) {
                for term in terms(text) {
                    lengths[position] += weight;
                    let having = postings.entry(term).or_default();
                    match having.last_mut() {
                        Some((last, frequency)) if *last == position => *frequency += weight,
                        _ => having.push((position, weight)),
                    }
                }
            }
        }
        let count = tools.len() as f32;
        // In `f64`, so that the order of the tools does not show in the sum.
        let average = lengths.iter().copied().map(f64::from).sum::<f64>() as f32 / count;
        for having in postings.values_mut() {
            let with_term = having.len() as f32;
            let rarity = (1.0 + (count - with_term + 0.5) / (with_term + 0.5)).ln();
            for (position, frequency) in having {
                let discount = K1 * (1.0 - B + B * lengths[*position] / average);
                *frequency = rarity * *frequency * (K1 + 1.0) / (*frequency + discount);
            }
        }
        Self { tools, postings }
    }

    /// The score of each tool that has a term of `query`, by position.
    pub(super) fn scores(&self, query: &str) -> foldhash::HashMap<usize, f32> {
        let mut terms = terms(query);
        terms.sort_unstable();
        terms.dedup();
        let mut scores = foldhash::HashMap::default();
        for (position, score) in terms
            .iter()
            .filter_map(|term| self.postings.get(term))
            .flatten()
        {
            *scores.entry(*position).or_default() += score;
        }
        scores
    }
}

/// All that a tool is found by, with the weight of each piece.
fn texts(tool: &Tool) -> Vec<(&str, f32)> {
    let mut texts = vec![
        (tool.name(), NAME_WEIGHT),
        (tool.description(), TEXT_WEIGHT),
    ];
    let labels = tool.tags().iter().chain(tool.aliases()).map(String::as_str);
    texts.extend(labels.chain(tool.title()).map(|text| (text, TEXT_WEIGHT)));
    for (name, schema) in entries(&tool.input_schema()["properties"]) {
        let said = items(&schema["enum"])
            .iter()
            .chain([&schema["description"]]);
        let said = said.filter_map(Value::as_str).chain([name.as_str()]);
        texts.extend(said.map(|text| (text, PARAMETER_WEIGHT)));
    }
    texts
}
