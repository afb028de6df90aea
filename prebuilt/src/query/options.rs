//! What an operator can set on `query_file`.

use crate::support::options::options;

options! {
    /// Options of [`query_file`](super::query_file).
    QueryFileOptions {
        /// The ceiling on a call's `limit`. Default: 1000.
        max_rows: usize = 1000,
        /// How long a call may spend reading its files and running its query. Default: 60,000.
        timeout_ms: u64 = 60_000,
        /// The most that SQLite may allocate. SQLite has one such limit for the whole process, which
        /// the first query lowers to this; 0 leaves it alone. Default: 1 GiB.
        max_memory_bytes: u64 = 1 << 30,
    }
}
