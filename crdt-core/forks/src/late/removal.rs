//! What one of the server's own edits deleted.

use crate::items::ItemId;
use crate::shared::Copies;
use serde::{Deserialize, Serialize};
use yfork_yjs::codec::deletions::Deletion;
use yfork_yjs::copies::UpdateOutline;
use yfork_yjs::guard::Replica;
use yrs::BranchID;

/// It names items, and holds no text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Removal {
    pub(super) types: Vec<Removed>,
    /// So many units of their text from a first id on, and the first id of their copy.
    pub(super) copies: Vec<(ItemId, u32, ItemId)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Removed {
    pub place: FormerPlace,
    /// The first id and the length of each stretch of items in it.
    pub items: Vec<(ItemId, u32)>,
}

/// Where a deleted type was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FormerPlace {
    pub root: String,
    /// None for the root.
    pub parent: Option<ItemId>,
    pub id: ItemId,
}

impl Removal {
    /// Of an edit that the replica has just taken, and whose copies are not known. None if it deleted no type.
    pub fn of(replica: &Replica, update: &[u8]) -> Option<Self> {
        Self::with_copies(replica, &UpdateOutline::of(update), &Copies::default())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    pub(crate) fn with_copies(replica: &Replica, update: &UpdateOutline, copies: &Copies) -> Option<Self> {
        let types = Vec::from_iter(replica.removed_types(&update.deletions).into_iter().map(|removed| {
            let parent = if let BranchID::Nested(id) = removed.parent { Some(id.into()) } else { None };
            let place = FormerPlace { root: removed.root.to_string(), parent, id: removed.id.into() };
            Removed { place, items: removed.items.iter().map(stretch).collect() }
        }));
        let copies = copies.text.iter().filter_map(|(from, (units, to))| Some((*from, *units, (*to)?))).collect();
        (!types.is_empty()).then_some(Self { types, copies })
    }
}

pub(super) fn stretch(range: &Deletion) -> (ItemId, u32) {
    (range.first_id().into(), range.end - range.start)
}
