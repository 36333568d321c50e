//! Where the new blocks of all suggestions stand among the shared ones.

use super::sketch::Sketch;
use crate::fork::Fork;
use crate::fork::suggestion::{Anchor, Change, Order};
use crate::ydoc::items::{Slot, Token};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use yfork_content::{Attrs, GROUP};

/// Ranks the blocks in one slot. The copy of an updated block has no order, and so directly follows its original.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<'a> {
    AfterLeft(Option<&'a Order>),
    BeforeRight(&'a Order),
    AtEnd(&'a Order),
    Filler,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Opening {
    AmongBlocks(Slot),
    /// The place of the group that a BlockNote block or document lacks until it has a child.
    ForGroup(Slot),
}

impl Fork<'_> {
    /// The sketches' new blocks, and the empty paragraph that may have to end the document, in order for each slot.
    pub(super) fn block_slots<'a>(
        &self,
        sketches: &'a [(&String, Arc<Sketch>)],
        filler: Option<&'a Token>,
    ) -> Vec<(Slot, Vec<Cow<'a, Token>>)> {
        let suggested = sketches
            .iter()
            .filter_map(|(id, sketch)| Some((standing(&self.state.ledger.get(id)?.change)?, sketch.block.as_ref()?)));
        let mut openings = BTreeMap::new();
        let mut blocks: BTreeMap<Opening, Vec<(Rank, &Token)>> = BTreeMap::new();
        for ((anchor, rank), token) in suggested.chain(filler.map(|token| ((Anchor::End(None), Rank::Filler), token))) {
            let opening = openings.entry(anchor).or_insert_with(|| self.opening(anchor));
            blocks.entry(opening.clone()).or_default().push((rank, token));
        }
        let slots = blocks.into_iter().map(|(opening, mut blocks)| {
            blocks.sort_by(|(a, _), (b, _)| a.cmp(b));
            let tokens = blocks.into_iter().map(|(_, token)| token);
            match opening {
                Opening::AmongBlocks(slot) => (slot, tokens.map(Cow::Borrowed).collect()),
                Opening::ForGroup(slot) => {
                    let children = tokens.cloned().collect();
                    (slot, vec![Cow::Owned(Token::Element { name: GROUP.to_owned(), attrs: Attrs::new(), children })])
                }
            }
        });
        slots.collect()
    }

    fn opening(&self, anchor: Anchor) -> Opening {
        let (blocks, (parent, left, right)) = (&self.blocks, self.around(anchor).unwrap_or_default());
        match blocks.slot(parent.as_ref(), left.as_ref(), right.as_ref()) {
            Some(slot) => Opening::AmongBlocks(slot),
            None => Opening::ForGroup(blocks.group_slot(parent.as_ref()).0),
        }
    }
}

fn standing(change: &Change) -> Option<(Anchor, Rank<'_>)> {
    let Some((_, place)) = change.placed() else {
        return Some((Anchor::After(change.target()?), Rank::AfterLeft(None)));
    };
    let rank = match place.anchor {
        Anchor::After(_) => Rank::AfterLeft(Some(&place.order)),
        Anchor::Before(_) => Rank::BeforeRight(&place.order),
        Anchor::End(_) => Rank::AtEnd(&place.order),
    };
    Some((place.anchor, rank))
}
