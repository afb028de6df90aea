//! How much memory arguments take, whatever their shape, and a replay, whatever its length. This is a program of its own, with one
//! test at a time, because it counts all that the process allocates. It is also the sandbox's worker.

#[allow(dead_code)]
mod wire;

use std::collections::BTreeMap;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use peak_alloc::PeakAlloc;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::mcp::{Endpoint, Server};
use toolwright::recording::{Recorder, Replay};
use toolwright::sandbox::{self, Local};
use toolwright::{Registry, ToolContext, tool};

use wire::{Pipe, call, post, text};

#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;

const BYTES: usize = 1 << 20;
const MAX_MEMORY_PER_BYTE: usize = 40;

#[derive(Deserialize, JsonSchema)]
struct Row {
    #[serde(rename = "n")]
    _n: Option<u8>,
}

/// Count numbers.
#[tool]
async fn numbers(values: Vec<u8>) -> usize {
    values.len()
}

/// Count lists.
#[tool]
fn lists(values: Vec<Box<[u8]>>) -> usize {
    values.len()
}

/// Count nested lists.
#[tool]
async fn nests(values: Vec<[[[[u8; 1]; 1]; 1]; 1]>) -> usize {
    values.len()
}

/// Count objects.
#[tool]
fn rows(values: Vec<Row>) -> usize {
    values.len()
}

/// Count maps.
#[tool]
async fn maps(values: Vec<BTreeMap<String, u8>>) -> usize {
    values.len()
}

/// Give the most memory that this process has held since it was last asked.
#[tool]
async fn peak() -> usize {
    let peak = MEMORY.peak_usage();
    MEMORY.reset_peak_usage();
    peak
}

/// A tool, the item that fills its list, and whether the tool then runs.
fn shapes() -> Vec<(&'static str, String, bool)> {
    let long_key = |value| format!(r#"{{"{}":{value}}}"#, "k".repeat(1000));
    vec![
        ("numbers", "0".into(), true),
        ("lists", "[0]".into(), true),
        ("nests", "[[[[0]]]]".into(), true),
        ("rows", "{}".into(), true),
        ("maps", long_key("0"), true),
        // Repaired.
        ("numbers", r#""0""#.into(), true),
        ("lists", r#""[0]""#.into(), true),
        ("rows", r#"{"n":""}"#.into(), true),
        ("maps", long_key(r#""0""#), true),
        // Refused.
        ("numbers", "[0]".into(), false),
        ("numbers", "[".repeat(60) + &"]".repeat(60), false),
        ("lists", "0".into(), false),
        ("rows", r#"{"":0}"#.into(), false),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Direct,
    McpStdio,
    McpHttp,
    Sandbox,
}

fn main() -> ExitCode {
    sandbox::init(Registry::discover);
    let trial = |route| {
        let run = move || tokio::runtime::Runtime::new()?.block_on(measure(route));
        Trial::test(
            format!("arguments_take_at_most_40_bytes_a_byte::{route:?}"),
            run,
        )
    };
    let mut trials = Vec::from([Route::Direct, Route::McpStdio, Route::McpHttp].map(trial));
    if cfg!(target_os = "linux") {
        let sandboxed = trial(Route::Sandbox).with_kind("needs bubblewrap");
        trials.push(sandboxed.with_ignored_flag(true));
    }
    trials.push(Trial::test("a_recording_replays_in_flat_memory", replay));
    let mut arguments = Arguments::from_args();
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Count some numbers.
#[tool(read_only)]
async fn count(values: Vec<u8>) -> usize {
    values.len()
}

/// A tenth of the calls differ, since differences must not pile up either.
fn replay() -> Result<(), Failed> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let registry = Registry::discover()?;
    let peak_for = |calls: usize| -> Result<usize, Failed> {
        let file = tempfile::NamedTempFile::new()?;
        let recorder = Recorder::append_to(file.path())?;
        let recorded = registry.clone().with_hook(recorder.clone());
        for number in 0..calls {
            let ctx = ToolContext::new().with_user_id(format!("user-{number}"));
            let values = json!({"values": vec![7; number % 10]});
            let _ = runtime.block_on(recorded.call("count", &values, &ctx));
        }
        recorder.flush()?;
        let text = std::fs::read_to_string(&file)?;
        std::fs::write(&file, text.replace(r#""result":"3""#, r#""result":"4""#))?;

        MEMORY.reset_peak_usage();
        let before = MEMORY.current_usage();
        let report = runtime.block_on(Replay::new(file.path()).run(&registry))?;
        assert_eq!((report.ran(), report.differing()), (calls, calls / 10));
        Ok(MEMORY.peak_usage() - before)
    };
    let few = peak_for(2000)?;
    let many = peak_for(100_000)?;
    println!("2,000 calls peak at {few} bytes, and 100,000 at {many}");
    assert!(many <= few + few / 10);
    Ok(())
}

async fn measure(route: Route) -> Result<(), Failed> {
    let mut registry = Registry::discover()?;
    let ctx = ToolContext::new();
    let workspace = tempfile::tempdir()?;
    if route == Route::Sandbox {
        registry = registry.with_sandbox(Local::new(workspace.path()));
    }
    let server = Server::new(registry.clone());
    let listener = server.bind(Endpoint::loopback(0)).await?;
    let url = listener.url();
    tokio::spawn(listener.serve());

    let mut failures = Vec::new();
    for (tool, item, runs) in shapes() {
        let count = BYTES / (item.len() + 1);
        let arguments = format!(r#"{{"values":[{}]}}"#, vec![&*item; count].join(","));
        let request = call(1, tool, json!("?"));
        let line = request.to_string().replace(r#""?""#, &arguments) + "\n";
        let mut pipe = Pipe::to(&server);

        let _ = registry.call("peak", "{}", &ctx).await;
        MEMORY.reset_peak_usage();
        let before = MEMORY.current_usage();
        let answer = match route {
            Route::Direct | Route::Sandbox => {
                let result = registry.call(tool, &arguments, &ctx).await;
                result.text().to_owned()
            }
            Route::McpStdio => {
                pipe.write(&line).await;
                text(&pipe.receive().await).to_owned()
            }
            Route::McpHttp => {
                let response = post(&url, &request).body(line.clone()).send().await?;
                text(&response.json::<Value>().await?).to_owned()
            }
        };
        let mut used = MEMORY.peak_usage() - before;
        if route == Route::Sandbox {
            let in_worker = registry.call("peak", "{}", &ctx).await;
            used = used.max(in_worker.text().parse()?);
        }

        if runs {
            assert_eq!(answer, count.to_string());
        } else {
            assert!(
                answer.contains("invalid arguments:\n- values[0]"),
                "{answer}"
            );
        }
        let ratio = used.div_ceil(arguments.len());
        if ratio > MAX_MEMORY_PER_BYTE {
            failures.push(format!("{tool} of {item:.20}: {ratio} bytes a byte"));
        }
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("\n").into())
    }
}
