//! Holds 64 HTTP clients, as 1,000 users, against an MCP server of 1,000 tools in another process.
//! Fails if any reply is wrong, lost or another user's, if the server's memory keeps growing, or if
//! access adds more than 15% to a call. Linux only, since it reads `/proc`.
//!
//! Usage: `mcp-load [CALLS]`, where the default is 100000.

mod client;
mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::task::JoinSet;

use client::Client;
use server::ServerProcess;

const CLIENTS: usize = 64;
const SAMPLES: u64 = 10;
/// Allowed between the second sample, when the pools are warm, and any later one. With no leak,
/// resident memory wanders by 4 MiB. Over 1,000,000 calls this is 10 bytes a call.
const MAX_GROWTH_KIB: u64 = 8192;
const MAX_COST_OF_ACCESS: f64 = 1.15;

#[derive(Default)]
struct Tally {
    latencies: Vec<Duration>,
    faults: Vec<anyhow::Error>,
    /// The number of a call, and the server's resident KiB after it.
    memory: Vec<(u64, u64)>,
}

#[tokio::main]
async fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some(server::ROLE) => server::serve(std::env::args().nth(2).is_some()).await,
        Some(calls) => measure(calls.parse()?).await,
        None => measure(100_000).await,
    }
}

async fn measure(calls: u64) -> Result<()> {
    ensure!(calls >= 1000, "make at least 1000 calls");
    let server = Arc::new(ServerProcess::start(true).await?);
    let next = Arc::new(AtomicU64::new(1));
    let mut clients = JoinSet::new();
    let start = Instant::now();
    for _ in 0..CLIENTS {
        clients.spawn(work(server.clone(), next.clone(), calls));
    }
    let mut all = Tally::default();
    for tally in clients.join_all().await {
        let tally = tally?;
        all.latencies.extend(tally.latencies);
        all.faults.extend(tally.faults);
        all.memory.extend(tally.memory);
    }
    let seconds = start.elapsed().as_secs_f64();
    let runs = Client::new(&server)?.runs().await?;
    all.latencies.sort_unstable();
    all.memory.sort_unstable();

    let percentile = |share: usize| all.latencies[(all.latencies.len() - 1) * share / 100];
    let memory: Vec<_> = all.memory.iter().map(|(_, kib)| *kib).collect();
    let expected_runs = (1..=calls).filter(|n| client::is_valid(*n)).count() as u64;
    println!("clients        {CLIENTS}, as {} users", client::USERS);
    println!("calls          {} in {seconds:.1} s", all.latencies.len());
    println!("calls a second {:.0}", calls as f64 / seconds);
    println!(
        "latency        median {:.1?}, 99% {:.1?}",
        percentile(50),
        percentile(99)
    );
    println!(
        "server CPU     {:.1?} a call",
        server.cpu_time()?.div_f64(calls as f64)
    );
    println!("wrong or lost  {}", all.faults.len());
    println!("tool runs      {runs} of {expected_runs} valid calls");
    println!("resident KiB   {memory:?}");

    if let Some(fault) = all.faults.into_iter().next() {
        return Err(fault.context("a reply was wrong or lost"));
    }
    ensure!(runs == expected_runs, "a tool ran too often or too seldom");
    let growth = memory[1..].iter().max().map_or(0, |most| most - memory[1]);
    ensure!(growth <= MAX_GROWTH_KIB, "memory grew by {growth} KiB");
    compare_with_no_access(calls).await
}

/// Both servers work at once, a call each in turn, so that the machine's noise falls on both alike.
async fn compare_with_no_access(calls: u64) -> Result<()> {
    let (with, without) =
        tokio::try_join!(ServerProcess::start(true), ServerProcess::start(false))?;
    let at_start = (with.cpu_time()?, without.cpu_time()?);
    let mut clients = JoinSet::new();
    for first in 1..=CLIENTS as u64 {
        let with = Client::new(&with)?;
        let without = Client::new(&without)?;
        clients.spawn(async move {
            for number in (first..=calls).step_by(CLIENTS) {
                with.check(number).await?;
                without.check(number).await?;
            }
            anyhow::Ok(())
        });
    }
    clients
        .join_all()
        .await
        .into_iter()
        .collect::<Result<()>>()?;
    let ratio = (with.cpu_time()? - at_start.0).div_duration_f64(without.cpu_time()? - at_start.1);
    println!("server CPU     {ratio:.2}x that of a server with no access");
    ensure!(ratio <= MAX_COST_OF_ACCESS, "access costs too much");
    Ok(())
}

async fn work(server: Arc<ServerProcess>, next: Arc<AtomicU64>, calls: u64) -> Result<Tally> {
    let client = Client::new(&server)?;
    let mut tally = Tally::default();
    loop {
        let number = next.fetch_add(1, Ordering::Relaxed);
        if number > calls {
            return Ok(tally);
        }
        let start = Instant::now();
        tally.faults.extend(client.check(number).await.err());
        tally.latencies.push(start.elapsed());
        if number.is_multiple_of(calls / SAMPLES) {
            tally.memory.push((number, server.resident_kib()?));
        }
    }
}
