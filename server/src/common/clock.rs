//! The time of day: as the system has it for tokens, and steadied for what is stored and what ages.
//!
//! A system clock can jump by months for a moment. A running server therefore follows a jump only once it has lasted a
//! minute, and lets it age anything only after ten. Time that passed while the server was off is treated the same way.

use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::RwLock;

const TICK: Duration = Duration::from_secs(1);
/// A smaller difference from the expected time is drift or a slow tick, and is followed at once.
const TOLERANCE_MILLIS: i64 = 10_000;
const TICKS_TO_FOLLOW: u32 = 60;
const TICKS_TO_SETTLE: u32 = 600;

/// The steadied clock, and the moment of its last tick.
static STEADY: OnceLock<RwLock<(SteadyClock, Instant)>> = OnceLock::new();

/// The system's time since the Unix epoch, to compare with times from other machines.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Milliseconds since the Unix epoch, to store.
pub fn now_millis() -> i64 {
    read(SteadyClock::now)
}

/// Days since the Unix epoch.
pub fn today() -> u32 {
    (now_millis() / 86_400_000) as u32
}

/// The time to delete things by. It is behind [`now_millis`] by any recent jump forward.
pub fn settled_millis() -> i64 {
    read(SteadyClock::settled)
}

/// Steadies the two from now on. `last_settled` is the last [`settled_millis`] that an earlier server stored.
pub fn keep_steady(last_settled: i64) -> std::io::Result<()> {
    let clock = STEADY.get_or_init(|| RwLock::new((SteadyClock::start(system_millis(), last_settled), Instant::now())));
    let tick_for_ever = || loop {
        std::thread::sleep(TICK);
        let (clock, ticked) = &mut *clock.write();
        clock.tick(system_millis(), std::mem::replace(ticked, Instant::now()).elapsed());
    };
    std::thread::Builder::new().name("yfork-clock".into()).spawn(tick_for_ever).map(drop)
}

/// Writes milliseconds since the Unix epoch as `2030-01-31T12:00:00.000Z`.
pub fn rfc3339(millis: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(millis).unwrap_or_default())
}

fn system_millis() -> i64 {
    now().as_millis() as i64
}

fn read(reading: fn(&SteadyClock, i64, Duration) -> i64) -> i64 {
    let Some((clock, ticked)) = STEADY.get().map(|steady| *steady.read()) else { return system_millis() };
    reading(&clock, system_millis(), ticked.elapsed())
}

/// Counts ticks rather than trust any clock, since a virtual machine's monotonic clock can jump too.
#[derive(Clone, Copy)]
struct SteadyClock {
    /// The time at the last tick.
    time: i64,
    /// For how many ticks in a row the system's clock has been far from it, and has been near it.
    disagreeing: u32,
    agreeing: u32,
    /// How much of `time` comes from jumps that have not settled.
    unsettled: i64,
}

impl SteadyClock {
    fn start(system: i64, last_settled: i64) -> Self {
        let gap = system.saturating_sub(last_settled);
        let time = if gap < -TOLERANCE_MILLIS { last_settled } else { system };
        Self { time, disagreeing: 0, agreeing: 0, unsettled: if gap > TOLERANCE_MILLIS { gap } else { 0 } }
    }

    fn now(&self, system: i64, since_tick: Duration) -> i64 {
        let expected = self.time.saturating_add(since_tick.min(TICK * 2).as_millis() as i64);
        if system.abs_diff(expected) <= TOLERANCE_MILLIS as u64 { system } else { expected }
    }

    fn settled(&self, system: i64, since_tick: Duration) -> i64 {
        self.now(system, since_tick).saturating_sub(self.unsettled)
    }

    fn tick(&mut self, system: i64, since_tick: Duration) {
        self.time = self.now(system, since_tick);
        let agrees = self.time == system;
        self.agreeing = if agrees { self.agreeing.saturating_add(1) } else { 0 };
        self.disagreeing = if agrees { 0 } else { self.disagreeing + 1 };
        // A clock that comes back from a jump is right again, so that needs no proof.
        let has_returned =
            self.unsettled > 0 && (self.time - self.unsettled - TOLERANCE_MILLIS..self.time).contains(&system);
        if has_returned || self.disagreeing >= TICKS_TO_FOLLOW {
            self.unsettled = self.unsettled.saturating_add(system.saturating_sub(self.time)).max(0);
            (self.time, self.disagreeing) = (system, 0);
        }
        if self.agreeing >= TICKS_TO_SETTLE {
            self.unsettled = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000_000;
    const JUMP: i64 = 100 * 86_400_000;

    /// Runs for each stretch's seconds with the system's clock off by its offset. Gives how far off the two readings
    /// are at the end of each.
    fn errors<const N: usize>(offset_at_start: i64, stretches: [(i64, u32); N]) -> [(i64, i64); N] {
        let (mut clock, mut truth) = (SteadyClock::start(START + offset_at_start, START), START);
        stretches.map(|(offset, seconds)| {
            for _ in 0..seconds {
                truth += 1000;
                clock.tick(truth + offset, TICK);
            }
            (clock.now(truth + offset, Duration::ZERO) - truth, clock.settled(truth + offset, Duration::ZERO) - truth)
        })
    }

    #[test]
    fn a_short_jump_either_way_moves_neither_reading() {
        assert_eq!(errors(0, [(0, 700), (JUMP, 59), (0, 1), (-JUMP, 59), (0, 1)]), [(0, 0); 5]);
    }

    #[test]
    fn a_lasting_jump_is_followed_after_a_minute_and_ages_things_after_ten_more() {
        assert_eq!(
            errors(0, [(0, 700), (JUMP, 60), (JUMP, 599), (JUMP, 1)]),
            [(0, 0), (JUMP, 0), (JUMP, 0), (JUMP, JUMP)]
        );
    }

    #[test]
    fn a_start_under_a_wrong_clock_ages_nothing_and_stamps_nothing_as_old() {
        assert_eq!(errors(JUMP, [(JUMP, 0), (JUMP, 300), (0, 1), (0, 700)]), [(JUMP, 0), (JUMP, 0), (0, 0), (0, 0)]);
        assert_eq!(errors(-JUMP, [(-JUMP, 0), (-JUMP, 30), (0, 1)]), [(0, 0); 3]);
    }

    #[test]
    fn a_jump_of_the_monotonic_clock_too_is_not_believed() {
        let clock = SteadyClock::start(START, START);
        assert_eq!(clock.settled(START + JUMP, Duration::from_millis(JUMP as u64)), START + 2000);
    }
}
