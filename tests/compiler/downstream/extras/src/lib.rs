//! Tools of a second crate, on an old edition, whose only dependency is renamed.

#![deny(warnings, missing_docs, unreachable_pub, unused_qualifications, unused_results)]
#![forbid(unsafe_code)]

/// Shout a text.
#[renamed::tool(crate = ::renamed, metadata(volume = 11))]
#[must_use]
pub fn shout(#[arg(default = "hello", pattern = "^[a-z]+$")] text: &str) -> String {
    text.to_uppercase()
}

/// Has imported `tool` only for use inside `#[tools]`.
pub mod imported {
    use renamed::{tool, tools};

    /// A shop.
    pub struct Shop(pub u32);

    #[tools(crate = ::renamed)]
    impl Shop {
        /// Count the stock.
        #[tool(inline)]
        #[must_use]
        pub fn stock(&self) -> u32 {
            self.0
        }
    }
}

/// Has not imported `tool` at all.
pub mod not_imported {
    /// A scale.
    pub struct Scale(pub f64);

    #[renamed::tools(crate = "renamed")]
    impl Scale {
        /// Weigh things.
        #[tool]
        #[must_use]
        pub fn weigh(&self, things: &[f64], #[arg(default = 1)] factor: f64) -> f64 {
            things.iter().sum::<f64>() * factor - self.0
        }
    }
}
