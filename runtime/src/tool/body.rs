//! The function behind a tool.

use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;

use super::Tool;
use crate::context::StateMap;
use crate::private::{Receiver, Spec};
use crate::{Output, ToolContext, ToolError};

#[doc(hidden)]
pub type Outcome = Result<Output, ToolError>;

pub(crate) type Work<'a> = Pin<Box<dyn Future<Output = Outcome> + Send + 'a>>;

#[doc(hidden)]
pub enum Started<'a> {
    Done(Outcome),
    Pending(Work<'a>),
}

pub(crate) type Handler = Arc<dyn Fn(Value, ToolContext) -> Work<'static> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Body {
    Declared {
        spec: &'static Spec,
        receiver: Option<Receiver>,
    },
    Dynamic(Handler),
}

impl Body {
    pub(super) fn dynamic<F, Fut, T>(handler: F) -> Self
    where
        F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: Into<Output>,
    {
        Self::Dynamic(Arc::new(move |arguments, ctx| {
            let work = handler(arguments, ctx);
            Box::pin(async {
                work.await
                    .map(Into::into)
                    .map_err(ToolError::returned_by_tool)
            })
        }))
    }
}

impl Tool {
    #[inline(always)]
    pub(crate) fn body(&self) -> &Body {
        &self.0.body
    }

    pub(crate) fn state(&self) -> &StateMap {
        &self.0.state
    }
}
