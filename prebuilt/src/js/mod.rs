//! `sandboxed_js`: JavaScript that can compute, and do nothing else. In [`run_code()`] it can also call tools.
//!
//! Needs the `js` feature.
//!
//! The engine is QuickJS, in a worker process that is your own program started again. So call
//! [`init`] first in `main`.
//!
//! ```standalone_crate
//! use toolwright::{Registry, ToolContext};
//! use toolwright_prebuilt::js::{self, JsOptions};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     js::init();
//!     let mut registry = Registry::new();
//!     registry.register(js::sandboxed_js(JsOptions::default())?)?;
//!     let arguments = r#"{"code": "input.map(n => n * n)", "input": [1, 2, 3]}"#;
//!     let result = registry.call("sandboxed_js", arguments, &ToolContext::new()).await;
//!     assert_eq!(result.text(), r#"{"result":[1,4,9],"logs":[]}"#);
//!     Ok(())
//! }
//! ```

#[cfg(target_os = "linux")]
#[cfg_attr(
    not(all(
        target_endian = "little",
        any(
            target_arch = "x86_64",
            target_arch = "aarch64",
            target_arch = "riscv64"
        )
    )),
    path = "unsupported.rs"
)]
mod confine;
mod engine;
mod event_loop;
mod json;
mod locale;
mod options;
mod pool;
mod protocol;
mod requests;
mod run_code;
// So that it is compiled and tested on the usual processors too.
#[cfg(all(test, target_arch = "x86_64"))]
mod unsupported;
mod worker;

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolwright::{State, Tool, ToolContext, ToolError, tool};

pub use self::options::{JsOptions, RunCodeOptions};
use self::pool::{Pool, Report};
use self::protocol::{Job, Note, ScriptError};
pub use self::run_code::{declarations, run_code};
pub use self::worker::init;
use crate::OptionsError;
use crate::support::wording::{append_description, over_cap};

/// The tool's own deadline comes this much later, so that the model is told what the code did.
const START_ALLOWANCE: Duration = Duration::from_secs(2);

/// `sandboxed_js`: runs JavaScript in a fresh engine, and gives the value of its last expression.
/// It needs [`init`]. Its worker processes end when the tool is dropped.
///
/// ```standalone_crate
/// use toolwright::{Registry, ToolContext};
/// use toolwright_prebuilt::js::{self, JsOptions};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// js::init();
/// let mut tools = Registry::new();
/// tools.register(js::sandboxed_js(JsOptions::default())?)?;
/// tools.call("sandboxed_js", r#"{"code": "1 + 1"}"#, &ToolContext::new()).await.into_result()?;
/// # let is_child = |status: &String| status.contains(&format!("PPid:\t{}\n", std::process::id()));
/// # let statuses = || std::fs::read_dir("/proc").into_iter().flatten().flatten()
/// #     .filter_map(|entry| std::fs::read_to_string(entry.path().join("status")).ok());
/// # assert_eq!(statuses().filter(is_child).count(), usize::from(cfg!(target_os = "linux")));
/// drop(tools);
/// # for _ in 0..1000 {
/// #     if !statuses().any(|status| is_child(&status)) { return Ok(()); }
/// #     std::thread::sleep(std::time::Duration::from_millis(10));
/// # }
/// # Err("a worker is left".into()) }
/// ```
///
/// # Results
/// | Anywhere in the result | Gives |
/// |---|---|
/// | `undefined` | null, or an object's key is left out |
/// | A `Map` | An array of `[key, value]` pairs |
/// | A `Set` | An array |
/// | An `Error` or a `RegExp` | Its text |
/// | `NaN` or `Infinity` | null, and a `note` |
/// | Half of a surrogate pair | U+FFFD, and a `note` |
/// | A Promise, function, symbol, `BigInt`, iterator, `ArrayBuffer`, weak collection or cycle | An error that names it |
///
/// A result may nest 127 levels deep. An error result keeps the `logs`.
///
/// Passing a locale or options to `toLocaleString` or a similar method, or options to
/// `localeCompare`, is an error, because QuickJS would ignore them. `localeCompare` orders by code
/// point in any locale, and numbers have no digit grouping, which a `note` says.
///
/// # Errors
/// If a limit is out of its range.
pub fn sandboxed_js(options: JsOptions) -> Result<Tool, OptionsError> {
    options.check()?;
    let limits = format!(" It may run for {} ms.", options.deadline_ms);
    Ok(append_description(run_tool(), &limits)
        .with_taints(options.taints)
        .with_timeout(options.hard_deadline() + START_ALLOWANCE)
        .with_state(Pool::new(options)))
}

#[derive(Serialize, JsonSchema)]
struct Evaluation {
    /// The value of the last expression.
    result: Value,
    /// One entry for each call of `console.log`.
    logs: Vec<String>,
    /// Says what was left out or replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// Run JavaScript, and get the value of its last expression as JSON, with what `console.log`
/// printed. The code is synchronous and starts afresh each call. It has the standard built-ins and
/// the global `input`, but no files, network, modules, timers or `Intl`. The time zone is UTC.
#[tool(name = "sandboxed_js", tags = ["code", "javascript"], read_only, register = false, overridable)]
async fn run(
    /// A script, not a function body: end it with an expression rather than `return`.
    #[arg(min_len = 1)]
    code: String,
    /// Any JSON value, which the code reads as the global `input`.
    input: Option<Value>,
    pool: State<Pool>,
    ctx: &ToolContext,
) -> Result<Evaluation, ToolError> {
    let options = &pool.options;
    let input = input.map(|input| input.to_string());
    let input_bytes = input.as_ref().map_or(0, String::len);
    if code.len() > options.max_code_bytes {
        let cause = over_cap("Code", code.len(), options.max_code_bytes);
        return Err(ToolError::new(cause).with_hint("Pass data as `input` instead."));
    }
    if input_bytes > options.max_input_bytes {
        let cause = over_cap("input", input_bytes, options.max_input_bytes);
        return Err(ToolError::new(cause).with_hint("Send it in parts."));
    }

    let job = Job {
        code,
        input,
        calls_tools: false,
    };
    evaluation(Pool::run(pool.clone(), job, None, ctx).await?, options)
}

fn evaluation(report: Report, options: &JsOptions) -> Result<Evaluation, ToolError> {
    let notes = Vec::from_iter(report.notes.iter().map(|&note| describe(note, options)));
    let note = (!notes.is_empty()).then(|| notes.join(" "));
    let outcome = report.outcome.and_then(|json| {
        serde_json::from_str(&json).map_err(|error| ScriptError::Unserialisable(error.to_string()))
    });
    let logs = report.logs;
    match (outcome, note) {
        (Ok(result), note) => Ok(Evaluation { result, logs, note }),
        (Err(error), None) => Err(explain(error, options).with("logs", logs)),
        (Err(error), Some(note)) => Err(explain(error, options)
            .with("logs", logs)
            .with("note", note)),
    }
}

fn describe(note: Note, options: &JsOptions) -> String {
    let count = options.max_log_entries;
    match note {
        Note::MoreLogs => format!("Only the first {count} log entries are kept."),
        Note::NoLocale => "Intl is absent, so localeCompare orders by code point (Z before a), \
                           and toLocaleString does not group digits."
            .to_owned(),
        Note::NotFinite => "NaN and Infinity have no JSON form, and became null.".to_owned(),
        Note::LoneSurrogate => "A string was cut inside a character, whose half became U+FFFD. \
                                [...text] splits a string between characters."
            .to_owned(),
        Note::NotAwaited => {
            "The code returned before all of its calls had ended. They have ended now.".to_owned()
        }
        Note::RunEnded => {
            "A tool ended the run, so the code was stopped. The result is that tool's.".to_owned()
        }
        Note::NoReturn => "The code returned nothing.".to_owned(),
        Note::Image => {
            "Code cannot be given images, so one was left out. To see it, call its tool directly."
                .to_owned()
        }
        Note::LongInteger => {
            "An integer in a result was too long for JavaScript, and was given as a string."
                .to_owned()
        }
    }
}

fn explain(error: ScriptError, options: &JsOptions) -> ToolError {
    ToolError::new(match error {
        ScriptError::Failed(message) => format!("Execution failed: {message}"),
        ScriptError::Stopped(reason) => format!("Execution was stopped: {reason}"),
        ScriptError::Deadline => format!(
            "Execution exceeded the {}ms deadline and was interrupted",
            options.deadline_ms
        ),
        ScriptError::Unserialisable(reason) => format!("Result serialization failed: {reason}"),
        ScriptError::TooLarge(bytes) => over_cap("Result", bytes, options.max_result_bytes),
    })
}
