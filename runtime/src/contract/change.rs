//! One difference between two contracts.

use std::fmt;

use serde_json::Value;

use crate::text::shorten;

/// An example that shows a bound on length can be very long.
const MAX_SHOWN_CHARS: usize = 400;

/// One difference between two contracts. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub(super) tool: String,
    pub(super) path: String,
    pub(super) message: String,
    pub(super) example: Option<Value>,
    pub(super) is_undecided: bool,
}

impl Change {
    pub(super) fn new(tool: &str, path: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            tool: tool.to_owned(),
            path: path.to_string(),
            message: message.to_string(),
            example: None,
            is_undecided: false,
        }
    }

    /// The name that callers of the older contract use for the tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Where, as in `order.items[].quantity` or `result.total`. It is `arguments` or `result` for the
    /// whole of either, and empty for the tool itself.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What has changed there, as in `must now be at most 50`.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Arguments that the older contract accepts and the newer one refuses, even after repair.
    pub fn example(&self) -> Option<&Value> {
        self.example.as_ref()
    }

    /// Whether the change could be shown neither to break a caller nor to be safe, as when one
    /// pattern replaces another that may mean the same.
    pub fn is_undecided(&self) -> bool {
        self.is_undecided
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = match self.path.as_str() {
            "" => "the tool",
            "arguments" => "the input",
            path => path,
        };
        write!(f, "{}: {subject} {}.", self.tool, self.message)?;
        if self.is_undecided {
            f.write_str(
                " Whether that breaks callers cannot be decided, so it counts as a break.",
            )?;
        }
        if let Some(example) = &self.example {
            let example = example.to_string();
            let example = shorten(&example, MAX_SHOWN_CHARS);
            write!(f, " This call was valid and now fails: {example}")?;
        }
        Ok(())
    }
}
