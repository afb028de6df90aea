//! The rules that `#[tool]` applies at compile time and `toolwright` at run time.
//!
//! This is internal to those two, which pin its exact version. It has no stable API.

#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod name;
#[doc(hidden)]
pub mod pattern;
#[doc(hidden)]
pub mod template;
