//! The server under load, and the readings taken of it.

use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use toolwright::mcp::{Access, Denied, Endpoint, Server};
use toolwright::{Filter, Progress, Registry, State, ToolContext, tool};

/// The argument that makes this program the server.
pub const ROLE: &str = "--server";
/// After [`ROLE`], makes it tell users apart. A user's token is their id.
pub const WITH_ACCESS: &str = "--with-access";
const TOOLS: usize = 1000;

/// The state that access gives a request.
struct Account(String);

#[derive(Serialize, JsonSchema)]
struct Receipt {
    double: u64,
    label: String,
    /// As the context has it, and as the state does.
    user: [Option<String>; 2],
}

/// Double a number, and repeat a label.
#[tool(tags = ["staff"], taints)]
async fn double(
    #[arg(min = 1)] number: u64,
    label: String,
    runs: State<AtomicU64>,
    account: Option<State<Account>>,
    ctx: &ToolContext,
) -> Receipt {
    runs.fetch_add(1, Ordering::Relaxed);
    ctx.report_progress(Progress::new(1).with_message(&label));
    tokio::task::yield_now().await;
    Receipt {
        double: number * 2,
        label,
        user: [
            ctx.user_id().map(str::to_owned),
            account.map(|account| account.0.clone()),
        ],
    }
}

/// Say how often `double` has run.
#[tool(tags = ["staff"])]
async fn runs(runs: State<AtomicU64>) -> u64 {
    runs.load(Ordering::Relaxed)
}

pub async fn serve(has_access: bool) -> Result<()> {
    let ctx = ToolContext::new().with_state(AtomicU64::new(0));
    let mut registry = Registry::discover()?;
    for number in registry.names().len()..TOOLS {
        let tool = double_tool().with_name(format!("double_{number}"))?;
        registry.register(tool.with_tags([format!("team_{}", number % 20)]))?;
    }
    let mut server = Server::new(registry).with_context(ctx);
    if has_access {
        server = server.with_access(|request| async move {
            let header = request
                .headers
                .get("authorization")
                .and_then(|value| value.to_str().ok());
            let user = header.and_then(|header| header.strip_prefix("Bearer "));
            let user = user.ok_or_else(Denied::unauthorized)?;
            let access = Access::user(user).with_filter(Filter::any_tag(["team_7", "staff"]));
            Ok(access.with_state(Account(user.to_owned())))
        });
    }
    let listener = server.bind(Endpoint::loopback(0)).await?;
    println!("{}", listener.url());
    listener.serve().await;
    Ok(())
}

pub struct ServerProcess {
    pub url: String,
    pub has_access: bool,
    child: Child,
}

impl ServerProcess {
    pub async fn start(has_access: bool) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(ROLE).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.args(has_access.then_some(WITH_ACCESS)).spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        let url = lines
            .next_line()
            .await?
            .context("the server did not start")?;
        Ok(Self {
            url,
            has_access,
            child,
        })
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
