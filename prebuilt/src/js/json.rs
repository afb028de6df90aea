//! A script's values as JSON, without the silent losses of `JSON.stringify`.

use std::cell::Cell;

use rquickjs::atom::PredefinedAtom;
use rquickjs::{Coerced, Ctx, Exception, Function, IntoJs, Object, Result, Value};

use super::protocol::{Event, Note};
use crate::support::process::replace_lone_surrogates;

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
pub(super) const MAX_EXACT: u64 = (1 << 53) - 1;
/// From here on, a number is written with an exponent, and no longer looks exact.
const MIN_WITH_EXPONENT: f64 = 1e21;
pub(super) const UNAWAITED_PROMISE: &str = "a Promise has no JSON form; await it";

/// Throws if the value holds anything that would become `{}` or be left out, with `of_promise` for a promise.
pub(super) fn for_result<'js>(
    ctx: &Ctx<'js>,
    value: Value<'js>,
    of_promise: &'static str,
    report: fn(&Event),
) -> Result<String> {
    let needs_note = Cell::new(true);
    written(ctx, value, of_promise, report, move |number| {
        if !number.is_finite() && needs_note.take() {
            report(&Event::Note(Note::NotFinite));
        }
        None
    })
}

/// Also throws on a number that JSON would change, since a note would come only after the call.
pub(super) fn for_arguments<'js>(
    ctx: &Ctx<'js>,
    value: Value<'js>,
    report: fn(&Event),
) -> Result<String> {
    written(ctx, value, UNAWAITED_PROMISE, report, |number| {
        if !number.is_finite() {
            return Some("an argument is NaN or Infinity, which has no JSON form");
        }
        let may_be_rounded = number.abs() > MAX_EXACT as f64 && number.abs() < MIN_WITH_EXPONENT;
        may_be_rounded.then_some("an integer beyond 2^53 may be rounded; pass it as a string")
    })
}

fn written<'js>(
    ctx: &Ctx<'js>,
    value: Value<'js>,
    of_promise: &'static str,
    report: fn(&Event),
    why_refused: impl Fn(f64) -> Option<&'static str> + 'js,
) -> Result<String> {
    let replacer = move |ctx: Ctx<'js>, _key: Value<'js>, value: Value<'js>| {
        if let Some(reason) = value.as_float().and_then(&why_refused) {
            return Err(Exception::throw_range(&ctx, reason));
        }
        let value = expand(&ctx, value)?;
        if value.is_promise() {
            return Err(Exception::throw_type(&ctx, of_promise));
        }
        match why_unwritable(&value)? {
            Some(reason) => Err(Exception::throw_type(&ctx, &reason)),
            None => Ok(value),
        }
    };
    let json = ctx.json_stringify_replacer(value, Function::new(ctx.clone(), replacer)?)?;
    let json = json.map_or_else(|| Ok("null".to_owned()), |json| json.to_string())?;
    let well_formed = replace_lone_surrogates(&json);
    if well_formed != json {
        report(&Event::Note(Note::LoneSurrogate));
    }
    Ok(well_formed)
}

/// `None` for a value that has no JSON at all, such as `undefined`.
pub(super) fn for_log<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Option<String>> {
    let replacer = |ctx: Ctx<'js>, _key: Value<'js>, value: Value<'js>| {
        let value = expand(&ctx, value)?;
        if value.is_object() && !value.is_function() && why_unwritable(&value)?.is_some() {
            return value.get::<Coerced<String>>()?.0.into_js(&ctx);
        }
        Ok(value)
    };
    let json = ctx.json_stringify_replacer(value, Function::new(ctx.clone(), replacer)?)?;
    json.map(|json| json.to_string()).transpose()
}

/// The entries of a `Map` or a `Set`, the text of an error or a `RegExp`, or else `value` itself.
fn expand<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Value<'js>> {
    let Some(object) = value.as_object() else {
        return Ok(value);
    };
    if matches!(tag(object)?.as_deref(), Some("Map" | "Set")) {
        let array: Object<'js> = ctx.globals().get("Array")?;
        return array.get::<_, Function<'js>>("from")?.call((value,));
    }
    let is_regexp = object.is_instance_of(ctx.globals().get::<_, Value<'js>>("RegExp")?);
    if (value.is_error() || is_regexp) && object.is_empty() {
        let Coerced::<rquickjs::String>(text) = value.get()?;
        return Ok(text.into_value());
    }
    Ok(value)
}

fn why_unwritable(value: &Value<'_>) -> Result<Option<String>> {
    if value.is_promise() {
        return Ok(Some("a Promise has no JSON form".to_owned()));
    }
    if value.is_function() {
        return Ok(Some("a function has no JSON form".to_owned()));
    }
    if value.is_symbol() {
        return Ok(Some("a symbol has no JSON form".to_owned()));
    }
    let Some(object) = value.as_object() else {
        return Ok(None);
    };
    // Iterators, buffers and weak collections have a tag, and keep their contents out of sight.
    // A typed array has no keys only when it is empty.
    let tag = tag(object)?.filter(|tag| !tag.ends_with("Array") && object.is_empty());
    Ok(tag.map(|tag| format!("[object {tag}] has no JSON form; convert it to an array first")))
}

fn tag(object: &Object<'_>) -> Result<Option<String>> {
    let tag: Value<'_> = object.get(PredefinedAtom::SymbolToStringTag)?;
    tag.as_string().map(|tag| tag.to_string()).transpose()
}
