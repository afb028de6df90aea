//! A JSON value as one flat list of tokens, which costs one allocation where a `Value` costs
//! one for every string and container.

use std::cell::Cell;

use super::{Address, Json, Number, Path, Shape, Step, Written};
use crate::platform::MAX_INLINE_BYTES;

/// A thread keeps at most 24 KiB.
const MAX_SPARE_TOKENS: usize = 1024;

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
    Float {
        value: f64,
        /// How many bytes before the end of the text it starts.
        from_end: usize,
        /// It is a plain decimal with more digits than a float is sure to keep.
        is_long: bool,
    },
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
}

#[derive(Clone, Debug)]
pub(crate) struct Document<'a> {
    pub(super) tokens: Vec<Token<'a>>,
    /// Whether any token may be a [`Token::String`], which has to be freed.
    pub(super) owns_strings: bool,
    text: &'a str,
}

self_cell::self_cell!(
    /// A document that owns its text, and so can move to another thread.
    pub(crate) struct OwnedDocument {
        owner: String,
        #[covariant]
        dependent: Document,
    }
);

impl OwnedDocument {
    pub(crate) fn scan(mut text: String, max_depth: usize) -> Option<Self> {
        if text.len() > MAX_INLINE_BYTES {
            text.shrink_to_fit();
        }
        Self::try_new(text, |text| Document::scan(text, max_depth).ok_or(())).ok()
    }
}

thread_local! {
    /// The buffer of the last document dropped on this thread. Allocating one is a tenth of a
    /// small call.
    static SPARE: Cell<Vec<Token<'static>>> = const { Cell::new(Vec::new()) };
}

impl Drop for Document<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.owns_strings {
            self.tokens.clear();
        }
        if !(1..=MAX_SPARE_TOKENS).contains(&self.tokens.capacity()) {
            return;
        }
        let mut tokens = std::mem::take(&mut self.tokens);
        // Nothing is left to free, and `clear` would look at each token to find that out.
        while !tokens.is_empty() {
            std::mem::forget(tokens.pop());
        }
        // Collecting reuses the allocation, and is the safe way to change the lifetime.
        let spare = tokens.into_iter().map(|_| Token::Null).collect();
        let _ = SPARE.try_with(|slot| slot.set(spare));
    }
}

impl<'a> Document<'a> {
    /// Has no tokens, and reads as `null`.
    pub(crate) const NONE: Self = Self {
        tokens: Vec::new(),
        owns_strings: false,
        text: "",
    };

    #[inline]
    pub(super) fn empty(text: &'a str) -> Self {
        let tokens = SPARE.try_with(Cell::take).unwrap_or_default();
        Self {
            tokens,
            owns_strings: false,
            text,
        }
    }

    #[inline]
    pub(crate) fn root(&self) -> Cursor<'_> {
        Cursor(&self.tokens)
    }

    pub(crate) fn text(&self) -> &'a str {
        self.text
    }

    pub(crate) fn to_owned_document(&self) -> OwnedDocument {
        OwnedDocument::new(self.text.to_owned(), |text| {
            Document::scan(text, usize::MAX).unwrap_or(Document::NONE)
        })
    }

    pub(crate) fn written(&self) -> Written<'_> {
        Written {
            value: self.root(),
            source: Some(self.text),
        }
    }

    /// Whether the object that `tokens` hold, with its `len` entries, has a key twice.
    pub(super) fn repeats_a_key(tokens: &[Token<'_>], len: usize) -> bool {
        let keys = || Cursor(tokens).entries().map(|(key, _)| key);
        if len > FEW_KEYS {
            return keys().collect::<foldhash::HashSet<_>>().len() < len;
        }
        let is_repeat = |(position, key)| keys().take(position).any(|other| other == key);
        keys().enumerate().any(is_repeat)
    }

    /// Makes decoding pass over a value. serde stops at its first error, so hiding a faulty value
    /// is how the faults behind it are reached.
    pub(crate) fn hide(&mut self, address: Address) {
        let position = (address.0 - self.root().address().0) / size_of::<Token<'_>>();
        let span = self.tokens[position].span();
        self.tokens[position] = Token::Hidden { span };
    }

    /// The value at `address`, and the path that leads to it.
    pub(crate) fn locate(&self, address: Address) -> (Path, Cursor<'_>) {
        let mut path = Path::default();
        let mut here = self.root();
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
    pub(crate) fn holds(self, address: Address) -> bool {
        (self.address()..Address(self.0.as_ptr_range().end.addr())).contains(&address)
    }

    /// Whether nothing in this value is hidden.
    pub(crate) fn is_whole(self) -> bool {
        let is_hidden = |token: &Token<'_>| matches!(token, Token::Hidden { .. });
        !self.0.iter().any(is_hidden)
    }

    /// Roughly the work of one pass over this value.
    pub(crate) fn weight(self) -> usize {
        let weigh = |token: &Token<'_>| 1 + token.as_str().len() / 16;
        self.0.iter().map(weigh).sum()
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

    /// The children of an object, with their keys.
    #[inline]
    pub(crate) fn entries(mut self) -> impl Iterator<Item = (&'a str, Cursor<'a>)> + Clone {
        std::iter::from_fn(move || self.next_entry())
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
            Token::Float { value, .. } => Shape::Number(Number::Float(*value)),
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
        let children = match self.token() {
            Token::Object { .. } => self.children(),
            _ => Children::NONE,
        };
        children.entries()
    }

    fn is_long_decimal(self) -> bool {
        matches!(self.token(), Token::Float { is_long: true, .. })
    }

    #[inline]
    fn address(self) -> Address {
        Address(self.0.as_ptr().addr())
    }
}
