//! A script's values as JSON, without the silent losses of `JSON.stringify`.

use std::cell::Cell;

use rquickjs::atom::PredefinedAtom;
use rquickjs::{Coerced, Ctx, Exception, Function, IntoJs, Object, Result, Value};

use super::protocol::{Event, Note};
use crate::support::process::replace_lone_surrogates;

/// Throws if the value holds anything that would become `{}` or be left out, with `of_promise` for a promise.
pub(super) fn for_result<'js>(
    ctx: &Ctx<'js>,
    value: Value<'js>,
    of_promise: &'static str,
    report: fn(&Event),
) -> Result<String> {
    let needs_note = Cell::new(true);
    let replacer = move |ctx: Ctx<'js>, _key: Value<'js>, value: Value<'js>| {
        if value.as_float().is_some_and(|n| !n.is_finite()) && needs_note.take() {
            report(&Event::Note(Note::NotFinite));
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
