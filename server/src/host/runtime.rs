//! The async runtime, and its beat.
//!
//! A server with many busy rooms would wake for each keystroke, run a few microseconds on cold caches, and sleep again.
//! Past a thousand such keystrokes a second, its threads rest until the next beat instead, and then take all that came.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

/// The longest rest.
pub const BEAT: Duration = Duration::from_millis(4);
/// So many keystrokes within `WINDOW` make the server busy for the next two windows.
const BUSY_KEYSTROKES: u32 = 64;
const WINDOW: Duration = Duration::from_millis(64);

static PULSE: LazyLock<Mutex<Pulse>> = LazyLock::new(|| Mutex::new(Pulse::new(Instant::now())));

pub fn build() -> std::io::Result<Runtime> {
    let rest = || {
        let time = PULSE.lock().rest(Instant::now());
        std::thread::sleep(time);
    };
    Builder::new_multi_thread().enable_all().on_thread_park(rest).build()
}

/// Counts a change in a room that had been quiet. A client that waits for each answer never makes many of those.
pub fn count_keystroke(now: Instant) {
    PULSE.lock().count_keystroke(now);
}

struct Pulse {
    started: Instant,
    counting_since: Instant,
    keystrokes: u32,
    busy_until: Instant,
}

impl Pulse {
    fn new(now: Instant) -> Self {
        Self { started: now, counting_since: now, keystrokes: 0, busy_until: now }
    }

    fn count_keystroke(&mut self, now: Instant) {
        self.keystrokes += 1;
        if self.keystrokes == BUSY_KEYSTROKES {
            if now <= self.counting_since + WINDOW {
                self.busy_until = now + 2 * WINDOW;
            }
            (self.counting_since, self.keystrokes) = (now, 0);
        }
    }

    /// How long a thread that has run out of work waits before it looks for more.
    fn rest(&self, now: Instant) -> Duration {
        if now >= self.busy_until {
            return Duration::ZERO;
        }
        BEAT - Duration::from_nanos_u128((now - self.started).as_nanos() % BEAT.as_nanos())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rest at 1,001 ms and at 1,201 ms, after a second of keystrokes.
    fn rests_after(keystrokes: u32) -> [u128; 2] {
        let start = Instant::now();
        let mut pulse = Pulse::new(start);
        (1..=keystrokes).for_each(|key| pulse.count_keystroke(start + Duration::from_secs(1) * key / keystrokes));
        [1001, 1201].map(|millis| pulse.rest(start + Duration::from_millis(millis)).as_millis())
    }

    #[test]
    fn only_a_busy_server_rests_and_only_until_the_next_beat() {
        assert_eq!(rests_after(900), [0, 0]);
        assert_eq!(rests_after(1100), [3, 0]);
    }
}
