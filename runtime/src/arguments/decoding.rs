//! The faults that only decoding finds: a date that is none, or a failed `#[arg(check)]`.

use crate::json::{Document, Json, Path};
use crate::text::shorten;
use crate::tool::Contract;
use crate::validator::{Explanation, Fault};
use crate::{Limits, Tool, ToolError};

/// The most steps that serde may spend on trying the variants of nested untagged enums.
pub(super) const MOST_RETRIES: usize = 10_000_000;

/// Each round decodes everything again, so their number is what keeps the time linear.
const ROUNDS_FOR_EACH_FAULT: usize = 3;

/// A decoder's own words may quote the value, so they get this many echoes' worth of room.
const ECHOES_IN_A_MESSAGE: usize = 4;

/// Adds to the schema's faults, and gives the paths of the empty strings that did not decode.
///
/// serde stops at the first fault in a parameter. So each faulty value is hidden and decoding
/// is tried again; an error about a value with something hidden in it is only a consequence.
pub(super) fn add_faults(
    tool: &Tool,
    contract: &Contract,
    document: &mut Document<'_>,
    explanation: &mut Explanation,
    limits: &Limits,
) -> Result<Vec<Path>, ToolError> {
    let mut blanks = Vec::new();
    match contract.validator.retries(document.root()) {
        1.. if !explanation.faults.is_empty() => return Ok(blanks),
        0..=MOST_RETRIES => {}
        _ => {
            explanation.faults.push(Fault::too_deep(document.root()));
            return Ok(blanks);
        }
    }
    let (incomplete, faulty): (Vec<_>, Vec<_>) = explanation
        .faults
        .iter()
        .partition(|fault| fault.is_missing);
    let incomplete: Vec<_> = incomplete.into_iter().map(|fault| fault.address).collect();
    faulty
        .into_iter()
        .for_each(|fault| document.hide(fault.address));

    for _ in 0..limits.faults.saturating_mul(ROUNDS_FOR_EACH_FAULT) {
        if explanation.is_partial || explanation.faults.len() > limits.faults {
            break;
        }
        let errors = match tool.try_decoding(contract, document.root(), &incomplete) {
            Ok(errors) => errors,
            // A decoder may rightly count on what the schema promises.
            Err(_) if !explanation.faults.is_empty() => break,
            Err(panic) => return Err(panic),
        };
        let root = document.root().address();
        let mut newly_faulty = Vec::new();
        for error in errors {
            let address = error.address().unwrap_or(root);
            let (path, value) = document.locate(address);
            if value.is_whole() && !incomplete.iter().any(|inner| value.holds(*inner)) {
                let reason = error.to_string().replace('\n', " ");
                let reason = shorten(
                    &reason,
                    limits
                        .echoed_chars
                        .saturating_mul(ECHOES_IN_A_MESSAGE)
                        .max(80),
                );
                let message = match address == root {
                    true => reason.into_owned(),
                    false if error.is_about_key() => format!("invalid key: {reason}"),
                    false => format!("{reason}, got {}", value.echo(limits.echoed_chars)),
                };
                blanks.extend(
                    (value.text() == Some("") && !error.is_about_key()).then(|| path.clone()),
                );
                explanation.faults.push(Fault {
                    path,
                    message,
                    address,
                    is_missing: false,
                });
            }
            newly_faulty.extend((address != root).then_some(address));
        }
        if newly_faulty.is_empty() {
            break;
        }
        explanation.is_partial = explanation.faults.len() > limits.faults;
        newly_faulty
            .into_iter()
            .for_each(|address| document.hide(address));
    }
    Ok(blanks)
}
