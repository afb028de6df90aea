//! The patterns of one schema, each compiled once, within a budget of memory.

use foldhash::HashMap;
use regex::{Regex, RegexBuilder};
use toolwright_syntax::pattern;

/// A regex does not tell its size, so it is tried under each of these limits and charged for each
/// try. The last has room for a Unicode class repeated some hundreds of times, as in `\p{L}{1,255}`.
const SIZE_LIMITS: [usize; 5] = [16 << 10, 128 << 10, 1 << 20, 8 << 20, 32 << 20];

const MAX_TOTAL_BYTES: usize = 512 << 20;

#[derive(Default)]
pub(super) struct Patterns {
    pub(super) regexes: HashMap<String, Regex>,
    failures: HashMap<String, String>,
    charged_bytes: usize,
}

impl Patterns {
    /// Says why, if `source` cannot be compiled.
    pub(super) fn add(&mut self, source: &str) -> Result<(), String> {
        if !self.regexes.contains_key(source) && !self.failures.contains_key(source) {
            match self.compile(source) {
                Ok(regex) => drop(self.regexes.insert(source.to_owned(), regex)),
                Err(reason) => drop(self.failures.insert(source.to_owned(), reason)),
            }
        }
        self.failures.get(source).cloned().map_or(Ok(()), Err)
    }

    pub(super) fn has(&self, source: &str) -> bool {
        self.regexes.contains_key(source)
    }

    fn compile(&mut self, source: &str) -> Result<Regex, String> {
        let mut builder = RegexBuilder::new(&pattern::translate(source));
        let mut reason = String::new();
        for limit in SIZE_LIMITS {
            if self.charged_bytes + limit > MAX_TOTAL_BYTES {
                return Err(format!(
                    "the schema's patterns need over {MAX_TOTAL_BYTES} bytes"
                ));
            }
            self.charged_bytes += limit;
            let error = match builder.size_limit(limit).build() {
                Ok(regex) => return Ok(regex),
                Err(error) => error,
            };
            // The lines above the last quote the translation, which the user never wrote.
            let message = error.to_string();
            let last_line = message.lines().last().unwrap_or_default();
            reason = last_line.trim_start_matches("error: ").to_owned();
            if !matches!(error, regex::Error::CompiledTooBig(_)) {
                break;
            }
        }
        Err(reason)
    }
}
