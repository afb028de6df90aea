//! The one message that tells a model everything that is wrong with its arguments.

use crate::text::count;
use crate::tool::Contract;
use crate::validator::Explanation;
use crate::{ErrorKind, Limits, Tool, ToolError};

pub(super) fn faults(
    tool: &Tool,
    contract: &Contract,
    explanation: Explanation,
    limits: &Limits,
) -> ToolError {
    let Explanation {
        mut faults,
        is_partial,
    } = explanation;
    faults.sort_by(|a, b| a.path.cmp(&b.path));
    faults.dedup_by(|a, b| a.path == b.path && a.message == b.message);
    let listed = faults.iter().take(limits.faults);
    let mut lines: Vec<_> = listed
        .map(|fault| format!("{}: {}", fault.path, fault.message))
        .collect();
    match (faults.len() - lines.len(), is_partial) {
        (0, false) => {}
        (0, true) => lines.push("and possibly more faults".to_owned()),
        (more, false) => lines.push(format!("and {}", count(more, "more fault"))),
        (more, true) => lines.push(format!("and at least {}", count(more, "more fault"))),
    }
    invalid_arguments(tool, contract, &lines.join("\n- "), limits)
}

pub(super) fn unreadable(
    tool: &Tool,
    contract: &Contract,
    problem: &str,
    limits: &Limits,
) -> ToolError {
    invalid_arguments(tool, contract, &format!("arguments: {problem}"), limits)
}

fn invalid_arguments(tool: &Tool, contract: &Contract, faults: &str, limits: &Limits) -> ToolError {
    let (name, usage) = (tool.name(), contract.validator.usage(tool.name(), limits));
    let message = format!("Tool '{name}' received invalid arguments:\n- {faults}\nUsage: {usage}");
    ToolError::framework(ErrorKind::InvalidArguments, message)
}
