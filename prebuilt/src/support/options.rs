//! Declares a tool's options.

/// Declares a struct that can be read from TOML, with its defaults. Each field of the first block
/// gets a setter with its name and its doc comment. Those of the second need a setter of their own.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        $name:ident {
            $($(#[$doc:meta])* $option:ident: $type:ty = $default:expr,)*
        } $(and {
            $($(#[$field_attribute:meta])* $field:ident: $field_type:ty,)*
        })?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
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
            $(#[$doc])*
            #[must_use]
            pub fn $option(self, $option: $type) -> Self {
                Self { $option, ..self }
            }
        )*}
    };
}

pub(crate) use options;
