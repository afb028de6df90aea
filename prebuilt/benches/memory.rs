//! Search time and recall of long-term memory, against an exact scan in the same store.
//!
//!     scripts/with-postgres cargo bench -p toolwright-prebuilt --features memory-postgres --bench memory
//!
//! Name `sqlite` or `postgres` after `--` to run one store. The embedder is synthetic, so that the
//! figures are the store's own.

use std::error::Error;
use std::ops::Range;
use std::time::{Duration, Instant};

use fastrand::Rng;
use toolwright_prebuilt::memory::{
    EmbedError, Embedder, Entry, Memory, MemoryBuilder, Scope, Search,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIZES: [u64; 2] = [10_000, 100_000];
/// The memories of the user whose searches must not slow down.
const OTHER_USER_SEEDS: Range<u64> = 500_000_000..500_001_000;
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

async fn fill(memory: &Memory, scope: &Scope, seeds: Range<u64>) -> Result<Duration> {
    let started = Instant::now();
    let entries = seeds.map(|seed| Entry::new(text(seed, 12)).key(seed.to_string()));
    memory.store_all(scope, entries).await?;
    memory.flush().await?;
    Ok(started.elapsed())
}

fn query(number: u64, words: usize) -> Search {
    Search::new(text(1_000_000_000 + number, words)).limit(TOP)
}

/// The median time of each way to search, in milliseconds, over queries that have four words as
/// well as a vector. The ways take turns, so that other load on the machine slows them alike.
async fn medians(ways: [(&Memory, &Scope, bool); 2]) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for number in 0..QUERIES {
        for ((memory, scope, exact), times) in ways.iter().zip(&mut times) {
            let started = Instant::now();
            memory.search(scope, query(number, 4).exact(*exact)).await?;
            times.push(started.elapsed());
        }
    }
    Ok(times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    }))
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

/// `place` gives a new store for each name.
async fn measure(store: &str, place: impl Fn(&str) -> MemoryBuilder) -> Result<()> {
    let shared = place("shared").embedder(Clustered).open().await?;
    let private = place("private").embedder(Clustered).open().await?;
    let large = Scope::user("large");
    let other_user = Scope::user("other_user");
    for memory in [&shared, &private] {
        fill(memory, &other_user, OTHER_USER_SEEDS).await?;
    }
    let mut stored = 0;
    for size in SIZES {
        let filling = fill(&shared, &large, stored..size).await?.as_secs_f64();
        stored = size;
        let recall = recall(&shared, &large).await?;
        let [indexed, exact] = medians([(&shared, &large, false), (&shared, &large, true)]).await?;
        let [beside, alone] = medians([
            (&shared, &other_user, false),
            (&private, &other_user, false),
        ])
        .await?;
        let ratio = indexed / exact;
        println!(
            "| {store} | {size} | {filling:.0} | {indexed:.1} | {exact:.1} | {ratio:.2} \
             | {recall:.3} | {beside:.1} | {alone:.1} |"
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
        "| Store | Memories | Loading, s | Search, ms | Exact, ms | Ratio | Recall at {TOP} \
         | Another user, ms | That user alone, ms |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    if is_wanted("sqlite") {
        let directory = tempfile::tempdir()?;
        measure("SQLite", |name| Memory::sqlite(directory.path().join(name))).await?;
    }
    #[cfg(feature = "memory-postgres")]
    if is_wanted("postgres") {
        let url = std::env::var("TOOLWRIGHT_TEST_POSTGRES")
            .map_err(|_| "run this under scripts/with-postgres")?;
        let schema = |name: &str| format!("bench_{name}_{}", std::process::id());
        measure("PostgreSQL", |name| Memory::postgres(&url, schema(name))).await?;
    }
    Ok(())
}
