//! The part of an accept that adds, removes and moves whole blocks, and what that means for the suggestions that stay.

use super::Fork;
use super::blocks::Block;
use super::filler::needs_filler;
use super::nodes::kind_of;
use super::replay::Script;
use super::suggestion::{Anchor, Change, Order, Place};
use crate::ydoc::ItemId;
use crate::ydoc::items::Parent;
use rustc_hash::{FxHashMap, FxHashSet};
use yfork_content::{Child, GROUP, Node, Schema};
use yrs::XmlFragment;

/// The stretch between two blocks that stay. Everything that was in it goes, and what arrives is written after `left`.
pub struct Site {
    parent: Option<Block>,
    left: Option<Block>,
    right: Option<Block>,
    entries: Vec<Entry>,
}

enum Entry {
    /// A block that is written, by this suggestion or as the filler.
    Arrives(Option<String>, Node),
    /// A shared block that this suggestion removes.
    Leaves(String, ItemId),
    /// A block of a suggestion that stays pending.
    Waits(String),
}

/// Where things ended up.
#[derive(Default)]
pub struct Arranged {
    /// By suggestion: the element that was written for it.
    pub arrived: FxHashMap<String, Block>,
    pub filler: Option<Block>,
    /// In reading order within each site: the suggestion that removed a block, and where that block was.
    pub left: Vec<(String, Anchor)>,
}

/// The accepted suggestions that change which blocks there are.
pub struct Moves<'a> {
    pub accepted: &'a FxHashSet<&'a str>,
    /// By block: the suggestion that removes it, and for a new type the block that takes its place.
    pub leaving: FxHashMap<ItemId, (String, Option<Node>)>,
    pub anchors: Vec<Anchor>,
}

impl Fork<'_> {
    pub(super) fn sites(&mut self, moves: &Moves) -> Vec<Site> {
        let mut leavers: Vec<Anchor> = moves.leaving.keys().map(|&item| Anchor::Before(item)).collect();
        leavers.sort_unstable();
        let mut covered = FxHashSet::default();
        let mut sites = Vec::new();
        for anchor in leavers.into_iter().chain(moves.anchors.iter().copied()) {
            if !covered.contains(&anchor) {
                sites.extend(self.site_at(anchor, moves, &mut covered));
            }
        }
        sites
    }

    fn site_at(&mut self, anchor: Anchor, moves: &Moves, covered: &mut FxHashSet<Anchor>) -> Option<Site> {
        let (parent, nearest, _) = self.around(anchor)?;
        let stays = |block: &Block| !moves.leaving.contains_key(&ItemId::of(block));
        let left = std::iter::successors(nearest, |block| self.blocks.previous(block)).find(stays);
        let mut right = self.following(parent.as_ref(), left.as_ref());
        let mut entries = Vec::new();
        let mut gap = |anchor: Anchor, fork: &mut Self| {
            covered.insert(anchor);
            fork.entries_at(anchor, moves)
        };
        if let Some(left) = &left {
            entries.extend(gap(Anchor::After(ItemId::of(left)), self));
        }
        while let Some(block) = &right {
            let item = ItemId::of(block);
            entries.extend(gap(Anchor::Before(item), self));
            let Some((id, replacement)) = moves.leaving.get(&item) else { break };
            entries.push(Entry::Leaves(id.clone(), item));
            entries.extend(replacement.clone().map(|node| Entry::Arrives(Some(id.clone()), node)));
            entries.extend(gap(Anchor::After(item), self));
            right = self.blocks.next(block);
        }
        if right.is_none() {
            entries.extend(gap(Anchor::End(parent.as_ref().map(ItemId::of)), self));
        }
        Some(Site { parent, left, right, entries }.with_filler(self.schema()))
    }

    fn entries_at(&mut self, anchor: Anchor, moves: &Moves) -> Vec<Entry> {
        let entries = self.pending_at(anchor).into_iter().map(|id| {
            match self.placed_node(&id).filter(|_| moves.accepted.contains(id.as_str())) {
                Some(node) => Entry::Arrives(Some(id), node.clone()),
                None => Entry::Waits(id),
            }
        });
        entries.collect()
    }

    /// The block after `left`, or without one the first under `parent`.
    fn following(&self, parent: Option<&Block>, left: Option<&Block>) -> Option<Block> {
        left.map_or_else(|| self.blocks.first_child(parent), |left| self.blocks.next(left))
    }

    /// Whether the schema takes the top-level blocks in the order that these sites leave them.
    pub(super) fn allows_sites(&self, sites: &[Site]) -> bool {
        if sites.is_empty() || !self.orders_blocks() {
            return true;
        }
        let after: FxHashMap<_, _> = sites.iter().map(|site| (site.left.as_ref().map(ItemId::of), site)).collect();
        let leaving: FxHashSet<ItemId> = sites.iter().flat_map(Site::leavers).collect();
        let arrivals =
            |left| after.get(&left).into_iter().flat_map(|site| site.arrivals()).map(|node| node.name.clone());
        let staying = self.blocks.children(None).filter(|block| !leaving.contains(&ItemId::of(block)));
        let names = staying
            .flat_map(|block| std::iter::once(block.tag().to_string()).chain(arrivals(Some(ItemId::of(&block)))));
        self.schema().allows_children(self.schema().top_node(), arrivals(None).chain(names))
    }

    pub(super) fn script_sites(&mut self, sites: &[Site], script: &mut Script) {
        let indexes = self.indexes_after(sites);
        let (schema, rng) = (&self.state.head.schema, &mut self.common.rng);
        for site in sites {
            let nodes: Vec<Node> = site.arrivals().cloned().collect();
            let emptied = nodes.is_empty() && site.left.is_none() && site.right.is_none();
            site.leavers().for_each(|item| script.delete(item));
            match self.blocks.slot(site.parent.as_ref(), None, None).map(|slot| slot.parent) {
                Some(Parent::Item(group)) if emptied => script.delete(group),
                Some(list) => {
                    let index = site.left.as_ref().and_then(|left| indexes.get(&ItemId::of(left))).copied();
                    let children = nodes.into_iter().map(Child::Element).collect();
                    script.insert(list, index.unwrap_or(0), children, schema, rng);
                }
                None => {
                    let (slot, index) = self.blocks.group_slot(site.parent.as_ref());
                    script.insert(slot.parent, index, vec![Child::Element(Node::with(GROUP, nodes))], schema, rng);
                }
            }
        }
    }

    /// The index just after the left block of each site where something arrives. Each list is walked once, as far as needed.
    fn indexes_after(&self, sites: &[Site]) -> FxHashMap<ItemId, u32> {
        let mut wanted: FxHashMap<Option<ItemId>, (&Site, FxHashSet<ItemId>)> = FxHashMap::default();
        for site in sites.iter().filter(|site| site.arrivals().next().is_some()) {
            let (_, lefts) = wanted.entry(site.parent.as_ref().map(ItemId::of)).or_insert((site, FxHashSet::default()));
            lefts.extend(site.left.as_ref().map(ItemId::of));
        }
        let mut indexes = FxHashMap::default();
        for (site, lefts) in wanted.into_values() {
            let Some(list) = self.blocks.list(site.parent.as_ref()) else { continue };
            let children = list.children(self.blocks.reader.txn()).map(|child| ItemId::of(&child)).zip(1..);
            indexes.extend(children.filter(|(child, _)| lefts.contains(child)).take(lefts.len()));
        }
        indexes
    }

    /// After the write: finds what arrived, and ties the waiting blocks to their new neighbours.
    pub(super) fn settle_site(&mut self, site: Site, arranged: &mut Arranged) {
        let Site { parent, mut left, right, entries } = site;
        let mut between = Vec::new();
        for entry in entries {
            let Entry::Arrives(id, _) = entry else {
                between.push(entry);
                continue;
            };
            let arrived = self.following(parent.as_ref(), left.as_ref());
            self.anchor_between(std::mem::take(&mut between), [&parent, &left, &arrived], arranged);
            match id {
                Some(id) => arranged.arrived.extend(arrived.clone().map(|block| (id, block))),
                None => arranged.filler.clone_from(&arrived),
            }
            left = arrived;
        }
        self.anchor_between(between, [&parent, &left, &right], arranged);
    }

    fn anchor_between(&mut self, entries: Vec<Entry>, around: [&Option<Block>; 3], arranged: &mut Arranged) {
        let [parent, left, right] = around.map(|block| block.as_ref().map(ItemId::of));
        let on_right = right.map_or(Anchor::End(parent), Anchor::Before);
        let anchor = left.map_or(on_right, Anchor::After);
        let mut waiting = Vec::new();
        for entry in entries {
            match entry {
                Entry::Leaves(id, _) => arranged.left.push((id, anchor)),
                Entry::Waits(id) => waiting.push(id),
                Entry::Arrives(..) => {}
            }
        }
        let holds = |id: &String| {
            let place = self.state.ledger.get(id).and_then(|suggestion| suggestion.change.placed());
            place.is_some_and(|(_, place)| place.anchor == anchor || place.anchor == on_right)
        };
        if !waiting.iter().all(holds) {
            let witness = self.witness(anchor);
            for (index, id) in waiting.iter().enumerate() {
                self.amend_place(id, |place| {
                    *place = Place { anchor, witness: witness.clone(), order: Order::nth(index) }
                });
            }
            self.common.follow(&self.state.id, anchor.item().into_iter());
        }
    }

    pub(super) fn amend_place(&mut self, id: &str, amend: impl FnOnce(&mut Place)) {
        let change = |change: &mut Change| change.placed_mut().map_or((), |(_, place)| amend(place));
        self.state.ledger.amend(&self.state.id, id, &mut self.common.outbox, change);
    }
}

impl Site {
    fn with_filler(mut self, schema: &Schema) -> Self {
        let last = self.arrivals().last().map(kind_of).or(self.left.as_ref().map(|left| &**left.tag()));
        if self.parent.is_none() && self.right.is_none() && needs_filler(schema, last) {
            self.entries.push(Entry::Arrives(None, schema.empty_block()));
        }
        self
    }

    fn arrivals(&self) -> impl Iterator<Item = &Node> {
        self.entries.iter().filter_map(|entry| if let Entry::Arrives(_, node) = entry { Some(node) } else { None })
    }

    fn leavers(&self) -> impl Iterator<Item = ItemId> {
        self.entries.iter().filter_map(|entry| if let Entry::Leaves(_, item) = entry { Some(*item) } else { None })
    }

    /// The block whose children this changes; none for the document.
    pub fn parent(&self) -> Option<ItemId> {
        self.parent.as_ref().map(ItemId::of)
    }
}
