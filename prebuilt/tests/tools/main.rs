//! The prebuilt tools, called as a model calls them: through a registry, or through the program.

mod catalogue;
mod data;
mod files;
mod program;
mod signature;
mod support;
