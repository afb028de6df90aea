//! A change to an optional value.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{Deserializer, Visitor};
use serde::ser::{Error as _, Serializer};
use serde::{Deserialize, Serialize};

use crate::schema::{PATCH_NAME, patch_schema};

/// Tells "leave it" from "clear it", which an `Option` cannot: absent, `null` or a value.
///
/// It works as a parameter, and as a field with `#[serde(default)]`. Its schema admits `null` and
/// says what that means, so a strict dialect that writes `null` for "absent" sends the tool non-strict.
///
/// ```
/// use toolwright::{Patch, ToolContext, tool};
///
/// /// Change who works on the ticket.
/// #[tool]
/// fn assign(assignee: Patch<String>) -> Option<String> {
///     let mut current = Some("ana".to_owned());
///     assignee.apply_to(&mut current);
///     current
/// }
///
/// # #[tokio::main] async fn main() {
/// let assign = assign_tool();
/// let ctx = ToolContext::new();
/// assert_eq!(assign.call("{}", &ctx).await.text(), r#""ana""#);
/// assert_eq!(assign.call(r#"{"assignee": null}"#, &ctx).await.text(), "null");
/// assert_eq!(assign.call(r#"{"assignee": "bo"}"#, &ctx).await.text(), r#""bo""#);
/// # }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Patch<T> {
    /// It was left out.
    #[default]
    Keep,
    /// It was `null`.
    Clear,
    /// It was a value.
    Set(T),
}

impl<T> Patch<T> {
    /// Whether it changes nothing. `Keep` has no JSON form, so a field that is serialised needs
    /// `#[serde(skip_serializing_if = "Patch::is_keep")]`.
    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }

    /// Makes the change.
    pub fn apply_to(self, target: &mut Option<T>) {
        if let Some(new) = self.into() {
            *target = new;
        }
    }

    /// The same change, with `convert` applied to its value.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Patch<U> {
        match self {
            Self::Keep => Patch::Keep,
            Self::Clear => Patch::Clear,
            Self::Set(value) => Patch::Set(convert(value)),
        }
    }
}

/// `None` is `Keep`, as database libraries have it.
impl<T> From<Patch<T>> for Option<Option<T>> {
    fn from(patch: Patch<T>) -> Self {
        match patch {
            Patch::Keep => None,
            Patch::Clear => Some(None),
            Patch::Set(value) => Some(Some(value)),
        }
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            // As `null` it would be read back as `Clear`.
            Self::Keep => Err(S::Error::custom(
                r#"`Patch::Keep` has no JSON form; add `#[serde(skip_serializing_if = "Patch::is_keep")]`"#,
            )),
            Self::Clear => serializer.serialize_none(),
            Self::Set(value) => serializer.serialize_some(value),
        }
    }
}

/// It asks for a newtype and not an option, since serde would read a missing field as `null`.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(PATCH_NAME, PatchVisitor(PhantomData))
    }
}

struct PatchVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for PatchVisitor<T> {
    type Value = Patch<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, content: D) -> Result<Patch<T>, D::Error> {
        Ok(Option::deserialize(content)?.map_or(Patch::Clear, Patch::Set))
    }

    /// An absent parameter.
    fn visit_none<E>(self) -> Result<Patch<T>, E> {
        Ok(Patch::Keep)
    }
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Patch_of_{}", T::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("toolwright::Patch<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let nullable = generator.subschema_for::<Option<T>>();
        if generator.contract().is_serialize() {
            return nullable;
        }
        patch_schema(nullable.to_value())
            .try_into()
            .unwrap_or_default()
    }
}
