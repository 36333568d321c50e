//! Tells an edit from a swap, for elements that have no editor id.
//!
//! The bindings reorder blocks by rewriting elements in place, and keep the items of whatever the two texts begin or
//! end with. Seen alone, such an element has been edited. Only the others show that its text came from one of them.

use super::Fork;
use super::nodes::text_of;
use super::stale::Witness;
use crate::ydoc::ItemId;
use crate::ydoc::tree::Element;
use rustc_hash::FxHashSet;
use unicode_segmentation::UnicodeSegmentation;

/// An element without an editor id, whose text has changed.
pub struct Rewrite {
    text: String,
    /// The stretches of its old text that still have their items.
    survivors: Vec<String>,
    /// How like its own old text it is.
    own: Likeness,
}

/// How like an old text a text is. The fields count in order, so that typing more words hides no origin.
#[derive(PartialEq, PartialOrd)]
struct Likeness {
    old_words_present: f32,
    words_that_are_old: f32,
    is_same: bool,
}

fn compare(text: &str, old: &str) -> Likeness {
    let [words, old_words]: [FxHashSet<&str>; 2] = [text, old].map(|text| text.unicode_words().collect());
    let common = words.intersection(&old_words).count() as f32;
    let share_of = |words: &FxHashSet<&str>| common / words.len().max(1) as f32;
    Likeness { old_words_present: share_of(&old_words), words_that_are_old: share_of(&words), is_same: text == old }
}

pub fn text_in(element: &Element) -> String {
    text_of(&element.to_node())
}

impl Rewrite {
    pub fn of(then: &Element, now: &Element) -> Option<Self> {
        if then.editor_id().is_some() || then == now {
            return None;
        }
        let (survivors, text) = (Witness::of(then).survivors(now), text_in(now));
        (!survivors.is_empty()).then(|| Self { survivors, own: compare(&text, &text_in(then)), text })
    }

    /// Whether another element's old text holds all that survived here, and is more like this text than its own was.
    pub fn resembles(&self, theirs: &str) -> bool {
        self.survivors.iter().all(|survivor| theirs.contains(survivor)) && compare(&self.text, theirs) > self.own
    }

    /// Whether a text that this [`resembles`](Self::resembles) is now here rather than in its own element.
    pub fn took(&self, theirs: &str, theirs_now: Option<String>) -> bool {
        theirs_now.is_none_or(|now| compare(&self.text, theirs) > compare(&now, theirs))
    }
}

/// The verdicts on top-level blocks that a change to another block could overturn.
#[derive(Default)]
pub struct Doubts {
    /// The rewritten blocks that were judged.
    pub blocks: FxHashSet<ItemId>,
    /// The blocks whose old text one of those resembles.
    pub sources: FxHashSet<ItemId>,
}

impl Fork<'_> {
    /// Whether the block that `witness` saw now holds what another block held at that time.
    pub(super) fn is_swapped(&mut self, witness: &Witness, now: &Element) -> bool {
        if witness.editor_id.is_some() {
            return false;
        }
        let (timeline, doubts) = (&self.common.timeline, &mut self.common.doubts);
        let seen = timeline.versions(now.id).rfind(|(_, then)| Witness::of(&then.own) == *witness);
        let Some((mark, rewrite)) = seen.and_then(|(mark, then)| Some((mark, Rewrite::of(&then.own, now)?))) else {
            return false;
        };
        doubts.blocks.insert(now.id);
        timeline.texts_at(mark).filter(|(_, theirs)| rewrite.resembles(theirs)).any(|(other, theirs)| {
            doubts.sources.insert(other);
            let other = self.blocks.get(other).and_then(|block| self.blocks.own_node(&block).ok());
            rewrite.took(theirs, other.as_ref().map(text_of))
        })
    }
}
