//! Format 2. Content, of which there is most, is written as arrays without field names.

mod changes;
mod comments;
mod content;
mod copies;
mod data;
mod fork;
mod lists;
mod snapshots;
mod splice;

pub use changes::StoredChanges;
pub use copies::{read_copies, save_copies};
pub use data::{read_data, save_data};
pub use fork::{is_format_2, read_fork, save_fork, save_header};
pub use snapshots::{read_snapshot, save_snapshots};
