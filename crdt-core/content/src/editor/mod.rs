//! The editors whose documents yfork understands. Each has a file here with its names, and one with its schema.

pub mod blocknote;
mod names;
pub mod tiptap;

pub use names::{ListKind, Names};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A way of laying out a ProseMirror document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Editor {
    /// Blocks sit directly in the top node. Plain ProseMirror is the same.
    Tiptap,
    /// Each block sits in a `blockContainer`, inside a `blockGroup`.
    BlockNote,
}

impl Editor {
    /// What this editor calls the things that every editor has.
    pub fn names(self) -> &'static Names {
        match self {
            Self::Tiptap => &tiptap::NAMES,
            Self::BlockNote => &blocknote::NAMES,
        }
    }

    /// The editor whose documents start with an element of this type.
    pub fn of_first_element(name: &str) -> Self {
        if name == blocknote::GROUP { Self::BlockNote } else { Self::Tiptap }
    }
}
