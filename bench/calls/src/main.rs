//! What a call costs in Toolwright and in its peers. Needs valgrind.
//!
//!     cargo run --release [-- calls | policy | paths | mcp | templates | registries | builds | sizes]..

mod generated;
mod measure;
mod reports;
mod subjects;
mod templates;
mod workloads;

use anyhow::{Result, bail, ensure};

type Report = fn() -> Result<()>;

const REPORTS: [(&str, Report); 8] = [
    ("calls", reports::calls),
    ("policy", reports::policy),
    ("paths", reports::paths),
    ("mcp", reports::mcp),
    ("templates", templates::report),
    ("registries", generated::registries),
    ("builds", generated::builds),
    ("sizes", reports::sizes),
];

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "build with --release");
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, subject, workload, times] = &arguments[..]
        && flag == measure::CHILD
    {
        return subjects::run(subject, &workloads::named(workload)?, times.parse()?).map(drop);
    }
    if let Some(unknown) = arguments
        .iter()
        .find(|name| REPORTS.iter().all(|(known, _)| known != name))
    {
        bail!("there is no report named {unknown}");
    }
    let is_wanted =
        |name: &str| arguments.is_empty() || arguments.iter().any(|wanted| wanted == name);
    REPORTS
        .iter()
        .filter(|(name, _)| is_wanted(name))
        .try_for_each(|(_, report)| report())
}
