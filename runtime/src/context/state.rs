//! Values that tools find by their type.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::{FromContext, ToolContext};
use crate::ToolError;

/// The value of type `T` that was given to [`ToolContext::with_state`] or, if `T` is a trait object,
/// to [`ToolContext::with_shared_state`]. A parameter of this type is injected.
#[derive(Debug, Default)]
pub struct State<T: ?Sized>(Arc<T>);

impl<T> State<T> {
    /// For calling a tool's function directly, as a test does. `State::from` takes an `Arc`.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T: ?Sized> From<Arc<T>> for State<T> {
    fn from(shared: Arc<T>) -> Self {
        Self(shared)
    }
}

impl<T: ?Sized> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

// One error that says what to write, in place of one for `Send` and another for `Sync`.
#[diagnostic::do_not_recommend]
impl<T: ?Sized + Send + Sync + 'static> FromContext for State<T> {
    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
        ctx.state().ok_or_else(|| {
            // The name of a Rust type is for the host alone.
            ToolError::new("it needs state that the host has not supplied")
                .with_source(MissingState(type_name::<T>()))
        })
    }
}

/// The cause of a [`State`]'s rejection: the name of the type that was asked for.
#[derive(Debug)]
pub(crate) struct MissingState(pub(crate) &'static str);

impl fmt::Display for MissingState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "no state of type `{}`; add it with `ToolContext::with_state`, \
             or with `with_shared_state` if it is in an `Arc`",
            self.0
        )
    }
}

impl std::error::Error for MissingState {}

/// Holds a `State<T>` for each `T`.
#[derive(Clone, Default)]
pub(crate) struct StateMap(foldhash::HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl StateMap {
    pub(crate) fn insert<T: ?Sized + Send + Sync + 'static>(&mut self, state: Arc<T>) {
        self.0.insert(TypeId::of::<T>(), Arc::new(State(state)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(super) fn remove<T: ?Sized + 'static>(&mut self) {
        self.0.remove(&TypeId::of::<T>());
    }

    pub(super) fn get<T: ?Sized + 'static>(&self) -> Option<State<T>> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref().cloned()
    }
}
