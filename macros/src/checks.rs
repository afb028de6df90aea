//! The mistakes in `#[arg]` that show in literals and well-known types. `Registry::check` finds
//! the same ones where a constant or an alias hides them from the macro.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Error, Expr, Result, Type};
use toolwright_syntax::pattern::{translate, with_plain_classes};

use crate::arg_options::ArgOptions;
use crate::parameter::{Argument, type_name, ungrouped, without_option};
use crate::syntax::{Keyed, Slot, literal, number_literal, string_literal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Integer,
    Float,
    Text,
    Collection,
    Boolean,
}

impl Kind {
    pub(crate) fn of(ty: &Type) -> Option<Self> {
        match ungrouped(ty) {
            Type::Reference(reference) => Self::of(&reference.elem),
            Type::Array(_) => Some(Self::Collection),
            _ => match type_name(ty)?.as_str() {
                "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => Some(Self::Integer),
                "u8" | "u16" | "u32" | "u64" | "u128" | "usize" => Some(Self::Integer),
                "f32" | "f64" => Some(Self::Float),
                "str" | "String" | "PathBuf" | "char" => Some(Self::Text),
                "Vec" | "VecDeque" | "HashSet" | "BTreeSet" | "HashMap" | "BTreeMap" => {
                    Some(Self::Collection)
                }
                "bool" => Some(Self::Boolean),
                _ => None,
            },
        }
    }
}

pub(crate) fn argument(argument: &Argument, held: &Type) -> Result<()> {
    let (options, kind) = (&argument.options, Kind::of(without_option(held)));
    if argument.is_flattened() {
        return flattened(options, held);
    }
    if argument.name.is_empty() {
        return Err(Error::new(
            argument.name_span,
            "a parameter's name cannot be empty; write the name that the model is to use",
        ));
    }
    kind.map_or(Ok(()), |kind| fit_the_type(options, kind))?;
    pattern(&options.pattern)?;
    let default = options
        .default
        .as_ref()
        .and_then(|default| default.value.as_ref());
    let is_option = type_name(held).is_some_and(|name| name == "Option");
    if let Some(default) = default.filter(|default| is_option && literal(default).is_some()) {
        let message = "a parameter with a default is never `None`; take the `Option` off its type";
        return Err(Error::new_spanned(default, message));
    }
    let length = default
        .and_then(string_literal)
        .map(|text| text.chars().count() as f64);
    range(
        ("min", &options.min),
        ("max", &options.max),
        default.zip(default.and_then(number)),
    )?;
    range(
        ("min_len", &options.min_len),
        ("max_len", &options.max_len),
        default.zip(length),
    )
}

fn key<T>(slot: &Slot<T>) -> Option<Span> {
    slot.as_ref().map(|option| option.key)
}

fn flattened(options: &ArgOptions, held: &Type) -> Result<()> {
    let constraints = [
        &options.description,
        &options.min,
        &options.max,
        &options.min_len,
        &options.max_len,
        &options.pattern,
    ];
    if let Some(other) = key(&options.default)
        .or(key(&options.rename))
        .or(constraints.into_iter().find_map(key))
    {
        let message = "a flattened parameter has no property of its own; put this on the struct's fields, with `#[serde]` or `#[schemars]`";
        return Err(Error::new(other, message));
    }
    let is_map = type_name(without_option(held)).is_some_and(|name| name.ends_with("Map"));
    match key(&options.flatten).filter(|_| Kind::of(without_option(held)).is_some() && !is_map) {
        Some(flatten) => Err(Error::new(
            flatten,
            "`flatten` needs a struct, an enum or a map; remove it",
        )),
        None => Ok(()),
    }
}

fn fit_the_type(options: &ArgOptions, kind: Kind) -> Result<()> {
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
        if let Some(key) = key(bound_slot).filter(|_| !is_number) {
            return Err(Error::new(
                key,
                format!(
                    "`{bound}` bounds a number, and this parameter is not one; {}",
                    advice(has_length, length)
                ),
            ));
        }
        if let Some(key) = key(length_slot).filter(|_| !has_length) {
            return Err(Error::new(
                key,
                format!(
                    "`{length}` bounds a length, and this parameter has none; {}",
                    advice(is_number, bound)
                ),
            ));
        }
    }
    match key(&options.pattern).filter(|_| kind != Kind::Text) {
        Some(key) => Err(Error::new(
            key,
            "`pattern` applies to text, and this parameter is not text; use `check = function` instead",
        )),
        None => Ok(()),
    }
}

fn pattern(pattern: &Slot<Expr>) -> Result<()> {
    let Some(Keyed { value, .. }) = pattern else {
        return Ok(());
    };
    let source = with_plain_classes(&string_literal(value).unwrap_or_default());
    let reason = match regex_syntax::parse(&translate(&source)) {
        Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
        _ => return Ok(()),
    };
    Err(Error::new_spanned(
        value,
        format!(
            "invalid pattern: {reason}; mend it, or use `check = function` for what a regular expression cannot say"
        ),
    ))
}

fn number(expr: &Expr) -> Option<f64> {
    number_literal(expr)?.parse().ok()
}

/// `default` is the default's literal, and its value or length.
fn range(
    min: (&str, &Slot<Expr>),
    max: (&str, &Slot<Expr>),
    default: Option<(&Expr, f64)>,
) -> Result<()> {
    let read = |(name, slot): (&str, &Slot<Expr>)| -> Result<Option<(String, f64)>> {
        let Some(Keyed { value, .. }) = slot else {
            return Ok(None);
        };
        let is_count = |digits: String| digits.parse::<u64>().is_ok();
        let is_sound = number_literal(value).map_or(literal(value).is_none(), |digits| {
            !name.ends_with("_len") || is_count(digits)
        });
        if !is_sound {
            let wanted = if name.ends_with("_len") {
                "a count"
            } else {
                "a number"
            };
            return Err(Error::new_spanned(
                value,
                format!("`{name}` takes {wanted}; write `{name} = 1`"),
            ));
        }
        let written = number_literal(value).unwrap_or_else(|| value.to_token_stream().to_string());
        Ok(number(value).map(|bound| (format!("`{name} = {written}`"), bound)))
    };
    let (low, high) = (read(min)?, read(max)?);
    if let (Some((low_text, low)), Some((high_text, high)), Some(key)) = (&low, &high, key(max.1))
        && low > high
    {
        return Err(Error::new(
            key,
            format!("no value satisfies both {low_text} and {high_text}; swap them"),
        ));
    }
    let Some((literal, default)) = default else {
        return Ok(());
    };
    match low
        .filter(|(_, low)| default < *low)
        .or(high.filter(|(_, high)| default > *high))
    {
        Some((broken, _)) => Err(Error::new_spanned(
            literal,
            format!("this default breaks {broken}; change one of the two"),
        )),
        None => Ok(()),
    }
}
