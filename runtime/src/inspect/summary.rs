//! Which tools and parameters the calls of a recording get wrong most.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::ErrorKind;
use crate::recording::{Entry, Reader, RecordingError};
use crate::text::shorten;

/// Distinct tools, and distinct parameters, that are counted. A model can invent names without end.
const MAX_COUNTED: usize = 20_000;

const MAX_ROWS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 200;
const MAX_EXAMPLE_BYTES: usize = 16 * 1024;

#[derive(Default, Serialize)]
pub(super) struct Summary {
    total: Counts,
    tools: Vec<ToolRow>,
    parameters: Vec<ParameterRow>,
    warnings: Vec<String>,
}

/// Numbers of calls.
#[derive(Default, Serialize)]
struct Counts {
    calls: u64,
    /// For bad arguments, or for a tool that does not exist.
    invalid: u64,
    /// Accepted after repair.
    repaired: u64,
    /// With any other error.
    failed: u64,
}

#[derive(Default, Serialize)]
struct ToolRow {
    tool: String,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Default, Serialize)]
struct ParameterRow {
    tool: String,
    path: String,
    /// The calls with a fault here, and those with a repair.
    faults: u64,
    repairs: u64,
    /// The first fault, or else the first kind of repair, with that call's arguments.
    message: String,
    arguments: Option<String>,
}

pub(super) fn summarise(recording: &[u8]) -> Result<Summary, RecordingError> {
    let mut reader = Reader::new(recording);
    let mut total = Counts::default();
    let mut tools = BTreeMap::new();
    let mut parameters = BTreeMap::new();
    while let Some(entry) = reader.next_call()? {
        total.add(&entry);
        if let Some(row) = row_for::<_, ToolRow>(&mut tools, entry.tool.clone()) {
            row.tool.clone_from(&entry.tool);
            row.counts.add(&entry);
        }
        count_parameters(&entry, &mut parameters);
    }
    Ok(Summary {
        total,
        tools: worst_first(tools, |row| {
            (row.counts.invalid + row.counts.repaired, row.counts.calls)
        }),
        parameters: worst_first(parameters, |row| (row.faults + row.repairs, row.faults)),
        warnings: reader.omissions.warnings(),
    })
}

impl Counts {
    fn add(&mut self, entry: &Entry) {
        let outcome = &entry.outcome;
        let is_invalid =
            outcome.is(ErrorKind::InvalidArguments) || outcome.is(ErrorKind::UnknownTool);
        self.calls += 1;
        self.invalid += u64::from(is_invalid);
        self.repaired += u64::from(!is_invalid && !entry.repairs.is_empty());
        self.failed += u64::from(!is_invalid && outcome.error.is_some());
    }
}

fn count_parameters(entry: &Entry, rows: &mut BTreeMap<(String, String), ParameterRow>) {
    static INDEX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[\d+\]").expect("a sound pattern"));
    let faults = entry
        .outcome
        .faults
        .iter()
        .map(|it| (true, &it.path, &it.message));
    let repairs = entry.repairs.iter().map(|it| (false, &it.path, &it.kind));
    // A call counts once for a parameter, however many items of a list are wrong.
    let mut seen = BTreeSet::new();
    for (is_fault, path, message) in faults.chain(repairs) {
        let path = shorten(&INDEX.replace_all(path, "[]"), MAX_MESSAGE_CHARS).into_owned();
        if !seen.insert((is_fault, path.clone())) {
            continue;
        }
        let Some(row) = row_for(rows, (entry.tool.clone(), path.clone())) else {
            continue;
        };
        if row.faults == 0 && (is_fault || row.repairs == 0) {
            row.tool.clone_from(&entry.tool);
            row.path = path;
            row.message = shorten(message, MAX_MESSAGE_CHARS).into_owned();
            if !is_fault {
                row.message = format!("repaired: {}", row.message.replace('_', " "));
            }
            let is_small = entry.arguments.len() <= MAX_EXAMPLE_BYTES;
            row.arguments = is_small.then(|| entry.arguments.clone());
        }
        row.faults += u64::from(is_fault);
        row.repairs += u64::from(!is_fault);
    }
}

fn row_for<K: Ord, R: Default>(rows: &mut BTreeMap<K, R>, key: K) -> Option<&mut R> {
    if rows.len() >= MAX_COUNTED {
        return rows.get_mut(&key);
    }
    Some(rows.entry(key).or_default())
}

fn worst_first<K, R>(rows: BTreeMap<K, R>, weight: impl Fn(&R) -> (u64, u64)) -> Vec<R> {
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by_key(|row| Reverse(weight(row)));
    rows.truncate(MAX_ROWS);
    rows
}
