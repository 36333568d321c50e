//! What an update writes, as far as it takes to tell whether it may hold copies.

use yrs::ID;

use crate::codec::block::Kind;
use crate::codec::deletions::Deletion;
use crate::codec::{ANY_DEPTH, scan};

#[derive(Default)]
pub struct UpdateOutline {
    /// All the text that it inserts.
    pub text: String,
    /// The shared types that it creates.
    pub types: Vec<ID>,
    /// Each client's first item.
    pub firsts: Vec<ID>,
    pub deletions: Vec<Deletion>,
}

impl UpdateOutline {
    /// The bytes may be anyone's. A malformed update gives what came before the fault.
    pub fn of(update: &[u8]) -> Self {
        let mut outline = Self::default();
        let deletions = scan::each_block(update, ANY_DEPTH, |block| {
            if outline.firsts.last().is_none_or(|first| first.client != block.id.client) {
                outline.firsts.push(block.id);
            }
            match block.kind {
                Kind::Text => outline.text.push_str(&String::from_utf8_lossy(&block.content)),
                Kind::Type => outline.types.push(block.id),
                _ => {}
            }
        });
        Self { deletions: deletions.unwrap_or_default(), ..outline }
    }

    /// Whether it both writes content and deletes some.
    pub fn may_copy(&self) -> bool {
        let writes = !self.text.is_empty() || !self.types.is_empty();
        writes && !self.deletions.is_empty()
    }
}
