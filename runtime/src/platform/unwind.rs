//! Turns a panic into an error.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::Poll;

/// Gives a panic's message as the error.
#[inline(always)]
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(panic_message)
}

#[cold]
fn panic_message(payload: Box<dyn Any + Send>) -> String {
    let literal = payload.downcast_ref::<&str>().copied();
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    literal
        .or(formatted)
        .unwrap_or("a panic with no message")
        .to_owned()
}

/// [`catch`] for a future.
#[inline]
pub(crate) fn catch_async<F: Future + Unpin>(
    mut work: F,
) -> impl Future<Output = Result<F::Output, String>> + Unpin {
    poll_fn(move |cx| match catch(|| Pin::new(&mut work).poll(cx)) {
        Ok(poll) => poll.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
}
