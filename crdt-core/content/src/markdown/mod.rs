//! Markdown, in and out.

mod inline;
mod partial;
mod read;
mod write;

pub(super) use read::{after_front_matter, parse};
pub(super) use write::write;
