//! What is inside a block: list items, table rows and the children of containers.
//!
//! `tree` holds a block while operations edit it, and `names` gives its parts the ids that reads show.

mod names;
mod tree;

pub use names::{named_parts, part_id, split_part_id};
pub use tree::{PartIndex, PartTree, ROOT};
