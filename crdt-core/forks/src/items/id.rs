//! The id of a Yjs item.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yrs::branch::Branch;
use yrs::{BranchID, ClientID, ID};

/// The id of a Yjs item, or of one UTF-16 unit in a text item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct ItemId {
    /// The Yjs client that wrote it.
    pub client: u64,
    /// How many units that client had written before it.
    pub clock: u32,
}

impl ItemId {
    /// yrs takes it on trust that a client id fits into a JavaScript number.
    pub(crate) const CLIENT_LIMIT: u64 = 1 << 53;

    /// The item that holds a nested type. A root has none, and gets the default.
    pub(crate) fn of(branch: &impl AsRef<Branch>) -> Self {
        match branch.as_ref().id() {
            BranchID::Nested(id) => id.into(),
            BranchID::Root(_) => Self::default(),
        }
    }

    pub(crate) fn plus(self, units: u32) -> Self {
        Self { clock: self.clock + units, ..self }
    }

    /// The id as text, such as `1f3a-2c`.
    pub(crate) fn spell(self) -> String {
        format!("{:x}-{:x}", self.client, self.clock)
    }

    /// The inverse of [`Self::spell`].
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (client, clock) = text.split_once('-')?;
        let client = u64::from_str_radix(client, 16).ok().filter(|client| *client < Self::CLIENT_LIMIT)?;
        Some(Self { client, clock: u32::from_str_radix(clock, 16).ok()? }).filter(|item| item.spell() == text)
    }
}

impl From<ID> for ItemId {
    fn from(id: ID) -> Self {
        Self { client: id.client.get(), clock: id.clock }
    }
}

impl From<ItemId> for ID {
    fn from(id: ItemId) -> Self {
        ID::new(ClientID::new(id.client), id.clock)
    }
}

/// The length of a text as Yjs counts it.
pub fn units(text: &str) -> u32 {
    if text.is_ascii() {
        return text.len() as u32;
    }
    // A character of four bytes takes two units. Both counts run on many bytes at once, unlike an encoding.
    text.chars().count() as u32 + text.bytes().map(|byte| u32::from(byte >= 0xf0)).sum::<u32>()
}
