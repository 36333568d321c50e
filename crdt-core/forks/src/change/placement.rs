//! Where an added or moved block is to stand.

use super::fingerprint::Fingerprint;
use super::mapping::Mapping;
use super::remnant::is_remnant;
use super::stale::Stale;
use super::swap::is_block_swapped;
use crate::items::ItemId;
use crate::layout::Gap;
use crate::shared::{Blocks, Moment};
use yfork_content::{Node, Schema, plain_text};

/// Where more blocks than this have arrived at a place, only exact copies are looked for, which keeps the work linear.
const MAX_COMPARED: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub anchor: BlockAnchor,
    /// Ranks the blocks that share the anchor.
    pub order: Order,
    /// The anchor's block as it was at the moment `seen_at`.
    pub fingerprint: Fingerprint,
    pub seen_at: Moment,
    pub beyond: Beyond,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BlockAnchor {
    Before(ItemId),
    After(ItemId),
    /// After the last child of a block, or of the document.
    End(Option<ItemId>),
}

/// What was on the other side of the place from its anchor. Blocks between the two have arrived since.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Beyond {
    /// A block, or else the edge of the list.
    Known(Option<ItemId>),
    /// Format 1 did not note it. It is looked up before the document next changes.
    Unknown,
}

/// A key that compares digit by digit, so that another always fits between two.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order(pub Vec<i64>);

impl Placement {
    /// A place at an anchor as that is now.
    pub fn new(anchor: BlockAnchor, order: Order, blocks: &Blocks) -> Self {
        let block = anchor.block().and_then(|block| blocks.read_anchor(block));
        let fingerprint = block.as_deref().map(Fingerprint::of).unwrap_or_default();
        Self { anchor, order, fingerprint, seen_at: blocks.now(), beyond: Beyond::Known(anchor.beyond(blocks)) }
    }

    /// Checks that the anchor is still the block that it was.
    pub fn check(&self, blocks: &Blocks, schema: &Schema) -> Result<(), Stale> {
        let Some(block) = self.anchor.block() else { return Ok(()) };
        if !blocks.contains(block) {
            return Err(Stale::AnchorGone);
        }
        // A block that cannot be read can still be stood beside.
        let Some(now) = blocks.read_anchor(block) else { return Ok(()) };
        let is_swapped = || {
            let then =
                blocks.unchanged_until(block, self.seen_at).and_then(|_| blocks.read_at(block, self.seen_at).ok()?);
            then.is_some_and(|(then, _)| is_block_swapped(&then, self.seen_at, &now, blocks, schema))
        };
        if self.fingerprint.matches(&now) && !is_swapped() { Ok(()) } else { Err(Stale::AnchorGone) }
    }

    /// Whether a block of this type and text has arrived here since the place was chosen.
    pub fn has_gained(&self, node: &Node, blocks: &Blocks, schema: &Schema) -> bool {
        let (Beyond::Known(beyond), Some(first)) = (self.beyond, self.anchor.beyond(blocks)) else { return false };
        let forwards = matches!(self.anchor, BlockAnchor::After(_));
        let end = match beyond {
            Some(block) if block == first => return false,
            Some(block) if !blocks.contains(block) => match blocks.around_deleted(block) {
                Some((left, right)) => {
                    if forwards {
                        right
                    } else {
                        left
                    }
                }
                None => return false,
            },
            end => end,
        };
        let wanted = (node.content().name.clone(), plain_text(&blocks.layout.split(node.clone()).0, schema));
        // Every press of Enter makes an empty paragraph.
        let is_blank = wanted.1.is_empty() && schema.is_textblock(&wanted.0);
        let arrived = blocks.first_texts((first, forwards, end), schema);
        let is_edited_copy = |(kind, text): &(String, String)| *kind == wanted.0 && is_remnant(text, &wanted.1);
        !is_blank
            && (arrived.contains(&wanted) || (arrived.len() <= MAX_COMPARED && arrived.iter().any(is_edited_copy)))
    }

    pub fn map(&self, mapping: &Mapping) -> Self {
        let mut mapped = Self { anchor: self.anchor.map(|block| mapping.item(block)), ..self.clone() };
        if let Some(now) = self.anchor.block().and_then(|block| mapping.block(block)) {
            (mapped.fingerprint, mapped.seen_at) = (Fingerprint::of(&now.block), now.at);
        }
        mapped
    }

    /// The anchor that stands for this one today: at the block that took its editor id, or else where it was.
    pub fn nearest_anchor(&self, blocks: &Blocks) -> BlockAnchor {
        self.anchor.nearest(self.fingerprint.editor_id.as_deref(), blocks)
    }
}

impl BlockAnchor {
    /// The anchor for a place in a gap, which is its left side if it has one.
    pub fn in_gap(gap: Gap) -> Self {
        gap.left.map(Self::After).or(gap.right.map(Self::Before)).unwrap_or(Self::End(gap.parent))
    }

    pub fn block(self) -> Option<ItemId> {
        match self {
            Self::Before(block) | Self::After(block) => Some(block),
            Self::End(parent) => parent,
        }
    }

    pub fn map(self, change: impl FnOnce(ItemId) -> ItemId) -> Self {
        match self {
            Self::Before(block) => Self::Before(change(block)),
            Self::After(block) => Self::After(change(block)),
            Self::End(parent) => Self::End(parent.map(change)),
        }
    }

    /// The block that what is placed here would be nested under.
    pub fn parent(self, blocks: &Blocks) -> Option<ItemId> {
        if let Self::End(parent) = self { parent } else { blocks.parent(self.block()?) }
    }

    /// The shared blocks around it.
    pub fn gap(self, blocks: &Blocks) -> Gap {
        let (parent, beyond) = (self.parent(blocks), self.beyond(blocks));
        match self {
            Self::Before(block) => Gap { parent, left: beyond, right: Some(block) },
            Self::After(block) => Gap { parent, left: Some(block), right: beyond },
            Self::End(_) => Gap { parent, left: beyond, right: None },
        }
    }

    /// The block on the other side of the place.
    pub fn beyond(self, blocks: &Blocks) -> Option<ItemId> {
        match self {
            Self::Before(block) => blocks.neighbour(block, false),
            Self::After(block) => blocks.neighbour(block, true),
            Self::End(parent) => blocks.last_child(parent),
        }
    }

    /// This anchor, or if its block is gone: the same at the block that took `editor_id`, or else where the block was.
    pub fn nearest(self, editor_id: Option<&str>, blocks: &Blocks) -> Self {
        let Some(block) = self.block() else { return self };
        match blocks.successor(block, editor_id).or(blocks.contains(block).then_some(block)) {
            Some(standing) => self.map(|_| standing),
            None => {
                let (left, right) = blocks.around_deleted(block).unwrap_or_default();
                Self::in_gap(Gap { parent: None, left, right })
            }
        }
    }
}

impl Order {
    pub fn nth(index: usize) -> Self {
        Self(vec![index as i64])
    }

    pub fn between(left: Option<&Self>, right: Option<&Self>) -> Self {
        let mut digits = left.map_or_else(Vec::new, |left| left.0.clone());
        let mut successor = digits.clone();
        if let Some(last) = successor.last_mut() {
            *last += 1;
            if right.is_none_or(|right| successor < right.0) {
                return Self(successor);
            }
        }
        let bound = right.and_then(|right| right.0.strip_prefix(&digits[..])?.first().copied());
        digits.push(bound.map_or(0, |bound| bound - 1));
        Self(digits)
    }
}

#[cfg(test)]
mod tests {
    use super::Order;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    #[test]
    fn an_order_fits_between_any_two() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut orders: Vec<Order> = Vec::new();
        for _ in 0..2000 {
            let at = rng.random_range(0..=orders.len());
            orders.insert(at, Order::between(at.checked_sub(1).map(|left| &orders[left]), orders.get(at)));
        }
        assert!(orders.is_sorted_by(|a, b| a < b));
    }
}
