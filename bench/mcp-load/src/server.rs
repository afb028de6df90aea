//! The server under load, and the readings taken of it.

use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use toolwright::mcp::{Endpoint, Server};
use toolwright::{Progress, Registry, State, ToolContext, tool};

/// The argument that makes this program the server.
pub const ROLE: &str = "--server";
pub const TOKEN: &str = "load-test";

#[derive(Serialize, JsonSchema)]
struct Receipt {
    double: u64,
    label: String,
}

/// Double a number, and repeat a label.
#[tool]
async fn double(
    #[arg(min = 1)] number: u64,
    label: String,
    runs: State<AtomicU64>,
    ctx: &ToolContext,
) -> Receipt {
    runs.fetch_add(1, Ordering::Relaxed);
    ctx.report_progress(Progress::new(1).with_message(&label));
    tokio::task::yield_now().await;
    Receipt {
        double: number * 2,
        label,
    }
}

/// Say how often `double` has run.
#[tool]
async fn runs(runs: State<AtomicU64>) -> u64 {
    runs.load(Ordering::Relaxed)
}

pub async fn serve() -> Result<()> {
    let ctx = ToolContext::new().with_state(AtomicU64::new(0));
    let endpoint = Endpoint::with_token(([127, 0, 0, 1], 0).into(), TOKEN)?;
    let server = Server::new(Registry::discover()?).with_context(ctx);
    let listener = server.bind(endpoint).await?;
    println!("{}", listener.url());
    listener.serve().await;
    Ok(())
}

pub struct ServerProcess {
    pub url: String,
    child: Child,
}

impl ServerProcess {
    pub async fn start() -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(ROLE).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        let url = lines
            .next_line()
            .await?
            .context("the server did not start")?;
        Ok(Self { url, child })
    }

    fn read(&self, file: &str) -> Result<String> {
        let pid = self.child.id().context("the server has ended")?;
        Ok(std::fs::read_to_string(format!("/proc/{pid}/{file}"))?)
    }

    pub fn resident_kib(&self) -> Result<u64> {
        let status = self.read("status")?;
        let field = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        Ok(field
            .context("no VmRSS")?
            .trim_end_matches("kB")
            .trim()
            .parse()?)
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = self.read("stat")?;
        let (_, after_name) = stat.rsplit_once(") ").context("no name")?;
        // User and system time, in hundredths of a second.
        let ticks = after_name
            .split(' ')
            .skip(11)
            .take(2)
            .map(str::parse::<u64>);
        Ok(Duration::from_millis(ticks.sum::<Result<u64, _>>()? * 10))
    }
}
