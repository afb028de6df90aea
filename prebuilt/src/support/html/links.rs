//! Resolves the addresses in a page, and makes them safe to write in Markdown.

use url::{ParseError, Url};

const SCHEMES: [&str; 3] = ["http", "https", "mailto"];
/// Each link repeats the base, so a page must not be able to make it as long as itself.
const MAX_BASE_BYTES: usize = 8192;

/// What relative links start from: the page's `<base>`, else its own URL.
pub(super) fn base(page_url: Option<&Url>, base_href: Option<&str>) -> Option<Url> {
    let declared = base_href.and_then(|href| Url::options().base_url(page_url).parse(href).ok());
    let is_usable = |url: &Url| !url.cannot_be_a_base() && url.as_str().len() <= MAX_BASE_BYTES;
    declared
        .filter(is_usable)
        .or_else(|| page_url.cloned().filter(is_usable))
}

/// The destination to write for `href`, unless it has a scheme that should not be followed.
pub(super) fn destination(href: &str, base: Option<&Url>) -> Option<String> {
    match Url::options().base_url(base).parse(href) {
        Ok(url) => SCHEMES
            .contains(&url.scheme())
            .then(|| escape(url.as_str())),
        Err(ParseError::RelativeUrlWithoutBase) => {
            Some(escape(href.trim())).filter(|href| !href.is_empty())
        }
        Err(_) => None,
    }
}

/// Encodes whatever would end the destination early, or be read as an escape or an entity.
fn escape(address: &str) -> String {
    let mut depth = 0_i32;
    let never_closes_early = address.chars().all(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        (0..=3).contains(&depth)
    });
    let is_balanced = never_closes_early && depth == 0;
    let mut escaped = String::with_capacity(address.len());
    for (at, c) in address.char_indices() {
        match c {
            '\t' | '\n' | '\r' => {}
            '(' | ')' if is_balanced => escaped.push(c),
            '&' if starts_entity(&address[at..]) => escaped.push_str("&amp;"),
            '\0'..=' ' | '\x7F' | '(' | ')' | '<' | '>' | '\\' | '|' | '`' => {
                escaped += &format!("%{:02X}", u32::from(c))
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Whether Markdown could read the start of `text`, an `&`, as a character reference.
pub(super) fn starts_entity(text: &str) -> bool {
    let mut after_name = text
        .bytes()
        .skip(1)
        .take(40)
        .skip_while(|&c| c.is_ascii_alphanumeric() || c == b'#');
    after_name.next() == Some(b';')
}
