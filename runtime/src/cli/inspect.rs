//! The `inspect` command.

use std::process::ExitCode;

use super::serve::stop_signal;
use super::{Failure, block_on, print};
use crate::inspect::Inspector;
use crate::mcp::Server;

pub(super) fn inspect(server: Server, port: u16) -> Result<ExitCode, Failure> {
    block_on(async {
        let stop = stop_signal()?;
        let inspector = Inspector::bind(server, port, this_program())
            .await
            .map_err(|error| Failure::Other(format!("cannot listen on port {port}: {error}")))?;
        print(&format!("The inspector is at {}", inspector.url()))?;
        inspector.serve_until(stop).await;
        Ok(ExitCode::SUCCESS)
    })?
}

/// The words before the command, with which the page writes a `call`.
fn this_program() -> Vec<String> {
    let mut words: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let command = words.iter().rposition(|word| word == "inspect");
    words.truncate(command.unwrap_or(1).max(1));
    words
}
