//! Tells an edit from a swap, for elements that have no editor id.
//!
//! The bindings reorder blocks, list items and rows by rewriting elements in place, and keep the items of whatever the
//! two texts begin or end with. Seen alone, such an element has been edited. Only its *rivals*, the other elements
//! that have changed, show that its text came from one of them.

use super::fingerprint::Fingerprint;
use crate::items::{ItemId, YElement};
use crate::layout::{Detail, editor_id};
use crate::shared::{Blocks, Moment};
use rustc_hash::FxHashSet;
use unicode_segmentation::UnicodeSegmentation;
use yfork_content::{Schema, plain_text};

/// An element without an editor id, whose text has changed.
pub struct Suspect {
    text: String,
    /// The stretches of its old text that still have their items.
    survivors: Vec<String>,
    /// How like its own old text it is.
    own: TextLikeness,
}

/// How like an old text a text is. The fields count in order, so that typing more words hides no origin.
#[derive(PartialEq, PartialOrd)]
struct TextLikeness {
    old_words_present: f32,
    words_that_are_old: f32,
    is_same: bool,
}

impl TextLikeness {
    fn of(text: &str, old: &str) -> Self {
        let [words, old_words]: [FxHashSet<&str>; 2] = [text, old].map(|text| text.unicode_words().collect());
        let common = words.intersection(&old_words).count() as f32;
        let share_of = |words: &FxHashSet<&str>| common / words.len().max(1) as f32;
        Self { old_words_present: share_of(&old_words), words_that_are_old: share_of(&words), is_same: text == old }
    }
}

impl Suspect {
    pub fn of(then: &YElement, now: &YElement, schema: &Schema) -> Option<Self> {
        if editor_id(&then.attrs).is_some() || then == now {
            return None;
        }
        let (survivors, text) = (Fingerprint::of(then).survivors(now), plain_text(&now.to_node(), schema));
        (!survivors.is_empty()).then(|| Self {
            survivors,
            own: TextLikeness::of(&text, &plain_text(&then.to_node(), schema)),
            text,
        })
    }

    /// Whether it now holds the old text of one of these rivals.
    ///
    /// That text must hold all that survived here, be more like this text than its own was, and have left the rival,
    /// whose present text `text_now` gives.
    pub fn is_swapped(
        &self,
        rivals: impl IntoIterator<Item = (ItemId, impl AsRef<str>)>,
        mut text_now: impl FnMut(ItemId) -> Option<String>,
    ) -> bool {
        rivals.into_iter().any(|(rival, theirs)| {
            let theirs = theirs.as_ref();
            let likeness = || TextLikeness::of(&self.text, theirs);
            self.survivors.iter().all(|survivor| theirs.contains(survivor))
                && likeness() > self.own
                && text_now(rival).is_none_or(|now| likeness() > TextLikeness::of(&now, theirs))
        })
    }
}

/// Whether a block, which read as `then` at a moment, now holds what another block held.
pub fn is_block_swapped(then: &YElement, at: Moment, now: &YElement, blocks: &Blocks, schema: &Schema) -> bool {
    let Some(suspect) = Suspect::of(then, now, schema) else { return false };
    // The others are compared as they were just before this block changed.
    let moment = blocks.unchanged_until(then.id, at).unwrap_or(at);
    let mut consulted = Vec::new();
    let is_swapped = suspect.is_swapped(blocks.texts_at(moment, schema), |rival| {
        consulted.push(rival);
        blocks.read(rival, Detail::Words).ok().map(|node| plain_text(&node, schema))
    });
    blocks.watchers().suspect(now.id, consulted);
    is_swapped
}
