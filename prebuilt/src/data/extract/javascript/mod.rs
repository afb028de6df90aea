//! Rewrites a JavaScript pattern for Rust's regex engines.
//!
//! The dialects look alike but differ in ways that would go unnoticed: in Rust `\w` and `\d` take
//! in all of Unicode, `.` matches a carriage return, `[[]` opens a nested class, and `\<` is a word
//! boundary. So each piece is parsed and written out again in a form that has one meaning.

mod characters;

use self::characters::{ANY, Member, WORD};

/// An assertion that always holds. It forces the backtracking engine to read the text, which is
/// where the deadline is checked.
const CHECKPOINT: &str = r"(?!\z(?s:.))";

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    ignore_case: bool,
    multiline: bool,
    dot_all: bool,
}

impl Flags {
    pub(super) fn from_letters(letters: &str) -> Self {
        Self::default().with(letters, true)
    }

    fn with(self, letters: &str, on: bool) -> Self {
        let set = |letter, was| if letters.contains(letter) { on } else { was };
        Self {
            ignore_case: set('i', self.ignore_case),
            multiline: set('m', self.multiline),
            dot_all: set('s', self.dot_all),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Engine {
    Linear,
    /// `stepwise` keeps counted repetitions from being expanded and handed to the linear engine.
    Backtracking {
        stepwise: bool,
    },
}

pub(super) struct Translation {
    pub(super) pattern: String,
    pub(super) needs_backtracking: bool,
    /// The linear engine's worst cost for each byte of text.
    pub(super) size: u64,
    pub(super) group_count: usize,
    pub(super) names: Vec<(String, usize)>,
}

pub(super) fn translate(
    pattern: &str,
    flags: Flags,
    engine: Engine,
) -> Result<Translation, String> {
    let mut translator = Translator {
        rest: pattern,
        flags,
        engine,
        needs_backtracking: false,
        group_count: 0,
        names: Vec::new(),
        last_reference: 0,
    };
    // `(?i)` in front is not JavaScript, but can mean nothing else.
    if let Some((letters, rest)) = pattern
        .strip_prefix("(?")
        .and_then(|rest| rest.split_once(')'))
        && !letters.is_empty()
        && letters.chars().all(|letter| "ims".contains(letter))
    {
        (translator.flags, translator.rest) = (flags.with(letters, true), rest);
    }
    let case = if translator.flags.ignore_case {
        "(?i)"
    } else {
        ""
    };
    let body = translator.alternatives()?;
    let Translator {
        rest,
        needs_backtracking,
        group_count,
        names,
        last_reference,
        ..
    } = translator;
    if !rest.is_empty() {
        return Err("unmatched )".to_owned());
    }
    if last_reference > group_count {
        return Err(format!(
            "\\{last_reference} refers to a group that does not exist"
        ));
    }
    // Each step copies the positions of all groups.
    let size = body.size.saturating_mul(1 + group_count as u64 / 8);
    Ok(Translation {
        pattern: format!("{case}{}", body.text),
        needs_backtracking,
        size,
        group_count,
        names,
    })
}

/// A part of the new pattern, and how many steps it expands to.
struct Piece {
    text: String,
    size: u64,
}

impl Piece {
    fn step(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            size: 1,
        }
    }
}

struct Translator<'a> {
    rest: &'a str,
    flags: Flags,
    engine: Engine,
    needs_backtracking: bool,
    group_count: usize,
    names: Vec<(String, usize)>,
    last_reference: usize,
}

impl<'a> Translator<'a> {
    /// Everything up to a closing parenthesis or the end.
    fn alternatives(&mut self) -> Result<Piece, String> {
        let mut all = Piece::step("");
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            let piece = if self.skip("|") {
                Piece::step("|")
            } else {
                self.repeated_atom()?
            };
            all.text += &piece.text;
            all.size = all.size.saturating_add(piece.size);
        }
        Ok(all)
    }

    fn repeated_atom(&mut self) -> Result<Piece, String> {
        if self.quantifier()?.is_some() {
            return Err("nothing to repeat".to_owned());
        }
        let atom = self.atom()?;
        let Some((min, max)) = self.quantifier()? else {
            return Ok(atom);
        };
        let lazy = if self.skip("?") { "?" } else { "" };
        let copies = max.unwrap_or(min).max(1);
        let is_stepwise = copies > 1 && self.engine == Engine::Backtracking { stepwise: true };
        let checkpoint = if is_stepwise { CHECKPOINT } else { "" };
        let max = max.map(|max| max.to_string()).unwrap_or_default();
        Ok(Piece {
            text: format!("(?:{}{checkpoint}){{{min},{max}}}{lazy}", atom.text),
            size: atom.size.saturating_mul(copies.into()),
        })
    }

    /// A brace that does not open a count is an ordinary character.
    fn quantifier(&mut self) -> Result<Option<(u32, Option<u32>)>, String> {
        for (symbol, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.skip(symbol) {
                return Ok(Some(bounds));
            }
        }
        let Some((counts, rest)) = self
            .rest
            .strip_prefix('{')
            .and_then(|rest| rest.split_once('}'))
        else {
            return Ok(None);
        };
        let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
        if min.is_empty() || !min.chars().chain(max.chars()).all(|c| c.is_ascii_digit()) {
            return Ok(None);
        }
        self.rest = rest;
        let count = |digits: &str| {
            digits
                .parse()
                .map_err(|_| format!("the count {digits} is too large"))
        };
        match (
            count(min)?,
            (!max.is_empty()).then(|| count(max)).transpose()?,
        ) {
            (min, Some(max)) if min > max => {
                Err(format!("the counts in {{{counts}}} are out of order"))
            }
            bounds => Ok(Some(bounds)),
        }
    }

    fn atom(&mut self) -> Result<Piece, String> {
        Ok(Piece::step(match self.next_char()? {
            '(' => return self.group(),
            '[' => self.class()?,
            '\\' => self.escape()?,
            '.' if self.flags.dot_all => ANY.to_owned(),
            '.' => r"[^\n\r\x{2028}\x{2029}]".to_owned(),
            '^' => if self.flags.multiline {
                "(?mR:^)"
            } else {
                r"\A"
            }
            .to_owned(),
            '$' => if self.flags.multiline {
                "(?mR:$)"
            } else {
                r"\z"
            }
            .to_owned(),
            literal => Member::Point(literal.into()).text(),
        }))
    }

    fn group(&mut self) -> Result<Piece, String> {
        let outer_flags = self.flags;
        let opening = if let Some(look) = ["?=", "?!", "?<=", "?<!"]
            .into_iter()
            .find(|look| self.skip(look))
        {
            self.needs_backtracking = true;
            look
        } else if self.skip("?P=") {
            return self.named_reference(')').map(Piece::step);
        } else if self.skip("?<") || self.skip("?P<") {
            let name = self
                .until('>')
                .filter(|name| is_group_name(name))
                .ok_or("invalid group name")?;
            self.group_count += 1;
            self.names.push((name.to_owned(), self.group_count));
            ""
        } else if self.skip("?") {
            let letters = self
                .until(':')
                .filter(|letters| letters.chars().all(|c| "ims-".contains(c)));
            let letters = letters.ok_or("invalid group after (?")?;
            let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
            self.flags = self.flags.with(on, true).with(off, false);
            if self.flags.ignore_case {
                "?i:"
            } else {
                "?-i:"
            }
        } else {
            self.group_count += 1;
            ""
        };
        let inner = self.alternatives()?;
        self.flags = outer_flags;
        if !self.skip(")") {
            return Err("unclosed group".to_owned());
        }
        Ok(Piece {
            text: format!("({opening}{})", inner.text),
            size: inner.size,
        })
    }

    /// An escape outside brackets.
    fn escape(&mut self) -> Result<String, String> {
        if self.rest.starts_with(|c| matches!(c, '1'..='9')) {
            let (digits, rest) = self.rest.split_at(
                self.rest
                    .find(|c: char| !c.is_ascii_digit())
                    .unwrap_or(self.rest.len()),
            );
            self.rest = rest;
            return Ok(self.reference(digits.parse().unwrap_or(usize::MAX)));
        }
        let word = format!("(?-i:[{WORD}])");
        let engine = self.engine;
        Ok(match engine {
            _ if self.skip("k<") => self.named_reference('>')?,
            _ if self.skip("A") => r"\A".to_owned(),
            _ if self.skip("z") || self.skip("Z") => r"\z".to_owned(),
            Engine::Linear if self.skip("b") => r"(?-u:\b)".to_owned(),
            Engine::Linear if self.skip("B") => r"(?-u:\B)".to_owned(),
            _ if self.skip("b") => format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"),
            _ if self.skip("B") => format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"),
            _ => self.escaped_member()?.text(),
        })
    }

    fn named_reference(&mut self, closing: char) -> Result<String, String> {
        let name = self.until(closing).ok_or("invalid group name")?;
        let group = self
            .names
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, group)| *group);
        Ok(self.reference(group.ok_or_else(|| format!("no earlier group is named {name}"))?))
    }

    /// In JavaScript, a reference to a group that took no part matches the empty string.
    fn reference(&mut self, group: usize) -> String {
        self.needs_backtracking = true;
        self.last_reference = self.last_reference.max(group);
        format!("(?({group})\\k<{group}>|)")
    }

    fn skip(&mut self, expected: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(expected) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn until(&mut self, closing: char) -> Option<&'a str> {
        let (inside, rest) = self.rest.split_once(closing)?;
        self.rest = rest;
        Some(inside)
    }

    fn next_char(&mut self) -> Result<char, String> {
        let mut chars = self.rest.chars();
        let next = chars.next().ok_or("the pattern ends in a backslash")?;
        self.rest = chars.as_str();
        Ok(next)
    }
}

fn is_group_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_numeric())
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_$".contains(c))
}
