//! Why a suggestion no longer fits the shared document.

use crate::ydoc::tree::{Atom, Element, ItemId, Run};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stale {
    /// A person changed, typed inside or removed what the suggestion replaces.
    #[error("someone changed the text that this suggestion replaces")]
    Changed,
    /// The block's element is gone: deleted, joined to another, or given another type.
    #[error("someone removed this block, or changed its type")]
    Removed,
    /// The element is still there, but the editor has put another block's content in it.
    #[error("someone rewrote or moved this block")]
    Replaced,
    /// What an insertion was to stand beside is gone.
    #[error("someone removed or rewrote what this suggestion was to be placed beside")]
    AnchorGone,
    /// A delete or a move that was stale when this was suggested covers it, now that it is pending again.
    #[error("another suggestion deletes or moves the block that this is nested in")]
    Covered,
    /// The suggestion and a person's edit are each valid, and together are not.
    #[error("together with someone's edit, this suggestion no longer fits the editor's schema")]
    Invalid,
}

/// Enough of an element to tell later whether it is still the same block.
///
/// The item id alone does not say so: the bindings reuse elements, and swap two paragraphs by rewriting both in place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub editor_id: Option<String>,
    /// The first id and the length of each run that has a letter or digit, in order of id.
    runs: Vec<(ItemId, u32)>,
}

impl Witness {
    pub fn of(element: &Element) -> Self {
        let worded = runs(element).filter(|run| run.text.contains(char::is_alphanumeric));
        let mut runs: Vec<_> = worded.map(|run| (run.start, run.units())).collect();
        runs.sort_unstable();
        Self { editor_id: element.editor_id().map(str::to_owned), runs }
    }

    /// The editor id must be the same, and a letter must survive: a rewrite in place keeps a common full stop.
    pub fn check(&self, current: &Element) -> Result<(), Stale> {
        let same_id = self.editor_id.is_none() || self.editor_id.as_deref() == current.editor_id();
        let survivor = |atom| matches!(atom, Atom::Char { id, value, .. } if value.is_alphanumeric() && self.held(id));
        let same_text = self.runs.is_empty() || runs(current).flat_map(Run::atoms).any(survivor);
        if same_id && same_text { Ok(()) } else { Err(Stale::Replaced) }
    }

    /// The stretches of an element's text that this saw.
    pub fn survivors(&self, current: &Element) -> Vec<String> {
        let mut stretches = Vec::new();
        for run in runs(current) {
            let mut seen = run.atoms().map(|atom| self.held(atom.id()));
            let parts = run.text.split(|_| seen.next() == Some(false));
            stretches.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
        }
        stretches
    }

    fn held(&self, id: ItemId) -> bool {
        let before = &self.runs[..self.runs.partition_point(|(start, _)| *start <= id)];
        before.last().is_some_and(|(start, units)| start.client == id.client && id.clock - start.clock < *units)
    }
}

fn runs(element: &Element) -> impl Iterator<Item = &Run> {
    element.texts().into_iter().flat_map(|text| &text.runs)
}
