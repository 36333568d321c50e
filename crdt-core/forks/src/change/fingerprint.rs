//! Enough of an element to tell later whether it is still the same one.
//!
//! The item id alone does not say so: the bindings reuse elements, and swap two paragraphs by rewriting both in place.

use crate::items::{Atom, ItemId, TextRun, YElement};
use crate::layout::editor_id;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fingerprint {
    pub editor_id: Option<String>,
    /// The first id and the length of each run that has a letter or digit, in order of id.
    pub runs: Vec<(ItemId, u32)>,
}

impl Fingerprint {
    pub fn of(element: &YElement) -> Self {
        let worded = runs(element).filter(|run| run.text.contains(char::is_alphanumeric));
        let mut runs: Vec<_> = worded.map(|run| (run.start, run.units())).collect();
        runs.sort_unstable();
        Self { editor_id: editor_id(&element.attrs).map(str::to_owned), runs }
    }

    /// The editor id must be the same, and a letter must survive: a rewrite in place keeps a common full stop.
    pub fn matches(&self, now: &YElement) -> bool {
        let same_id = self.editor_id.is_none() || self.editor_id.as_deref() == editor_id(&now.attrs);
        let survivor = |atom| matches!(atom, Atom::Char { id, value, .. } if value.is_alphanumeric() && self.held(id));
        same_id && (self.runs.is_empty() || runs(now).flat_map(TextRun::atoms).any(survivor))
    }

    /// The stretches of an element's text that were there when this was taken.
    pub fn survivors(&self, now: &YElement) -> Vec<String> {
        let mut stretches = Vec::new();
        for run in runs(now) {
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

fn runs(element: &YElement) -> impl Iterator<Item = &TextRun> {
    element.texts().into_iter().flat_map(|text| &text.runs)
}
