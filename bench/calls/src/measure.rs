//! Instructions come from callgrind and allocations from DHAT, each as the difference between a
//! process that makes the calls and one that only sets up. Time is measured in this process.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{subjects, workloads};

pub const CHILD: &str = "--child";

const TIMED_RUNS: usize = 9;

/// For one call.
pub struct Cost {
    pub instructions: f64,
    pub nanoseconds: f64,
    pub allocations: f64,
    pub answer: String,
}

pub fn cost(subject: &str, workload: &str, calls: u32) -> Result<Cost> {
    let program = std::env::current_exe()?;
    let child = |tool, calls: u32| {
        valgrind(
            tool,
            &program,
            &[CHILD, subject, workload, &calls.to_string()],
        )
    };
    let busy = child("callgrind", calls)?;
    let idle = child("callgrind", 0)?;
    let instructions = (figure(&busy, "refs:")? - figure(&idle, "refs:")?) / f64::from(calls);
    let busy = child("dhat", calls)?;
    let idle = child("dhat", 0)?;
    let allocations = (figure(&busy, "bytes in")? - figure(&idle, "bytes in")?) / f64::from(calls);

    let first = subjects::run(subject, &workloads::named(workload)?, 1)?;
    let mut cost = Cost {
        instructions,
        nanoseconds: f64::INFINITY,
        allocations,
        answer: first.last_answer,
    };
    for _ in 0..TIMED_RUNS {
        cost.time_again(subject, workload, calls)?;
    }
    Ok(cost)
}

impl Cost {
    /// Keeps the fastest time so far.
    pub fn time_again(&mut self, subject: &str, workload: &str, calls: u32) -> Result<()> {
        let run = subjects::run(subject, &workloads::named(workload)?, calls)?;
        let nanoseconds = run.elapsed.as_nanos() as f64 / f64::from(calls);
        self.nanoseconds = self.nanoseconds.min(nanoseconds);
        Ok(())
    }
}

pub fn instructions(program: impl AsRef<OsStr>, arguments: &[&str]) -> Result<f64> {
    figure(&valgrind("callgrind", program, arguments)?, "refs:")
}

/// The summary that the tool prints.
fn valgrind(tool: &str, program: impl AsRef<OsStr>, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("valgrind");
    command
        .args([
            format!("--tool={tool}"),
            format!("--{tool}-out-file=/dev/null"),
        ])
        .arg(program)
        .args(arguments);
    let output = command
        .output()
        .context("cannot start valgrind; is it installed?")?;
    let summary = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{command:?} failed:\n{summary}");
    Ok(summary)
}

/// The number after the first `label`.
fn figure(summary: &str, label: &str) -> Result<f64> {
    let number = summary
        .split_once(label)
        .and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(number
        .with_context(|| format!("no {label:?} in:\n{summary}"))?
        .replace(',', "")
        .parse()?)
}
