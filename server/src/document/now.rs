//! The time, as a document is told it.

use std::time::Instant;

#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// For timers.
    pub instant: Instant,
    /// For what is stored: milliseconds since the Unix epoch.
    pub millis: i64,
}
