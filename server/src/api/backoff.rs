//! Slows down a client that connects again and again to the same refusal.
//!
//! y-websocket before 3.1 takes an opened socket for a success, and so retries a refusal ten times a second.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::common::maps::prune_if_full;

/// This many refusals in a row are sent with no delay.
const PROMPT_REFUSALS: u32 = 3;
const FIRST_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(8);
/// A client that stays away this long starts afresh.
const FORGET_AFTER: Duration = Duration::from_secs(15);
const MAX_REMEMBERED: usize = 100_000;

/// A hash of what a client asked for, with its token. A new token makes it another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attempt(u64);

#[derive(Default)]
pub struct Backoff {
    hasher: RandomState,
    /// How often each attempt was refused, and when last.
    refused: Mutex<HashMap<Attempt, (u32, Instant)>>,
}

impl Backoff {
    pub fn attempt(&self, request: impl Hash) -> Attempt {
        Attempt(self.hasher.hash_one(request))
    }

    /// How long to wait before answering.
    pub fn delay(&self, attempt: Attempt, now: Instant) -> Duration {
        let doublings = recent_count(self.refused.lock().get(&attempt), now).checked_sub(PROMPT_REFUSALS);
        doublings.map_or(Duration::ZERO, |doublings| MAX_DELAY.min(FIRST_DELAY * 2_u32.saturating_pow(doublings)))
    }

    pub fn note_refusal(&self, attempt: Attempt, now: Instant) {
        let mut refused = self.refused.lock();
        if refused.len() >= MAX_REMEMBERED {
            refused.clear();
        }
        prune_if_full(&mut refused, |entry| recent_count(Some(entry), now) > 0);
        let count = recent_count(refused.get(&attempt), now).saturating_add(1);
        refused.insert(attempt, (count, now));
    }
}

fn recent_count(entry: Option<&(u32, Instant)>, now: Instant) -> u32 {
    entry.filter(|(_, last)| now - *last < FORGET_AFTER).map_or(0, |(count, _)| *count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_repeated_refusal_is_delayed_and_it_is_forgotten() {
        let (backoff, now) = (Backoff::default(), Instant::now());
        let [refused, other] = ["old token", "new token"].map(|token| backoff.attempt(token));
        let delays = [(); 9].map(|()| {
            let delay = backoff.delay(refused, now).as_secs();
            backoff.note_refusal(refused, now);
            delay
        });
        assert_eq!(delays, [0, 0, 0, 1, 2, 4, 8, 8, 8]);
        assert_eq!([backoff.delay(other, now), backoff.delay(refused, now + FORGET_AFTER)], [Duration::ZERO; 2]);
    }
}
