//! One script, in an engine of its own.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::context::EvalOptions;
use rquickjs::function::Rest;
use rquickjs::{Coerced, Context, Ctx, Error, Exception, Function, Object, Runtime, Value};

use super::protocol::{Event, Job, MAX_ENTRY_CHARS, Note, Reply, ScriptError};
use super::{JsOptions, event_loop, json, locale};
use crate::support::wording::shorten;

/// Shared memory and precise clocks enable timing attacks, and only promises may queue jobs.
const REMOVED: [&str; 4] = [
    "SharedArrayBuffer",
    "Atomics",
    "performance",
    "queueMicrotask",
];
const OUT_OF_MEMORY: &str = "out of memory";
const BE_SYNCHRONOUS: &str = "a Promise has no JSON form, and the code must be synchronous";

/// How an engine speaks to the host.
pub(super) struct Host<'a> {
    pub(super) report: fn(&Event),
    pub(super) next_reply: &'a dyn Fn() -> Option<Reply>,
}

/// When a script must stop. The time that it waits for tools does not count.
#[derive(Clone)]
pub(super) struct Clock(Rc<Cell<Instant>>);

impl Clock {
    pub(super) fn is_up(&self) -> bool {
        Instant::now() >= self.0.get()
    }

    pub(super) fn stopped_for<T>(&self, wait: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let waited_for = wait();
        self.0.set(self.0.get() + start.elapsed());
        waited_for
    }
}

/// The script's value, as JSON.
pub(super) fn run(job: Job, options: &JsOptions, host: &Host<'_>) -> Result<String, ScriptError> {
    let report = host.report;
    let unbuilt = |error: Error| ScriptError::Failed(error.to_string());
    let runtime = Runtime::new().map_err(unbuilt)?;
    runtime.set_memory_limit(options.memory_limit_bytes);
    runtime.set_max_stack_size(options.max_stack_bytes);
    let deadline = Instant::now() + Duration::from_millis(options.deadline_ms);
    let clock = Clock(Rc::new(Cell::new(deadline)));
    let watched = clock.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || watched.is_up())));
    let outcome = Context::full(&runtime).map_err(unbuilt)?.with(|ctx| {
        let mut script = EvalOptions::default();
        script.strict = false;
        script.filename = Some("code".to_owned());
        let value = prepare(&ctx, job.input, options.max_log_entries, report)
            .and_then(|()| {
                if job.calls_tools {
                    event_loop::run(
                        &ctx,
                        &job.code,
                        script,
                        options.max_input_bytes,
                        &clock,
                        host,
                    )
                } else {
                    ctx.eval_with_options(job.code, script)
                }
            })
            .map_err(|error| ScriptError::Failed(describe(&ctx, error, true)))?;
        if job.calls_tools && value.is_undefined() {
            report(&Event::Note(Note::NoReturn));
        }
        let of_promise = if job.calls_tools {
            json::UNAWAITED_PROMISE
        } else {
            BE_SYNCHRONOUS
        };
        json::for_result(&ctx, value, of_promise, report)
            .map_err(|error| ScriptError::Unserialisable(describe(&ctx, error, false)))
    });
    match outcome {
        _ if clock.is_up() => Err(ScriptError::Deadline),
        Ok(json) if json.len() > options.max_result_bytes => Err(ScriptError::TooLarge(json.len())),
        outcome => outcome,
    }
}

fn prepare<'js>(
    ctx: &Ctx<'js>,
    input: Option<String>,
    max_logs: usize,
    report: fn(&Event),
) -> rquickjs::Result<()> {
    let globals = ctx.globals();
    REMOVED
        .into_iter()
        .try_for_each(|name| globals.remove(name))?;
    globals.set("input", input.map(|json| ctx.json_parse(json)).transpose()?)?;
    locale::refuse_arguments(ctx, report)?;
    let count = Cell::new(0);
    let log =
        move |ctx: Ctx<'js>, Rest(values): Rest<Value<'js>>| match count.replace(count.get() + 1) {
            before if before < max_logs => report(&Event::Log(entry(&ctx, values))),
            before if before == max_logs => report(&Event::Note(Note::MoreLogs)),
            _ => {}
        };
    let console = Object::new(ctx.clone())?;
    console.set("log", Function::new(ctx.clone(), log)?)?;
    globals.set("console", console)
}

fn entry<'js>(ctx: &Ctx<'js>, values: Vec<Value<'js>>) -> String {
    let shown = values
        .into_iter()
        .take(MAX_ENTRY_CHARS + 1)
        .map(|value| show(ctx, value));
    shorten(&shown.collect::<Vec<_>>().join(" "), MAX_ENTRY_CHARS).into_owned()
}

/// Text as it is and the rest as JSON, or as JavaScript prints it where JSON would say nothing.
fn show<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> String {
    // Any of these may run the script's own code, and throw.
    let forget = |_| drop(ctx.catch());
    let as_json = |value| json::for_log(ctx, value).map_err(forget).ok().flatten();
    let as_text = || {
        let Coerced::<rquickjs::String>(text) = value.get().map_err(forget).ok()?;
        // JSON has an escape for half of a surrogate pair, which a Rust string cannot hold.
        text.to_string().ok().or_else(|| as_json(text.into_value()))
    };
    let shown = if value.is_string() || value.is_error() || value.is_number() {
        as_text().or_else(|| as_json(value.clone()))
    } else {
        as_json(value.clone()).or_else(as_text)
    };
    let shown = shown.unwrap_or_else(|| format!("[{}]", value.type_name()));
    shorten(&shown, MAX_ENTRY_CHARS + 1).into_owned()
}

fn describe(ctx: &Ctx<'_>, error: Error, with_line: bool) -> String {
    if !error.is_exception() {
        return error.to_string();
    }
    let thrown = ctx.catch();
    // What the engine throws when it has no room even for an error.
    if thrown.is_null() || thrown.type_of() == rquickjs::Type::Uninitialized {
        return format!("{OUT_OF_MEMORY}, or null was thrown");
    }
    match line_of(&thrown) {
        Some(line) if with_line => format!("{} (line {line})", show(ctx, thrown)),
        _ => show(ctx, thrown),
    }
}

fn line_of(thrown: &Value<'_>) -> Option<u32> {
    let stack = thrown.as_exception().and_then(Exception::stack)?;
    let (_, place) = stack.split_once("code:")?;
    place.split(':').next()?.parse().ok()
}
