//! Block ids, and what an id meant to the writer who uses it.
//!
//! An id is the editor's own where the block has one, and otherwise spells its Yjs item id. Outside it ends in `$`.

use super::blocks::Block;
use super::timeline::Mark;
use super::{Fork, OperationError};
use crate::ydoc::ItemId;

/// Ids up to this long are worth no more tokens than a short one.
const SHORT: usize = 6;

/// What an id names.
pub enum Target {
    /// A shared block, and when the writer saw it. It may have changed or gone since.
    Shared { id: String, item: ItemId, mark: Mark },
    /// A block that this suggestion adds or moves.
    Placed(String),
    /// The empty paragraph that stands at the end of a document that needs one.
    Filler(String),
}

pub fn public(id: &str) -> String {
    format!("{id}$")
}

fn spell(item: ItemId) -> String {
    format!("{:x}-{:x}", item.client, item.clock)
}

fn parse(id: &str) -> Option<ItemId> {
    let (client, clock) = id.split_once('-')?;
    let client = u64::from_str_radix(client, 16).ok().filter(|client| *client < 1 << 53)?;
    Some(ItemId { client, clock: u32::from_str_radix(clock, 16).ok()? }).filter(|item| spell(*item) == id)
}

impl Fork<'_> {
    /// A block's id. Of several blocks with one editor id, only the first goes by it.
    pub(super) fn id_of(&mut self, block: &Block) -> String {
        match self.blocks.editor_id(block) {
            Some(id) if self.by_editor_id(&id).as_ref() == Some(block) => id.to_string(),
            _ => spell(ItemId::of(block)),
        }
    }

    /// The id of a block that was just written, and so shares its editor id with no other.
    pub(super) fn id_of_new(&self, block: &Block) -> String {
        self.blocks.editor_id(block).map_or_else(|| spell(ItemId::of(block)), |id| id.to_string())
    }

    pub(super) fn by_editor_id(&mut self, id: &str) -> Option<Block> {
        self.common.catalogs.of(&self.state.head.layout.fragment).block(&self.blocks, id)
    }

    /// The block that an id names in the document as it is now.
    pub(super) fn by_id(&mut self, id: &str) -> Option<Block> {
        parse(id).and_then(|item| self.blocks.get(item)).or_else(|| self.by_editor_id(id))
    }

    /// An id as it was given, without its `$`, and in full if it was a short one.
    pub(super) fn long_id(&self, given: &str) -> String {
        let id = given.trim();
        let id = id.strip_suffix('$').unwrap_or(id);
        self.state.sightings.long_id(id).unwrap_or(id).to_owned()
    }

    /// An id that costs a model few tokens, and that stays the same for the life of the fork.
    pub(super) fn short_id(&mut self, id: &str) -> String {
        if let Some(short) = self.state.sightings.short_id(id) {
            return short.to_owned();
        }
        if id.len() <= SHORT && parse(id).is_none() && self.state.sightings.long_id(id).is_none() {
            return id.to_owned();
        }
        let short = self.unused_id("b", self.state.sightings.short_ids_given() + 1);
        self.state.sightings.shorten(&self.state.id, id, short.clone(), &mut self.common.outbox);
        short
    }

    /// The filler's id. Each block that is written in its place takes the id with it.
    pub(super) fn filler_id(&mut self) -> String {
        self.unused_id("end", 1)
    }

    fn unused_id(&mut self, prefix: &str, from: usize) -> String {
        let mut ids = (from..).map(|number| format!("{prefix}{number}"));
        let unused = ids.find(|id| {
            let state = &self.state;
            let taken = state.sightings.long_id(id).is_some() || state.ledger.placing(id).is_some();
            !taken && state.sightings.states(id).is_empty() && self.by_editor_id(id).is_none()
        });
        unused.unwrap_or_default()
    }

    /// What an id meant at the read `base`, or without one at the only state in which the block was read.
    pub(super) fn resolve(&mut self, given: &str, base: Option<Mark>) -> Result<Target, OperationError> {
        let id = self.long_id(given);
        if let Some(placed) = self.state.ledger.placing(&id).map(|placed| (placed.id.clone(), placed.change.target())) {
            // A stale move leaves the block where it is.
            if placed.1.is_none() || self.stale(&placed.0).is_none() {
                return Ok(Target::Placed(placed.0));
            }
        }
        let seen = match (base, self.state.sightings.states(&id)) {
            (Some(base), _) => self.state.sightings.known_at(&id, base),
            (None, [] | [_]) => self.state.sightings.states(&id).first().copied(),
            (None, _) => return Err(OperationError::BaseRequired(given.to_owned())),
        };
        let mark = seen.map(|seen| seen.mark).or(base).unwrap_or(self.state.head.reads.opened);
        match seen.map(|seen| seen.item).or_else(|| self.holder(&id, mark)) {
            Some(item) => Ok(Target::Shared { id, item, mark }),
            None if id == self.filler_id() => Ok(Target::Filler(id)),
            None => Err(OperationError::UnknownBlock(given.to_owned())),
        }
    }

    /// The element that went by an id at a mark.
    fn holder(&mut self, id: &str, mark: Mark) -> Option<ItemId> {
        let existed =
            |item: &ItemId| self.blocks.get(*item).is_some() || self.common.timeline.at(*item, mark).is_some();
        if let Some(item) = parse(id).filter(existed) {
            return Some(item);
        }
        let now = self.by_editor_id(id).map(|block| ItemId::of(&block));
        let unchanged = now.filter(|item| self.common.timeline.at(*item, mark).is_none());
        unchanged.or_else(|| self.common.timeline.holder_of(id, mark)).or(now)
    }
}
