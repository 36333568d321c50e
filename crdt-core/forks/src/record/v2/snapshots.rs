//! The document's own records: one for each snapshot, and one for each block whose past is forgotten.

use super::content::{StoredId, each};
use crate::items::ItemId;
use crate::layout::Outer;
use crate::record::json::{StoredAttrs, decode};
use crate::record::pending::PendingRecords;
use crate::shared::{PinnedPart, PinnedRun, SnapshotKey, Snapshots};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "snapshot/";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredPart {
    Element {
        name: String,
        attrs: StoredAttrs,
        children: Vec<StoredId>,
        nested: Vec<StoredId>,
    },
    /// For each run: its first id, its length, its marks, and its text unless the next snapshot has it.
    Text(Vec<(StoredId, u32, StoredAttrs, Option<String>)>),
}

/// Stores what has changed. Without `keep`, it deletes those records.
pub fn save_snapshots(snapshots: &mut Snapshots, keep: bool, records: &mut PendingRecords) {
    for key in snapshots.take_unsaved() {
        let name =
            format!("{PREFIX}{}/{}/{}", key.block.spell(), key.part.map(ItemId::spell).unwrap_or_default(), key.until);
        records.set("", name, snapshots.stored(key).filter(|_| keep).map(|part| part.map(StoredPart::from)));
    }
}

/// Restores one record. If it cannot be read, only the past of its block is lost. Says whether all is well with it.
pub fn read_snapshot(name: &str, value: &[u8], snapshots: &mut Snapshots) -> bool {
    let Some(key) = parse_key(name) else { return false };
    match decode::<Option<StoredPart>>(name, value) {
        Ok(part) if part.is_some() == key.part.is_some() => snapshots.restore(key, part.map(Into::into)),
        _ => {
            snapshots.forget(key.block, key.until);
            return key.part.is_none();
        }
    }
    true
}

fn parse_key(name: &str) -> Option<SnapshotKey> {
    let [block, part, until] = Vec::from_iter(name.strip_prefix(PREFIX)?.split('/'))[..] else { return None };
    Some(SnapshotKey { block: ItemId::parse(block)?, part: ItemId::parse(part), until: until.parse().ok()? })
}

impl From<&PinnedPart> for StoredPart {
    fn from(part: &PinnedPart) -> Self {
        let run = |run: &PinnedRun| ((&run.start).into(), run.units, StoredAttrs(run.marks.clone()), run.text.clone());
        match part {
            PinnedPart::Text(runs) => Self::Text(runs.iter().map(run).collect()),
            PinnedPart::Element(Outer { name, attrs, children, nested }) => Self::Element {
                name: name.clone(),
                attrs: StoredAttrs(attrs.clone()),
                children: each(children),
                nested: each(nested),
            },
        }
    }
}

impl From<StoredPart> for PinnedPart {
    fn from(part: StoredPart) -> Self {
        let run = |(start, units, StoredAttrs(marks), text): (StoredId, _, _, _)| PinnedRun {
            start: start.into(),
            units,
            marks,
            text,
        };
        match part {
            StoredPart::Text(runs) => Self::Text(runs.into_iter().map(run).collect()),
            StoredPart::Element { name, attrs, children, nested } => {
                Self::Element(Outer { name, attrs: attrs.0, children: each(children), nested: each(nested) })
            }
        }
    }
}
