//! Gives each column a type that holds all of its values, with notes on any conversion.

use std::fmt;
use std::ops::Range;

use rusqlite::types::ValueRef;
use schemars::JsonSchema;
use serde::Serialize;

use super::number::DecimalSeparator::{self, Comma, Point};
use super::number::{self, Number};
use super::source::{Cell, Place};
use crate::support::wording::shorten;

/// What exports write in place of a number that is missing.
const MISSING: [&str; 8] = ["NA", "N/A", "#N/A", "NaN", "null", "None", "-", "\\N"];
/// A float holds every integer up to this.
const MAX_EXACT_INTEGER: u64 = 1 << 53;
/// A spreadsheet's numbers for the days from 1927 to 2119.
const SERIAL_DAYS: Range<f64> = 10_000.0..80_000.0;

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum SqlType {
    Integer,
    Real,
    Text,
}

/// How a column's cells become values.
#[derive(Clone, Copy)]
pub(super) struct Conversion {
    pub(super) sql_type: SqlType,
    separator: DecimalSeparator,
}

impl Conversion {
    pub(super) const TEXT: Self = Self {
        sql_type: SqlType::Text,
        separator: Point,
    };

    /// `None` if the cell is not of the column's type.
    pub(super) fn apply<'a>(self, cell: &'a Cell<'_>) -> Option<ValueRef<'a>> {
        let text = match cell {
            Cell::Null => return Some(ValueRef::Null),
            Cell::Bool(flag) if self.sql_type != SqlType::Text => {
                return Some(ValueRef::Integer((*flag).into()));
            }
            _ => text_of(cell),
        };
        if self.sql_type == SqlType::Text {
            return Some(text.into());
        }
        match number::parse(text.trim(), self.separator) {
            Some(Number::Integer(integer)) => Some(ValueRef::Integer(integer)),
            Some(Number::Real(real)) => Some(ValueRef::Real(real)),
            None => (text.trim().is_empty() || is_missing(text.trim())).then_some(ValueRef::Null),
        }
    }
}

fn text_of<'a>(cell: &'a Cell<'_>) -> &'a str {
    match cell {
        Cell::Null => "",
        Cell::Field(text) | Cell::Text(text) => text,
        Cell::Number(text) => text,
        Cell::Bool(true) => "true",
        Cell::Bool(false) => "false",
    }
}

fn is_missing(text: &str) -> bool {
    MISSING
        .iter()
        .any(|marker| text.eq_ignore_ascii_case(marker))
}

/// Such as `$5`, `EUR 5`, `3 kg` or `31/01/2024`, of which SQL would read a part as a number.
/// A date in ISO 8601 is what SQL expects.
fn resembles_number(text: &str) -> bool {
    let is_iso_date = matches!(
        text.as_bytes(),
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, ..]
    );
    let is_code =
        text.starts_with(char::is_alphabetic) && !text.contains([' ', '\u{A0}', '.', ',', '$']);
    !(is_iso_date || is_code || text.starts_with(['[', '{']))
        && text.contains(char::is_numeric)
        && text.chars().filter(|c| c.is_alphabetic()).nth(4).is_none()
}

/// A no-break space, or an accent that is stored apart from its letter.
fn is_lookalike(c: char) -> bool {
    matches!(
        c,
        '\u{A0}' | '\u{202F}' | '\u{300}'..='\u{36F}' | '\u{3099}' | '\u{309A}'
    )
}

/// A value to show in a note.
struct Example {
    place: Place,
    text: String,
}

impl Example {
    fn keep_first(slot: &mut Option<Self>, place: Place, text: &str) {
        slot.get_or_insert_with(|| Self {
            place,
            text: shorten(text, 60).into_owned(),
        });
    }
}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({})", self.text, self.place)
    }
}

/// How a column's values read with one decimal separator.
#[derive(Default)]
struct Reading {
    numbers: usize,
    serial_days: usize,
    has_real: bool,
    not_number: Option<Example>,
    wide_integer: Option<Example>,
    /// A number that SQL would not read as it is written, and its value.
    converted: Option<(String, Number)>,
}

impl Reading {
    fn add(&mut self, place: Place, text: &str, number: Option<Number>) {
        let Some(number) = number else {
            return Example::keep_first(&mut self.not_number, place, text);
        };
        self.numbers += 1;
        self.serial_days += usize::from(SERIAL_DAYS.contains(&number.to_f64()));
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let has_thousands_points = matches!(number, Number::Integer(_)) && text.contains('.');
        if self.converted.is_none() && (has_thousands_points || !text.bytes().all(is_plain)) {
            self.converted = Some((shorten(text, 60).into_owned(), number));
        }
        match number {
            Number::Real(_) => self.has_real = true,
            Number::Integer(integer) if integer.unsigned_abs() > MAX_EXACT_INTEGER => {
                Example::keep_first(&mut self.wide_integer, place, text)
            }
            Number::Integer(_) => {}
        }
    }

    /// The value that keeps the column from being one of numbers.
    fn first_non_number(&self) -> Option<&Example> {
        match &self.not_number {
            None if self.has_real => self.wide_integer.as_ref(),
            not_number => not_number.as_ref(),
        }
    }

    fn fits(&self) -> bool {
        self.numbers > 0 && self.first_non_number().is_none()
    }
}

/// What is known of a column's values.
#[derive(Default)]
pub(super) struct Profile {
    values: usize,
    resembling_numbers: usize,
    point: Reading,
    comma: Reading,
    /// A value such as `1,234`, which is another number with each separator.
    ambiguous: Option<Example>,
    missing: Option<Example>,
    padded: Option<Example>,
    lookalike: Option<Example>,
}

impl Profile {
    pub(super) fn add(&mut self, place: Place, cell: &Cell<'_>) {
        let written = text_of(cell);
        let text = written.trim();
        if text.is_empty() {
            return;
        }
        if text.len() < written.len() {
            Example::keep_first(&mut self.padded, place, written);
        }
        if !text.is_ascii() && text.contains(is_lookalike) {
            Example::keep_first(&mut self.lookalike, place, text);
        }
        if is_missing(text) {
            return Example::keep_first(&mut self.missing, place, text);
        }
        self.values += 1;
        let (point, comma) = match cell {
            Cell::Field(_) if text.starts_with(char::is_alphabetic) => (None, None),
            Cell::Field(_) if text.contains(['.', ',']) => {
                (number::parse(text, Point), number::parse(text, Comma))
            }
            Cell::Field(_) | Cell::Number(_) => {
                let number = number::parse(text, Point);
                (number, number)
            }
            Cell::Bool(flag) => (Some(Number::Integer((*flag).into())), None),
            Cell::Text(_) | Cell::Null => (None, None),
        };
        if point.is_some() || comma.is_some() || resembles_number(text) {
            self.resembling_numbers += 1;
        }
        if point.is_some() && comma.is_some() && point != comma {
            Example::keep_first(&mut self.ambiguous, place, text);
        }
        self.point.add(place, text, point);
        self.comma.add(place, text, comma);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values == 0 && self.missing.is_none()
    }

    /// The one separator with which every value is a number.
    fn only_separator(&self) -> Option<DecimalSeparator> {
        match (self.point.fits(), self.comma.fits()) {
            (true, false) => Some(Point),
            (false, true) => Some(Comma),
            _ => None,
        }
    }

    /// The column's conversion, and notes on it for the model, each written as the end of a
    /// sentence.
    pub(super) fn choose_conversion(
        &self,
        name: &str,
        convention: Convention,
    ) -> (Conversion, Vec<String>) {
        let mut notes = Vec::new();
        let is_ambiguous = self.point.fits() && self.comma.fits();
        let separator = match (convention, &self.ambiguous) {
            (Convention::Given(separator), _) => separator,
            (Convention::Shown(separator), Some(_)) if is_ambiguous => separator,
            (Convention::Unknown, Some(example))
                if is_ambiguous && self.point.converted.is_none() =>
            {
                notes.push(format!("has {example}, read as a fraction. Set decimal_separator to \",\" if the point marks thousands."));
                Point
            }
            (_, Some(example)) if is_ambiguous => {
                let note = format!(
                    "is TEXT, since {example} may be thousands or a fraction. Set decimal_separator to compute with it."
                );
                return (Conversion::TEXT, vec![note]);
            }
            _ if self.comma.numbers > self.point.numbers => Comma,
            _ => Point,
        };
        let reading = match separator {
            Point => &self.point,
            Comma => &self.comma,
        };
        if !reading.fits() {
            return (Conversion::TEXT, self.text_notes(reading));
        }
        if let Some((text, number)) = &reading.converted {
            notes.push(format!("has numbers such as {text:?}, read as {number}. If that is wrong, set decimal_separator or text_columns."));
        }
        if let Some(example) = &self.missing {
            notes.push(format!("has values such as {example}, read as NULL."));
        }
        let name = name.to_lowercase();
        if reading.serial_days == reading.numbers
            && ["date", "datum", "day", "time"]
                .iter()
                .any(|word| name.contains(word))
        {
            notes.push("may hold a spreadsheet's serial dates. If so, read each as datetime(value + 2415018.5).".to_owned());
        }
        let sql_type = if reading.has_real {
            SqlType::Real
        } else {
            SqlType::Integer
        };
        (
            Conversion {
                sql_type,
                separator,
            },
            notes,
        )
    }

    fn text_notes(&self, reading: &Reading) -> Vec<String> {
        let mut notes = Vec::new();
        // A few numbers in a column of words, such as titles, need no note.
        if let Some(example) = reading.first_non_number()
            && self.resembling_numbers * 3 >= self.values
        {
            notes.push(format!(
                "is TEXT, since it has {example}. Sums, comparisons and date functions would misread \
                 it: convert it first, with replace, substr and CAST."
            ));
        }
        if let Some(example) = &self.padded {
            notes.push(format!(
                "has spaces around values such as {example}. Compare it with trim()."
            ));
        }
        if let Some(example) = &self.lookalike {
            notes.push(format!("has no-break spaces or separate accents, as in {example}, which do not equal the usual ones."));
        }
        notes
    }
}

/// What is known of the decimal separator of a whole file.
#[derive(Clone, Copy)]
pub(super) enum Convention {
    Given(DecimalSeparator),
    /// Inferred from the columns that can be read in only one way.
    Shown(DecimalSeparator),
    Unknown,
    /// There are signs of a decimal comma, but no proof.
    Doubtful,
}

impl Convention {
    pub(super) const JSON: Self = Self::Given(Point);

    /// Semicolons are what spreadsheets use where the comma is the decimal separator.
    pub(super) fn of(profiles: &[Profile], has_semicolons: bool) -> Self {
        let is_shown = |separator| {
            profiles
                .iter()
                .any(|profile| profile.only_separator() == Some(separator))
        };
        match (is_shown(Point), is_shown(Comma)) {
            (true, false) => Self::Shown(Point),
            (false, true) => Self::Shown(Comma),
            (false, false) if !has_semicolons => Self::Unknown,
            _ => Self::Doubtful,
        }
    }
}
