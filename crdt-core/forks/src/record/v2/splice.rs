//! A change of plain text.

use super::content::{StoredId, StoredRun, each};
use crate::change::{LineDrop, LineEdit, Order, Splice};
use crate::shared::LineCopy;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct StoredSplice {
    /// The id of its last line, and its characters.
    seen: Option<(StoredId, Vec<StoredRun>)>,
    /// Each with its first byte and the byte after its last.
    edits: Vec<(usize, usize, String)>,
    dropped: Option<StoredDrop>,
}

#[derive(Serialize, Deserialize)]
struct StoredDrop {
    text: String,
    below: Option<StoredId>,
    order: Vec<i64>,
    beside: Vec<StoredId>,
}

impl From<&Splice> for StoredSplice {
    fn from(splice: &Splice) -> Self {
        let edits = if let Splice::Rewrite { edits, .. } = splice { &edits[..] } else { &[] };
        Self {
            seen: splice.seen().map(|seen| ((&seen.line).into(), each(&seen.to_runs()))),
            edits: edits.iter().map(|edit| (edit.bytes.start, edit.bytes.end, edit.text.clone())).collect(),
            dropped: splice.dropped().map(|LineDrop { text, below, order, beside }| StoredDrop {
                text: text.clone(),
                below: below.as_ref().map(Into::into),
                order: order.0.clone(),
                beside: each(beside),
            }),
        }
    }
}

impl StoredSplice {
    /// None if the record makes no sense.
    pub fn into_splice(self) -> Option<Splice> {
        let seen = self.seen.map(|(line, runs)| LineCopy::new(line.into(), each(runs)));
        let dropped = self.dropped.map(|StoredDrop { text, below, order, beside }| LineDrop {
            text,
            below: below.map(Into::into),
            order: Order(order),
            beside: each(beside),
        });
        Some(match (seen, dropped) {
            (Some(seen), Some(dropped)) => Splice::Move(seen, dropped),
            (Some(seen), None) if self.edits.is_empty() => Splice::Remove(seen),
            (Some(seen), None) => {
                let cuts = Vec::from_iter(self.edits.iter().flat_map(|(start, end, _)| [*start, *end]));
                (cuts.is_sorted() && cuts.iter().all(|cut| seen.text.is_char_boundary(*cut))).then_some(())?;
                let edits = self.edits.into_iter().map(|(start, end, text)| LineEdit { bytes: start..end, text });
                Splice::Rewrite { seen, edits: edits.collect() }
            }
            (None, dropped) => Splice::Insert(dropped?),
        })
    }
}
