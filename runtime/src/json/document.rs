//! A JSON value as one flat list of tokens, which costs one allocation where a `Value` costs
//! one for every string and container.

use std::cell::Cell;

use serde_json::Value;

use super::{Json, Number, Path, Shape, Step};
use crate::Limits;

/// A thread keeps at most 24 KiB.
const MOST_SPARE_TOKENS: usize = 1024;

/// Up to here, comparing every pair of keys is cheaper than hashing them.
const FEW_KEYS: usize = 12;

/// A container is followed by its children, an object's as key then value. `span` counts the
/// container's own token and all those below it.
#[derive(Clone, Debug)]
pub(super) enum Token<'a> {
    Null,
    Bool(bool),
    Unsigned(u64),
    Negative(i64),
    Float(f64),
    Str(&'a str),
    String(Box<str>),
    Array {
        len: usize,
        span: usize,
    },
    Object {
        len: usize,
        span: usize,
    },
    /// A value that decoding is to pass over. See [`Document::hide`].
    Hidden {
        span: usize,
    },
}

impl Token<'_> {
    #[inline]
    fn span(&self) -> usize {
        match self {
            Self::Array { span, .. } | Self::Object { span, .. } | Self::Hidden { span } => *span,
            _ => 1,
        }
    }

    #[inline]
    pub(super) fn as_str(&self) -> &str {
        match self {
            Self::Str(text) => text,
            Self::String(text) => text,
            _ => "",
        }
    }

    pub(super) fn number(number: &serde_json::Number) -> Self {
        match (number.as_u64(), number.as_i64()) {
            (Some(unsigned), _) => Self::Unsigned(unsigned),
            (_, Some(negative)) => Self::Negative(negative),
            _ => Self::Float(Number::from(number).to_f64()),
        }
    }
}

/// The limit that a value exceeds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Oversize {
    Depth,
    Bytes,
}

#[derive(Clone, Debug)]
pub(crate) struct Document<'a> {
    pub(super) tokens: Vec<Token<'a>>,
}

thread_local! {
    /// The buffer of the last document dropped on this thread. Allocating one is a tenth of a
    /// small call.
    static SPARE: Cell<Vec<Token<'static>>> = const { Cell::new(Vec::new()) };
}

impl Drop for Document<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.tokens.capacity() <= MOST_SPARE_TOKENS {
            let mut tokens = std::mem::take(&mut self.tokens);
            tokens.clear();
            // Collecting reuses the allocation, and is the safe way to change the lifetime.
            let spare = tokens.into_iter().map(|_| Token::Null).collect();
            let _ = SPARE.try_with(|slot| slot.set(spare));
        }
    }
}

impl<'a> Document<'a> {
    #[inline]
    pub(super) fn empty() -> Self {
        Self {
            tokens: SPARE.try_with(Cell::take).unwrap_or_default(),
        }
    }

    /// Borrows `value`. Its size is counted as its strings' bytes and one more for each token.
    pub(crate) fn from_value(value: &'a Value, limits: &Limits) -> Result<Self, Oversize> {
        let mut document = Self::empty();
        document.push(value, limits.argument_depth)?;
        let bytes: usize = (document.tokens.iter()).map(|t| t.as_str().len() + 1).sum();
        if bytes > limits.argument_bytes {
            return Err(Oversize::Bytes);
        }
        Ok(document)
    }

    fn push(&mut self, value: &'a Value, levels_left: usize) -> Result<(), Oversize> {
        let start = self.tokens.len();
        self.tokens.push(Token::Null);
        let below = levels_left.checked_sub(1).ok_or(Oversize::Depth);
        self.tokens[start] = match value {
            Value::Null => Token::Null,
            Value::Bool(flag) => Token::Bool(*flag),
            Value::Number(number) => Token::number(number),
            Value::String(text) => Token::Str(text),
            Value::Array(items) => {
                let below = below?;
                items.iter().try_for_each(|item| self.push(item, below))?;
                Token::Array {
                    len: items.len(),
                    span: self.tokens.len() - start,
                }
            }
            Value::Object(entries) => {
                let below = below?;
                for (key, value) in entries {
                    self.tokens.push(Token::Str(key));
                    self.push(value, below)?;
                }
                Token::Object {
                    len: entries.len(),
                    span: self.tokens.len() - start,
                }
            }
        };
        Ok(())
    }

    #[inline]
    pub(crate) fn root(&self) -> Cursor<'_> {
        Cursor(&self.tokens)
    }

    /// A copy that can move to another thread.
    pub(crate) fn detach(&self) -> Document<'static> {
        let detach = |token: &Token<'_>| match *token {
            Token::Null => Token::Null,
            Token::Bool(flag) => Token::Bool(flag),
            Token::Unsigned(number) => Token::Unsigned(number),
            Token::Negative(number) => Token::Negative(number),
            Token::Float(number) => Token::Float(number),
            Token::Str(_) | Token::String(_) => Token::String(token.as_str().into()),
            Token::Array { len, span } => Token::Array { len, span },
            Token::Object { len, span } => Token::Object { len, span },
            Token::Hidden { span } => Token::Hidden { span },
        };
        Document {
            tokens: self.tokens.iter().map(detach).collect(),
        }
    }

    /// Whether the object that `tokens` hold, with its `len` entries, has a key twice.
    pub(super) fn repeats_a_key(tokens: &[Token<'_>], len: usize) -> bool {
        let keys = || Cursor(tokens).entries().map(|(key, _)| key);
        if len > FEW_KEYS {
            return keys().collect::<foldhash::HashSet<_>>().len() < len;
        }
        (keys().enumerate()).any(|(position, key)| keys().take(position).any(|other| other == key))
    }

    fn index_of(&self, address: usize) -> usize {
        (address - self.root().address()) / size_of::<Token<'_>>()
    }

    /// Makes decoding pass over the value at `address`. serde stops at its first error, so
    /// hiding a faulty value is how the faults behind it are reached.
    pub(crate) fn hide(&mut self, address: usize) {
        let index = self.index_of(address);
        self.tokens[index] = Token::Hidden {
            span: self.tokens[index].span(),
        };
    }

    /// The value at `address`, and the path that leads to it.
    pub(crate) fn locate(&self, address: usize) -> (Path, Cursor<'_>) {
        let (mut path, mut here) = (Path::default(), self.root());
        while here.address() < address {
            let item = here
                .items()
                .enumerate()
                .find(|(_, item)| item.holds(address));
            let entry = here.entries().find(|(_, value)| value.holds(address));
            let (step, child) = match (item, entry) {
                (Some((index, item)), _) => (Step::Index(index), item),
                (_, Some((key, value))) => (Step::key(key), value),
                _ => break,
            };
            path.0.push(step);
            here = child;
        }
        (path, here)
    }
}

/// The tokens of exactly one value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a>(&'a [Token<'a>]);

impl<'a> Cursor<'a> {
    #[inline]
    pub(super) fn token(self) -> &'a Token<'a> {
        self.0.first().unwrap_or(&Token::Null)
    }

    #[inline]
    pub(crate) fn children(self) -> Children<'a> {
        match self.0 {
            [Token::Hidden { .. }, ..] | [] => Children::NONE,
            [_, children @ ..] => Children(children),
        }
    }

    #[inline]
    pub(crate) fn is_hidden(self) -> bool {
        matches!(self.token(), Token::Hidden { .. })
    }

    /// Whether the value at `address` is this one or inside it.
    pub(crate) fn holds(self, address: usize) -> bool {
        (self.address()..self.0.as_ptr_range().end.addr()).contains(&address)
    }

    /// Whether nothing in this value is hidden.
    pub(crate) fn is_whole(self) -> bool {
        !(self.0.iter()).any(|token| matches!(token, Token::Hidden { .. }))
    }
}

/// The values directly below a container.
#[derive(Clone)]
pub(crate) struct Children<'a>(&'a [Token<'a>]);

impl<'a> Children<'a> {
    const NONE: Self = Self(&[]);

    #[inline]
    pub(crate) fn next_entry(&mut self) -> Option<(&'a str, Cursor<'a>)> {
        let [key, rest @ ..] = self.0 else {
            return None;
        };
        let (value, rest) = rest.split_at_checked(rest.first()?.span())?;
        self.0 = rest;
        Some((key.as_str(), Cursor(value)))
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Cursor<'a>;

    #[inline]
    fn next(&mut self) -> Option<Cursor<'a>> {
        let (value, rest) = self.0.split_at_checked(self.0.first()?.span())?;
        self.0 = rest;
        Some(Cursor(value))
    }
}

impl<'a> Json<'a> for Cursor<'a> {
    #[inline]
    fn shape(self) -> Shape<'a> {
        match self.token() {
            Token::Null | Token::Hidden { .. } => Shape::Null,
            Token::Bool(flag) => Shape::Bool(*flag),
            Token::Unsigned(number) => Shape::Number(Number::Integer((*number).into())),
            Token::Negative(number) => Shape::Number(Number::Integer((*number).into())),
            Token::Float(number) => Shape::Number(Number::Float(*number)),
            Token::Str(text) => Shape::String(text),
            Token::String(text) => Shape::String(text),
            Token::Array { len, .. } => Shape::Array(*len),
            Token::Object { len, .. } => Shape::Object(*len),
        }
    }

    #[inline]
    fn items(self) -> impl Iterator<Item = Self> {
        match self.token() {
            Token::Array { .. } => self.children(),
            _ => Children::NONE,
        }
    }

    #[inline]
    fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let mut children = match self.token() {
            Token::Object { .. } => self.children(),
            _ => Children::NONE,
        };
        std::iter::from_fn(move || children.next_entry())
    }

    #[inline]
    fn address(self) -> usize {
        self.0.as_ptr().addr()
    }
}
