//! Provider formats and batches.
