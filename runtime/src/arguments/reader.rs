//! The steps that arguments take: `fits` or `repair`, and then `decode`.

use std::borrow::Cow;

use super::decoding::{self, MAX_RETRIES};
use super::repair::Repairer;
use super::{Arguments, InputRules, message, payload};
use crate::json::{Document, OwnedDocument, too_deep};
use crate::validator::Validator;
use crate::{Limits, Repair, ToolError};

/// Decoding reports a limited number of empty strings at a time, and dropping them can reveal more.
const MAX_BLANK_ROUNDS: usize = 2;

/// Reads the arguments of one tool.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'r> {
    pub(crate) tool: &'r str,
    pub(crate) input_rules: &'r InputRules,
    pub(crate) limits: &'r Limits,
    pub(crate) repairs: bool,
}

/// The result of one step.
pub(crate) struct Reading {
    /// The arguments, if the step read or changed them.
    pub(crate) document: Option<OwnedDocument>,
    pub(crate) repairs: Vec<Repair>,
    /// `Ok(false)`: they do not fit, and `decode` will say why.
    pub(crate) fits: Result<bool, ToolError>,
}

impl Reader<'_> {
    /// Whether the arguments fit the schema just as they are.
    #[inline]
    pub(crate) fn fits(self, document: &Document<'_>) -> bool {
        let validator = &self.input_rules.validator;
        let root = document.root();
        validator.fits(root) && validator.retries(root) <= MAX_RETRIES
    }

    /// The arguments as text, if they are within the limits.
    pub(crate) fn text<'a>(self, arguments: &'a Arguments<'_>) -> Result<Cow<'a, str>, ToolError> {
        if arguments.is_value_deeper_than(self.limits.argument_depth) {
            return Err(message::unreadable(self, too_deep(self.limits)));
        }
        let text = arguments.to_text();
        let limit = self.limits.argument_bytes;
        if text.len() > limit {
            let problem = format!("larger than the limit of {limit} bytes; send less");
            return Err(message::unreadable(self, problem));
        }
        message::unreadable_call_error(self.tool, &text).map_or(Ok(text), Err)
    }

    /// Reads any text, and repairs what has one meaning. It runs none of the tool's code.
    pub(crate) fn repair(self, text: &str) -> Reading {
        let mut repairer = Repairer::new(&self.input_rules.validator, self.limits, self.repairs);
        let read = payload::read(self.tool, text, &mut repairer).and_then(|document| {
            if self.fits(document.borrow_dependent()) {
                return Ok((document, true));
            }
            let document = self.input_rules.rename_aliases(document, &mut repairer);
            // Repair can deepen a value.
            let repaired = repairer.repair(Validator::ROOT, document);
            let repaired = repaired.ok_or_else(|| too_deep(self.limits))?;
            let fits = self.fits(repaired.borrow_dependent());
            Ok((repaired, fits))
        });
        let (document, fits) = match read {
            Ok((document, fits)) => (Some(document), Ok(fits)),
            Err(problem) => (None, Err(message::unreadable(self, problem))),
        };
        Reading {
            document,
            repairs: repairer.repairs,
            fits,
        }
    }

    /// Runs the tool's decoders and checks, but not its function, and reports every fault. An error
    /// is the message of a panic in them.
    pub(crate) fn decode(self, sent: &str) -> Result<Reading, String> {
        // Each use scans the text again, so that there is one set of tokens at a time.
        fn scan(text: &str) -> Document<'_> {
            Document::scan(text, usize::MAX).unwrap_or(Document::NONE)
        }
        let mut repairer = Repairer::new(&self.input_rules.validator, self.limits, self.repairs);
        let mut repaired = None;
        let (mut explanation, mut blanks) = decoding::find_faults(self, scan(sent))?;
        // A blank date fits its schema, so only decoding shows that it stands for "none".
        for _ in 0..MAX_BLANK_ROUNDS {
            if explanation.faults.is_empty() {
                break;
            }
            let current = repaired.as_deref().unwrap_or(sent);
            let Some(text) = repairer.drop_blanks(&scan(current), blanks) else {
                break;
            };
            (explanation, blanks) = decoding::find_faults(self, scan(&text))?;
            repaired = Some(text);
        }
        let mut fits = Ok(true);
        if !explanation.faults.is_empty() {
            let current = scan(repaired.as_deref().unwrap_or(sent));
            fits = Err(message::faults(self, current.root(), explanation));
        }
        Ok(Reading {
            document: repaired.and_then(|text| OwnedDocument::scan(text, usize::MAX)),
            repairs: repairer.repairs,
            fits,
        })
    }

    /// [`repair`](Self::repair), and then [`decode`](Self::decode) if that is not enough. It frees
    /// each copy of large arguments before it makes the next.
    pub(crate) fn repair_or_explain(self, text: String) -> Result<Reading, String> {
        let mut first = self.repair(&text);
        drop(text);
        if !matches!(first.fits, Ok(false)) {
            return Ok(first);
        }
        let Some(misfit) = first.document.take() else {
            return Ok(first);
        };
        let text = misfit.into_owner();
        let mut second = self.decode(&text)?;
        first.repairs.append(&mut second.repairs);
        Ok(Reading {
            document: second
                .document
                .or_else(|| OwnedDocument::scan(text, usize::MAX)),
            repairs: first.repairs,
            fits: second.fits,
        })
    }

    /// Whether a document that fits the schema also passes the tool's decoders and checks.
    #[inline]
    pub(crate) fn decodes(self, document: &Document<'_>) -> Result<bool, String> {
        Ok(decoding::try_decoding(self.input_rules, document.root(), &|_, _| true)?.is_empty())
    }
}
