//! A fork as its owner's Y.Doc: the shared document, plus an overlay of marks under one client id.
//!
//! The server keeps no Y.Doc for it. Every mark is anchored by item id, so the overlay can be written directly,
//! and a watched fork costs only what its suggestions add.

mod nested;
mod overlay;
mod sketch;
mod slots;

pub use sketch::Sketch;

use super::nodes::join;
use super::suggestion::Change;
use super::{Fork, Frame};
use crate::ydoc::items::Token;
use crate::ydoc::reader::find;
use crate::ydoc::{ItemId, set_ids};
use overlay::{Overlay, Wanted};
use serde_json::json;
use sketch::{Flag, Painter};
use std::ops::Range;
use std::sync::Arc;
use yfork_yjs::codec::encode::concat_updates;
use yrs::{ClientID, ReadTxn, StateVector};

/// The client ids of overlays. Among insertions at one place Yjs puts the lowest id first, and editors draw theirs from
/// 32 bits or more.
const CLIENTS: Range<u64> = 1 << 12..1 << 18;

pub struct View {
    overlay: Overlay,
    /// The tick of the last drawing.
    drawn_at: u64,
    /// Whether the overlay's client id was then the lowest in the document.
    leftmost: bool,
}

impl Fork<'_> {
    /// The update that turns the shared document into this fork. From now on [`Self::frame`] keeps it current.
    ///
    /// If the fork has viewers already, send them a frame first.
    pub fn overlay(&mut self) -> Vec<u8> {
        if self.state.view.is_none() {
            self.state.view = Some(View { overlay: Overlay::new(self.unused_client()), drawn_at: 0, leftmost: false });
            self.state.ledger.undrawn = true;
            self.forget_sketches();
            self.frame(None);
        }
        self.state.view.as_ref().map(|view| view.overlay.log.encode_all()).unwrap_or_default()
    }

    fn unused_client(&mut self) -> u64 {
        let present = self.blocks.reader.txn().state_vector();
        let candidates = std::iter::repeat_with(|| {
            self.common.views_built += 1;
            CLIENTS.start + self.common.views_built % (CLIENTS.end - CLIENTS.start)
        });
        let is_unused = |&client: &u64| present.get(&ClientID::new(client)) == 0;
        candidates.take(CLIENTS.count()).find(is_unused).unwrap_or(CLIENTS.start)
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
        let filler = self.filler_token();
        let chains = sketches.iter().flat_map(|(_, sketch)| &sketch.chains).map(|chain| Wanted {
            slot: chain.slot.clone(),
            tokens: chain.tokens.iter().collect(),
            disturbs: chain.disturbs,
        });
        let slots = self.block_slots(&sketches, filler.as_ref());
        let blocks = slots.iter().map(|(slot, tokens)| Wanted {
            slot: slot.clone(),
            tokens: tokens.iter().map(AsRef::as_ref).collect(),
            disturbs: false,
        });
        view.overlay.set_chains(chains.chain(blocks).collect());
        let struck =
            sketches.iter().flat_map(|(id, sketch)| sketch.struck.iter().map(|&item| (item, Flag::Delete.value(id))));
        view.overlay.set_flags(struck.collect());
        view.overlay.mend(leftmost, |id| {
            let text = find(self.blocks.reader.txn(), id)?.into_xml_text()?;
            self.blocks.reader.text(&text).ok()
        });
        view.drawn_at = self.common.timeline.tick();
        self.state.ledger.undrawn = false;
    }

    /// The empty paragraph that an accept would add at the end, if it would.
    fn filler_token(&mut self) -> Option<Token> {
        let cause = self.filler_cause()?;
        let mut filler = self.schema().empty_block();
        set_ids(&mut filler, self.schema(), &mut |_| Some(format!("{cause}-end").into()));
        Some(Painter::new(&cause, self.schema()).added(filler))
    }

    /// The marks of a suggestion; none if it is stale.
    fn sketch(&mut self, id: &str, leftmost: bool) -> Option<Arc<Sketch>> {
        if self.stale(id).is_some() {
            return None;
        }
        let sketch = match self.state.ledger.get(id)?.review.as_ref()?.sketch.clone() {
            Some(sketch) => sketch,
            None => {
                let sketch = Arc::new(self.new_sketch(id, leftmost)?);
                self.review(id)?.sketch.insert(sketch).clone()
            }
        };
        // Nested blocks have suggestions of their own, so a copy that holds any is never kept.
        let with_nested = sketch.block.as_ref().and_then(|_| self.copy_with_nested(id));
        Some(with_nested.map_or(sketch, Arc::new))
    }

    fn new_sketch(&mut self, id: &str, leftmost: bool) -> Option<Sketch> {
        let change = &self.state.ledger.get(id)?.change;
        let mut painter = Painter::new(id, self.schema());
        let block = match change {
            Change::Update(_) => {
                return self.with_plan(id, |plan, schema| Sketch::of(id, &plan, schema, leftmost)).ok();
            }
            Change::Add { node, .. } => Some(painter.added(node.clone())),
            Change::Move { node, .. } => Some(painter.copy(node.clone(), Flag::Insert)),
            Change::Delete { .. } => None,
        };
        Some(Sketch { chains: Vec::new(), struck: change.target().into_iter().collect(), block })
    }

    /// An updated block struck and its copy inserted, if any blocks are nested in it.
    fn copy_with_nested(&mut self, id: &str) -> Option<Sketch> {
        let Change::Update(update) = &self.state.ledger.get(id)?.change else { return None };
        let block = self.blocks.get(update.base.id)?;
        let nested = Some(self.nested_copies(&block)).filter(|nested| !nested.is_empty())?;
        let node = join(self.updated(ItemId::of(&block))?.clone(), nested);
        let copy = Painter::new(id, self.schema()).copy(node, Flag::InsertOwnContent);
        Some(Sketch { chains: Vec::new(), struck: vec![ItemId::of(&block)], block: Some(copy) })
    }

    fn forget_sketches(&mut self) {
        for id in self.state.ledger.ids() {
            if let Some(review) = self.state.ledger.get_mut(&id).and_then(|suggestion| suggestion.review.as_mut()) {
                review.sketch = None;
            }
        }
    }
}
