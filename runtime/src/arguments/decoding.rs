//! The faults that only decoding finds: an invalid date, or a failed `#[arg(check)]`.

use std::cell::RefCell;

use serde_json::Value;

use super::check::MayCheck;
use super::probe::Prober;
use super::{InputRules, Invocation, Reader};
use crate::json::{Address, Cursor, DecodeError, Document, Json, Path, Step};
use crate::platform::catch;
use crate::text::shorten;
use crate::validator::{Explanation, Finding, example_note};

/// The most steps that serde may spend on trying the variants of nested untagged enums.
pub(super) const MAX_RETRIES: usize = 10_000_000;

/// Each round decodes everything again, so their number is what keeps the time linear.
const ROUNDS_FOR_EACH_FAULT: usize = 3;

/// A decoder's message may quote the value, so it is cut at this many times `echoed_chars`.
const MESSAGE_LENGTH_FACTOR: usize = 4;

/// Decodes the arguments without running the function. A `check` runs only on a parameter that
/// passes `may_check`. An error is the message of a panic.
#[inline]
pub(super) fn try_decoding(
    input_rules: &InputRules,
    arguments: Cursor<'_>,
    may_check: MayCheck<'_>,
) -> Result<Vec<DecodeError>, String> {
    let Some(decoder) = input_rules.decoder else {
        return Ok(Vec::new());
    };
    let mut invocation = Invocation::trial(input_rules, arguments, may_check);
    catch(|| drop(decoder(&mut invocation)))?;
    Ok(invocation.into_faults())
}

impl InputRules {
    /// The variants of the enum that refuses `name` when `arguments` are decoded, if one does.
    pub(crate) fn variants_instead_of(
        &self,
        name: &str,
        arguments: &Value,
    ) -> Option<&'static [&'static str]> {
        let text = arguments.to_string();
        let document = Document::scan(&text, usize::MAX)?;
        let errors = try_decoding(self, document.root(), &|_, _| false).ok()?;
        let mut unknown = errors
            .into_iter()
            .filter_map(|error| error.0.unknown_variant);
        unknown.find_map(|(refused, variants)| (refused == name).then_some(variants))
    }
}

/// The schema's faults and the decoders', and the paths of the empty strings that did not decode.
///
/// serde stops at the first fault in a parameter. So each faulty value is hidden and decoding
/// is tried again; an error about a value with something hidden in it is only a consequence.
pub(super) fn find_faults(
    reader: Reader<'_>,
    mut document: Document<'_>,
) -> Result<(Explanation, Vec<Path>), String> {
    let Reader {
        input_rules,
        limits,
        ..
    } = reader;
    let mut explanation = input_rules.validator.explain(document.root(), limits);
    let mut blanks = Vec::new();
    let retries = input_rules.validator.retries(document.root());
    if retries > MAX_RETRIES && explanation.faults.is_empty() {
        explanation.faults.push(Finding::too_deep(document.root()));
    }
    if input_rules.decoder.is_none() || (retries > 0 && !explanation.faults.is_empty()) {
        return Ok((explanation, blanks));
    }

    let mut to_hide = Vec::new();
    let mut incomplete = Vec::new();
    for fault in &explanation.faults {
        let list = if fault.is_missing {
            &mut incomplete
        } else {
            &mut to_hide
        };
        list.push(fault.address);
    }
    let mut prober = Prober::new(input_rules);
    let unchecked = RefCell::new(Vec::new());
    for _ in 0..limits.faults.saturating_mul(ROUNDS_FOR_EACH_FAULT) {
        if explanation.is_partial || explanation.faults.len() > limits.faults {
            break;
        }
        for address in to_hide.drain(..) {
            document.hide(address);
        }
        let root = document.root();
        let lacks_a_key = |value: Cursor<'_>| incomplete.iter().any(|at| value.holds(*at));
        let is_sound = |value: Cursor<'_>| value.is_whole() && !lacks_a_key(value);
        let may_check = |value: Cursor<'_>, is_list: bool| {
            if is_list && !is_sound(value) && !value.is_hidden() {
                unchecked
                    .borrow_mut()
                    .push(document.locate(value.address()).0);
            }
            is_sound(value)
        };
        let errors = match try_decoding(input_rules, root, &may_check) {
            Ok(errors) => errors,
            // A decoder may assume that its input fits the schema.
            Err(_) if !explanation.faults.is_empty() => break,
            Err(panic) => return Err(panic),
        };
        for error in errors {
            let (_, blamed) = document.locate(error.0.address.unwrap_or(root.address()));
            let mut found = Vec::new();
            if !error.0.is_from_check {
                found = prober.faults_within(root, blamed);
            }
            if found.is_empty() && is_sound(blamed) {
                found.push((blamed.address(), error));
            }
            // Locating each is a pass over the arguments, and no message lists more than these.
            found.truncate(limits.faults.saturating_add(1));
            for (address, error) in found {
                let (path, value) = document.locate(address);
                if value.text() == Some("") && !error.0.is_about_key {
                    blanks.push(path);
                }
                explanation
                    .faults
                    .push(finding(reader, &document, address, error));
            }
            if blamed.address() != root.address() {
                to_hide.push(blamed.address());
            }
        }
        if to_hide.is_empty() {
            break;
        }
        explanation.is_partial = explanation.faults.len() > limits.faults;
    }
    let more = listed_problems(reader, document.text(), &unchecked.into_inner());
    let is_new = |new: &Finding| explanation.faults.iter().all(|old| old.path != new.path);
    let mut more: Vec<_> = more.into_iter().filter(is_new).collect();
    explanation.faults.append(&mut more);
    Ok((explanation, blanks))
}

/// What the checks that return a list find in parameters that have other faults. Such a check
/// usually calls a validation library. Its simple rules are in the schema too, and breaking one of
/// those must not hide the problems that only the library finds.
fn listed_problems(reader: Reader<'_>, arguments: &str, parameters: &[Path]) -> Vec<Finding> {
    let scanned = (!parameters.is_empty()).then(|| Document::scan(arguments, usize::MAX));
    let Some(mut document) = scanned.flatten() else {
        return Vec::new();
    };
    let is_flattened = |key| {
        reader
            .input_rules
            .flattened
            .iter()
            .any(|keys| keys.contains(key))
    };
    let is_wanted = |key| {
        parameters.iter().any(|path| match &path.0[..] {
            [] => is_flattened(key),
            steps => steps == [Step::key(key)],
        })
    };
    let others = document.root().entries().filter(|(key, _)| !is_wanted(key));
    let others: Vec<_> = others.map(|(_, value)| value.address()).collect();
    for address in others {
        document.hide(address);
    }
    let root = document.root();
    let errors = try_decoding(reader.input_rules, root, &|_, is_list| is_list).unwrap_or_default();
    let problems = errors.into_iter().filter(|error| error.0.is_from_check);
    let locate = |error: DecodeError| {
        let address = error.0.address.unwrap_or(root.address());
        finding(reader, &document, address, error)
    };
    problems.map(locate).collect()
}

fn finding(
    reader: Reader<'_>,
    document: &Document<'_>,
    address: Address,
    error: DecodeError,
) -> Finding {
    let validator = &reader.input_rules.validator;
    let root = document.root();
    let (mut path, value) = document.locate(address);
    let mut message = describe(&error, value, &path, reader.limits.echoed_chars);
    // A check may refuse a value of the right form, and an example would then mislead.
    let has_wrong_form = !error.0.is_from_check
        || value
            .text()
            .is_some_and(|text| validator.breaks_format(root, address, text));
    if has_wrong_form && !error.0.is_about_key {
        message += &example_note(validator.example_at(root, address), reader.limits);
    }
    path.0.extend(error.0.absent);
    Finding {
        message,
        path,
        address,
        is_missing: false,
    }
}

fn describe(error: &DecodeError, value: Cursor<'_>, path: &Path, echoed_chars: usize) -> String {
    let reason = error.to_string().replace('\n', " ");
    let reason = shorten(
        &reason,
        echoed_chars.saturating_mul(MESSAGE_LENGTH_FACTOR).max(80),
    );
    if path.0.is_empty() || !error.0.absent.is_empty() {
        reason.into_owned()
    } else if error.0.is_about_key {
        format!("invalid key: {reason}")
    } else {
        format!("{reason}, got {}", value.echo(echoed_chars))
    }
}
