//! The mistakes in `#[arg]` that show in literals and well-known types.

use syn::{Error, Expr, Result, Type};
use toolwright_syntax::format::FORMATS;
use toolwright_syntax::pattern::{translate, with_plain_classes};

use crate::ast::Argument;
use crate::ast::types::{Kind, inside_option, type_name, without_option};
use crate::attr::{
    ArgOptions, Slot, enabled, given, key_span, literal, number_literal, string_literal,
};

pub(super) fn validate(argument: &Argument, held: &Type) -> Result<()> {
    let options = &argument.options;
    if argument.is_flattened() {
        return check_flattened(options, held);
    }
    if let Some((_, span)) = argument.keys().find(|(name, _)| name.is_empty()) {
        let message = "a parameter's name cannot be empty; write the name that the model is to use";
        return Err(Error::new(span, message));
    }
    check_schema_with(options)?;
    if let Some(kind) = kind_as_sent(argument, held) {
        check_bounds_suit(options, kind)?;
        check_text_rules_suit(options, kind)?;
    }
    check_pattern(options)?;
    check_format(options)?;
    if let (Some(clamp), None, None) = (enabled(&options.clamp), &options.min, &options.max) {
        let message = "`clamp` moves a number to its bounds, and there are none; add `min = ..` or `max = ..`";
        return Err(Error::new(clamp, message));
    }

    let default = given(&options.default).and_then(Option::as_ref);
    if let Some(default) = default
        && literal(default).is_some()
        && inside_option(held).is_some()
    {
        let message = "a parameter with a default is never `None`; take the `Option` off its type";
        return Err(Error::new_spanned(default, message));
    }
    let length = default
        .and_then(string_literal)
        .map(|text| text.chars().count() as f64);
    check_range(
        Bound::read("min", &options.min)?,
        Bound::read("max", &options.max)?,
        default.zip(default.and_then(number)),
    )?;
    check_range(
        Bound::read("min_len", &options.min_len)?,
        Bound::read("max_len", &options.max_len)?,
        default.zip(length),
    )
}

/// What the model writes for it, if the macro can tell.
fn kind_as_sent(argument: &Argument, held: &Type) -> Option<Kind> {
    match Kind::of(without_option(held)) {
        _ if argument.options.schema_with.is_some() => None,
        Some(Kind::Collection) => Some(Kind::Collection),
        _ if argument.is_parsed() => Some(Kind::Text),
        kind => kind,
    }
}

fn check_flattened(options: &ArgOptions, held: &Type) -> Result<()> {
    let of_a_property = [
        key_span(&options.default),
        key_span(&options.rename),
        options.aliases.first().map(|alias| alias.key),
        key_span(&options.description),
        key_span(&options.min),
        key_span(&options.max),
        enabled(&options.clamp),
        key_span(&options.min_len),
        key_span(&options.max_len),
        key_span(&options.pattern),
        key_span(&options.format),
        enabled(&options.parse),
        key_span(&options.schema_with),
        enabled(&options.secret),
    ];
    if let Some(other) = of_a_property.into_iter().flatten().next() {
        let message = "a flattened parameter has no property of its own; put this on the struct's fields, with `#[serde]` or `#[schemars]`";
        return Err(Error::new(other, message));
    }
    let ty = without_option(held);
    let is_map = type_name(ty).is_some_and(|name| name.ends_with("Map"));
    match enabled(&options.flatten) {
        Some(flatten) if Kind::of(ty).is_some() && !is_map => Err(Error::new(
            flatten,
            "`flatten` needs a struct, an enum or a map; remove it",
        )),
        _ => Ok(()),
    }
}

fn check_schema_with(options: &ArgOptions) -> Result<()> {
    let Some(schema_with) = &options.schema_with else {
        return Ok(());
    };
    if enabled(&options.parse).is_some() {
        let message = "`parse` has made this a string in the schema; remove `schema_with`, and use `format` or `pattern` to say more";
        return Err(Error::new(schema_with.key, message));
    }
    match string_literal(&schema_with.value) {
        Some(path) => Err(Error::new_spanned(
            &schema_with.value,
            format!("name the function without quotes: write `schema_with = {path}`"),
        )),
        None => Ok(()),
    }
}

fn check_bounds_suit(options: &ArgOptions, kind: Kind) -> Result<()> {
    let is_number = matches!(kind, Kind::Integer | Kind::Float);
    let has_length = matches!(kind, Kind::Text | Kind::Collection);
    let advice = |fits: bool, instead: &str| {
        if fits {
            format!("write `{instead}`")
        } else {
            "remove it".to_owned()
        }
    };
    for (bound, length, bound_slot, length_slot) in [
        ("min", "min_len", &options.min, &options.min_len),
        ("max", "max_len", &options.max, &options.max_len),
    ] {
        if let Some(key) = key_span(bound_slot)
            && !is_number
        {
            let message = if enabled(&options.parse).is_some() {
                format!(
                    "`{bound}` bounds a number, and `parse` takes text; use `check = function` instead"
                )
            } else {
                let advice = advice(has_length, length);
                format!("`{bound}` bounds a number, and this parameter is not one; {advice}")
            };
            return Err(Error::new(key, message));
        }
        if let Some(key) = key_span(length_slot)
            && !has_length
        {
            let advice = advice(is_number, bound);
            let message =
                format!("`{length}` bounds a length, and this parameter has none; {advice}");
            return Err(Error::new(key, message));
        }
    }
    Ok(())
}

fn check_text_rules_suit(options: &ArgOptions, kind: Kind) -> Result<()> {
    let (key, option) = match (key_span(&options.pattern), key_span(&options.format), kind) {
        (_, _, Kind::Text) => return Ok(()),
        (Some(pattern), _, _) => (pattern, "pattern"),
        // On a list, a format is that of the items.
        (_, Some(format), Kind::Integer | Kind::Float | Kind::Boolean) => (format, "format"),
        _ => return Ok(()),
    };
    let message = format!(
        "`{option}` applies to text, and this parameter is not text; use `check = function` instead"
    );
    Err(Error::new(key, message))
}

fn check_pattern(options: &ArgOptions) -> Result<()> {
    let Some(pattern) = given(&options.pattern) else {
        return Ok(());
    };
    let source = with_plain_classes(&string_literal(pattern).unwrap_or_default());
    let reason = match regex_syntax::parse(&translate(&source)) {
        Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
        _ => return Ok(()),
    };
    let message = format!(
        "invalid pattern: {reason}; fix it, or use `check = function` for what a regular expression cannot say"
    );
    Err(Error::new_spanned(pattern, message))
}

fn check_format(options: &ArgOptions) -> Result<()> {
    match given(&options.format) {
        Some(format) if !FORMATS.contains(&format.value().as_str()) => {
            let message = format!(
                "this format cannot be enforced; write one of `{}`, or use `pattern` or `check`",
                FORMATS.join("`, `")
            );
            Err(Error::new_spanned(format, message))
        }
        _ => Ok(()),
    }
}

fn number(expr: &Expr) -> Option<f64> {
    number_literal(expr)?.parse().ok()
}

/// A bound that is written as a literal.
struct Bound {
    key: proc_macro2::Span,
    /// As in `` `min = 1` ``.
    written: String,
    limit: f64,
}

impl Bound {
    fn read(name: &str, slot: &Slot<Expr>) -> Result<Option<Self>> {
        let Some(option) = slot else {
            return Ok(None);
        };
        let is_count = name.ends_with("_len");
        match number_literal(&option.value) {
            Some(digits) if !is_count || digits.parse::<u64>().is_ok() => {
                Ok(digits.parse().ok().map(|limit| Self {
                    key: option.key,
                    written: format!("`{name} = {digits}`"),
                    limit,
                }))
            }
            None if literal(&option.value).is_none() => Ok(None),
            _ => {
                let wanted = if is_count { "a count" } else { "a number" };
                let message = format!("`{name}` takes {wanted}; write `{name} = 1`");
                Err(Error::new_spanned(&option.value, message))
            }
        }
    }
}

/// `default` is the default's literal, and its value or length.
fn check_range(
    min: Option<Bound>,
    max: Option<Bound>,
    default: Option<(&Expr, f64)>,
) -> Result<()> {
    if let (Some(min), Some(max)) = (&min, &max)
        && min.limit > max.limit
    {
        let message = format!(
            "no value satisfies both {} and {}; swap them",
            min.written, max.written
        );
        return Err(Error::new(max.key, message));
    }
    let Some((literal, default)) = default else {
        return Ok(());
    };
    let below = min.filter(|min| default < min.limit);
    let above = max.filter(|max| default > max.limit);
    match below.or(above) {
        Some(broken) => Err(Error::new_spanned(
            literal,
            format!(
                "this default breaks {}; change one of the two",
                broken.written
            ),
        )),
        None => Ok(()),
    }
}
