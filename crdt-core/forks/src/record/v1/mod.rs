//! Format 1, in which a suggestion was two copies of a block, and a read pinned a copy of each block that changed.

mod copies;
mod fork;
mod forms;
mod merge;

pub use copies::BlockCopies;
pub use fork::V1Fork;
pub use merge::invert_applied;
