//! When to flush. A flush costs a write for each client, and writes are most of the server's work.

use std::time::{Duration, Instant};

use super::client::Inbound;

/// The more clients there are, the longer changes gather between two flushes.
const PAUSE_PER_MEMBER: Duration = Duration::from_micros(40);
const MAX_PAUSE: Duration = Duration::from_millis(16);
/// Timers are no finer than this.
const MIN_PAUSE: Duration = Duration::from_millis(1);
/// How soon after a key its cursor move counts as following it.
const CURSOR_DELAY: Duration = Duration::from_millis(2);

pub struct Pace {
    flushed_at: Instant,
    /// A key waits until then for its cursor move, so that one write carries both.
    cursor_due: Option<Instant>,
}

/// Whether a client follows its keys with a cursor move.
#[derive(Default)]
pub struct CursorHabit {
    typed_at: Option<Instant>,
    followed: bool,
}

impl Pace {
    /// The pace after a flush at this time.
    pub fn new(now: Instant) -> Self {
        Self { flushed_at: now, cursor_due: None }
    }

    pub fn note(&mut self, message: &Inbound, habit: &mut CursorHabit, now: Instant) {
        match message {
            Inbound::Update { .. } => {
                habit.typed_at = Some(now);
                if std::mem::take(&mut habit.followed) {
                    self.cursor_due.get_or_insert(now + CURSOR_DELAY);
                }
            }
            Inbound::Presence(_) if habit.typed_at.take().is_some_and(|typed_at| now <= typed_at + CURSOR_DELAY) => {
                (habit.followed, self.cursor_due) = (true, None);
            }
            _ => {}
        }
    }

    /// In a quiet room this time has passed already.
    pub fn next_flush(&self, members: usize) -> Instant {
        let pause = (PAUSE_PER_MEMBER * members as u32).min(MAX_PAUSE);
        let paced = if pause < MIN_PAUSE { self.flushed_at } else { self.flushed_at + pause };
        self.cursor_due.map_or(paced, |cursor_due| cursor_due.max(paced))
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;

    use super::*;

    const KEY: Inbound = Inbound::Update { update: Bytes::new(), is_step_2: false };
    const CURSOR: Inbound = Inbound::Presence(Bytes::new());

    #[test]
    fn a_key_waits_only_for_a_cursor_that_followed_the_last_one() {
        let start = Instant::now();
        let (mut pace, mut habit) = (Pace::new(start), CursorHabit::default());
        let mut waits = |millis, messages: &[Inbound]| {
            let now = start + Duration::from_millis(millis);
            messages.iter().for_each(|message| pace.note(message, &mut habit, now));
            let waits = pace.next_flush(4) > now;
            pace = Pace::new(now);
            waits
        };
        assert!(!waits(100, &[KEY, CURSOR]));
        assert!(!waits(200, &[KEY, CURSOR]));
        assert!(waits(300, &[KEY]));
        assert!(!waits(350, &[CURSOR]));
        assert!(!waits(400, &[KEY]));
    }

    #[test]
    fn a_crowd_is_flushed_about_once_a_frame() {
        let now = Instant::now();
        let pauses = [4, 100, 5000].map(|members| (Pace::new(now).next_flush(members) - now).as_millis());
        assert_eq!(pauses, [0, 4, 16]);
    }
}
