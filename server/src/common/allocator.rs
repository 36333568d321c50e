//! When freed memory goes back to the system. The allocator keeps freed pages for a second, to use them again.

use std::ffi::c_long;
use std::time::Duration;

use mimalloc::sys::mi_option_purge_delay;
use parking_lot::Mutex;

const RETURN_EVERY: Duration = Duration::from_secs(2);

/// The allocator looks at its freed pages only when it frees more, so a server that has gone quiet would keep them.
pub async fn keep_returning_freed_memory() {
    loop {
        tokio::time::sleep(RETURN_EVERY).await;
        return_freed_memory();
    }
}

/// Each thread keeps some pages of its own, which only a call on that thread returns.
pub fn return_freed_memory() {
    mimalloc::collect(true);
}

/// How many guards there are, and the delay to go back to after the last.
static GUARDS: Mutex<(usize, c_long)> = Mutex::new((0, 0));

/// Freed pages are returned at once for as long as any of these exists. Large jobs that follow each other would
/// otherwise add up to twice the memory that they need.
pub struct PromptRelease(());

impl PromptRelease {
    pub fn begin() -> Self {
        let (count, usual_delay) = &mut *GUARDS.lock();
        if *count == 0 {
            *usual_delay = mimalloc::option_get(mi_option_purge_delay);
            mimalloc::option_set(mi_option_purge_delay, 0);
        }
        *count += 1;
        Self(())
    }
}

impl Drop for PromptRelease {
    fn drop(&mut self) {
        let (count, usual_delay) = &mut *GUARDS.lock();
        *count -= 1;
        if *count == 0 {
            mimalloc::option_set(mi_option_purge_delay, *usual_delay);
        }
    }
}
