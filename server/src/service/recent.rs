//! A cache with a budget of bytes, from which what was used longest ago goes first.

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

/// What it takes to keep a value, besides its key and its own bytes.
const ENTRY_BYTES: usize = 512;

pub struct Recent<T, const MAX_BYTES: usize>(Mutex<ByUse<T>>);

struct ByUse<T> {
    /// Each with its bytes. The least recently used comes first.
    values: LinkedHashMap<String, (T, usize)>,
    bytes: usize,
}

impl<T, const MAX_BYTES: usize> Default for Recent<T, MAX_BYTES> {
    fn default() -> Self {
        Self(Mutex::new(ByUse { values: LinkedHashMap::new(), bytes: 0 }))
    }
}

impl<T: Clone, const MAX_BYTES: usize> Recent<T, MAX_BYTES> {
    pub fn get(&self, key: &str) -> Option<T> {
        self.0.lock().values.to_back(key).map(|(value, _)| value.clone())
    }

    /// A value that needs over a quarter of the budget is not kept, since it would push out too many others.
    pub fn keep(&self, key: String, value: T, bytes: usize) {
        let bytes = ENTRY_BYTES + key.len() + bytes;
        if bytes > MAX_BYTES / 4 {
            return;
        }
        let mut all = self.0.lock();
        let replaced = all.values.insert(key, (value, bytes));
        all.bytes = all.bytes + bytes - replaced.map_or(0, |(_, bytes)| bytes);
        while all.bytes > MAX_BYTES
            && let Some((_, (_, oldest))) = all.values.pop_front()
        {
            all.bytes -= oldest;
        }
    }
}
