//! The shared document as its forks see it: its blocks now, what they held when they were read, and who depends on
//! which.

mod blocks;
mod common;
mod copies;
mod data;
mod data_history;
mod index;
mod peeks;
mod pinned;
mod snapshots;
mod text;
mod watchers;

pub use blocks::Blocks;
pub use common::Common;
pub use copies::{Copies, CopyLog, Trail};
pub use data::SharedData;
pub use data_history::{ALL_DATA, DataHistory};
pub use pinned::{PinnedPart, PinnedRun};
pub use snapshots::{Moment, SnapshotKey, Snapshots};
pub use text::{LAST_LINE, LineCopy, Lines};
pub use watchers::Watchers;
