//! Parses an arithmetic expression. Each calculator brings its own operators.
//!
//! Parsing and evaluation recurse once for each level of nesting, which [`MAX_CHARS`] bounds.

use std::iter::Peekable;
use std::vec;

pub(super) const MAX_CHARS: usize = 500;

/// Longest first, so that `**` is not read as two `*`.
const SYMBOLS: [&str; 21] = [
    "**", "//", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+", "-", "*", "/", "%", "^", "<",
    ">", "!", "(", ")",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number,
    Name,
    Symbol,
    /// A character that neither calculator knows.
    Stray,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
}

pub(super) fn tokenize(expression: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = expression.trim_start();
    while let Some(first) = rest.chars().next() {
        let (kind, len) = match first {
            '0'..='9' | '.' => (Kind::Number, number_len(rest)),
            'a'..='z' | 'A'..='Z' | '_' => (Kind::Name, run_len(rest, is_name_char)),
            ',' => (Kind::Symbol, 1),
            _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                Some(symbol) => (Kind::Symbol, symbol.len()),
                None => (Kind::Stray, first.len_utf8()),
            },
        };
        tokens.push(Token {
            kind,
            text: &rest[..len],
        });
        rest = rest[len..].trim_start();
    }
    tokens
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn run_len(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

/// Includes any adjoining letters and dots, so that `1.2.3` and `2x` are each one bad number.
fn number_len(text: &str) -> usize {
    let belongs = |c| is_name_char(c) || c == '.';
    let len = run_len(text, belongs);
    match text[len..].strip_prefix(['+', '-']) {
        Some(exponent) if text[..len].ends_with(['e', 'E']) => len + 1 + run_len(exponent, belongs),
        _ => len,
    }
}

/// A number's text without its `_` separators, if it is a decimal literal.
pub(super) fn literal_digits(text: &str) -> Option<String> {
    let separates_digits = |(at, _): (usize, &str)| {
        let is_digit = |c: char| c.is_ascii_digit();
        text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)
    };
    let digits = text.replace('_', "");
    (text.match_indices('_').all(separates_digits) && digits.parse::<f64>().is_ok())
        .then_some(digits)
}

/// What sets one calculator's language apart.
pub(super) trait Grammar {
    type Literal;
    type Prefix: Copy + 'static;
    type Infix: Copy + 'static;

    const PREFIX: &[(&str, Self::Prefix)];
    /// The levels of operators that group to the left, loosest first.
    const LEVELS: &[&[(&str, Self::Infix)]];
    /// These group to the right, and bind tighter than a prefix on their left.
    const POWER: &[(&str, Self::Infix)];

    fn literal(text: &str) -> Option<Self::Literal>;
}

pub(super) enum Expr<'a, G: Grammar> {
    Literal(G::Literal),
    Name(&'a str),
    Call(&'a str, Vec<Self>),
    Prefix(G::Prefix, Box<Self>),
    Infix(G::Infix, Box<Self>, Box<Self>),
}

pub(super) enum SyntaxError<'a> {
    Unexpected(Token<'a>),
    UnexpectedEnd,
    Unclosed,
    InvalidNumber(&'a str),
}

impl std::fmt::Display for SyntaxError<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unexpected(Token {
                kind: Kind::Stray,
                text,
            }) => write!(f, "unexpected character \"{text}\""),
            Self::Unexpected(Token { text, .. }) => write!(f, "unexpected token \"{text}\""),
            Self::UnexpectedEnd => f.write_str("unexpected end of expression"),
            Self::Unclosed => f.write_str("expected \")\""),
            Self::InvalidNumber(text) => write!(f, "invalid number \"{text}\""),
        }
    }
}

type Parsed<'a, G> = Result<Expr<'a, G>, SyntaxError<'a>>;

pub(super) fn parse<G: Grammar>(tokens: Vec<Token<'_>>) -> Parsed<'_, G> {
    if let Some(stray) = tokens.iter().find(|token| token.kind == Kind::Stray) {
        return Err(SyntaxError::Unexpected(*stray));
    }
    let mut parser = Parser {
        tokens: tokens.into_iter().peekable(),
    };
    let expr = parser.expression(0)?;
    parser
        .tokens
        .next()
        .map_or(Ok(expr), |extra| Err(SyntaxError::Unexpected(extra)))
}

struct Parser<'a> {
    tokens: Peekable<vec::IntoIter<Token<'a>>>,
}

impl<'a> Parser<'a> {
    /// An expression whose operators are all at level `loosest` or tighter.
    fn expression<G: Grammar>(&mut self, loosest: usize) -> Parsed<'a, G> {
        let mut left = self.operand()?;
        while let Some((level, operator)) = (loosest..G::LEVELS.len())
            .find_map(|level| Some((level, self.take_operator(G::LEVELS[level])?)))
        {
            left = Expr::Infix(
                operator,
                Box::new(left),
                Box::new(self.expression(level + 1)?),
            );
        }
        Ok(left)
    }

    fn operand<G: Grammar>(&mut self) -> Parsed<'a, G> {
        if let Some(operator) = self.take_operator(G::PREFIX) {
            return Ok(Expr::Prefix(operator, Box::new(self.operand()?)));
        }
        let base = self.atom()?;
        match self.take_operator(G::POWER) {
            Some(power) => Ok(Expr::Infix(
                power,
                Box::new(base),
                Box::new(self.operand()?),
            )),
            None => Ok(base),
        }
    }

    fn atom<G: Grammar>(&mut self) -> Parsed<'a, G> {
        let token = self.tokens.next().ok_or(SyntaxError::UnexpectedEnd)?;
        match token.kind {
            Kind::Number => G::literal(token.text)
                .map(Expr::Literal)
                .ok_or(SyntaxError::InvalidNumber(token.text)),
            Kind::Name if self.take("(") => self.call(token.text),
            Kind::Name => Ok(Expr::Name(token.text)),
            _ if token.text == "(" => {
                let inner = self.expression(0)?;
                self.close(inner)
            }
            _ => Err(SyntaxError::Unexpected(token)),
        }
    }

    fn call<G: Grammar>(&mut self, name: &'a str) -> Parsed<'a, G> {
        if self.take(")") {
            return Ok(Expr::Call(name, Vec::new()));
        }
        let mut arguments = vec![self.expression(0)?];
        while self.take(",") {
            arguments.push(self.expression(0)?);
        }
        self.close(Expr::Call(name, arguments))
    }

    fn close<G: Grammar>(&mut self, enclosed: Expr<'a, G>) -> Parsed<'a, G> {
        if self.take(")") {
            Ok(enclosed)
        } else {
            Err(SyntaxError::Unclosed)
        }
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.tokens.next_if(|token| token.text == symbol).is_some()
    }

    fn take_operator<T: Copy>(&mut self, operators: &[(&str, T)]) -> Option<T> {
        operators
            .iter()
            .find(|(symbol, _)| self.take(symbol))
            .map(|(_, operator)| *operator)
    }
}
