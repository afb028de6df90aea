//! How a parameter is lent to its `#[arg(check)]` function.

use std::marker::PhantomData;
use std::ops::Deref;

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
