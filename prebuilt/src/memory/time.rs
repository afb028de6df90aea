//! Times, which are stored as milliseconds since 1970 and shown in ISO 8601.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::Serializer;
use serde::ser::Error;

use super::error::{MemoryError, Result};

pub(super) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub(super) fn from_stored(milliseconds: i64) -> Result<Timestamp> {
    Timestamp::from_millisecond(milliseconds).map_err(MemoryError::unavailable)
}

pub(super) fn to_system_time(milliseconds: i64) -> Result<SystemTime> {
    let elapsed = Duration::from_millis(u64::try_from(milliseconds).unwrap_or_default());
    let time = SystemTime::UNIX_EPOCH.checked_add(elapsed);
    time.ok_or_else(|| MemoryError::unavailable("a stored time is out of range"))
}

/// In UTC and always with milliseconds, so that the texts sort as the times do.
pub(super) fn format(time: Timestamp) -> String {
    format!("{time:.3}")
}

pub(super) fn serialize<S: Serializer>(
    time: &SystemTime,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let time = Timestamp::try_from(*time).map_err(S::Error::custom)?;
    serializer.serialize_str(&format(time))
}
