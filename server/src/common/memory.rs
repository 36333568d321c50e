//! The memory budget for requests. Whatever is large reserves its bytes first, and waits while they are not free.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::ApiError;
use super::allocator::PromptRelease;

/// A reservation of up to this size is granted at once, so ordinary requests never wait behind large ones.
pub const SMALL_BYTES: usize = 128 << 10;
/// While a reservation of this size lasts, freed pages go back to the system at once. That lowers the peak, but costs a
/// fifth of the job's time, so one that is alone in its pool must be larger.
const HUGE_BYTES: usize = 64 << 20;
const HUGE_ALONE_BYTES: usize = 512 << 20;
const MAX_WAITING_PER_USER: usize = 256;

/// The budget, in pools, so that clients on slow links cannot keep others' work from running. Whoever needs several
/// reserves from them in this order. Cheap to clone.
#[derive(Clone)]
pub struct Memory {
    /// Bodies, answers and socket messages on their way in or out.
    pub transfers: Pool,
    /// Conversions, folds and compactions, while they run.
    pub work: Pool,
    /// The check of a large update, or the build of a yrs document. A conversion may wait for either.
    pub documents: Pool,
}

impl Memory {
    pub fn new(bytes: usize) -> Self {
        Self { transfers: Pool::new(bytes / 3 * 2), work: Pool::new(bytes / 3), documents: Pool::new(bytes / 3) }
    }
}

/// One user may fill half of it. One reservation at a time may go beyond it, so that a job larger than the pool still
/// runs, and uploads that have each arrived in part cannot wait for each other for ever.
#[derive(Clone)]
pub struct Pool(Arc<PoolState>);

struct PoolState {
    capacity: usize,
    balance: Mutex<MemoryBalance>,
    released: Notify,
}

#[derive(Default)]
struct MemoryBalance {
    held: usize,
    by_user: HashMap<String, UserBalance>,
    /// Whether the one place beyond the capacity is taken.
    is_overflowing: bool,
}

#[derive(Default)]
struct UserBalance {
    held: usize,
    waiting: usize,
}

impl Pool {
    fn new(capacity: usize) -> Self {
        Self(Arc::new(PoolState { capacity, balance: Mutex::default(), released: Notify::new() }))
    }

    /// A reservation of nothing, which can grow.
    pub fn open(&self, user: &str) -> Reservation {
        Reservation { pool: self.clone(), user: user.to_owned(), bytes: 0, overflows: false, prompt_release: None }
    }

    pub async fn reserve(&self, user: &str, bytes: usize) -> Result<Reservation, ApiError> {
        let mut reservation = self.open(user);
        reservation.resize(bytes).await.map(|()| reservation)
    }

    pub fn try_reserve(&self, user: &str, bytes: usize) -> Option<Reservation> {
        let mut reservation = self.open(user);
        reservation.try_resize(bytes).then_some(reservation)
    }

    /// The bytes that are reserved within the capacity.
    pub fn held(&self) -> usize {
        self.0.balance.lock().held
    }
}

impl MemoryBalance {
    /// Users with nothing held and nothing waiting are forgotten.
    fn change_user<T>(&mut self, user: &str, change: impl FnOnce(&mut UserBalance) -> T) -> T {
        let balance = self.by_user.entry(user.to_owned()).or_default();
        let result = change(balance);
        if balance.held == 0 && balance.waiting == 0 {
            self.by_user.remove(user);
        }
        result
    }

    fn has_waiters(&self) -> bool {
        self.by_user.values().any(|user| user.waiting > 0)
    }

    fn replace(&mut self, user: &str, old: usize, new: usize) {
        self.held = self.held - old + new;
        self.change_user(user, |balance| balance.held = balance.held - old + new);
    }
}

/// Bytes of a pool, until it is dropped.
pub struct Reservation {
    pool: Pool,
    user: String,
    /// What counts against the capacity.
    bytes: usize,
    overflows: bool,
    prompt_release: Option<PromptRelease>,
}

impl Reservation {
    /// Waits until there is room. It refuses a user who has too many requests waiting already.
    pub async fn resize(&mut self, bytes: usize) -> Result<(), ApiError> {
        if self.try_resize(bytes) {
            return Ok(());
        }
        let waiter = Waiter::join(self.pool.clone(), self.user.clone())?;
        loop {
            let mut released = pin!(waiter.pool.0.released.notified());
            released.as_mut().enable();
            if self.try_resize(bytes) {
                return Ok(());
            }
            released.await;
        }
    }

    /// False, and unchanged, if there is no room now. Shrinking always succeeds.
    pub fn try_resize(&mut self, bytes: usize) -> bool {
        self.change(bytes, false)
    }

    /// For bytes that exist already and must be sent. Others wait the longer for it.
    pub fn force_resize(&mut self, bytes: usize) {
        self.change(bytes, true);
    }

    /// The same bytes, which keep the reservation until their last clone is dropped.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        if self.is_empty() { bytes } else { with_guard(bytes, self) }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0 && !self.overflows
    }

    fn change(&mut self, bytes: usize, is_forced: bool) -> bool {
        let bytes = if bytes > SMALL_BYTES { bytes } else { 0 };
        if bytes == self.bytes && !self.overflows {
            return true;
        }
        let PoolState { capacity, balance, released } = &*self.pool.0;
        let mut balance = balance.lock();
        let others = balance.held - self.bytes;
        let own_others = balance.by_user.get(&self.user).map_or(0, |user| user.held) - self.bytes;
        // Each leaves half its size free, so that smaller requests still fit beside a crowd of large ones.
        let needed = bytes.saturating_add(bytes / 2);
        let has_share = own_others == 0 || own_others.saturating_add(needed) <= capacity / 2;
        let fits = bytes <= self.bytes || (has_share && others.saturating_add(needed) <= *capacity);
        let overflows = !fits && (self.overflows || !balance.is_overflowing);
        if !(fits || overflows || is_forced) {
            return false;
        }
        let is_alone = || others == 0 && balance.is_overflowing == self.overflows && !balance.has_waiters();
        let is_huge = bytes >= HUGE_ALONE_BYTES || (bytes >= HUGE_BYTES && !is_alone());
        let counted = if overflows { 0 } else { bytes };
        balance.replace(&self.user, self.bytes, counted);
        if overflows != self.overflows {
            balance.is_overflowing = overflows;
        }
        if counted < self.bytes || (self.overflows && !overflows) {
            released.notify_waiters();
        }
        (self.bytes, self.overflows) = (counted, overflows);
        self.prompt_release = is_huge.then(PromptRelease::begin);
        true
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.change(0, true);
    }
}

/// The same bytes, which keep `guard` alive until their last clone is dropped.
pub fn with_guard(bytes: Bytes, guard: impl Send + 'static) -> Bytes {
    struct GuardedBytes<G>(Bytes, G);
    impl<G> AsRef<[u8]> for GuardedBytes<G> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(GuardedBytes(bytes, guard))
}

/// Counts one waiting request of a user.
struct Waiter {
    pool: Pool,
    user: String,
}

impl Waiter {
    fn join(pool: Pool, user: String) -> Result<Self, ApiError> {
        let ahead = pool.0.balance.lock().change_user(&user, |balance| {
            balance.waiting += 1;
            balance.waiting - 1
        });
        let waiter = Self { pool, user };
        if ahead >= MAX_WAITING_PER_USER {
            let message = format!("you have {MAX_WAITING_PER_USER} large requests waiting (--max-request-memory)");
            return Err(ApiError::unavailable("overloaded", message));
        }
        Ok(waiter)
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.pool.0.balance.lock().change_user(&self.user, |balance| balance.waiting -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const MIB: usize = 1 << 20;

    fn fill(pool: &Pool, user: &str, bytes: usize) -> Vec<Reservation> {
        std::iter::from_fn(|| pool.try_reserve(user, bytes)).collect()
    }

    #[test]
    fn a_crowd_of_one_user_leaves_room_for_other_users_and_for_smaller_requests() {
        let pool = Pool::new(100 * MIB);
        let crowd = fill(&pool, "alice", 10 * MIB);
        assert_eq!((crowd.len(), pool.held()), (5, 40 * MIB));
        assert!(pool.try_reserve("alice", 2 * MIB).is_some() && pool.try_reserve("bob", 30 * MIB).is_some());
        drop(crowd);
        let balance = pool.0.balance.lock();
        assert!(balance.held == 0 && balance.by_user.is_empty() && !balance.is_overflowing);
    }

    #[test]
    fn jobs_larger_than_the_pool_run_one_at_a_time() {
        let pool = Pool::new(10 * MIB);
        let first = pool.try_reserve("alice", 50 * MIB).unwrap().attach(Bytes::from_static(b"answer"));
        let mut second = Box::pin(pool.reserve("bob", 50 * MIB));
        let unsent = first.slice(3..);
        drop(first);
        assert!(second.as_mut().now_or_never().is_none());
        drop(unsent);
        assert!(second.now_or_never().unwrap().is_ok());
    }

    #[test]
    fn uploads_that_fill_the_pool_and_all_need_more_each_finish() {
        let pool = Pool::new(100 * MIB);
        let users = ["a", "b", "c", "d"];
        let mut uploads = Vec::from(users.map(|user| pool.try_reserve(user, 20 * MIB).unwrap()));
        while !uploads.is_empty() {
            let grown = uploads.iter_mut().position(|upload| upload.try_resize(80 * MIB));
            uploads.remove(grown.expect("one can always go on"));
        }
    }

    #[test]
    fn a_user_with_too_many_waiting_is_refused_at_once() {
        let pool = Pool::new(MIB);
        let _running = pool.try_reserve("alice", 5 * MIB);
        let mut waiting = Vec::from_iter((0..MAX_WAITING_PER_USER).map(|_| Box::pin(pool.reserve("alice", 5 * MIB))));
        assert!(waiting.iter_mut().all(|request| request.as_mut().now_or_never().is_none()));
        let refusal = |user| pool.reserve(user, 5 * MIB).now_or_never().and_then(Result::err).map(|error| error.code);
        assert_eq!((refusal("alice"), refusal("bob")), (Some("overloaded".into()), None));
        waiting.pop();
        assert_eq!(refusal("alice"), None);
    }
}
