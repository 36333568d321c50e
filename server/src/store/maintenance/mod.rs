//! The commands that go through a whole store.

mod backup;
mod check;
mod inventory;
mod publish;

pub use self::backup::{backup, restore};
pub use self::check::{check, repair};
pub use self::inventory::Inventory;
