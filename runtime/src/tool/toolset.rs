//! The tools that are methods of one value.

use std::sync::Arc;

use super::{Spec, Tool};
use crate::arguments::Receiver;

/// A type whose methods are tools. [`#[tools]`](crate::tools) implements it.
///
/// Where the value is not shared yet, its `into_tools()` does the same.
pub trait Toolset {
    /// The tools, which share this value with each other and with the rest of the application.
    fn tools(self: Arc<Self>) -> Vec<Tool>;
}

/// What `#[tools]` implements. The compiler names it when a type has two such blocks.
#[doc(hidden)]
pub trait PutAllToolsOfATypeInOneToolsBlock {
    fn specs() -> Vec<&'static Spec>;
}

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<T: PutAllToolsOfATypeInOneToolsBlock + Send + Sync + 'static> Toolset for T {
    fn tools(self: Arc<Self>) -> Vec<Tool> {
        let receiver: Receiver = self;
        let tool = |spec| Tool::declared(spec, Some(receiver.clone()));
        T::specs().into_iter().map(tool).collect()
    }
}
