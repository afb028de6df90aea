//! Where a value sits in the arguments, written as `order.items[13].quantity`.

use std::fmt;

use crate::text::shorten;

/// No real key is longer, so longer ones are cut when a path is written.
const MAX_KEY_LEN: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Index(usize),
    Key(String),
    /// Every item, in a path through a schema.
    AnyIndex,
    /// Every key that the schema does not list.
    AnyKey,
}

impl Step {
    pub(crate) fn key(key: &str) -> Self {
        Self::Key(shorten(key, MAX_KEY_LEN).into_owned())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path(pub(crate) Vec<Step>);

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("arguments");
        }
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Key(key) if !is_plain(key) => {
                    write!(f, "[{}]", serde_json::Value::from(key.as_str()))?;
                }
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::AnyIndex => f.write_str("[]")?,
                Step::AnyKey if position == 0 => f.write_str("*")?,
                Step::AnyKey => f.write_str(".*")?,
            }
        }
        Ok(())
    }
}

fn is_plain(key: &str) -> bool {
    !key.is_empty()
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '$'))
}
