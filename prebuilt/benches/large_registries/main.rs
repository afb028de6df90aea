//! Tool search and code mode: what they cost, and how often a search finds the right tool.
//!
//!     cargo bench -p toolwright-prebuilt --features embed-local,js --bench large_registries [-- scale | calls | recall]
//!
//! It needs ToolE, under `TOOLWRIGHT_TEST_DATA`, and fails if a figure is past its bound.

mod toole;

use std::error::Error;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::{Value, json};
use toolwright::{Filter, Provider, Registry, Tool, ToolContext, tool};
use toolwright_prebuilt::js;
use toolwright_prebuilt::memory::{EmbeddingRanker, LocalEmbedder};

use self::toole::ToolE;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 7;
const SEARCHES: usize = 200;
const CALLS: u32 = 1000;

fn ensure(holds: bool, bound: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(format!("past its bound: {bound}").into())
    }
}

fn microseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64() * 1e6
}

fn fastest(mut run: impl FnMut() -> f64) -> f64 {
    (0..RUNS).map(|_| run()).fold(f64::INFINITY, f64::min)
}

/// Copies of ToolE's tools, so that a word is as common among 10,000 as among real ones.
fn copies(toole: &ToolE, count: usize) -> Result<Registry> {
    let mut registry = Registry::new();
    for (n, tool) in toole
        .registry
        .tools()
        .into_iter()
        .cycle()
        .take(count)
        .enumerate()
    {
        registry.register(tool.clone().with_name(format!("{}_{n}", tool.name()))?)?;
    }
    Ok(registry)
}

/// The least that scoring every tool takes: its words are split already, and are only compared.
fn scan(words_by_tool: &[Vec<String>], query: &str) -> Option<usize> {
    let query = words(query);
    let shared = |own: &Vec<String>| {
        query
            .iter()
            .filter(|word| own.binary_search(word).is_ok())
            .count()
    };
    words_by_tool.iter().map(shared).max()
}

fn words(text: &str) -> Vec<String> {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 3);
    let mut words = Vec::from_iter(words.map(str::to_lowercase));
    words.sort();
    words.dedup();
    words
}

fn scale(toole: &ToolE) -> Result<()> {
    println!(
        "| Tools | Building the index, a tool | A search | In a new filtered copy | Scoring every tool | Tools that a filter is asked about | Definitions |"
    );
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    let queries = Vec::from_iter(
        toole
            .queries
            .iter()
            .step_by(toole.queries.len() / SEARCHES)
            .map(|(query, _)| query),
    );
    let a_search = |search: &dyn Fn(&str) -> usize| {
        fastest(|| microseconds(|| queries.iter().map(|query| search(query)).sum::<usize>()))
            / queries.len() as f64
    };
    let mut builds = Vec::new();
    for count in [1000, 10_000] {
        let mut fresh: Vec<_> = (0..=RUNS)
            .map(|_| copies(toole, count))
            .collect::<Result<_>>()?;
        let registry = fresh.remove(0);
        let mut fresh = fresh.iter();
        let build = fastest(|| microseconds(|| fresh.next().map(|it| it.search("weather", 5))))
            / count as f64;
        let search = a_search(&|query| registry.search(query, 5).len());

        let asked = Arc::new(AtomicUsize::new(0));
        let counter = asked.clone();
        let filter = Filter::from_fn(move |_| counter.fetch_add(1, Ordering::Relaxed) < usize::MAX);
        let filtered = a_search(&|query| registry.filter(&filter).search(query, 5).len());
        let asked = asked.load(Ordering::Relaxed) as f64 / (RUNS * queries.len()) as f64;

        let split = |tool: &Tool| words(&format!("{} {}", tool.name(), tool.description()));
        let words_by_tool = Vec::from_iter(registry.tools().into_iter().map(split));
        let scanning = a_search(&|query| scan(&words_by_tool, query).unwrap_or_default());

        let small = registry.with_tool_search(Filter::any_tag(["core"]));
        let sizes = Provider::ALL
            .iter()
            .map(|it| Ok(Value::from(small.definitions(*it)?).to_string().len()));
        let bytes = sizes
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .max()
            .unwrap_or_default();
        println!(
            "| {count} | {build:.1} µs | {search:.0} µs | {filtered:.0} µs ({:.2}x) | {scanning:.0} µs ({:.1}x) | {asked:.0} | {bytes} bytes |",
            filtered / search,
            scanning / search
        );
        ensure(
            search < scanning,
            "a search costs less than scoring every tool",
        )?;
        ensure(filtered < 1.5 * search, "a filtered copy shares the index")?;
        ensure(bytes < 2000, "the definitions are under 2 kB")?;
        builds.push(build);
    }
    ensure(
        builds[1] < 1.5 * builds[0],
        "the index builds in linear time",
    )
}

/// Add two numbers.
#[tool(register = false)]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

async fn calls() -> Result<()> {
    let mut registry = Registry::new();
    registry.register_all([add_tool(), js::sandboxed_js(Default::default())?])?;
    registry.register(js::run_code(&registry, Default::default())?)?;
    let ctx = ToolContext::new();
    let code = format!(
        "let sum = 0; for (let n = 0; n < {CALLS}; n++) sum = await tools.add({{a: sum, b: 1}}); return sum"
    );
    let mut warm = f64::INFINITY;
    let mut inner = f64::INFINITY;
    for _ in 0..RUNS {
        let start = Instant::now();
        for _ in 0..CALLS {
            registry
                .call("sandboxed_js", r#"{"code": "1 + 1"}"#, &ctx)
                .await
                .into_result()?;
        }
        warm = warm.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS));
        let start = Instant::now();
        let run = registry
            .call("run_code", json!({"code": code}), &ctx)
            .await
            .into_result()?;
        inner = inner.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS));
        ensure(
            run.parse::<Value>()?["result"] == CALLS,
            "every call is answered",
        )?;
    }
    println!(
        "A warm sandboxed_js call: {warm:.0} µs. A call from run_code: {inner:.0} µs ({:.2}x).",
        inner / warm
    );
    ensure(
        inner <= 2.0 * warm,
        "an inner call costs at most twice a warm one",
    )
}

async fn recall(mut toole: ToolE) -> Result<()> {
    let by_words = toole.recall_at_5().await?;
    println!(
        "Recall at 5 on {} queries, by words: {by_words:.3}",
        toole.queries.len()
    );
    toole.registry = toole
        .registry
        .with_ranker(EmbeddingRanker::new(LocalEmbedder::from_hub()));
    let ranked = toole.recall_at_5().await?;
    println!("With the local embedder: {ranked:.3}");
    ensure(
        by_words >= 0.62 && ranked >= 0.75,
        "recall is at least 0.62 and 0.75",
    )
}

#[tokio::main]
async fn main() -> Result<()> {
    js::init();
    let named = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    if is_wanted("scale") {
        scale(&ToolE::load()?)?;
    }
    if is_wanted("calls") {
        calls().await?;
    }
    if is_wanted("recall") {
        recall(ToolE::load()?).await?;
    }
    Ok(())
}
