//! `Middleware` and `Next`.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::policy::{Call, Decision, Hook, Middleware, Next};
use toolwright::{
    ErrorKind, Filter, Limits, Output, Registry, State, ToolContext, ToolError, ToolResult, tool,
};

use crate::{failure, faults, registry};

/// Count the run, and end as told.
#[tool(register = false)]
pub(crate) async fn work(
    #[arg(default = 1, max = 100)] n: u32,
    ending: Option<&str>,
    runs: State<AtomicUsize>,
) -> Result<Output, ToolError> {
    let run = runs.fetch_add(1, SeqCst) + 1;
    let output = Output::text(format!("{n} in run {run}"));
    match ending {
        Some("fail") => Err(ToolError::new("broken")),
        Some("busy") if run <= n as usize => Err(ToolError::new("busy").retryable()),
        Some("hang") => pending().await,
        Some("panic") => panic!("work"),
        Some("stop") => Ok(output.ending_run()),
        _ => Ok(output),
    }
}

pub(crate) fn context() -> ToolContext {
    ToolContext::new().with_state(AtomicUsize::new(0))
}

pub(crate) fn runs(ctx: &ToolContext) -> usize {
    ctx.state::<AtomicUsize>().unwrap().load(SeqCst)
}

#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<Value>>>);

impl Log {
    pub(crate) fn push(&self, entry: impl Into<Value>) {
        self.0.lock().unwrap().push(entry.into());
    }

    pub(crate) fn take(&self) -> Value {
        std::mem::take(&mut *self.0.lock().unwrap()).into()
    }
}

/// Logs the arguments before a call, and the arguments and the outcome after it.
impl Hook for Log {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        self.push(json!(["before", call.arguments()]));
        Decision::Allow
    }

    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        let kind = result.error().map(|error| format!("{:?}", error.kind()));
        let outcome = kind.as_deref().unwrap_or(result.text());
        self.push(json!(["after", call.arguments(), outcome]));
    }
}

#[derive(Clone)]
pub(crate) enum Layer {
    /// Runs the rest so many times, and gives the last result.
    Times(usize),
    /// Sets `n` to each value in turn, and runs the rest after each. `None` changes nothing.
    Set(Vec<Option<Value>>),
    Logged(&'static str, Log),
    /// These run the rest so many times first.
    Panic(usize),
    Hang(usize),
    Replace(usize),
}

impl Layer {
    pub(crate) fn set(n: impl Into<Value>) -> Self {
        Self::Set(vec![Some(n.into())])
    }
}

impl Middleware for Layer {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        let mut result = call.refuse("not now");
        match self {
            Self::Times(times) | Self::Panic(times) | Self::Hang(times) | Self::Replace(times) => {
                for _ in 0..*times {
                    result = next.run(call).await;
                }
            }
            Self::Set(values) => {
                for value in values {
                    if let Some(value) = value {
                        call.arguments_mut()["n"] = value.clone();
                    }
                    result = next.run(call).await;
                }
            }
            Self::Logged(name, log) => {
                log.push(json!([name, call.arguments()]));
                result = next.run(call).await;
                log.push(json!([name, result.text()]));
            }
        }
        match self {
            Self::Panic(_) => panic!("middleware"),
            Self::Hang(_) => pending().await,
            Self::Replace(_) => Output::text("replaced").into(),
            _ => result,
        }
    }
}

fn layered(layers: impl IntoIterator<Item = Layer>) -> Registry {
    let layers = layers.into_iter();
    layers.fold(registry([work_tool()]), Registry::with_middleware)
}

#[tokio::test]
async fn hooks_are_outermost_then_middleware_as_added_then_the_approver() {
    let log = Log::default();
    let heard = log.clone();
    let tools = registry([work_tool().with_needs_approval(true)])
        .with_approver(move |_| {
            heard.push("approver");
            async { true }
        })
        .with_middleware(Layer::Logged("a", log.clone()))
        .with_middleware_for(Filter::names(["other"]), Layer::Panic(0))
        .with_middleware_for(Filter::names(["work"]), Layer::Logged("b", log.clone()))
        .with_hook(log.clone());
    let result = tools.call("work", r#"{"n": "2"}"#, &context()).await;
    assert_eq!((result.text(), result.repairs().len()), ("2 in run 1", 1));
    assert_eq!(
        log.take(),
        json!([
            ["before", {"n": 2}], ["a", {"n": 2}], ["b", {"n": 2}], "approver",
            ["b", "2 in run 1"], ["a", "2 in run 1"], ["after", {"n": 2}, "2 in run 1"],
        ])
    );
}

#[tokio::test]
async fn the_rest_runs_any_number_of_times_and_hooks_run_once() {
    let refused = "Error: Tool 'work' was refused: not now";
    for (times, text, count) in [
        ([0, 1], refused, 0),
        ([1, 0], refused, 0),
        ([1, 1], "1 in run 1", 1),
        ([2, 3], "1 in run 6", 6),
    ] {
        let log = Log::default();
        let ctx = context();
        let tools = layered(times.map(Layer::Times)).with_hook(log.clone());
        let result = tools.call("work", "{}", &ctx).await;
        assert_eq!((result.text(), runs(&ctx)), (text, count));
        assert_eq!(log.take().as_array().unwrap().len(), 2);
    }
}

#[tokio::test]
async fn middleware_never_sees_a_call_that_cannot_run() {
    let tools = layered([Layer::Panic(0)]);
    for (name, arguments, kind) in [
        ("none", "{}", ErrorKind::UnknownTool),
        ("work", "{", ErrorKind::InvalidArguments),
        ("work", r#"{"n": 101}"#, ErrorKind::InvalidArguments),
    ] {
        assert_eq!(
            failure(&tools.call(name, arguments, &context()).await).0,
            kind
        );
    }
}

#[tokio::test]
async fn rewritten_arguments_are_validated_before_anyone_else_sees_them() {
    let log = Log::default();
    let ctx = context();
    let call = async |n: Value| {
        let tools = layered([Layer::set(n), Layer::Logged("inner", log.clone())]);
        tools.with_hook(log.clone()).call("work", "{}", &ctx).await
    };
    assert_eq!(
        faults(&call(json!(101)).await),
        ["n: must be at most 100, got 101"]
    );
    assert_eq!(
        log.take(),
        json!([["before", {}], ["after", {"n": 101}, "InvalidArguments"]])
    );
    assert_eq!(call(json!("7")).await.text(), "7 in run 1");
    assert_eq!(
        log.take(),
        json!([["before", {}], ["inner", {"n": 7}], ["inner", "7 in run 1"], ["after", {"n": 7}, "7 in run 1"]])
    );
}

#[tokio::test]
async fn refused_arguments_stay_refused_until_they_are_changed() {
    let too_large = json!("x".repeat(200));
    for bad in [json!(101), json!([]), too_large] {
        for inner in [vec![], vec![Layer::Times(1)]] {
            let ctx = context();
            let call = async |then| {
                let outer = Layer::Set(vec![Some(bad.clone()), then]);
                let tools = layered([outer].into_iter().chain(inner.clone()));
                let tools = tools.with_limits(Limits::new().argument_bytes(100));
                tools.call("work", "{}", &ctx).await
            };
            let again = call(None).await;
            assert_eq!((faults(&again).len(), runs(&ctx)), (1, 0), "{bad}");
            assert_eq!(call(Some(json!(5))).await.text(), "5 in run 1");
        }
    }
}

#[tokio::test]
async fn each_attempt_starts_with_the_arguments_of_the_first() {
    let log = Log::default();
    let tools = layered([
        Layer::Times(2),
        Layer::Logged("m", log.clone()),
        Layer::set(9),
    ]);
    assert!(
        !tools
            .call("work", r#"{"n": 2}"#, &context())
            .await
            .is_error()
    );
    assert_eq!(
        log.take(),
        json!([["m", {"n": 2}], ["m", "9 in run 1"], ["m", {"n": 2}], ["m", "9 in run 2"]])
    );
}

#[tokio::test]
async fn a_panic_is_a_result_that_says_whether_the_tool_ran() {
    let before = "Error: Tool 'work' did not run, because of an internal error in the host.";
    let after = "Error: The call ended, but its result was lost to an internal error in the host.";
    let faulty_filter = Filter::from_fn(|_| panic!("filter"));
    for (filter, times, text) in [
        (Filter::default(), 0, before),
        (Filter::default(), 1, after),
        (faulty_filter, 0, before),
    ] {
        let log = Log::default();
        let ctx = context();
        let tools = layered([Layer::Logged("outer", log.clone())]);
        let tools = tools.with_middleware_for(filter, Layer::Panic(times));
        let result = tools.call("work", "{}", &ctx).await;
        assert_eq!(
            (failure(&result), runs(&ctx)),
            ((ErrorKind::Panic, text), times)
        );
        assert_eq!(log.take()[1], json!(["outer", text]));
    }
}

// With the clock paused, the outer time-out passes only once nothing else can happen.
#[tokio::test(start_paused = true)]
async fn cancelling_ends_a_call_wherever_it_waits() {
    for (layer, arguments, words) in [
        (Layer::Hang(0), "{}", "before it started"),
        (
            Layer::Times(2),
            r#"{"ending": "hang"}"#,
            "outcome is unknown",
        ),
        (Layer::Hang(1), "{}", "outcome is unknown"),
        (
            Layer::Hang(1),
            r#"{"ending": "hang"}"#,
            "outcome is unknown",
        ),
    ] {
        let tools = layered([layer]);
        let ctx = context();
        let call = tools.call("work", arguments, &ctx);
        let call = tokio::time::timeout(std::time::Duration::from_secs(1), call);
        let (result, ()) = tokio::join!(biased; call, async { ctx.cancel() });
        let result = result.expect("the call went on");
        let (kind, text) = failure(&result);
        assert!(
            kind == ErrorKind::Cancelled && text.contains(words),
            "{text}"
        );
        assert!(runs(&ctx) <= 1);
    }
}

#[tokio::test]
async fn an_answer_from_middleware_is_finished_like_any_other() {
    for (times, ends_run) in [(0, false), (1, true)] {
        let ctx = context();
        let tools = registry([work_tool().with_taints(true)])
            .with_limits(Limits::new().result_bytes(4))
            .with_middleware(Layer::Replace(times));
        let result = tools.call("work", r#"{"ending": "stop"}"#, &ctx).await;
        assert!(
            result.text().starts_with("re\n[... 4 bytes cut"),
            "{result:?}"
        );
        assert!(result.is_tainted() && ctx.is_tainted());
        assert_eq!(result.ends_run(), ends_run);
    }
}

struct UntilItWorks;

impl Middleware for UntilItWorks {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        for _ in 0..1000 {
            let result = next.run(call).await;
            if !result.is_error() {
                return result;
            }
        }
        Output::text("never interrupted").into()
    }
}

#[tokio::test]
async fn cancelling_ends_a_middleware_that_loops_and_says_that_the_tool_had_started() {
    let tools = registry([work_tool().with_needs_approval(true)])
        .with_approver(|_| async { true })
        .with_middleware(UntilItWorks);
    let ctx = context();
    let cancel = async {
        while runs(&ctx) == 0 {
            tokio::task::yield_now().await;
        }
        ctx.cancel();
    };
    let (result, ()) = tokio::join!(tools.call("work", r#"{"ending": "hang"}"#, &ctx), cancel);
    let (kind, text) = failure(&result);
    assert_eq!(kind, ErrorKind::Cancelled);
    assert!(text.contains("it may have done some or all"), "{text}");
}

#[tokio::test]
async fn a_refusal_after_an_attempt_says_that_the_tool_has_run() {
    let once = toolwright::policy::RateLimit::new(1, std::time::Duration::from_secs(60));
    let tools = registry([work_tool()])
        .with_middleware(Layer::Times(2))
        .with_middleware(once);
    let result = tools.call("work", "{}", &context()).await;
    let start = "Error: Tool 'work' was refused after an earlier attempt had run: ";
    assert!(result.text().starts_with(start), "{result:?}");
}
