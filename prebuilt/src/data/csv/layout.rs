//! Works out how a table was saved: its delimiter, and where its header is.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::records::{Record, Records};

/// How many rows the guesses rest on.
const SAMPLE_ROWS: usize = 100;
const MAX_TITLE_ROWS: usize = 20;

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(in crate::data) enum Delimiter {
    #[serde(rename = ",", alias = "comma")]
    Comma,
    #[serde(rename = ";", alias = "semicolon")]
    Semicolon,
    #[serde(rename = "\t", alias = "tab")]
    Tab,
    #[serde(rename = "|", alias = "pipe")]
    Pipe,
}

/// A derived schema would leave the aliases out, and the validator would then refuse them.
impl JsonSchema for Delimiter {
    fn schema_name() -> Cow<'static, str> {
        "Delimiter".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": [",", ";", "\t", "|", "comma", "semicolon", "tab", "pipe"]})
    }
}

impl Delimiter {
    /// A tie goes to the later one, which is less likely to be part of a value such as `1,5`.
    const CANDIDATES: [Self; 4] = [Self::Pipe, Self::Comma, Self::Semicolon, Self::Tab];

    pub(super) fn character(self) -> char {
        match self {
            Self::Comma => ',',
            Self::Semicolon => ';',
            Self::Tab => '\t',
            Self::Pipe => '|',
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Comma => "comma",
            Self::Semicolon => "semicolon",
            Self::Tab => "tab",
            Self::Pipe => "pipe",
        }
    }

    /// Excel's `sep=;` first line: the delimiter that it names, and the text after it.
    pub(super) fn declared(text: &str) -> Option<(Self, &str)> {
        let (line, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
        let (keyword, value) = line.trim_matches('"').split_at_checked("sep=".len())?;
        let is_named = |delimiter: &Self| {
            !value.is_empty() && value.chars().all(|c| c == delimiter.character())
        };
        let delimiter = Self::CANDIDATES.into_iter().find(is_named)?;
        let rest = rest.strip_prefix('\r').unwrap_or(rest);
        keyword
            .eq_ignore_ascii_case("sep=")
            .then(|| (delimiter, rest.strip_prefix('\n').unwrap_or(rest)))
    }

    /// The delimiter that makes the most regular table, and a rival that does just as well.
    pub(super) fn detect(text: &str, has_header: bool) -> (Self, Option<Self>) {
        let mut fits = Self::CANDIDATES.map(|delimiter| {
            (
                Fit::of(Records::new(text, delimiter.character(), 1), has_header),
                delimiter,
            )
        });
        fits.sort_by_key(|(fit, _)| *fit);
        match fits {
            [.., (rival_fit, rival), (Some(fit), best)] => {
                let is_as_regular =
                    rival_fit.is_some_and(|rival_fit| rival_fit.regular_rows == fit.regular_rows);
                (best, is_as_regular.then_some(rival))
            }
            _ => (Self::Comma, None),
        }
    }
}

/// The text inside a Markdown code fence, if that is all there is.
pub(super) fn inside_code_fence(text: &str) -> Option<&str> {
    let (language, rest) = text.strip_prefix("```")?.split_once('\n')?;
    let inside = rest.trim_end().strip_suffix("```")?;
    (language.trim().chars().all(char::is_alphanumeric) && inside.ends_with('\n')).then_some(inside)
}

/// How well a delimiter splits a text; greater is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// Per thousand rows, those that are as wide as the first and cleanly quoted.
    regular_rows: usize,
    /// The first row's delimiters, but for those that may be part of a value: `1,5` or `Doe, Jo`.
    firm_splits: usize,
}

impl Fit {
    /// `None` if the delimiter does not make a table at all.
    fn of(records: Records<'_>, has_header: bool) -> Option<Self> {
        let sample = sample(records);
        let titles = if has_header { title_count(&sample) } else { 0 };
        let table = &sample[titles..];
        let width = match has_header {
            true => table.first()?.record.fields.len(),
            false => usual_width(table)?,
        };
        let is_regular =
            |row: &&Row<'_>| row.record.fields.len() == width && !row.record.has_stray_quotes;
        // Title rows count against it, or one odd value could pass for the header of a short table.
        let regular_rows = table.iter().filter(is_regular).count() * 1000 / sample.len();
        let is_firm = |pair: &&[Cow<'_, str>]| {
            let is_digit = |c: char| c.is_ascii_digit();
            !(pair[1].starts_with(' ')
                || (pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit)))
        };
        let firm_splits = table
            .first()?
            .record
            .fields
            .windows(2)
            .filter(is_firm)
            .count();
        (width > 1).then_some(Self {
            regular_rows,
            firm_splits,
        })
    }
}

struct Row<'a> {
    record: Record<'a>,
    follows_gap: bool,
}

/// The first rows that are not blank.
fn sample(records: Records<'_>) -> Vec<Row<'_>> {
    let mut follows_gap = false;
    let rows = records
        .map_while(Result::ok)
        .take(SAMPLE_ROWS * 100)
        .filter_map(|record| {
            let follows_gap = std::mem::replace(&mut follows_gap, record.is_blank());
            (!record.is_blank()).then_some(Row {
                record,
                follows_gap,
            })
        });
    rows.take(SAMPLE_ROWS).collect()
}

fn usual_width(rows: &[Row<'_>]) -> Option<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    rows.iter()
        .for_each(|row| *counts.entry(row.record.fields.len()).or_default() += 1);
    counts
        .into_iter()
        .max_by_key(|&(width, count)| (count, width))
        .map(|(width, _)| width)
}

/// How many rows that are not blank stand above the header.
pub(super) fn title_rows(records: Records<'_>) -> usize {
    title_count(&sample(records))
}

fn title_count(sample: &[Row<'_>]) -> usize {
    let filled = |row: &Row<'_>| row.record.filled_fields().count();
    // A double-spaced file has a gap everywhere, so there it sets nothing apart.
    let gaps_tell = sample.iter().skip(1).any(|row| !row.follows_gap);
    for (index, row) in sample.iter().enumerate().take(MAX_TITLE_ROWS + 1).skip(1) {
        let (above, table) = sample.split_at(index);
        let width = row.record.fields.len();
        let has_names = row
            .record
            .filled_fields()
            .any(|field| field.contains(char::is_alphabetic));
        let heads_rows = usual_width(&table[1..]).is_some_and(|usual| (2..=width).contains(&usual));
        if filled(row) < 2 || !has_names || !heads_rows {
            continue;
        }
        let is_set_apart = row.follows_gap && gaps_tell;
        let is_title = |title: &Row<'_>| {
            let first = title.record.fields[0].trim();
            let is_remark = first.starts_with('#') || first.ends_with(':');
            let is_narrow = title.record.fields.len() < width;
            match filled(title) {
                // `name,` may well head two columns, and `,name` does.
                1 if width == 2 && !is_narrow && !is_remark && !is_set_apart => {
                    !first.is_empty() && !row.record.filled_fields().any(is_figure)
                }
                // One column of values like `Doe, Jo`, saved without quotes.
                1 if width == 2 && !is_remark && !is_set_apart => {
                    !row.record.fields[1].starts_with(' ')
                }
                1 => true,
                count => {
                    count < filled(row)
                        && (is_remark || (is_set_apart && (is_narrow || count * 2 <= width)))
                }
            }
        };
        if above.iter().all(is_title) {
            return index;
        }
    }
    0
}

fn is_figure(field: &str) -> bool {
    !field.contains(char::is_alphabetic)
}
