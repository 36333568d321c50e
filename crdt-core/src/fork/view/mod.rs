//! A fork as its owner's Y.Doc: the shared document, plus an overlay of marks under one client id.
//!
//! The server keeps no Y.Doc for it. Every mark is anchored by item id, so the overlay can be written directly,
//! and a watched fork costs only what its suggestions add.

mod overlay;
mod sketch;

pub use sketch::Sketch;

use super::blocks::Block;
use super::nodes::join;
use super::suggestion::{Anchor, Change, Order};
use super::{Fork, Frame};
use crate::content::{Attrs, Editor, GROUP};
use crate::replica::encode::concat_updates;
use crate::ydoc::ItemId;
use crate::ydoc::items::{Slot, Token};
use crate::ydoc::reader::find;
use crate::ydoc::set_ids;
use overlay::{Overlay, Wanted};
use serde_json::json;
use sketch::{Painter, flag};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use yrs::{ReadTxn, StateVector};

/// The client ids of overlays. Among insertions at one place Yjs puts the lowest id first, and editors draw theirs from
/// 32 bits or more.
const CLIENTS: Range<u64> = 1 << 12..1 << 18;

pub struct View {
    overlay: Overlay,
    /// The tick of the last drawing.
    drawn_at: u64,
    leftmost: bool,
}

/// A new block, and its rank among those in its slot.
struct Standing<'a> {
    rank: (u8, Option<Order>),
    token: &'a Token,
}

impl Fork<'_> {
    /// The update that turns the shared document into this fork. From now on [`Self::frame`] keeps it current.
    ///
    /// If the fork has viewers already, send them a frame first.
    pub fn overlay(&mut self) -> Vec<u8> {
        if self.state.view.is_none() {
            let present = self.blocks.reader.txn().state_vector();
            let unused = std::iter::repeat_with(|| {
                self.common.views_built += 1;
                CLIENTS.start + self.common.views_built % (CLIENTS.end - CLIENTS.start)
            });
            let mut unused =
                unused.take(CLIENTS.count()).filter(|&client| present.get(&yrs::ClientID::new(client)) == 0);
            let overlay = Overlay::new(unused.next().unwrap_or(CLIENTS.start));
            self.state.view = Some(View { overlay, drawn_at: 0, leftmost: false });
            self.state.ledger.undrawn = true;
            self.forget_sketches();
            self.frame(None);
        }
        self.state.view.as_ref().map(|view| view.overlay.log.encode_all()).unwrap_or_default()
    }

    /// The overlay's client id, while the fork is watched.
    pub fn view_client(&self) -> Option<u64> {
        self.state.view.as_ref().map(|view| view.overlay.log.client())
    }

    /// Whether a viewer holds an earlier overlay, and so must start again from a fresh Y.Doc.
    pub fn is_retired(&self, viewer: &StateVector) -> bool {
        let shared = self.blocks.reader.txn().state_vector();
        let foreign = viewer.iter().filter(|(client, _)| CLIENTS.contains(&client.get()) && shared.get(client) == 0);
        foreign.into_iter().any(|(client, clock)| match &self.state.view {
            Some(view) if view.overlay.log.client() == client.get() => *clock > view.overlay.log.next_id().clock,
            _ => *clock > 0,
        })
    }

    /// Drops the overlay, once nobody watches.
    pub fn unwatch(&mut self) {
        self.state.view = None;
        self.forget_sketches();
    }

    /// What viewers need after a change to the suggestions, or after the shared document took the update `shared`.
    ///
    /// Both travel as one update: a person's text that lands in a struck range is never seen with its mark.
    pub fn frame(&mut self, shared: Option<&[u8]>) -> Frame {
        let Some(mut view) = self.state.view.take() else { return Frame::default() };
        self.refresh_draft();
        if self.state.ledger.undrawn || view.drawn_at < self.common.rearranged {
            self.draw(&mut view);
        }
        let update = match (view.overlay.log.take_update(), shared) {
            (Some(marks), Some(shared)) => Some(concat_updates(shared, &marks)),
            (marks, _) => marks,
        };
        let cursor = view
            .overlay
            .pen
            .take()
            .map(|(text, last)| json!({ "type": text, "tname": null, "item": last, "assoc": -1 }));
        self.state.view = Some(view);
        Frame { update, cursor }
    }

    fn draw(&mut self, view: &mut View) {
        let client = view.overlay.log.client();
        let leftmost = self.blocks.reader.txn().state_vector().iter().all(|(other, _)| other.get() > client);
        if std::mem::replace(&mut view.leftmost, leftmost) != leftmost {
            self.forget_sketches();
        }
        let ids = self.state.ledger.ids();
        let sketches: Vec<_> = ids.iter().filter_map(|id| Some((id, self.sketch(id, leftmost)?))).collect();
        let filler = self.filler_cause().map(|cause| {
            let id = format!("{cause}-end");
            let mut filler = self.schema().empty_block();
            set_ids(&mut filler, self.schema(), &mut |_| Some(id.as_str().into()));
            self.painter(&cause, leftmost).block(&filler, false)
        });
        let (lists, groups) = self.among_blocks(&sketches, filler.as_ref());
        let chains = sketches.iter().flat_map(|(_, sketch)| &sketch.chains);
        let chains = chains.map(|chain| Wanted {
            slot: chain.slot.clone(),
            tokens: chain.tokens.iter().collect(),
            disturbs: chain.disturbs,
        });
        let groups = groups.iter().map(|(slot, group)| (slot.clone(), vec![group]));
        let blocks = lists.into_iter().chain(groups).map(|(slot, tokens)| Wanted { slot, tokens, disturbs: false });
        view.overlay.set_chains(chains.chain(blocks).collect());
        let struck =
            sketches.iter().flat_map(|(id, sketch)| sketch.struck.iter().map(|element| (*element, flag(id, "delete"))));
        view.overlay.set_flags(struck.collect());
        view.overlay.mend(|id| {
            let text = find(self.blocks.reader.txn(), id)?.into_xml_text()?;
            self.blocks.reader.text(&text).ok()
        });
        view.drawn_at = self.common.timeline.tick();
        self.state.ledger.undrawn = false;
    }

    /// The new blocks by slot, and the groups that BlockNote needs for those that have no list to go in.
    #[expect(clippy::type_complexity)]
    fn among_blocks<'a>(
        &self,
        sketches: &'a [(&String, Arc<Sketch>)],
        filler: Option<&'a Token>,
    ) -> (Vec<(Slot, Vec<&'a Token>)>, Vec<(Slot, Token)>) {
        let mut anchored: BTreeMap<Anchor, Vec<Standing>> = BTreeMap::new();
        for (id, sketch) in sketches {
            let (Some(token), Some(suggestion)) = (&sketch.block, self.state.ledger.get(id)) else { continue };
            let (anchor, order) = match (suggestion.change.placed(), suggestion.change.target()) {
                (Some((_, place)), _) => (place.anchor, Some(place.order.clone())),
                (None, Some(replaced)) => (Anchor::After(replaced), None),
                (None, None) => continue,
            };
            let side = match anchor {
                Anchor::After(_) => 0,
                Anchor::Before(_) => 1,
                Anchor::End(_) => 2,
            };
            anchored.entry(anchor).or_default().push(Standing { rank: (side, order), token });
        }
        if let Some(token) = filler {
            anchored.entry(Anchor::End(None)).or_default().push(Standing { rank: (3, None), token });
        }
        let mut slots: BTreeMap<Result<Slot, Slot>, Vec<Standing>> = BTreeMap::new();
        for (anchor, blocks) in anchored {
            slots.entry(self.slot_of(anchor)).or_default().extend(blocks);
        }
        let (mut lists, mut groups) = (Vec::new(), Vec::new());
        for (slot, mut blocks) in slots {
            blocks.sort_by(|a, b| a.rank.cmp(&b.rank));
            let tokens = blocks.into_iter().map(|block| block.token);
            match slot {
                Ok(slot) => lists.push((slot, tokens.collect())),
                Err(slot) => groups.push((
                    slot,
                    Token::Element { name: GROUP.to_owned(), attrs: Attrs::new(), children: tokens.cloned().collect() },
                )),
            }
        }
        (lists, groups)
    }

    /// An anchor's slot among the blocks, or else the slot of the group that it lacks.
    fn slot_of(&self, anchor: Anchor) -> Result<Slot, Slot> {
        let blocks = &self.blocks;
        let (parent, left, right) = match (anchor, anchor.item().and_then(|item| blocks.get(item))) {
            (Anchor::Before(_), Some(block)) => (blocks.parent(&block), blocks.previous(&block), Some(block)),
            (Anchor::After(_), Some(block)) => (blocks.parent(&block), Some(block.clone()), blocks.next(&block)),
            (_, parent) => (parent.clone(), blocks.children(parent.as_ref()).last(), None),
        };
        blocks.slot(parent.as_ref(), left.as_ref(), right.as_ref()).ok_or_else(|| blocks.group_slot(parent.as_ref()).0)
    }

    /// The marks of a suggestion; none if it is stale.
    fn sketch(&mut self, id: &str, leftmost: bool) -> Option<Arc<Sketch>> {
        if self.stale(id).is_some() {
            return None;
        }
        if let Some(sketch) = &self.state.ledger.get(id)?.review.as_ref()?.sketch {
            return Some(sketch.clone());
        }
        let change = &self.state.ledger.get(id)?.change;
        let sketch = match change {
            Change::Update(update) => {
                let block = self.blocks.get(update.base.id)?;
                let in_place =
                    self.with_plan(id, |plan, schema| Painter { id, schema, leftmost, named: 0 }.in_place(&plan));
                match in_place.ok()? {
                    Some((sketch, _)) => sketch,
                    // The copy of a BlockNote block shows what is suggested under it, so it is drawn afresh each time.
                    None if self.layout().editor == Editor::BlockNote => {
                        return self.replaced(id, &block).map(Arc::new);
                    }
                    None => self.replaced(id, &block)?,
                }
            }
            _ => {
                let block =
                    change.placed().map(|(node, _)| self.painter(id, leftmost).block(node, change.origin().is_some()));
                Sketch { chains: Vec::new(), struck: change.target().into_iter().collect(), block }
            }
        };
        Some(self.review(id)?.sketch.insert(Arc::new(sketch)).clone())
    }

    /// The old block struck, and the new one beside it.
    fn replaced(&mut self, id: &str, block: &Block) -> Option<Sketch> {
        let item = ItemId::of(block);
        let node = join(self.updated(item)?.clone(), self.previewed_children(block));
        Some(Sketch { chains: Vec::new(), struck: vec![item], block: Some(self.painter(id, true).block(&node, true)) })
    }

    fn painter<'a>(&'a self, id: &'a str, leftmost: bool) -> Painter<'a> {
        Painter { id, schema: self.schema(), leftmost, named: 0 }
    }

    fn forget_sketches(&mut self) {
        for id in self.state.ledger.ids() {
            if let Some(review) = self.state.ledger.get_mut(&id).and_then(|suggestion| suggestion.review.as_mut()) {
                review.sketch = None;
            }
        }
    }
}
