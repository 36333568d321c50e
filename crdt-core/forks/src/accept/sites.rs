//! The part of an accept that adds, removes and moves whole blocks, and what that means for the suggestions that stay.
//!
//! A *site* is the stretch between two blocks that stay. All that was in it goes, and what arrives is written into it.

use crate::change::{Beyond, BlockAnchor, Order, Placement};
use crate::fork::{OpenFork, Suggestion};
use crate::items::ItemId;
use crate::layout::{Gap, Rearrangement};
use crate::preview::{Preview, Sibling, needs_trailing_paragraph, orders_blocks};
use crate::shared::Blocks;
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter::{once, successors};
use yfork_content::Node;

/// The accepted suggestions that change which blocks there are.
#[derive(Default)]
pub struct Moves<'a> {
    /// By block: the suggestion that removes it, and for a new type the block that takes its place.
    pub leaving: FxHashMap<ItemId, (&'a str, Option<Node>)>,
    /// By id: the suggestions that put a block somewhere.
    pub placing: FxHashMap<&'a str, &'a Suggestion>,
}

pub struct Site {
    gap: Gap,
    events: Vec<SiteEvent>,
}

enum SiteEvent {
    /// A block is written: by this suggestion, or else because the editor needs one here.
    Arrives(Option<String>, Node),
    /// This suggestion removes a shared block.
    Leaves(String, ItemId),
    /// The block of a suggestion that stays pending.
    Waits(String),
}

/// Where things ended up.
#[derive(Default)]
pub struct Arrangement {
    /// By suggestion: the block that was written for it.
    pub arrived: FxHashMap<String, ItemId>,
    /// The empty paragraphs that the editor needed.
    pub paragraphs: Vec<ItemId>,
    /// By suggestion: where the block was that it removed. The orders keep blocks that stood side by side in order.
    pub left: FxHashMap<String, Placement>,
}

impl Site {
    /// The sites of all the moves, each once.
    pub fn all(preview: Preview, moves: &Moves) -> Vec<Self> {
        let leaving = moves.leaving.iter().map(|(block, (id, _))| (BlockAnchor::Before(*block), *id));
        let placing = moves.placing.iter().filter_map(|(id, it)| Some((it.placed()?.1.anchor, *id)));
        let mut starts = Vec::from_iter(leaving.map(|it| (true, it)).chain(placing.map(|it| (false, it))));
        starts.sort_unstable();
        let (mut sites, mut covered) = (Vec::new(), FxHashSet::default());
        for (leaves, (anchor, id)) in starts {
            if covered.contains(&(leaves, id.to_owned())) {
                continue;
            }
            let site = Self::at(preview, anchor, moves);
            covered.extend(site.events.iter().filter_map(|event| match event {
                SiteEvent::Leaves(id, _) => Some((true, id.clone())),
                SiteEvent::Arrives(id, _) => id.clone().map(|id| (false, id)),
                SiteEvent::Waits(_) => None,
            }));
            sites.push(site);
        }
        sites
    }

    fn at(preview: Preview, anchor: BlockAnchor, moves: &Moves) -> Self {
        let (blocks, schema) = (preview.blocks, preview.schema());
        let Gap { parent, left, .. } = anchor.gap(blocks);
        let left = successors(left, |block| blocks.previous(*block)).find(|block| !moves.leaving.contains_key(block));
        let mut site = Self { gap: Gap { parent, left, right: None }, events: Vec::new() };
        for sibling in preview.siblings(parent, left) {
            match sibling {
                Sibling::Placed(it) => {
                    site.events.push(match it.placed().filter(|_| moves.placing.contains_key(&*it.id)) {
                        Some((node, _)) => SiteEvent::Arrives(Some(it.id.clone()), node.clone()),
                        None => SiteEvent::Waits(it.id.clone()),
                    })
                }
                Sibling::Shared(block) => {
                    let Some((id, replacement)) = moves.leaving.get(&block) else {
                        site.gap.right = Some(block);
                        return site;
                    };
                    site.events.push(SiteEvent::Leaves((*id).to_owned(), block));
                    site.events
                        .extend(replacement.clone().map(|node| SiteEvent::Arrives(Some((*id).to_owned()), node)));
                }
            }
        }
        let last = site.arrivals().last().map(|node| node.content().name.as_str().into());
        let last = last.or_else(|| blocks.kind(left?));
        let needs_paragraph = match parent {
            None => needs_trailing_paragraph(schema, last.as_deref()),
            // An editor deletes an empty column, and then the list of columns with all that the others hold.
            Some(parent) => last.is_none() && blocks.is_wrapper(parent),
        };
        site.events.extend(needs_paragraph.then(|| SiteEvent::Arrives(None, schema.empty_block())));
        site
    }

    fn arrivals(&self) -> impl Iterator<Item = &Node> {
        self.events.iter().filter_map(|event| if let SiteEvent::Arrives(_, node) = event { Some(node) } else { None })
    }

    fn leavers(&self) -> impl Iterator<Item = ItemId> {
        self.events.iter().filter_map(|event| if let SiteEvent::Leaves(_, block) = event { Some(*block) } else { None })
    }

    /// The blocks that arrive are moved into it.
    pub fn take_rearrangement(&mut self) -> Rearrangement {
        let arriving = self.events.iter_mut().filter_map(|event| match event {
            SiteEvent::Arrives(_, node) => Some(std::mem::take(node)),
            _ => None,
        });
        Rearrangement { gap: self.gap, arriving: arriving.collect(), leaving: self.leavers().collect() }
    }

    /// Whether the schema takes the top-level blocks in the order that these sites leave them.
    pub fn are_allowed(sites: &[Self], preview: Preview) -> bool {
        let (blocks, schema) = (preview.blocks, preview.schema());
        if sites.is_empty() || !orders_blocks(schema) {
            return true;
        }
        let after: FxHashMap<_, _> = sites.iter().map(|site| (site.gap.left, site)).collect();
        let leaving: FxHashSet<ItemId> = sites.iter().flat_map(Self::leavers).collect();
        let arrivals =
            |left| after.get(&left).into_iter().flat_map(|site| site.arrivals()).map(|node| node.name.clone());
        let staying = blocks.children(None).filter(|block| !leaving.contains(block));
        let names =
            staying.flat_map(|it| once(blocks.name(it).unwrap_or_default().to_string()).chain(arrivals(Some(it))));
        schema.allows_children(schema.top_node(), arrivals(None).chain(names))
    }

    /// After the write: finds what arrived, and ties the waiting blocks to their new neighbours.
    pub fn settle(self, fork: &mut OpenFork, blocks: &Blocks, arrangement: &mut Arrangement) {
        let (mut gap, mut between) = (self.gap, Vec::new());
        for event in self.events {
            let SiteEvent::Arrives(id, _) = event else {
                between.push(event);
                continue;
            };
            let arrived = blocks.following(gap.parent, gap.left);
            settle_gap(Gap { right: arrived, ..gap }, std::mem::take(&mut between), fork, blocks, arrangement);
            match id {
                Some(id) => arrangement.arrived.extend(arrived.map(|block| (id, block))),
                None => arrangement.paragraphs.extend(arrived),
            }
            gap.left = arrived;
        }
        settle_gap(gap, between, fork, blocks, arrangement);
    }
}

/// Settles what happened between two blocks that are now neighbours.
fn settle_gap(gap: Gap, events: Vec<SiteEvent>, fork: &mut OpenFork, blocks: &Blocks, arrangement: &mut Arrangement) {
    if events.is_empty() {
        return;
    }
    let here = Placement::new(BlockAnchor::in_gap(gap), Order::default(), blocks);
    let mut waiting = Vec::new();
    for event in events {
        match event {
            SiteEvent::Leaves(id, _) => {
                arrangement.left.insert(id, Placement { order: Order::nth(arrangement.left.len()), ..here.clone() });
            }
            SiteEvent::Waits(id) => waiting.extend(
                fork.suggestions.get(&id).and_then(|it| it.placed()).map(|(_, to)| (id.clone(), to.anchor, to.beyond)),
            ),
            SiteEvent::Arrives(..) => {}
        }
    }
    let on_right = gap.right.map_or(BlockAnchor::End(gap.parent), BlockAnchor::Before);
    let anchors_hold = waiting.iter().all(|(_, anchor, _)| [here.anchor, on_right].contains(anchor));
    for (index, (id, anchor, beyond)) in waiting.into_iter().enumerate() {
        if !anchors_hold {
            fork.suggestions.revise_placement(&id, |to| *to = Placement { order: Order::nth(index), ..here.clone() });
        } else if beyond != Beyond::Known(anchor.beyond(blocks)) {
            fork.suggestions.revise_placement(&id, |to| to.beyond = Beyond::Known(anchor.beyond(blocks)));
        }
    }
}
