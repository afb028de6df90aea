//! The `contract` command.

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use super::input::read_text;
use super::{Failure, print};
use crate::Registry;
use crate::contract::Contract;
use crate::text::count;

/// Ten thousand tools of the usual size take a tenth of this.
const MAX_CONTRACT_BYTES: usize = 256 * 1024 * 1024;

pub(super) fn contract(registry: &Registry, saved: Option<&Path>) -> Result<ExitCode, Failure> {
    let current = registry.contract()?;
    let Some(path) = saved else {
        print(&serde_json::to_string_pretty(&current)?)?;
        return Ok(ExitCode::SUCCESS);
    };
    let released =
        read(path).map_err(|why| Failure::Usage(format!("{}: {why}", path.display())))?;
    let changes = released.changes(&current);
    for change in changes.other {
        print(&format!("note: {change}"))?;
    }
    let breaks = changes.breaking;
    for change in &breaks {
        print(&format!("break: {change}"))?;
    }
    print(&format!(
        "{} since {}",
        count(breaks.len(), "breaking change"),
        path.display()
    ))?;
    Ok(ExitCode::from(u8::from(!breaks.is_empty())))
}

fn read(path: &Path) -> Result<Contract, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    let text = read_text(file, "it", MAX_CONTRACT_BYTES).map_err(Failure::into_message)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("cannot read the contract: {error}"))
}
