//! Running a script that calls tools: its promises, and the waits for the host's replies.

use std::cell::Cell;
use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Exception, Function, Promise, Result, Value};

use super::engine::{Clock, Host};
use super::json;
use super::protocol::{Event, Note, Request};

/// The value that `code` returns as the body of an async function, once all of its calls have ended.
pub(super) fn run<'js>(
    ctx: &Ctx<'js>,
    code: &str,
    script: EvalOptions,
    max_argument_bytes: usize,
    clock: &Clock,
    host: &Host<'_>,
) -> Result<Value<'js>> {
    let sent = Rc::new(Cell::new(0));
    let report = host.report;
    let count = sent.clone();
    let send = move |ctx: Ctx<'js>, tool: Option<String>, argument: Value<'js>| {
        let json = json::for_arguments(&ctx, argument, report)?;
        if json.len() + tool.as_ref().map_or(0, String::len) > max_argument_bytes {
            let rule = format!("a call's arguments may have {max_argument_bytes} bytes");
            return Err(Exception::throw_range(&ctx, &rule));
        }
        let id = count.replace(count.get() + 1);
        report(&Event::Request(Request { id, tool, json }));
        Ok(id)
    };
    let connect: Function<'js> = ctx.eval(concat!("(", include_str!("tools.js"), ")"))?;
    let settle: Function<'js> = connect.call((Function::new(ctx.clone(), send)?,))?;

    // On the first line, so that the code's own lines keep their numbers.
    let main: Promise<'js> =
        ctx.eval_with_options(format!("(async () => {{{code}\n}})()"), script)?;
    for answered in 0.. {
        if let Err(error) = ctx.drain_jobs() {
            return Err(ctx.throw(error.into_value(ctx)?));
        }
        if clock.is_up() || answered == sent.get() || main.state() == PromiseState::Rejected {
            break;
        }
        if main.state() == PromiseState::Resolved {
            report(&Event::Note(Note::NotAwaited));
        }
        report(&Event::Waiting);
        let Some(reply) = clock.stopped_for(host.next_reply) else {
            break;
        };
        let (json, failure) = match reply.outcome {
            Ok(json) => (Some(json), None),
            Err(failure) => (None, Some(failure)),
        };
        settle.call::<_, ()>((reply.id, json, failure))?;
    }
    let stuck = "the code waits for a promise that nothing will settle";
    main.result()
        .unwrap_or_else(|| Err(Exception::throw_message(ctx, stuck)))
}
