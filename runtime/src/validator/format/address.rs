//! Host names (RFC 1123), email addresses (RFC 5321) and URIs (RFC 3986), all in ASCII.

use std::net::{Ipv4Addr, Ipv6Addr};

/// Whether each character is a letter, a digit or one of `others`.
fn has_only(text: &str, others: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

pub(super) fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && has_only(label, "-") && label.trim_matches('-') == label
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

pub(super) fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else {
        return false;
    };
    let is_atom = |atom: &str| !atom.is_empty() && has_only(atom, "!#$%&'*+-/=?^_`{|}~");
    let is_local = local.len() <= 64 && (local.split('.').all(is_atom) || is_quoted(local));
    let literal = domain
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    is_local
        && match literal.map(|address| (address, address.strip_prefix("IPv6:"))) {
            Some((_, Some(address))) => address.parse::<Ipv6Addr>().is_ok(),
            Some((address, None)) => address.parse::<Ipv4Addr>().is_ok(),
            None => is_hostname(domain),
        }
}

fn is_quoted(text: &str) -> bool {
    let Some(inside) = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return false;
    };
    let mut is_escaped = false;
    for byte in inside.bytes() {
        if !(b' '..=b'~').contains(&byte) || (byte == b'"' && !is_escaped) {
            return false;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    !is_escaped
}

pub(super) fn is_uri(text: &str) -> bool {
    split_scheme(text).is_some() && is_uri_reference(text)
}

pub(super) fn is_uri_reference(text: &str) -> bool {
    let (scheme, rest) = split_scheme(text).unwrap_or(("none", text));
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
        None => ("", rest),
    };
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && has_only(scheme, "+-.")
        && is_authority(authority)
        && [path, query, fragment]
            .iter()
            .all(|part| is_encoded(part, ":@/?"))
}

/// What comes before a colon in the first segment, and the rest.
fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once(':')
        .filter(|(scheme, _)| !scheme.contains(['/', '?', '#']))
}

fn is_authority(text: &str) -> bool {
    let (user, rest) = text.split_once('@').unwrap_or(("", text));
    let with_port = rest
        .rsplit_once(':')
        .filter(|(_, port)| !port.contains(']'));
    let (host, port) = with_port.unwrap_or((rest, ""));
    let is_host = match host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => is_encoded(host, ""),
    };
    is_host && is_encoded(user, ":") && port.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` has only what any part of a URI may have, and `delimiters`.
fn is_encoded(text: &str, delimiters: &str) -> bool {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    text.split('%').skip(1).all(is_escape)
        && text
            .split(|c| delimiters.contains(c))
            .all(|piece| has_only(piece, "%-._~!$&'()*+,;="))
}
