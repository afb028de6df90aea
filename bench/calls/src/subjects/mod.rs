//! The ways from a tool's name and JSON text to JSON text.

mod by_hand;
mod with_rig;
mod with_rmcp;
mod with_tools_rs;
mod with_toolwright;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use crate::workloads::Workload;

pub const FLOOR: &str = "floor";
pub const TOOLWRIGHT: &str = "Toolwright";
pub const HOOKED: &str = "Toolwright with a hook";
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
            TOOLWRIGHT => repeat(with_toolwright::Tools::new(false)?, workload, times).await,
            HOOKED => repeat(with_toolwright::Tools::new(true)?, workload, times).await,
            "Value and jsonschema" => repeat(by_hand::Validated::new()?, workload, times).await,
            "tools-rs" => repeat(with_tools_rs::Tools::new(), workload, times).await,
            "rmcp" => repeat(with_rmcp::Tools::new(), workload, times).await,
            "rig" => repeat(with_rig::Tools::new(), workload, times).await,
            _ => bail!("there is no subject named {subject}"),
        }
    })
}

async fn repeat(mut subject: impl Subject, workload: &Workload, times: u32) -> Result<Run> {
    let (mut last_answer, start) = (String::new(), Instant::now());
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
