//! Tools that compute from their arguments alone, and touch neither files nor the network.
//!
//! Needs the `data` feature, which is on by default.
//!
//! Each is discovered with its default options. To set options, build the tool here and register
//! it: it replaces the discovered one.
//!
//! ```standalone_crate
//! use toolwright::Registry;
//! use toolwright_prebuilt::data::{self, CsvParseOptions};
//!
//! let mut registry = Registry::discover()?;
//! registry.register(data::csv_parse(CsvParseOptions::default().max_rows(50))?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod csv;
mod extract;
mod json;
mod markdown;
mod math;
mod options;
mod time;

use std::time::Duration;

use toolwright::Tool;

pub use self::options::{
    CsvParseOptions, CurrentTimeOptions, HtmlToMarkdownOptions, TextExtractOptions,
};
use crate::OptionsError;

/// `safe_calculator`: arithmetic as Python does it, with exact integers.
///
/// Literals are decimal, such as `2`, `.5`, `1e3` and `1_000`. As in Python, `4 / 2` is `2.0`,
/// `-7 // 2` is `-4`, `-7 % 3` is `2`, `-2 ** 2` is `-4` and `2 ** -1` is `0.5`. Every literal and
/// intermediate result must be real and at most 10^12 in magnitude.
///
/// `precision` is clamped to its range and rounds only floats, with exact ties going to the even
/// digit. Names, calls and comparisons are refused, and the error says which it found.
pub fn safe_calculator() -> Tool {
    math::exact::safe_calculator_tool()
}

/// `calculator`: floating-point formulas with functions, variables and comparisons.
///
/// The operators, from the lowest precedence to the highest, are `||`; `&&`; comparisons; `+ -`;
/// `* / %`; unary `+ - !`; and `**` or `^`. A variable hides a constant of the same name. All
/// numbers are 64-bit floats, and whole ones are written without a fraction.
///
/// `%` takes the dividend's sign, and `round` sends halves upward. `&&` and `||` short-circuit.
/// Booleans and numbers do not mix, so `1 < 2 < 3` is an error, as is any step that gives NaN or an
/// infinity.
pub fn calculator() -> Tool {
    math::formula::calculator_tool()
}

/// `stats`: summary statistics of a list of numbers.
///
/// Percentile p is at position p/100 × (n − 1) of the sorted values, interpolated linearly. Sums do
/// not accumulate rounding errors. A statistic that is too large for a float is an error.
pub fn stats() -> Tool {
    math::stats::stats_tool()
}

/// `json_transform`: picks a path and keys out of JSON.
///
/// The path splits at `.`, `[` and `]`, so `a[0].b` equals `a.0.b`. `pick` keeps keys in the order
/// in which it lists them.
pub fn json_transform() -> Tool {
    json::json_transform_tool()
}

/// `current_time`: the date and time, in any time zone.
///
/// A zone is an IANA name in any case, or an offset such as `+09:30` or `UTC-5`. The error for an
/// unknown zone, such as the ambiguous `CST`, gives the nearest name or examples. Zones come from
/// the system, or from a bundled copy if it has none.
///
/// # Errors
/// If the default time zone is unknown.
pub fn current_time(options: CurrentTimeOptions) -> Result<Tool, OptionsError> {
    if time::find_zone(&options.timezone).is_none() {
        let reason = format!(
            "must be an IANA name or an offset, got {:?}",
            options.timezone
        );
        return Err(OptionsError::new("timezone", reason));
    }
    Ok(time::current_time_tool().with_state(options))
}

/// `csv_parse`: turns CSV text into rows.
///
/// | In the text | Outcome | In `notes` |
/// |---|---|---|
/// | A BOM, empty lines, CRLF or CR | Makes no difference. | |
/// | A delimiter other than the comma | Detected from the first 100 rows. | Yes, with any other that fits as well. |
/// | A `sep=;` first line | Obeyed and left out. | Yes |
/// | A Markdown code fence around it all | Left out. | Yes |
/// | Rows of only delimiters | Left out. | Yes |
/// | Up to 20 title rows above the header | Left out. | Yes, with their text. |
/// | A short row | Padded with `""`. | Yes |
/// | A long row | The surplus is kept under `_extra`. | Yes |
/// | A column without a name, or a space after each delimiter | Kept as it is. | Yes |
/// | A row labelled `Total`, `Sum` or the like | An ordinary row. | Yes |
/// | A stray quote that runs over a line break | The rows up to the next quote become one. | Yes |
/// | A row of units, or the second row of a header | An ordinary row. | Yes, if it has no numbers and the next row has. |
/// | A repeated column name | Becomes `name_2`, `name_3` and so on. | |
/// | A quote that never closes | The error `unterminated quoted field`, with its `line`. | |
/// | NUL characters, as in undecoded UTF-16 | An error that says so. | |
///
/// # Title rows
/// Rows above the header are titles if they have fewer values than the header, and one of these
/// holds:
///
/// - An empty row separates them from the header.
/// - They have fewer fields, and each is a single value, a `# remark`, or a `Label:` with its
///   value.
/// - They are such rows padded with delimiters, as a spreadsheet saves them, and the header has
///   only names while the row below it has a number.
///
/// So `id,,` above `1,Alice,x` is a header. A padded title directly above a table without numbers
/// is also taken for the header, and `notes` then names the unnamed columns.
///
/// # Errors
/// If a limit is zero.
pub fn csv_parse(options: CsvParseOptions) -> Result<Tool, OptionsError> {
    OptionsError::check_positive("max_rows", options.max_rows)?;
    OptionsError::check_positive("max_input_bytes", options.max_input_bytes)?;
    Ok(csv::csv_parse_tool().with_state(options))
}

/// `text_extract`: the matches of a JavaScript regular expression in a text.
///
/// Patterns differ from JavaScript's in these ways:
///
/// - `index` and `.` count characters, not UTF-16 units.
/// - A group inside a repetition keeps its last capture, and a repeated group that can match the
///   empty string may stop at another point.
/// - With `m`, `^` and `$` do not match inside a CRLF, or at U+2028 and U+2029.
/// - `\A`, `\Z`, `(?P<name>...)` and a leading `(?i)` mean what they do in Python. Other unknown
///   letter escapes, and references to a missing group, are errors.
///
/// # Errors
/// If a limit is zero.
pub fn text_extract(options: TextExtractOptions) -> Result<Tool, OptionsError> {
    OptionsError::check_positive("max_matches", options.max_matches)?;
    OptionsError::check_positive("regex_timeout_ms", options.regex_timeout_ms)?;
    // The tool's own deadline comes later, so that the model is told that the pattern is at fault.
    let deadline =
        Duration::from_millis(options.regex_timeout_ms.max(2000)) + Duration::from_secs(3);
    Ok(extract::text_extract_tool()
        .with_timeout(deadline)
        .with_state(options))
}

/// `html_to_markdown`: the content of an HTML page, as Markdown or plain text.
///
/// Text mode puts a tab between table cells. Both modes keep the markup that changes a meaning:
///
/// | HTML | Markdown | Text |
/// |---|---|---|
/// | `10<sup>6</sup>`, `H<sub>2</sub>O` | The same tags | `10^(6)`, `H_(2)O` |
/// | `<del>$20</del> $10` | `~~$20~~ $10` | The same |
/// | MathML | TeX, as ``$`\frac{1}{2}`$`` | `$\frac{1}{2}$` |
/// | A checkbox in a list or a cell | `[x]` or `[ ]` | The same |
/// | `<ol type=a>` | `- (a) item` | The same |
/// | `<pre>` in a cell | A code span for each line, with `<br>` between | The lines, with `↵` between |
///
/// - A table's first row is its header. A layout table becomes paragraphs. That is a table with one
///   cell, or one without `<th>` that holds another table, a listing beside its line numbers, or
///   both headings and code.
/// - Scripts, styles and the `title` are dropped. So are `nav`, form controls, embedded media and
///   elements marked `hidden`, and `notes` names those that had text. An `aside` or `footer` is
///   dropped unless it is inside `main`, `article`, `section`, `figure` or `blockquote`, or has a
///   role such as `note`.
/// - Links are resolved against `<base>` and `baseUrl`, and stay relative without either. A link
///   with any scheme but `http`, `https` or `mailto` becomes plain text.
/// - Text that is struck out, raised or lowered by its own `style` attribute is recognised.
/// - Beyond 48 levels of lists, quotes and the like, or 96 of exponents and formulas, only the text
///   is kept.
/// - Output stops at four times the input plus 1 MiB, with `truncated` and a note.
/// - Time and memory are linear in the input, and the work stops when the call times out or is
///   cancelled.
///
/// # Errors
/// If the limit is zero.
pub fn html_to_markdown(options: HtmlToMarkdownOptions) -> Result<Tool, OptionsError> {
    OptionsError::check_positive("max_input_bytes", options.max_input_bytes)?;
    Ok(markdown::html_to_markdown_tool().with_state(options))
}
