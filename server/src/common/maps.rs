//! Maps that forget what nobody needs any more, with no timer.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// Call this before an insertion. If the map is full, it drops the entries that are no longer needed. It then leaves
/// room for as many again as it kept, so that the cost for each insertion stays constant.
pub fn prune_if_full<K: Eq + Hash, V>(map: &mut HashMap<K, V>, mut is_needed: impl FnMut(&V) -> bool) {
    if map.len() == map.capacity() {
        map.retain(|_, value| is_needed(value));
        map.reserve(map.len());
    }
}

/// One value for each name, which lasts as long as someone holds it.
pub struct SharedByName<T>(Mutex<HashMap<String, Weak<T>>>);

impl<T> SharedByName<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or_create(&self, name: String, create: impl FnOnce() -> T) -> Arc<T> {
        let mut all = self.0.lock();
        prune_if_full(&mut all, |value| value.strong_count() > 0);
        let entry = all.entry(name).or_default();
        let value = entry.upgrade().unwrap_or_else(|| Arc::new(create()));
        *entry = Arc::downgrade(&value);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_map_of_needed_entries_is_not_searched_at_every_use() {
        let mut map = HashMap::with_capacity(1000);
        let count = map.capacity();
        map.extend((0..count).map(|key| (key, ())));
        let mut visits = 0;
        for _ in 0..100 {
            prune_if_full(&mut map, |()| {
                visits += 1;
                true
            });
        }
        assert_eq!((visits, map.len()), (count, count));
    }
}
