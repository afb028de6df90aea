//! From a template and values to a URI, and back.

use percent_encoding::{
    AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode, utf8_percent_encode,
};
use serde_json::{Map, Value};
use toolwright_syntax::template::{Pattern, Segment, Template};

use crate::text::{quote, shorten};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const MAX_QUOTED_CHARS: usize = 80;
const RESERVED: &str = ":/?#[]@!$&'()*+,;=";

/// The segments of a URI's path, and its query.
pub(super) fn split(uri: &str) -> (Vec<&str>, &str) {
    let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
    (path.split('/').collect(), query)
}

/// The same for all texts that decode to the same bytes.
pub(super) fn recoded(text: &str) -> String {
    percent_encode(&Vec::from_iter(percent_decode_str(text)), ENCODED).to_string()
}

/// Like [`recoded`], but a reserved character stays apart from its escape, since only it separates values.
pub(super) fn canonical(text: &str) -> String {
    let is_reserved = |c| RESERVED.contains(c);
    let recode = |piece: &str| {
        let plain = piece.strip_suffix(is_reserved).unwrap_or(piece);
        recoded(plain) + &piece[plain.len()..]
    };
    text.split_inclusive(is_reserved).map(recode).collect()
}

/// The same text for all the ways to percent-encode one URI and to order its query.
pub(crate) fn normalised(uri: &str) -> String {
    let (segments, query) = split(uri);
    let pair = |pair: &str| Vec::from_iter(pair.splitn(2, '=').map(recoded)).join("=");
    let mut pairs = Vec::from_iter(query.split('&').filter(|it| !it.is_empty()).map(pair));
    pairs.sort();
    with_query(&Vec::from_iter(segments.into_iter().map(recoded)), &pairs)
}

fn with_query(segments: &[String], pairs: &[String]) -> String {
    let mark = if pairs.is_empty() { "" } else { "?" };
    [&segments.join("/"), mark, &pairs.join("&")].concat()
}

/// Percent-encodes the template's fixed text in the form that [`capture`] compares with.
pub(super) fn for_matching(mut template: Template) -> Template {
    for segment in &mut template.segments {
        if let Segment::One(Pattern { literals, .. }) = segment {
            *literals = literals.iter().map(|text| canonical(text)).collect();
        }
    }
    template
}

/// The text of each variable, still encoded, if a [`canonical`] `segment` fits. None is empty.
pub(super) fn capture<'a>(pattern: &Pattern, segment: &'a str) -> Option<Vec<&'a str>> {
    let [first, between @ .., last] = &pattern.literals[..] else {
        return (pattern.literals == [segment]).then(Vec::new);
    };
    let mut rest = segment.strip_prefix(first)?.strip_suffix(last)?;
    let mut values = Vec::new();
    for separator in between {
        let (value, after) = rest.split_once(separator)?;
        values.push(value);
        rest = after;
    }
    values.push(rest);
    let ends_in_an_escape = |value: &str| value.bytes().rev().take(2).any(|byte| byte == b'%');
    let is_whole = |value: &&str| !value.is_empty() && !ends_in_an_escape(value);
    values.iter().all(is_whole).then_some(values)
}

/// The values in a URI that the router has found to fit `template`. The error says which is at fault.
pub(super) fn values(template: &Template, uri: &str) -> Result<Map<String, Value>, String> {
    let mut values = Map::new();
    if template.variables().next().is_none() {
        return Ok(values);
    }
    let uri = canonical(uri);
    let (segments, query) = split(&uri);
    let spanned = (segments.len() + 1).saturating_sub(template.segments.len());
    let mut segments = segments.into_iter();
    for segment in &template.segments {
        match segment {
            Segment::One(pattern) => {
                let texts = segments.next().and_then(|text| capture(pattern, text));
                for (name, text) in pattern.names.iter().zip(texts.unwrap_or_default()) {
                    let value = decoded(name, text)?;
                    check_stays_inside(name, &value)?;
                    values.insert(name.clone(), value.into());
                }
            }
            Segment::Many(name) => {
                let parts = segments
                    .by_ref()
                    .take(spanned)
                    .map(|text| decoded(name, text));
                let parts: Vec<_> = parts.collect::<Result<_, _>>()?;
                if parts.iter().any(|part| part.contains('/')) {
                    return Err(format!("{name}: must not have an encoded slash"));
                }
                let value = parts.join("/");
                check_stays_inside(name, &value)?;
                values.insert(name.clone(), value.into());
            }
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, text) = pair.split_once('=').unwrap_or((pair, ""));
        if !template.query.iter().any(|known| known == name) {
            let name = quote(&shorten(name, MAX_QUOTED_CHARS));
            return Err(format!("{name}: unknown query parameter"));
        }
        if values
            .insert(name.to_owned(), decoded(name, text)?.into())
            .is_some()
        {
            return Err(format!("{name}: is given twice"));
        }
    }
    Ok(values)
}

fn decoded(name: &str, text: &str) -> Result<String, String> {
    let value = percent_decode_str(text).decode_utf8();
    value
        .map(Into::into)
        .map_err(|_| format!("{name}: must be UTF-8 once it is percent-decoded"))
}

/// Refuses what would leave a directory that the value is joined to, on any system.
fn check_stays_inside(name: &str, value: &str) -> Result<(), String> {
    // Except on Windows, `a:b` is an ordinary name.
    let has_drive = matches!(value.as_bytes(), [letter, b':', rest @ ..]
        if letter.is_ascii_alphabetic() && (cfg!(windows) || matches!(rest, [b'/' | b'\\', ..])));
    let rule = if value.is_empty() {
        "be empty"
    } else if has_drive || value.starts_with(['/', '\\']) {
        "be an absolute path"
    } else if has_dot_segment(value) {
        "be or have a segment `.` or `..`"
    } else if value.contains('\0') {
        "have a NUL"
    } else {
        return Ok(());
    };
    Err(format!("{name}: must not {rule}"))
}

fn has_dot_segment(path: &str) -> bool {
    path.split(['/', '\\'])
        .any(|part| part == "." || part == "..")
}

/// Another server may resolve these, and so read what a filter here would hide.
pub(super) fn check_no_dot_segment(uri: &str) -> Result<(), String> {
    // URL parsers drop these, which may leave such a segment.
    if uri.contains(char::is_control) || uri.ends_with(' ') {
        return Err("uri: must not have a control character or end in a space".to_owned());
    }
    let path = uri.split_once('?').map_or(uri, |(path, _)| path);
    if has_dot_segment(&percent_decode_str(path).decode_utf8_lossy()) {
        return Err("uri: must not have a segment `.` or `..`".to_owned());
    }
    Ok(())
}

/// Fails for values that [`values`] would not give back.
pub(super) fn expand(template: &Template, values: &[(String, String)]) -> Result<String, String> {
    if let Some((name, _)) = values
        .iter()
        .find(|(name, _)| template.variables().all(|known| known != name))
    {
        return Err(format!("{name}: is no variable of the template"));
    }
    let given = |name: &str| {
        values
            .iter()
            .rfind(|(key, _)| key == name)
            .map(|(_, value)| value)
    };
    let in_path = |name: &str| {
        let value = given(name).ok_or_else(|| format!("{name}: required, but missing"))?;
        check_stays_inside(name, value).map(|()| value)
    };
    let encoded = |value: &str| utf8_percent_encode(value, ENCODED).to_string();
    let mut segments = Vec::new();
    for segment in &template.segments {
        match segment {
            Segment::Many(name) => segments.extend(in_path(name)?.split('/').map(encoded)),
            Segment::One(Pattern { literals, names }) => {
                let mut text = literals[0].clone();
                for (name, after) in names.iter().zip(&literals[1..]) {
                    text.extend([&*encoded(in_path(name)?), after]);
                }
                segments.push(text);
            }
        }
    }
    let pair = |name: &String| Some(format!("{name}={}", encoded(given(name)?)));
    let pairs = Vec::from_iter(template.query.iter().filter_map(pair));
    Ok(with_query(&segments, &pairs))
}
