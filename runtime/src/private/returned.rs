//! Decides by trait what a tool's return value is, whatever alias it goes by.
//!
//! Each step is a chain of types joined by `Deref`. Method lookup takes the first in the chain
//! whose bounds hold, which stands in for specialisation.

use std::borrow::Cow;
use std::convert::Infallible;
use std::error::Error;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{DeriveSchema, Outcome};
use crate::{Output, Structured, ToolError};

macro_rules! chain {
    ($first:ident $(-> $rest:ident)*) => {
        chain!(@link $first $($rest)*);

        impl<T> $first<T> {
            #[inline(always)]
            pub fn of(_: &T) -> Self {
                Self::NEW
            }
        }
    };
    (@link $last:ident) => {
        pub struct $last<T>(PhantomData<fn() -> T>);

        impl<T> $last<T> {
            pub const NEW: Self = Self(PhantomData);
        }
    };
    (@link $link:ident $next:ident $($rest:ident)*) => {
        pub struct $link<T>($next<T>);

        impl<T> $link<T> {
            pub const NEW: Self = Self($next::NEW);
        }

        impl<T> Deref for $link<T> {
            type Target = $next<T>;

            #[inline(always)]
            fn deref(&self) -> &$next<T> {
                &self.0
            }
        }

        chain!(@link $next $($rest)*);
    };
}

pub(super) use chain;

chain!(Returned -> NotResult);
chain!(Success -> Extended -> HiddenResult -> WithSchema -> WithoutSchema);
chain!(Failure -> WithSource -> Displayed);

impl<T, E> Returned<Result<T, E>> {
    #[inline(always)]
    pub fn split(&self, returned: Result<T, E>) -> Result<T, E> {
        returned
    }

    pub fn success(&self) -> Success<T> {
        Success::NEW
    }
}

impl<T> NotResult<T> {
    #[inline(always)]
    pub fn split(&self, returned: T) -> Result<T, Infallible> {
        Ok(returned)
    }

    pub fn success(&self) -> Success<T> {
        Success::NEW
    }
}

/// Sent as it is, rather than as JSON.
pub trait Verbatim: Sized {
    fn into_output(self) -> Output;
}

macro_rules! verbatim {
    ($($owned:ty),* ; $($lent:ty),*) => {
        $(impl Verbatim for $owned {
            #[inline]
            fn into_output(self) -> Output {
                self.into()
            }
        })*
        $(impl Verbatim for $lent {
            fn into_output(self) -> Output {
                Output::text(&self[..])
            }
        })*
    };
}

verbatim!((), Output, String, &str, Cow<'_, str>; &String, Box<str>, std::sync::Arc<str>, std::rc::Rc<str>);

impl<T: Verbatim> Success<T> {
    #[inline]
    pub fn output(&self, value: T) -> Outcome {
        Ok(value.into_output())
    }

    pub fn schema(&self) -> Option<DeriveSchema> {
        None
    }
}

impl<T> Extended<Structured<T>> {
    pub fn output(&self, structured: Structured<T>) -> Outcome
    where
        T: Returnable,
    {
        let value = structured.value().to_output()?;
        Ok(structured.after(value))
    }
}

impl<T: Serialize + JsonSchema> Extended<Structured<T>> {
    pub fn schema(&self) -> Option<DeriveSchema> {
        WithSchema::<T>::NEW.schema()
    }
}

/// serde would write these as `{"Err": ..}`, which would pass for a success.
pub trait HoldsResult {}

impl<T, E> HoldsResult for Result<T, E> {}
impl<T: HoldsResult> HoldsResult for Option<T> {}
impl<T: HoldsResult> HoldsResult for Box<T> {}
impl<T: HoldsResult> HoldsResult for std::sync::Arc<T> {}
impl<T: HoldsResult> HoldsResult for &T {}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}` as a success, since it may hold an error",
    note = "return one `Result`, outermost: use `?` on the inner one, or `.transpose()` on an `Option`"
)]
pub trait NeverAnError {}

impl<T: HoldsResult> HiddenResult<T> {
    pub fn output(&self, _: T) -> Outcome
    where
        T: NeverAnError,
    {
        Ok(Output::default())
    }

    pub fn schema(&self) -> Option<DeriveSchema> {
        None
    }
}

impl<T: Serialize + JsonSchema> WithSchema<T> {
    pub fn schema(&self) -> Option<DeriveSchema> {
        Some(schemars::SchemaGenerator::subschema_for::<T>)
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "a model has no way to read this",
    note = "add `#[derive(serde::Serialize)]` to your type, or return text or a `toolwright::Output`"
)]
pub trait Returnable {
    fn to_output(&self) -> Outcome;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Returnable for T {
    #[inline]
    fn to_output(&self) -> Outcome {
        // Behind `impl Serialize`, only its name shows that a value is a `Result`.
        if std::any::type_name::<T>().starts_with("core::result::Result<") {
            return open_result(&Output::json(self)?);
        }
        Output::json(self)
    }
}

fn open_result(result: &Output) -> Outcome {
    match result.parse::<Result<Value, Value>>()? {
        Ok(Value::String(text)) => Ok(text.into()),
        Ok(value) => Output::json(&value),
        Err(Value::String(message)) => Err(ToolError::new(message)),
        Err(error) => Err(ToolError::new(error)),
    }
}

impl<T> WithoutSchema<T> {
    #[inline]
    pub fn output(&self, value: T) -> Outcome
    where
        T: Returnable,
    {
        value.to_output()
    }

    pub fn schema(&self) -> Option<DeriveSchema> {
        None
    }
}

/// A conversion comes first, since its author may have written it to keep a secret out of the message.
impl<E: Into<ToolError>> Failure<E> {
    pub fn error(&self, error: E) -> Outcome {
        Err(error.into().returned_by_tool())
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> WithSource<E> {
    pub fn error(&self, error: E) -> Outcome {
        Err(ToolError::from(error.into()).returned_by_tool())
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot fail with `{Self}`, which has no message for the model",
    label = "the error type does not implement `Display`",
    note = "implement `std::fmt::Display` for it, or `From<{Self}>` for `toolwright::ToolError`"
)]
pub trait Reportable {
    fn message(&self) -> String;
}

#[diagnostic::do_not_recommend]
impl<E: Display> Reportable for E {
    fn message(&self) -> String {
        self.to_string()
    }
}

impl<E> Displayed<E> {
    pub fn error(&self, error: E) -> Outcome
    where
        E: Reportable,
    {
        Err(ToolError::new(error.message()))
    }
}
