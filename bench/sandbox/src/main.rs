//! What a call costs in the sandbox and in the JavaScript worker. Needs bubblewrap.
//!
//!     cargo run --release -p sandbox-cost

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use toolwright::mcp::Endpoint;
use toolwright::sandbox::{self, Local, Remote};
use toolwright::{Registry, ToolContext, tool};
use toolwright_prebuilt::js::{self, JsOptions};

const WARM_CALLS: usize = 5000;
const COLD_CALLS: usize = 50;
const TOKEN: &str = "benchmark";

/// Add two numbers.
#[tool]
async fn add(a: i32, b: i32) -> i64 {
    i64::from(a) + i64::from(b)
}

/// A tool's name, its arguments and the right answer.
struct Workload(&'static str, &'static str, &'static str);

const ADD: Workload = Workload("add", r#"{"a":2,"b":3}"#, "5");
const SCRIPT: Workload = Workload(
    "sandboxed_js",
    r#"{"code":"1+1"}"#,
    r#"{"result":2,"logs":[]}"#,
);

#[tokio::main]
async fn main() -> Result<()> {
    sandbox::init(Registry::discover);
    js::init();
    ensure!(!cfg!(debug_assertions), "build with --release");

    let local = || Ok(Registry::discover()?.with_sandbox(Local::new(env!("CARGO_MANIFEST_DIR"))));
    let endpoint = Endpoint::with_token(([127, 0, 0, 1], 0).into(), TOKEN)?;
    let listener = sandbox::bind(&local()?, endpoint).await?;
    let remote = Registry::discover()?.with_sandbox(Remote::new(listener.url(), TOKEN));
    tokio::spawn(listener.serve());
    let javascript = || {
        let mut registry = Registry::new();
        registry.register(js::sandboxed_js(JsOptions::default())?)?;
        Ok(registry)
    };

    println!("| Call | Median, ms | 99th percentile, ms |\n|---|--:|--:|");
    report(
        "`add` on the host",
        warm(&Registry::discover()?, &ADD).await?,
    );
    report(
        "`add` in a local worker, warm",
        warm(&local()?, &ADD).await?,
    );
    report("`add` in a local worker, cold", cold(local, &ADD).await?);
    report(
        "`add` in a remote worker on loopback, warm",
        warm(&remote, &ADD).await?,
    );
    report(
        "`sandboxed_js` on `1+1`, warm",
        warm(&javascript()?, &SCRIPT).await?,
    );
    report(
        "`sandboxed_js` on `1+1`, cold",
        cold(javascript, &SCRIPT).await?,
    );
    Ok(())
}

async fn time(
    registry: &Registry,
    Workload(name, arguments, answer): &Workload,
) -> Result<Duration> {
    let ctx = ToolContext::new();
    let start = Instant::now();
    let result = registry.call(name, *arguments, &ctx).await;
    let elapsed = start.elapsed();
    ensure!(result.text() == *answer, "{name} gave {}", result.text());
    Ok(elapsed)
}

async fn warm(registry: &Registry, workload: &Workload) -> Result<Vec<Duration>> {
    time(registry, workload).await?;
    let mut times = Vec::new();
    for _ in 0..WARM_CALLS {
        times.push(time(registry, workload).await?);
    }
    Ok(times)
}

/// The first call of each new registry, which starts its worker.
async fn cold(build: impl Fn() -> Result<Registry>, workload: &Workload) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    for _ in 0..COLD_CALLS {
        times.push(time(&build()?, workload).await?);
        // Lets the last worker finish ending.
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(times)
}

fn report(label: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let [median, tail] =
        [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1e3);
    println!("| {label} | {median:.4} | {tail:.4} |");
}
