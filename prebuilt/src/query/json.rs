//! Streams a JSON array, or JSON Lines, one record at a time.

use std::collections::HashMap;
use std::{fmt, io};

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use toolwright::ToolError;

use super::source::{Cell, Input, MAX_ROW_BYTES, OnRow, Outline, Place, check_names};
use crate::support::wording::Examples;

pub(super) fn read(input: &mut Input<'_>, on_row: OnRow<'_>) -> Result<Outline, ToolError> {
    let is_array = input.text.trim_start().starts_with('[');
    let shared = Shared::default();
    let bytes = Bytes {
        input,
        position: 0,
        shared: &shared,
    };
    let mut reader = Reader {
        on_row,
        shared: &shared,
        records: 0,
        names: Vec::new(),
        columns: HashMap::new(),
        repeated_keys: Examples::default(),
        has_array: false,
    };
    let mut deserializer = serde_json::Deserializer::from_reader(bytes);
    let parsed = if is_array {
        deserializer
            .deserialize_seq(&mut reader)
            .and_then(|()| deserializer.end())
    } else {
        deserializer
            .into_iter::<Box<RawValue>>()
            .try_for_each(|record| reader.add(&record?))
    };
    if let Err(error) = parsed {
        let hint = "It must be one array of records, or one object a line, with no comments, trailing commas or NaN.";
        return Err(shared
            .error
            .take()
            .unwrap_or_else(|| ToolError::new(format!("invalid JSON: {error}")).with_hint(hint)));
    }
    let mut notes = Vec::from_iter(
        reader
            .repeated_keys
            .note("Kept only the last value of a repeated key, in records"),
    );
    if !is_array && reader.records == 1 && reader.has_array {
        notes.push(
            "The file is one object, so it is one row. For the records in its array \"items\", write: \
             SELECT item.value ->> 'key' FROM data, json_each(data.items) AS item"
                .to_owned(),
        );
    }
    Ok(Outline {
        names: reader.names,
        delimiter: None,
        notes,
    })
}

/// State that [`Bytes`] and [`Reader`] share, since serde_json sits between them.
#[derive(Default)]
struct Shared {
    record_bytes: std::cell::Cell<usize>,
    /// Why reading stopped, if the JSON is not at fault.
    error: std::cell::Cell<Option<ToolError>>,
}

struct Bytes<'a, 'i> {
    input: &'a mut Input<'i>,
    position: usize,
    shared: &'a Shared,
}

impl Bytes<'_, '_> {
    fn refill(&mut self) -> Result<(), ToolError> {
        if self.shared.record_bytes.get() > MAX_ROW_BYTES {
            let hint = "Each record is read whole. Save the records as an array at the top of the file, or as JSON Lines.";
            return Err(
                ToolError::new(format!("a record is larger than {MAX_ROW_BYTES} bytes"))
                    .with_hint(hint),
            );
        }
        self.position = 0;
        self.input.text.clear();
        self.input.fill(0)
    }
}

impl io::Read for Bytes<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position == self.input.text.len()
            && let Err(error) = self.refill()
        {
            self.shared.error.set(Some(error));
            return Err(io::ErrorKind::Other.into());
        }
        let count = (&self.input.text.as_bytes()[self.position..]).read(buffer)?;
        self.position += count;
        self.shared.record_bytes.update(|bytes| bytes + count);
        Ok(count)
    }
}

struct Reader<'a, 'f> {
    on_row: OnRow<'f>,
    shared: &'a Shared,
    records: usize,
    names: Vec<String>,
    columns: HashMap<String, usize>,
    repeated_keys: Examples,
    has_array: bool,
}

impl Reader<'_, '_> {
    fn add<E: de::Error>(&mut self, record: &RawValue) -> Result<(), E> {
        self.records += 1;
        self.shared.record_bytes.set(0);
        self.add_row(record).map_err(|error| {
            self.shared
                .error
                .set(Some(error.with("record", self.records)));
            E::custom("stopped")
        })
    }

    fn add_row(&mut self, record: &RawValue) -> Result<(), ToolError> {
        let invalid = |error| ToolError::new(format!("invalid JSON in a record: {error}"));
        let entries = if record.get().starts_with('{') {
            record.deserialize_map(Entries).map_err(invalid)?
        } else {
            vec![("value".to_owned(), record)]
        };
        let mut cells = vec![Cell::Null; self.names.len()];
        for (key, value) in entries {
            let column = self.column(key)?;
            cells.resize(self.names.len(), Cell::Null);
            if !matches!(cells[column], Cell::Null) {
                self.repeated_keys.add(self.records);
            }
            self.has_array |= value.get().starts_with('[');
            cells[column] = cell(value.get()).map_err(invalid)?;
        }
        (self.on_row)(Place::Record(self.records), &cells)
    }

    fn column(&mut self, key: String) -> Result<usize, ToolError> {
        if let Some(&column) = self.columns.get(&key) {
            return Ok(column);
        }
        self.columns.insert(key.clone(), self.names.len());
        self.names.push(key);
        check_names(&self.names)?;
        Ok(self.names.len() - 1)
    }
}

/// A number keeps its digits, and an object or array its JSON text.
fn cell(json: &str) -> serde_json::Result<Cell<'_>> {
    Ok(match json {
        "null" => Cell::Null,
        "true" | "false" => Cell::Bool(json == "true"),
        _ if json.starts_with('"') => Cell::Text(serde_json::from_str::<String>(json)?.into()),
        _ if json.starts_with(['{', '[']) => Cell::Text(json.into()),
        _ => Cell::Number(json),
    })
}

impl<'de> Visitor<'de> for &mut Reader<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut records: A) -> Result<(), A::Error> {
        while let Some(record) = records.next_element::<Box<RawValue>>()? {
            self.add(&record)?;
        }
        Ok(())
    }
}

/// Reads an object's entries in order, repeated keys included.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
