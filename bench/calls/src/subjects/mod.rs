//! The ways from a tool's name and JSON text to JSON text.

mod by_hand;
mod over_mcp;
mod with_rig;
mod with_rmcp;
mod with_tools_rs;
mod with_toolwright;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use crate::workloads::Workload;
use over_mcp::{Client, Revision};
use with_toolwright::{PassOn, ReadArguments, Tools, Watch, registry};

pub const FLOOR: &str = "floor";
pub const TOOLWRIGHT: &str = "Toolwright";
pub const MIDDLEWARE: &str = "middleware";
pub const HOOK: &str = "hook";
pub const READING_HOOK: &str = "reading-hook";
pub const TRACED: &str = "traced";
pub const TRACED_FLOOR: &str = "traced-floor";
pub const MCP_2025: &str = "mcp-2025";
pub const MCP_2026: &str = "mcp-2026";
pub const RMCP_2025: &str = "rmcp-2025";
pub const RMCP_2026: &str = "rmcp-2026";
pub const PEERS: [&str; 4] = ["Value and jsonschema", "tools-rs", "rmcp", "rig"];

trait Subject {
    /// Passes the result's text to `read`, and says whether the call succeeded.
    async fn call(
        &mut self,
        tool: &'static str,
        arguments: &str,
        read: impl FnOnce(&str),
    ) -> Result<bool>;
}

pub struct Run {
    pub last_answer: String,
    pub elapsed: Duration,
}

pub fn run(subject: &str, workload: &Workload, times: u32) -> Result<Run> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    runtime.block_on(async {
        match subject {
            FLOOR => repeat(by_hand::Floor, workload, times).await,
            TOOLWRIGHT => repeat(Tools::new(registry()?), workload, times).await,
            MIDDLEWARE => {
                let tools = Tools::new(registry()?.with_middleware(PassOn));
                repeat(tools, workload, times).await
            }
            HOOK => repeat(Tools::new(registry()?.with_hook(Watch)), workload, times).await,
            READING_HOOK => {
                let tools = Tools::new(registry()?.with_hook(ReadArguments));
                repeat(tools, workload, times).await
            }
            TRACED => repeat_traced(Tools::new(registry()?), workload, times).await,
            TRACED_FLOOR => repeat_traced(by_hand::FloorInSpan, workload, times).await,
            MCP_2025 => {
                let client = Client::of_toolwright(Revision::Handshake, workload).await?;
                repeat(client, workload, times).await
            }
            MCP_2026 => {
                let client = Client::of_toolwright(Revision::Stateless, workload).await?;
                repeat(client, workload, times).await
            }
            RMCP_2025 => {
                let client = Client::of_rmcp(Revision::Handshake, workload).await?;
                repeat(client, workload, times).await
            }
            RMCP_2026 => {
                let client = Client::of_rmcp(Revision::Stateless, workload).await?;
                repeat(client, workload, times).await
            }
            "Value and jsonschema" => repeat(by_hand::Validated::new()?, workload, times).await,
            "tools-rs" => repeat(with_tools_rs::Tools::new(), workload, times).await,
            "rmcp" => repeat(with_rmcp::Tools::new(), workload, times).await,
            "rig" => repeat(with_rig::Tools::new(), workload, times).await,
            _ => bail!("there is no subject named {subject}"),
        }
    })
}

/// With a subscriber that formats the fields of each span, and writes nowhere.
async fn repeat_traced(subject: impl Subject, workload: &Workload, times: u32) -> Result<Run> {
    let subscriber = tracing_subscriber::fmt()
        .with_writer(std::io::sink)
        .finish();
    let installed = tracing::subscriber::set_default(subscriber);
    let run = repeat(subject, workload, times).await;
    drop(installed);
    // Or else the subjects that are timed later would still ask whether each span is wanted.
    tracing::callsite::rebuild_interest_cache();
    run
}

async fn repeat(mut subject: impl Subject, workload: &Workload, times: u32) -> Result<Run> {
    let mut last_answer = String::new();
    let start = Instant::now();
    for left in (0..times).rev() {
        let read = |answer: &str| {
            black_box(answer);
            if left == 0 {
                last_answer = answer.to_owned();
            }
        };
        let succeeded = subject
            .call(
                black_box(workload.tool),
                black_box(&workload.arguments),
                read,
            )
            .await?;
        ensure!(
            succeeded == workload.is_valid,
            "unexpected verdict: {last_answer}"
        );
    }
    Ok(Run {
        last_answer,
        elapsed: start.elapsed(),
    })
}
