//! The prebuilt tools, called as a model calls them: through a registry, or through the program.

mod catalogue;
mod data;
mod files;
#[cfg(target_os = "linux")]
mod gateway;
#[cfg(target_os = "linux")]
mod javascript;
mod program;
mod query;
mod released;
#[cfg(target_os = "linux")]
mod sandboxed;
#[cfg(target_os = "linux")]
mod served;
mod signature;
mod support;
