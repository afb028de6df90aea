//! The record of a repair, for the host.

use std::fmt;

use crate::json::Path;

/// A change that was made to a model's arguments before the tool ran.
///
/// Repair never changes a valid value, and changes an invalid one only if it has exactly one
/// reading. These are left alone, and reported as errors:
///
/// - A value other than text whose type the schema allows. `99` for "an integer up to 10, or a
///   string" does not become `"99"`, since that would bypass the bound.
/// - A number that cannot be converted exactly, and text that matches several enum values when case
///   is ignored.
/// - For an array, free text that has a comma or looks like `None` or an object. For a list of
///   lists, `["a", "b"]`.
/// - Truncated JSON, a repeated key, and several different objects in a row.
///
/// Nested unions can take exponential time to repair, so the work is limited to that of 48 passes
/// over the arguments. Whatever is still invalid then is reported as an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    pub(crate) path: Path,
    pub(crate) kind: RepairKind,
}

/// Which mistake was repaired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RepairKind {
    /// `"7"` or `7.0` became `7`.
    ToNumber,
    /// `"yes"` became `true`.
    ToBoolean,
    /// `42` became `"42"`.
    ToText,
    /// `"Fuzzy"` became `"fuzzy"`.
    EnumCase,
    /// JSON inside a string was parsed.
    ParsedJson,
    /// A lone item, or `"1, 2"`, became an array.
    ToArray,
    /// An optional value that was `null` or `""` was left out.
    Absent,
    /// Empty or `null` arguments became `{}`.
    EmptyArguments,
    /// A Markdown code fence was removed.
    CodeFence,
    /// An object that was sent several times in a row was read once.
    RepeatedObject,
    /// The arguments were taken out of `{"name": .., "arguments": ..}`.
    UnwrappedCall,
    /// A number beyond the bounds of an `#[arg(clamp)]` became the nearest bound.
    Clamped,
    /// A parameter was sent under an `#[arg(alias)]`. The path has its own name.
    Alias,
}

impl RepairKind {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::ToNumber => "converted to a number of the expected type",
            Self::ToBoolean => "converted to a boolean",
            Self::ToText => "converted to a string",
            Self::EnumCase => "matched ignoring case",
            Self::ParsedJson => "parsed from a string",
            Self::ToArray => "made into an array",
            Self::Absent => "read as absent",
            Self::EmptyArguments => "read as {}",
            Self::CodeFence => "taken out of a code fence",
            Self::RepeatedObject => "read once, though repeated",
            Self::UnwrappedCall => "taken out of {name, arguments}",
            Self::Clamped => "moved to the nearest bound",
            Self::Alias => "sent under an alias",
        }
    }

    /// As a recording stores it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ToNumber => "to_number",
            Self::ToBoolean => "to_boolean",
            Self::ToText => "to_text",
            Self::EnumCase => "enum_case",
            Self::ParsedJson => "parsed_json",
            Self::ToArray => "to_array",
            Self::Absent => "absent",
            Self::EmptyArguments => "empty_arguments",
            Self::CodeFence => "code_fence",
            Self::RepeatedObject => "repeated_object",
            Self::UnwrappedCall => "unwrapped_call",
            Self::Clamped => "clamped",
            Self::Alias => "alias",
        }
    }
}

impl Repair {
    /// Where, as in `order.items[13].quantity`; `arguments` for the whole of them.
    pub fn path(&self) -> String {
        self.path.to_string()
    }

    /// What was done.
    pub fn kind(&self) -> RepairKind {
        self.kind
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.kind.description())
    }
}
