//! `#[arg(check)]`: borrowing a parameter for the check function, and locating the problems it
//! finds.

use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::Error as _;

use super::Patch;
use crate::json::{Cursor, DecodeError, Json, Shape, Step};
use crate::text::letters;

/// Finding the place of each is a pass over the arguments.
const MAX_PROBLEMS: usize = 100;

/// A parameter as the `&T` that its `check` function asks for. `How` only keeps the
/// implementations apart.
#[diagnostic::on_unimplemented(
    message = "this `check` function takes `&{T}`, but the parameter is `{Self}`",
    note = "give it the signature `fn(&{Self}) -> Result<(), String>`"
)]
pub trait Checkable<T: ?Sized, How> {
    fn lend(&self) -> Option<&T>;
}

pub struct Itself;
pub struct Dereferenced;
pub struct IfPresent<How>(PhantomData<How>);

#[diagnostic::do_not_recommend]
impl<T> Checkable<T, Itself> for T {
    fn lend(&self) -> Option<&T> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized, P: Deref<Target = T>> Checkable<T, Dereferenced> for P {
    fn lend(&self) -> Option<&T> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized, P: Checkable<T, How>, How> Checkable<T, IfPresent<How>> for Option<P> {
    fn lend(&self) -> Option<&T> {
        self.as_ref()?.lend()
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized, P: Checkable<T, How>, How> Checkable<T, IfPresent<How>> for Patch<P> {
    fn lend(&self) -> Option<&T> {
        match self {
            Self::Set(value) => value.lend(),
            Self::Keep | Self::Clear => None,
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a `check` function cannot fail with `{Self}`",
    note = "return `Result<(), String>`, or `Result<(), Vec<(String, String)>>` with the path and the message of each problem"
)]
pub trait Problems {
    const IS_LIST: bool;

    /// Each problem's path within the parameter, and its message.
    fn list(self) -> impl Iterator<Item = (String, String)>;
}

#[diagnostic::do_not_recommend]
impl Problems for String {
    const IS_LIST: bool = false;

    fn list(self) -> impl Iterator<Item = (String, String)> {
        std::iter::once((String::new(), self))
    }
}

#[diagnostic::do_not_recommend]
impl<P: Display, M: Display> Problems for Vec<(P, M)> {
    const IS_LIST: bool = true;

    fn list(self) -> impl Iterator<Item = (String, String)> {
        let problems = self.into_iter();
        problems.map(|(path, message)| (path.to_string(), message.to_string()))
    }
}

/// Whether to run a check on this value, given whether the check returns a list.
pub(super) type MayCheck<'a> = &'a dyn Fn(Cursor<'_>, bool) -> bool;

/// The faults in `parameter` that a check has found. There is at least one.
pub(super) fn faults(problems: impl Problems, parameter: Cursor<'_>) -> Vec<DecodeError> {
    let mut problems: Vec<_> = problems.list().take(MAX_PROBLEMS).collect();
    if problems.is_empty() {
        problems.push((String::new(), "is not valid".to_owned()));
    }
    let fault = |(path, message): (String, String)| {
        let (value, absent) = follow(&path, parameter);
        let mut error = DecodeError::custom(message).within(value);
        error.0.is_from_check = true;
        error.0.absent = absent;
        error
    };
    problems.into_iter().map(fault).collect()
}

/// The last value on a path such as `items[2].sku` that was sent, and the steps that are left.
fn follow<'a>(path: &str, mut value: Cursor<'a>) -> (Cursor<'a>, Vec<Step>) {
    let mut absent = Vec::new();
    for step in path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        match child(value, step) {
            Some(child) if absent.is_empty() => value = child,
            _ => absent.push(step.parse().map_or_else(|_| Step::key(step), Step::Index)),
        }
    }
    (value, absent)
}

/// A check knows a field by its name in Rust, which `rename_all` may have changed.
fn child<'a>(value: Cursor<'a>, step: &str) -> Option<Cursor<'a>> {
    if let Shape::Array(_) = value.shape() {
        return value.items().nth(step.parse().ok()?);
    }
    let wanted = letters(step);
    let renamed = || value.entries().find(|(key, _)| letters(key) == wanted);
    value.field(step).or_else(|| Some(renamed()?.1))
}
