//! Tells a snapshot that can be sent as it is.

use rustc_hash::FxHashSet;
use yrs::ID;

use super::ANY_DEPTH;
use super::block::Parent;
use super::deletions::{self, Deletion};
use super::scan::each_block;

/// A log's only update, if that needs no folding, which takes several times as long as this.
pub fn only_folded<U: AsRef<[u8]>>(mut log: impl Iterator<Item = U>) -> Option<U> {
    log.next().filter(|only| log.next().is_none() && is_folded(only.as_ref()))
}

/// Whether an update that the server wrote has no gap and holds nothing that it deletes.
pub(crate) fn is_folded(update: &[u8]) -> bool {
    let (mut shown, mut parents) = (Vec::<Deletion>::new(), FxHashSet::default());
    let (mut next, mut has_gap) = (None, false);
    let read = each_block(update, ANY_DEPTH, |block| {
        has_gap |= block.id.clock > 0 && next != Some(block.id);
        next = Some(ID::new(block.id.client, block.end()));
        match shown.last_mut() {
            _ if !block.has_content() => {}
            Some(last) if ID::new(last.client, last.end) == block.id => last.end = block.end(),
            _ => shown.push(block.range()),
        }
        // In a deleted type, even a key is deleted content.
        if let Some(Parent::Nested(parent)) = block.parent {
            parents.insert(parent);
        }
    });
    let Ok(mut deleted) = read else { return false };
    deletions::normalize(&mut deleted);
    let is_deleted = |range: Deletion| {
        let earlier = &deleted[..deleted.partition_point(|it| it.first_id() <= range.last_id())];
        earlier.last().is_some_and(|it| it.last_id() >= range.first_id())
    };
    !has_gap && !shown.into_iter().chain(parents.into_iter().map(Deletion::of_item)).any(is_deleted)
}
