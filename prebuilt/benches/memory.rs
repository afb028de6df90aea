//! Search time and recall of long-term memory, against an exact scan in the same store.
//!
//!     tests/with-postgres cargo bench -p toolwright-prebuilt --features memory-postgres --bench memory
//!
//! Name `sqlite` or `postgres` after `--` to run one store. The embedder is synthetic, so that the
//! figures are the store's own.

use std::error::Error;
use std::time::{Duration, Instant};

use fastrand::Rng;
use toolwright_prebuilt::memory::{
    EmbedError, Embedder, Entry, Memory, MemoryBuilder, Scope, Search,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIZES: [u64; 2] = [10_000, 100_000];
/// The memories of the user whose searches must not slow down.
const BYSTANDER_SIZE: u64 = 1000;
const DIMENSIONS: usize = 384;
const CLUSTERS: u64 = 200;
/// Leaves two members of a cluster with a similarity of about 0.6.
const SPREAD: f32 = 0.8;
const VOCABULARY: f64 = 20_000.0;
const QUERIES: u64 = 100;
const TOP: usize = 10;

/// Takes the number that a text begins with as the seed of a point in one of the clusters.
struct Clustered;

fn normal(seed: u64) -> impl Iterator<Item = f32> {
    let mut rng = Rng::with_seed(seed);
    (0..DIMENSIONS).map(move |_| {
        (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos()
    })
}

impl Embedder for Clustered {
    fn identity(&self) -> String {
        "clustered".to_owned()
    }

    async fn embed(&self, texts: &[String]) -> std::result::Result<Vec<Vec<f32>>, EmbedError> {
        let point = |text: &String| {
            let seed: u64 = text
                .split(' ')
                .next()
                .unwrap_or(text)
                .parse()
                .map_err(EmbedError::new)?;
            let centre = normal(u64::MAX - seed % CLUSTERS);
            Ok(centre
                .zip(normal(seed))
                .map(|(x, noise)| x + SPREAD * noise)
                .collect())
        };
        texts.iter().map(point).collect()
    }
}

/// The seed, then words whose frequencies fall off as they do in real text.
fn text(seed: u64, words: usize) -> String {
    let mut rng = Rng::with_seed(!seed);
    (0..words).fold(seed.to_string(), |text, _| {
        format!("{text} w{}", VOCABULARY.powf(rng.f64()) as u32)
    })
}

async fn fill(memory: &Memory, scope: &Scope, seeds: std::ops::Range<u64>) -> Result<Duration> {
    let started = Instant::now();
    let entries = seeds.map(|seed| Entry::new(text(seed, 12)).key(seed.to_string()));
    memory.store_all(scope, entries).await?;
    memory.flush().await?;
    Ok(started.elapsed())
}

fn query(number: u64, words: usize) -> Search {
    Search::new(text(1_000_000_000 + number, words)).limit(TOP)
}

/// The median in milliseconds, over queries that have four words as well as a vector.
async fn time(memory: &Memory, scope: &Scope, exact: bool) -> Result<f64> {
    let mut times = Vec::new();
    for number in 0..QUERIES {
        let started = Instant::now();
        memory.search(scope, query(number, 4).exact(exact)).await?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

/// Over queries without words, which would find the same memories either way.
async fn recall(memory: &Memory, scope: &Scope) -> Result<f64> {
    let mut shared = 0;
    for number in 0..QUERIES {
        let exact = memory.search(scope, query(number, 0).exact(true)).await?;
        let found = memory.search(scope, query(number, 0)).await?;
        shared += found
            .iter()
            .filter(|hit| exact.iter().any(|best| best.id == hit.id))
            .count();
    }
    Ok(shared as f64 / (QUERIES as f64 * TOP as f64))
}

async fn measure(store: &str, builder: MemoryBuilder) -> Result<()> {
    let memory = builder.embedder(Clustered).open().await?;
    let (large, bystander) = (Scope::user("large"), Scope::user("bystander"));
    fill(
        &memory,
        &bystander,
        500_000_000..500_000_000 + BYSTANDER_SIZE,
    )
    .await?;
    let alone = time(&memory, &bystander, false).await?;
    println!("| {store} | 0 | | | | | | {alone:.1} |");
    let mut stored = 0;
    for size in SIZES {
        let filling = fill(&memory, &large, stored..size).await?.as_secs_f64();
        stored = size;
        let recall = recall(&memory, &large).await?;
        let indexed = time(&memory, &large, false).await?;
        let exact = time(&memory, &large, true).await?;
        let beside = time(&memory, &bystander, false).await?;
        println!(
            "| {store} | {size} | {filling:.0} | {indexed:.1} | {exact:.1} | {:.2} | {recall:.3} | {beside:.1} |",
            indexed / exact
        );
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let is_wanted = |store: &str| named.is_empty() || named.iter().any(|name| name == store);
    println!(
        "| Store | Memories | Loading, s | Search, ms | Exact, ms | Ratio | Recall at {TOP} | Another user, ms |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    if is_wanted("sqlite") {
        let directory = tempfile::tempdir()?;
        measure("SQLite", Memory::sqlite(directory.path().join("memory.db"))).await?;
    }
    #[cfg(feature = "memory-postgres")]
    if is_wanted("postgres") {
        let url = std::env::var("TOOLWRIGHT_TEST_POSTGRES")
            .map_err(|_| "run this under tests/with-postgres")?;
        let schema = format!("bench_{}", std::process::id());
        measure("PostgreSQL", Memory::postgres(url, schema)).await?;
    }
    Ok(())
}
