//! Wall-clock time, as tokens and the store count it.

use std::time::{Duration, SystemTime};

/// The time since the Unix epoch.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Milliseconds since the Unix epoch.
pub fn now_millis() -> i64 {
    now().as_millis() as i64
}

/// Writes milliseconds since the Unix epoch as `2030-01-31T12:00:00.000Z`.
pub fn rfc3339(millis: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(millis).unwrap_or_default())
}
