//! Compares a block with what a writer proposes for it, and gives the difference as a patch.

mod align;
mod children;
mod differ;
mod growing;
mod hidden;
mod marks;
mod reading;
mod words;

pub use align::{AlignedStretch, align, push_stretch};
pub use children::closest;
pub use differ::Differ;
pub use growing::align as growing_align;
