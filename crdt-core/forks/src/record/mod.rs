//! The stored forms of forks and merges, apart from the types in memory.
//!
//! A fork is many small JSON records, so that one operation writes only what it changed. `v2` has today's forms. `v1`
//! has those of the first release, which are only read: loading such a fork writes all its records anew.

mod json;
mod load;
mod merge;
mod pending;
mod v1;
mod v2;

pub use load::{Loaded, load};
pub use merge::Merge;
pub use pending::{PendingRecords, Record};
pub use v2::{save_copies, save_data, save_fork, save_header, save_snapshots};
