//! The `#[tool]` and `#[tools]` attributes.
