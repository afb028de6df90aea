//! The one message that tells a model everything that is wrong with its arguments.

use super::Reader;
use crate::json::{Cursor, Path};
use crate::text::{count, shorten};
use crate::validator::Explanation;
use crate::{ErrorKind, Fault, ToolError};

/// Begins the arguments of a call that could not be read out of a reply. It is no JSON, so such a
/// call is refused by whatever route its name and arguments reach a registry.
const UNREADABLE_CALL: &str = "unreadable call: it ";
const MAX_ECHOED_CHARS: usize = 400;

pub(super) fn faults(
    reader: Reader<'_>,
    arguments: Cursor<'_>,
    explanation: Explanation,
) -> ToolError {
    let Explanation {
        mut faults,
        is_partial,
    } = explanation;
    let supplied = &reader.input_rules.supplied;
    if let Some(fault) = faults
        .iter()
        .find(|fault| supplied.is_in_fixed_value(fault, arguments))
    {
        let message = format!(
            "Tool '{}' cannot be used: the host has set it up wrongly.",
            reader.tool
        );
        let cause = format!(
            "a fixed argument is refused: {}: {}",
            fault.path, fault.message
        );
        return ToolError::framework(ErrorKind::InvalidSchema, message).with_source(cause);
    }
    let limits = reader.limits;
    reader.input_rules.explain_aliases(&mut faults);
    let mut misspelt = reader
        .input_rules
        .validator
        .misspelt_keys(arguments, limits);
    // Suggestions for misspelt keys must not displace a real fault, or repeat one.
    misspelt.retain(|guess| faults.iter().all(|fault| fault.path != guess.path));
    misspelt.truncate(limits.faults.saturating_sub(faults.len()));
    faults.append(&mut misspelt);
    faults.sort_by(|a, b| a.path.cmp(&b.path));
    faults.dedup_by(|a, b| a.path == b.path && a.message == b.message);
    let rest = match (faults.len().saturating_sub(limits.faults), is_partial) {
        (0, false) => String::new(),
        (0, true) => "\n- and possibly more faults".to_owned(),
        (more, false) => format!("\n- and {}", count(more, "more fault")),
        (more, true) => format!("\n- and at least {}", count(more, "more fault")),
    };
    let listed = faults.into_iter().take(limits.faults);
    let listed = listed.map(|found| fault(&found.path, found.message));
    invalid_arguments(reader, listed.collect(), &rest)
}

/// The error for arguments that are faulty as a whole.
pub(super) fn unreadable(reader: Reader<'_>, problem: String) -> ToolError {
    invalid_arguments(reader, vec![fault(&Path::default(), problem)], "")
}

fn fault(path: &Path, message: String) -> Fault {
    let path = path.to_string();
    Fault { path, message }
}

fn invalid_arguments(reader: Reader<'_>, faults: Vec<Fault>, rest: &str) -> ToolError {
    let name = reader.tool;
    let lines: String = faults.iter().map(|fault| format!("\n- {fault}")).collect();
    let usage = reader.input_rules.validator.usage(name, reader.limits);
    let message = format!("Tool '{name}' received invalid arguments:{lines}{rest}\nUsage: {usage}");
    ToolError::framework(ErrorKind::InvalidArguments, message).with_faults(faults)
}

/// What stands for the arguments of a call that could not be read. `problem` completes a sentence
/// that starts with "it".
pub(crate) fn unreadable_call(problem: &str) -> String {
    format!("{UNREADABLE_CALL}{problem}")
}

/// The answer to a call whose `arguments` came from [`unreadable_call`].
pub(crate) fn unreadable_call_error(name: &str, arguments: &str) -> Option<ToolError> {
    let problem = shorten(arguments.strip_prefix(UNREADABLE_CALL)?, MAX_ECHOED_CHARS);
    let name = shorten(name, MAX_ECHOED_CHARS);
    let message = format!("The call of '{name}' did not run: it {problem}.");
    let faults = vec![fault(&Path::default(), format!("the call {problem}"))];
    Some(ToolError::framework(ErrorKind::InvalidArguments, message).with_faults(faults))
}
