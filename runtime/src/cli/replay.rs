//! The `replay` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Failure, Tags, block_on, print};
use crate::platform::print_error;
use crate::recording::{Difference, Replay};
use crate::{Registry, ToolContext};

#[derive(Debug, Args)]
#[doc(hidden)]
pub struct ReplayFlags {
    /// The recording, as `serve --record` writes it
    file: PathBuf,
    #[command(flatten)]
    tags: Tags,
    /// Do not compare this field of a result, such as `created_at` or `order.id`, or with a tool's
    /// name its whole result; repeat it for several
    #[arg(long = "ignore", value_name = "FIELD")]
    ignored: Vec<String>,
    /// Also run the tools that are not read-only, with all their effects
    #[arg(long)]
    run_all_tools: bool,
}

pub(super) fn replay(
    registry: &Registry,
    ctx: &ToolContext,
    flags: ReplayFlags,
) -> Result<ExitCode, Failure> {
    let registry = &registry.filter(&flags.tags.filter());
    let mut replay = Replay::new(flags.file).with_context(ctx.clone());
    replay = flags.ignored.into_iter().fold(replay, Replay::ignore);
    if flags.run_all_tools {
        replay = replay.run_all_tools();
    }
    // If standard output fails, printing the summary says so.
    let show = |difference: &Difference| drop(print(&difference.to_string()));
    let report = block_on(replay.run_reporting(registry, show))?
        .map_err(|error| Failure::Usage(error.to_string()))?;
    for warning in report.warnings() {
        print_error!("warning: {warning}");
    }
    print(&report.summary())?;
    Ok(ExitCode::from(u8::from(report.differing() > 0)))
}
