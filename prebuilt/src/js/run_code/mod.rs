//! `run_code`: JavaScript in which a registry's tools are async functions.

mod calls;
mod typescript;
mod values;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::mpsc;
use std::task::Poll;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolwright::{Registry, State, Tool, ToolContext, ToolError, tool};

use self::calls::{Calls, Record};
pub use self::typescript::declarations;
use super::pool::Pool;
use super::protocol::{Job, Note};
use super::requests::Requests;
use super::{Evaluation, RunCodeOptions, START_ALLOWANCE, evaluation};
use crate::OptionsError;
use crate::support::wording::{append_description, over_cap};

/// `run_code`: runs JavaScript that calls the tools of `registry`, so that their results need not pass
/// through the model. It needs [`init`](super::init).
///
/// Its description has TypeScript declarations of the tools. Each call from the code is an ordinary
/// call with the caller's context, as [`Tool::with_registry`] describes. `registry` is taken as it is
/// now, so make this tool after the others.
///
/// ```standalone_crate
/// use toolwright::{Registry, ToolContext, tool};
/// use toolwright_prebuilt::js::{self, RunCodeOptions};
///
/// /// Square a number.
/// #[tool]
/// fn square(n: u16) -> u32 {
///     u32::from(n).pow(2)
/// }
///
/// #[tokio::main]
/// async fn main() -> Result<(), Box<dyn std::error::Error>> {
///     js::init();
///     let mut registry = Registry::discover()?;
///     registry.register(js::run_code(&registry, RunCodeOptions::default())?)?;
///     let arguments = r#"{"code": "return Promise.all([2, 3].map(n => tools.square({ n })))"}"#;
///     let result = registry.call("run_code", arguments, &ToolContext::new()).await;
///     assert_eq!(result.text(), r#"{"result":[4,9],"logs":[]}"#);
///     Ok(())
/// }
/// ```
///
/// # Errors
/// If a limit is out of its range.
pub fn run_code(registry: &Registry, options: RunCodeOptions) -> Result<Tool, OptionsError> {
    let engine = options.engine()?;
    let limits = format!(
        " It may make {} calls, and compute for {} ms.",
        options.max_calls, options.deadline_ms
    );
    let max_bytes = options.max_declaration_bytes;
    Ok(append_description(run_tool(), &limits)
        // Later than its own, so that the model is told which calls had run.
        .with_timeout(options.timeout() + engine.hard_deadline() + START_ALLOWANCE)
        .with_registry(registry, move |shown| typescript::within(shown, max_bytes))
        .with_state(Pool::new(engine))
        .with_state(options))
}

#[derive(Serialize, JsonSchema)]
struct Run {
    /// What the code returned.
    result: Value,
    /// One entry for each call of `console.log`.
    logs: Vec<String>,
    /// Says what was left out or replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// The calls that ran, if the code did not wait for them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<Vec<Record>>,
}

/// Run JavaScript that calls tools, to chain many calls or to filter and join large results. You get
/// only what it returns or gives to `console.log`. `await tools.NAME({...})` gives a tool's result,
/// or throws its error, and `Promise.all` runs calls together. `await search("words")` gives the
/// TypeScript declarations of the tools that match. The code starts afresh each time, and has no
/// files, network, modules, timers or `Intl`.
#[tool(name = "run_code", tags = ["code", "javascript"], register = false)]
async fn run(
    /// The body of an async function, in JavaScript without types. End it with `return`.
    #[arg(min_len = 1)]
    code: String,
    registry: State<Registry>,
    pool: State<Pool>,
    options: State<RunCodeOptions>,
    ctx: &ToolContext,
) -> Result<Run, ToolError> {
    if code.len() > options.max_code_bytes {
        return Err(ToolError::new(over_cap(
            "Code",
            code.len(),
            options.max_code_bytes,
        )));
    }
    let job = Job {
        code,
        input: None,
        calls_tools: true,
    };
    let calls = Calls::new(&registry, &options, ctx.child());
    let (start, mut started) = tokio::sync::mpsc::unbounded_channel();
    let (end, ended) = mpsc::channel();
    let requests = Requests::new(&options, calls.context(), start, ended);

    // The calls are polled here and not spawned, so that they end with this one.
    let mut script = pin!(Pool::run(pool.clone(), job, Some(requests), ctx));
    let mut running = Vec::new();
    let report = poll_fn(|task| {
        while let Poll::Ready(Some(request)) = started.poll_recv(task) {
            running.push(Box::pin(async {
                _ = end.send(calls.answer(request).await)
            }));
        }
        running.retain_mut(|call| call.as_mut().poll(task).is_pending());
        script.as_mut().poll(task)
    });
    let mut report = report.await?;

    let (records, notes) = calls.take();
    report.notes.extend(notes);
    if let Some(ending) = calls.ending() {
        report.outcome = Ok(ending.clone());
        report.notes.insert(Note::RunEnded);
    }
    let has_unawaited = report.notes.contains(&Note::NotAwaited);
    match evaluation(report, &pool.options) {
        Ok(Evaluation { result, logs, note }) => Ok(Run {
            result,
            logs,
            note,
            calls: has_unawaited.then_some(records),
        }),
        Err(error) => Err(error.with("calls", records)),
    }
}
