//! One table of calls, each of which must come out the same by every route to a tool, under every
//! policy, and for a sync and an async function. This program is also the sandbox's worker.

mod case;
mod policy;
mod route;
mod table;
mod tools;

#[allow(dead_code)]
#[path = "../providers/awkward.rs"]
mod awkward;
#[allow(dead_code)]
#[path = "../mcp/wire.rs"]
mod mcp;
#[allow(dead_code)]
#[path = "../providers/wire.rs"]
mod wire;
#[path = "../providers/wire_stream.rs"]
mod wire_stream;

use std::fmt::Debug;
use std::process::ExitCode;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use toolwright::{ErrorKind, ToolContext, ToolError, ToolResult};

use case::{Case, Expected, Stage};
use policy::{Log, Policy};
use route::{Answer, Client, Route};
use tools::Style;

fn main() -> ExitCode {
    toolwright::sandbox::init(|| match env::args().nth(1).as_deref() {
        Some("Sync") => tools::registry(Style::Sync),
        _ => tools::registry(Style::Async),
    });
    let mut trials = Vec::new();
    for route in Route::all() {
        for style in [Style::Sync, Style::Async] {
            let name = format!("every_case_comes_out_the_same::{route:?}::{style:?}");
            let run = move || tokio::runtime::Runtime::new()?.block_on(try_table(route, style));
            let trial = Trial::test(name, run);
            if !route.needs_bubblewrap() {
                trials.push(trial);
            } else if cfg!(target_os = "linux") {
                trials.push(trial.with_kind("needs bubblewrap").with_ignored_flag(true));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

async fn try_table(route: Route, style: Style) -> Result<(), Failed> {
    let workspace = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let runs = workspace.path().canonicalize()?.join("runs");
    let ctx = ToolContext::new().with_config(tools::RUNS_FILE, runs.to_str());
    let mut cases = table::cases();
    cases.retain(|case| route.carries(case.form));
    assert!(cases.len() >= 60, "only {} cases", cases.len());

    let mut failures = Vec::new();
    for policy in Policy::ALL {
        let log = Log::default();
        let registry = policy.apply(tools::registry(style), &log);
        let mut client = Client::new(route, registry, &ctx, style, workspace.path()).await;
        for case in &cases {
            // On a busy machine the time can run out before the function has begun.
            let can_be_late = case.expected(policy).kind == Some(ErrorKind::Timeout);
            let attempts = if can_be_late { 20 } else { 1 };
            let mut compared = Ok(());
            for _ in 0..attempts {
                fs::write(&runs, "")?;
                let answer = client.call(case).await;
                let runs = fs::read_to_string(&runs)?;
                let runs = runs.lines().filter(|tool| *tool == case.tool).count();
                compared = compare(route, case, policy, answer, runs, &log);
                if compared.is_ok() {
                    break;
                }
            }
            if let Err(difference) = compared {
                failures.push(format!("{case}, with {policy:?}: {difference}"));
            }
        }
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("\n").into())
    }
}

fn compare(
    route: Route,
    case: &Case,
    policy: Policy,
    answer: Result<Answer, String>,
    runs: usize,
    log: &Log,
) -> Result<(), String> {
    let (steps, heard) = log.take();
    let answer = answer?;
    let expected = case.expected(policy);
    same("the text", &answer.text, &expected.text(case.tool))?;
    same("is_error", answer.is_error, expected.kind.is_some())?;
    same("the steps", steps, policy.steps(expected.stage))?;
    same("the runs", runs, (expected.stage == Stage::Function).into())?;
    // What a route does not show its client, it still shows the hook.
    for result in answer.result.iter().chain(&heard) {
        compare_details(result, expected, route.keeps_types_of(case))?;
    }
    Ok(())
}

fn compare_details(
    result: &ToolResult,
    expected: &Expected,
    has_types: bool,
) -> Result<(), String> {
    let kind = result.error().map(ToolError::kind);
    same("the kind", kind, expected.kind)?;
    if !has_types {
        return Ok(());
    }
    let repairs = result.repairs().iter();
    let repairs = repairs.map(|repair| (repair.path(), repair.kind()));
    same("the repairs", &repairs.collect(), &expected.repairs)
}

fn same<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Result<(), String> {
    if found == expected {
        Ok(())
    } else {
        Err(format!(
            "{what}\n     found {found:?}\n  expected {expected:?}"
        ))
    }
}
