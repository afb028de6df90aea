//! Declares a tool's options.

/// Declares a struct that can be read from TOML, with its defaults. Each field of the first block
/// gets a setter with its name and its doc comment. Those of the second need a setter of their own.
///
/// A setter takes the field's type, unless a conversion follows the default:
/// `ca_file: Option<PathBuf> = None => |path: impl Into<PathBuf>| Some(path.into()),`
macro_rules! options {
    (
        $(#[$attribute:meta])*
        $name:ident {
            $(
                $(#[$doc:meta])*
                $option:ident: $type:ty = $default:expr
                $(=> |$argument:ident: $argument_type:ty| $value:expr)?,
            )*
        } $(and {
            $($(#[$field_attribute:meta])* $field:ident: $field_type:ty,)*
        })?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[must_use]
        pub struct $name {
            $($($(#[$field_attribute])* pub(super) $field: $field_type,)*)?
            $(pub(super) $option: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    $($($field: Default::default(),)*)?
                    $($option: $default,)*
                }
            }
        }

        impl $name {$(
            $crate::support::options::setter! {
                $(#[$doc])* $option: $type $(=> |$argument: $argument_type| $value)?
            }
        )*}
    };
}

/// One setter of [`options!`], or of a struct that has no default.
macro_rules! setter {
    ($(#[$doc:meta])* $option:ident: $type:ty) => {
        $crate::support::options::setter! { $(#[$doc])* $option: $type => |$option: $type| $option }
    };
    (
        $(#[$doc:meta])*
        $option:ident: $type:ty => |$argument:ident: $argument_type:ty| $value:expr
    ) => {
        $(#[$doc])*
        pub fn $option(mut self, $argument: $argument_type) -> Self {
            self.$option = $value;
            self
        }
    };
}

pub(crate) use {options, setter};

/// The value of an option that is a list of names.
pub(crate) fn strings(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}
