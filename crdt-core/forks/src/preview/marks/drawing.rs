//! Keeps the overlay of a watched fork up to date.

use super::label::Flag;
use super::nested::nested_copies;
use super::overlay::{Overlay, Wanted};
use super::painter::{Painter, Sketch};
use super::text::{TextMark, chains};
use crate::api::OverlayFrame;
use crate::change::{Action, BlockAnchor};
use crate::fork::{OpenFork, Planned, Suggestion};
use crate::items::{ItemSlot, ItemToken, SlotParent};
use crate::layout::{BlockTree, Gap, Shallow, set_ids};
use crate::preview::judge::{Preview, Sibling};
use crate::preview::trailing::trailing_cause;
use crate::shared::Lines;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use yfork_content::Schema;
use yfork_yjs::codec::encode::concat_updates;
use yrs::{ClientID, StateVector};

/// The client ids of overlays. Among insertions at one place Yjs puts the lowest id first, and editors draw theirs from
/// 32 bits or more.
const CLIENTS: Range<u64> = 1 << 12..1 << 18;

pub struct Drawing {
    overlay: Overlay,
    /// What was drawn last: the revision of the suggestions, the last write that concerned them, and the schema.
    drawn: Option<(u64, u64, Schema)>,
    /// Whether the overlay's client id was then the lowest in the document.
    leftmost: bool,
    /// By suggestion: its sketch, and the plan that this was made from.
    sketches: FxHashMap<String, (Arc<Planned>, Arc<Sketch>)>,
}

impl Drawing {
    /// An empty overlay, under a client id that the document lacks. `counter` picks the next one.
    pub fn new(shared: &StateVector, counter: &mut u64) -> Self {
        let candidates = std::iter::repeat_with(|| {
            *counter += 1;
            CLIENTS.start + *counter % (CLIENTS.end - CLIENTS.start)
        });
        let client = candidates.take(CLIENTS.count()).find(|client| shared.get(&ClientID::new(*client)) == 0);
        Self {
            overlay: Overlay::new(client.unwrap_or(CLIENTS.start)),
            drawn: None,
            leftmost: false,
            sketches: FxHashMap::default(),
        }
    }

    pub fn client(&self) -> u64 {
        self.overlay.log.client()
    }

    /// The whole overlay, as an update.
    pub fn encode(&self) -> Vec<u8> {
        self.overlay.log.encode_all()
    }

    /// Whether a viewer holds items of another overlay than `current`.
    pub fn is_retired(current: Option<&Self>, viewer: &StateVector, shared: &StateVector) -> bool {
        let mut foreign =
            viewer.iter().filter(|(client, _)| CLIENTS.contains(&client.get()) && shared.get(client) == 0);
        foreign.any(|(client, clock)| {
            *clock > current.filter(|it| it.client() == client.get()).map_or(0, |it| it.overlay.log.next_id().clock)
        })
    }

    /// What viewers need after a change to the suggestions, or after the shared document took the update `shared`.
    pub fn frame(&mut self, preview: Preview, shared: Option<&[u8]>) -> OverlayFrame {
        let last_write = preview.blocks.watchers().last_write_for(&preview.fork.id);
        if self.is_due(preview.fork, last_write) {
            self.draw(preview);
        }
        self.take_frame(shared)
    }

    /// Like [`Self::frame`], for plain text. `last_write` is the last that concerned the fork.
    pub fn frame_of_text<'a>(
        &mut self,
        fork: &OpenFork,
        last_write: u64,
        lines: Lines,
        shared: Option<&[u8]>,
        marks: impl FnOnce() -> Vec<TextMark<'a>>,
    ) -> OverlayFrame {
        if self.is_due(fork, last_write) {
            let chains = chains(marks(), &fork.root.fragment, lines);
            let wanted = chains.iter().map(|(slot, tokens)| Wanted {
                slot: slot.clone(),
                tokens: tokens.iter().collect(),
                disturbs: false,
            });
            self.overlay.set_chains(wanted.collect());
        }
        self.take_frame(shared)
    }

    /// Whether the fork has to be drawn again, which it then counts as.
    fn is_due(&mut self, fork: &OpenFork, last_write: u64) -> bool {
        let state = (fork.suggestions.revision(), last_write, fork.schema.get().clone());
        self.drawn.replace(state) != self.drawn
    }

    fn take_frame(&mut self, shared: Option<&[u8]>) -> OverlayFrame {
        let update = match (self.overlay.log.take_update(), shared) {
            (Some(marks), Some(shared)) => Some(concat_updates(shared, &marks)),
            (marks, _) => marks,
        };
        let position = |(text, last)| match text {
            SlotParent::Item(text) => json!({ "type": text, "tname": null, "item": last, "assoc": -1 }),
            SlotParent::Root(name) => json!({ "type": null, "tname": &*name, "item": last, "assoc": -1 }),
        };
        OverlayFrame { update, cursor: self.overlay.take_last_written().map(position) }
    }

    fn draw(&mut self, preview: Preview) {
        let leftmost = preview.blocks.state_vector().iter().all(|(other, _)| other.get() > self.client());
        if std::mem::replace(&mut self.leftmost, leftmost) != leftmost {
            self.sketches.clear();
        }
        self.sketches.retain(|id, _| preview.fork.suggestions.get(id).is_some());
        let shown = preview.fork.suggestions.oldest_first().into_iter().filter(|it| preview.shows(it));
        let sketches = Vec::from_iter(shown.map(|suggestion| (suggestion, self.sketch(preview, suggestion))));
        let trailing = trailing_token(preview);
        let slots = block_slots(preview, &sketches, trailing.as_ref());
        let chains = sketches.iter().flat_map(|(_, sketch)| &sketch.chains).map(|chain| Wanted {
            slot: chain.slot.clone(),
            tokens: chain.tokens.iter().collect(),
            disturbs: chain.disturbs,
        });
        let blocks = slots.iter().map(|(slot, tokens)| Wanted {
            slot: slot.clone(),
            tokens: tokens.iter().map(AsRef::as_ref).collect(),
            disturbs: false,
        });
        self.overlay.set_chains(chains.chain(blocks).collect());
        self.overlay.set_flags(sketches.iter().flat_map(|(_, sketch)| sketch.struck.clone()).collect());
        self.overlay.mend(leftmost, |text| match preview.blocks.read_shallow(text)? {
            Shallow::Text(text) => Some(text),
            Shallow::Element(_) => None,
        });
    }

    fn sketch(&mut self, preview: Preview, suggestion: &Suggestion) -> Arc<Sketch> {
        let planned = preview.planned(suggestion);
        let painter = || Painter::new(suggestion, preview.schema(), self.leftmost);
        let sketch = match self.sketches.get(&suggestion.id) {
            Some((made_from, sketch)) if Arc::ptr_eq(made_from, &planned) => sketch.clone(),
            _ => {
                let sketch = Arc::new(new_sketch(painter(), suggestion, &planned, &**preview.blocks));
                self.sketches.insert(suggestion.id.clone(), (planned.clone(), sketch.clone()));
                sketch
            }
        };
        // Nested blocks have suggestions of their own, so a copy that holds any is never kept.
        let Some(rewrite) = planned.plan.rewrite.as_ref().filter(|_| sketch.block.is_some()) else { return sketch };
        let nested = nested_copies(preview, rewrite.block().id);
        if nested.is_empty() {
            return sketch;
        }
        let (mut painter, change) = (painter(), rewrite.patch.first_change().unwrap_or_default());
        let copy =
            painter.copy(preview.blocks.layout.join(rewrite.result.clone(), nested), change, Flag::InsertOwnContent);
        Arc::new(painter.whole_block(Some(rewrite.block().id), Some(copy), change))
    }
}

fn new_sketch(mut painter: Painter, suggestion: &Suggestion, planned: &Planned, tree: &dyn BlockTree) -> Sketch {
    let change = suggestion.first();
    let block = match &change.action {
        Action::Edit { .. } => {
            let rewrite = planned.plan.rewrite.as_ref();
            return rewrite.map(|it| painter.update(&it.by_child()).stored(it.block().id, tree)).unwrap_or_default();
        }
        Action::Add { node, .. } => Some(painter.added(node.clone(), change.id)),
        Action::Move { node, .. } => Some(painter.copy(node.clone(), change.id, Flag::Insert)),
        Action::Delete { .. } | Action::Value(_) | Action::Lines(_) => None,
    };
    painter.whole_block(change.target(), block, change.id)
}

/// The trailing paragraph that an accept would add, if it would.
fn trailing_token(preview: Preview) -> Option<ItemToken> {
    let cause = trailing_cause(preview)?;
    let mut paragraph = preview.schema().empty_block();
    set_ids(&mut paragraph, preview.schema(), &mut |_| Some(format!("{}-end", cause.id).into()));
    Some(Painter::new(cause, preview.schema(), false).added(paragraph, cause.first().id))
}

/// The sketches' new blocks and the trailing paragraph, in order for each slot among the shared blocks.
fn block_slots<'a>(
    preview: Preview,
    sketches: &'a [(&Suggestion, Arc<Sketch>)],
    trailing: Option<&'a ItemToken>,
) -> Vec<(ItemSlot, Vec<Cow<'a, ItemToken>>)> {
    let with_block = || sketches.iter().filter_map(|(suggestion, sketch)| Some((suggestion, sketch.block.as_ref()?)));
    let tokens: FxHashMap<&str, &ItemToken> =
        with_block().map(|(suggestion, token)| (suggestion.id.as_str(), token)).collect();
    // The copy of an updated block directly follows its original.
    let anchors =
        with_block().filter_map(|(it, _)| it.placed().map(|(_, to)| to.anchor).or(it.target().map(BlockAnchor::After)));
    let anchors = FxHashSet::from_iter(anchors.chain(trailing.map(|_| BlockAnchor::End(None))));
    let gaps: BTreeSet<Gap> = anchors.into_iter().map(|anchor| anchor.gap(preview.blocks)).collect();
    let slots = gaps.into_iter().map(|gap| {
        let copied = gap.left.and_then(|left| preview.shown_on(left)).filter(|it| it.placed().is_none());
        let placed = preview.siblings(gap.parent, gap.left).map_while(|sibling| match sibling {
            Sibling::Placed(suggestion) => Some(suggestion),
            Sibling::Shared(_) => None,
        });
        let new = copied.into_iter().chain(placed).filter_map(|suggestion| tokens.get(suggestion.id.as_str()).copied());
        let new = new.chain(trailing.filter(|_| gap.parent.is_none() && gap.right.is_none()));
        match preview.blocks.opening(gap) {
            (slot, None) => (slot, new.map(Cow::Borrowed).collect()),
            (slot, Some(list)) => (slot, vec![Cow::Owned(list.holding(new.cloned().collect()))]),
        }
    });
    slots.collect()
}
