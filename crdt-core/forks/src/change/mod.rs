//! The change: one stored edit, anchored to Yjs items, which can be accepted or rejected by itself.
//!
//! `diff` compares a block with what its writer proposes, and `grouping` cuts the difference into changes. A change has
//! three verbs. [`Change::plan`] finds what it does to today's document, or why it is stale. [`Change::map`] moves its
//! anchors to where a [`Mapping`] says that their items went. [`Change::invert`] gives the change that takes it back.
//! Nothing here writes, to the document or to a fork.

mod columns;
mod comparison;
mod diff;
mod edit;
mod fingerprint;
mod follow;
mod follower;
mod grouping;
mod mapping;
mod patch;
mod pieces;
mod placement;
mod plan;
mod remnant;
mod stale;
mod swap;
mod text;
pub mod value;
mod verbs;

pub use columns::empty_cell;
pub use diff::{Differ, align, closest};
pub use edit::{Edit, Extent, HeldContent, Put};
pub use fingerprint::Fingerprint;
pub use follow::{follow, recover};
pub use follower::words;
pub use mapping::{Mapping, SeenBlock};
pub use patch::{ChangeId, Hunk, Patch, Reshape};
pub use pieces::{ChildPlan, ElementPlan, apply};
pub use placement::{Beyond, BlockAnchor, Order, Placement};
pub use plan::{Plan, Rewrite};
pub use stale::Stale;
pub use text::*;
pub use verbs::{Action, Change, Landing, Taken};
