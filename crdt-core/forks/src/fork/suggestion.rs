//! A suggestion is data: what its writer saw, and what the writer proposes. Its marks and its status are derived.

use super::Kind;
use super::diff::{Differ, Patch};
use super::review::Review;
use super::stale::Witness;
use crate::ydoc::ItemId;
use crate::ydoc::tree::Element;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use yfork_content::{Node, Schema};

#[derive(Serialize, Deserialize)]
pub struct Suggestion {
    pub id: String,
    /// Later suggestions have greater numbers.
    pub number: u64,
    /// The block's id, without its `$`. An added block keeps its own through follow-ups.
    pub block: String,
    pub change: Change,
    /// Its operation is still arriving.
    #[serde(skip)]
    pub writing: bool,
    /// The size of its record.
    #[serde(skip)]
    pub bytes: usize,
    #[serde(skip)]
    pub review: Option<Review>,
}

impl Suggestion {
    /// Its operation is whole. Its marks stay as they are, and its status does not.
    pub fn finish(&mut self) {
        self.writing = false;
        if let Some(review) = &mut self.review {
            review.view = None;
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Update(Update),
    Add { node: Node, place: Place },
    Delete { from: Origin },
    Move { from: Origin, node: Node, place: Place },
}

/// A change to a block's own content.
#[derive(Clone, Serialize, Deserialize)]
pub struct Update {
    pub base: Element,
    /// Whole: it holds what the writer left unstated too.
    pub proposal: Node,
    #[serde(skip)]
    patch: OnceLock<Patch>,
}

impl Update {
    /// `patch` saves a diff, where the caller has the one that leads from `base` to `proposal`.
    pub fn new(base: Element, proposal: Node, patch: Option<Patch>) -> Self {
        Self { base, proposal, patch: patch.map(OnceLock::from).unwrap_or_default() }
    }

    pub fn patch(&self, schema: &Schema) -> &Patch {
        self.patch.get_or_init(|| Differ::exact(schema).diff(&self.base.to_node(), &self.proposal))
    }
}

/// A block to take away, and everything in it as the writer saw it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub item: ItemId,
    pub node: Node,
}

/// Where a block is to stand.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    pub anchor: Anchor,
    pub witness: Witness,
    /// Ranks the blocks that share the anchor.
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    Before(ItemId),
    After(ItemId),
    /// After the last child of a block, or of the document.
    End(Option<ItemId>),
}

impl Anchor {
    pub fn item(self) -> Option<ItemId> {
        match self {
            Self::Before(item) | Self::After(item) => Some(item),
            Self::End(parent) => parent,
        }
    }
}

/// A key that compares digit by digit, so that another always fits between two.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Order(Vec<i64>);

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

impl Change {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Update(_) => Kind::Update,
            Self::Add { .. } => Kind::Add,
            Self::Delete { .. } => Kind::Delete,
            Self::Move { .. } => Kind::Move,
        }
    }

    /// Whether accepting this adds or removes a block's element. Tiptap's blocks change type by being replaced.
    pub fn rearranges(&self) -> bool {
        !matches!(self, Self::Update(update) if update.base.name == update.proposal.name)
    }

    /// The shared block that this changes or takes away.
    pub fn target(&self) -> Option<ItemId> {
        match self {
            Self::Update(update) => Some(update.base.id),
            _ => self.origin().map(|from| from.item),
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Delete { from } | Self::Move { from, .. } => Some(from),
            Self::Update(_) | Self::Add { .. } => None,
        }
    }

    /// The block that this puts somewhere, and where.
    pub fn placed(&self) -> Option<(&Node, &Place)> {
        match self {
            Self::Add { node, place } | Self::Move { node, place, .. } => Some((node, place)),
            Self::Update(_) | Self::Delete { .. } => None,
        }
    }

    pub fn placed_mut(&mut self) -> Option<(&mut Node, &mut Place)> {
        match self {
            Self::Add { node, place } | Self::Move { node, place, .. } => Some((node, place)),
            Self::Update(_) | Self::Delete { .. } => None,
        }
    }

    /// The shared blocks whose changes can make this stale: its target, then its anchor.
    pub fn items(&self) -> impl Iterator<Item = ItemId> + use<> {
        self.target().into_iter().chain(self.placed().and_then(|(_, place)| place.anchor.item()))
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
