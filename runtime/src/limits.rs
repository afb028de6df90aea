//! The bounds on what goes into a call and what comes out.

const MIB: usize = 1024 * 1024;

/// serde_json reads no deeper than this.
pub(crate) const MAX_DEPTH: usize = 126;

/// The bounds that a [`Registry`](crate::Registry) puts on arguments, messages and results.
///
/// Arguments that are too large or too deep are an error. Values and lists in a message are
/// shortened, and calls past `concurrent_calls` wait.
///
/// ```
/// use toolwright::{Limits, Registry};
///
/// let registry = Registry::new().with_limits(Limits::new().result_bytes(64 * 1024));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(crate) argument_bytes: usize,
    pub(crate) argument_depth: usize,
    pub(crate) faults: usize,
    pub(crate) echoed_chars: usize,
    pub(crate) listed_names: usize,
    pub(crate) result_bytes: usize,
    /// How much text to keep when a result is cut, if less than `result_bytes`. This is for a
    /// result that must pass another limit later.
    pub(crate) kept_bytes: Option<usize>,
    pub(crate) image_bytes: usize,
    pub(crate) concurrent_calls: usize,
}

impl Limits {
    /// The defaults, which each method states.
    pub const fn new() -> Self {
        Self {
            argument_bytes: 16 * MIB,
            argument_depth: 64,
            faults: 20,
            echoed_chars: 80,
            listed_names: 50,
            result_bytes: 2 * MIB,
            kept_bytes: None,
            image_bytes: 32 * MIB,
            concurrent_calls: 16,
        }
    }

    /// The largest arguments: 16 MiB.
    pub fn argument_bytes(mut self, bytes: usize) -> Self {
        self.argument_bytes = bytes;
        self
    }

    /// How deep arguments may nest, the outer object included: 64 levels, and at most 126.
    pub fn argument_depth(mut self, levels: usize) -> Self {
        self.argument_depth = levels.clamp(1, MAX_DEPTH);
        self
    }

    /// The most faults that one message lists: 20, and at least 1.
    ///
    /// The others are counted, up to 1,000.
    pub fn faults(mut self, count: usize) -> Self {
        self.faults = count.max(1);
        self
    }

    /// How much of a faulty value a message repeats: 80 characters.
    pub fn echoed_chars(mut self, chars: usize) -> Self {
        self.echoed_chars = chars;
        self
    }

    /// The most tool names, parameters or enum values in one list: 50, and at least 1.
    pub fn listed_names(mut self, count: usize) -> Self {
        self.listed_names = count.max(1);
        self
    }

    /// The most text in a result: 2 MiB. More is cut from the middle, where a notice is added.
    pub fn result_bytes(mut self, bytes: usize) -> Self {
        self.result_bytes = bytes;
        self
    }

    /// The most image data in a result: 32 MiB. An image past that becomes a notice.
    pub fn image_bytes(mut self, bytes: usize) -> Self {
        self.image_bytes = bytes;
        self
    }

    /// The most read-only calls of one batch that run at once: 16, and at least 1.
    pub fn concurrent_calls(mut self, count: usize) -> Self {
        self.concurrent_calls = count.max(1);
        self
    }

    pub(crate) fn bytes_after_cut(&self) -> usize {
        self.kept_bytes.unwrap_or(self.result_bytes)
    }

    /// For a call inside one that `outer` bounds. The stricter holds, except on the text of its result,
    /// which no model reads.
    pub(crate) fn inside(&self, outer: &Self) -> Self {
        Self {
            argument_bytes: self.argument_bytes.min(outer.argument_bytes),
            argument_depth: self.argument_depth.min(outer.argument_depth),
            faults: self.faults.min(outer.faults),
            echoed_chars: self.echoed_chars.min(outer.echoed_chars),
            listed_names: self.listed_names.min(outer.listed_names),
            result_bytes: self.result_bytes.max(outer.result_bytes),
            kept_bytes: None,
            image_bytes: self.image_bytes.min(outer.image_bytes),
            concurrent_calls: self.concurrent_calls.min(outer.concurrent_calls),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}
