//! One script, in an engine of its own.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rquickjs::context::EvalOptions;
use rquickjs::function::Rest;
use rquickjs::{Coerced, Context, Ctx, Error, Exception, Function, Object, Runtime, Value};

use super::JsOptions;
use super::protocol::{ENTRY_CHARS, Event, Fault, Job};
use crate::support::wording::shorten;

/// Shared memory and fine clocks are the means of timing attacks, and no queued job ever runs.
const REMOVED: [&str; 4] = [
    "SharedArrayBuffer",
    "Atomics",
    "performance",
    "queueMicrotask",
];
const OUT_OF_MEMORY: &str = "out of memory";

/// The value of the last expression, as JSON.
pub(super) fn run(job: Job, options: &JsOptions, report: fn(&Event)) -> Result<String, Fault> {
    let unbuilt = |error: Error| Fault::Failed(error.to_string());
    let runtime = Runtime::new().map_err(unbuilt)?;
    runtime.set_memory_limit(options.memory_limit_bytes);
    runtime.set_max_stack_size(options.max_stack_bytes);
    let deadline = Instant::now() + Duration::from_millis(options.deadline_ms);
    runtime.set_interrupt_handler(Some(Box::new(move || Instant::now() >= deadline)));
    let outcome = Context::full(&runtime).map_err(unbuilt)?.with(|ctx| {
        let mut script = EvalOptions::default();
        script.strict = false;
        script.filename = Some("code".to_owned());
        let value = prepare(&ctx, job.input, options.max_log_entries, report)
            .and_then(|()| ctx.eval_with_options(job.code, script))
            .map_err(|error| Fault::Failed(describe(&ctx, error, true)))?;
        serialise(&ctx, value).map_err(|error| Fault::Unserialisable(describe(&ctx, error, false)))
    });
    match outcome {
        _ if Instant::now() >= deadline => Err(Fault::Deadline),
        Ok(json) if json.len() > options.max_result_bytes => Err(Fault::TooLarge(json.len())),
        outcome => outcome,
    }
}

fn prepare<'js>(
    ctx: &Ctx<'js>,
    input: Option<String>,
    most_logs: usize,
    report: fn(&Event),
) -> rquickjs::Result<()> {
    let globals = ctx.globals();
    REMOVED
        .into_iter()
        .try_for_each(|name| globals.remove(name))?;
    globals.set("input", input.map(|json| ctx.json_parse(json)).transpose()?)?;
    let count = Cell::new(0);
    let log =
        move |ctx: Ctx<'js>, Rest(values): Rest<Value<'js>>| match count.replace(count.get() + 1) {
            before if before < most_logs => report(&Event::Log(entry(&ctx, values))),
            before if before == most_logs => report(&Event::MoreLogs),
            _ => {}
        };
    let console = Object::new(ctx.clone())?;
    console.set("log", Function::new(ctx.clone(), log)?)?;
    globals.set("console", console)
}

fn entry<'js>(ctx: &Ctx<'js>, values: Vec<Value<'js>>) -> String {
    let shown = values
        .into_iter()
        .take(ENTRY_CHARS + 1)
        .map(|value| show(ctx, value));
    shorten(&shown.collect::<Vec<_>>().join(" "), ENTRY_CHARS).into_owned()
}

/// Text as it is and the rest as JSON, or as JavaScript prints it where JSON would say nothing.
fn show<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> String {
    // Either may run the script's own code, and throw.
    let forget = |_| drop(ctx.catch());
    let as_text = || Some(value.get::<Coerced<String>>().map_err(forget).ok()?.0);
    let as_json = || {
        ctx.json_stringify(&value)
            .map_err(forget)
            .ok()??
            .to_string()
            .ok()
    };
    let shown = match value.is_string() || value.is_error() || value.is_number() {
        true => as_text().or_else(as_json),
        false => as_json().or_else(as_text),
    };
    let shown = shown.unwrap_or_else(|| format!("[{}]", value.type_name()));
    shorten(&shown, ENTRY_CHARS + 1).into_owned()
}

fn serialise<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<String> {
    // JSON would silently make these `{}` or nothing, at any depth.
    let refuse_lossy = |ctx: Ctx<'js>, _key: Value<'js>, value: Value<'js>| {
        let reason = if value.is_promise() {
            "a Promise has no JSON form, and the code must be synchronous"
        } else if value.is_function() {
            "a function has no JSON form"
        } else {
            return Ok(value);
        };
        Err(Exception::throw_type(&ctx, reason))
    };
    let json = ctx.json_stringify_replacer(value, Function::new(ctx.clone(), refuse_lossy)?)?;
    json.map_or_else(|| Ok("null".to_owned()), |json| json.to_string())
}

fn describe(ctx: &Ctx<'_>, error: Error, with_place: bool) -> String {
    if !error.is_exception() {
        return error.to_string();
    }
    let thrown = ctx.catch();
    // What the engine throws when it has no room even for an error.
    if thrown.is_null() || thrown.type_of() == rquickjs::Type::Uninitialized {
        return format!("{OUT_OF_MEMORY}, or null was thrown");
    }
    let stack = thrown.as_exception().and_then(Exception::stack);
    let line = (stack.as_deref().filter(|_| with_place)).and_then(|stack| {
        stack
            .split_once("code:")?
            .1
            .split(':')
            .next()?
            .parse::<u32>()
            .ok()
    });
    let place = line.map(|line| format!(" (line {line})"));
    show(ctx, thrown) + &place.unwrap_or_default()
}
