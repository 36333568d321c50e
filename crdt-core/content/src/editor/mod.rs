//! The editors whose documents yfork understands. Each has a file here with its names, and one with its schema.

pub mod blocknote;
mod lexical;
mod names;
pub mod slate;
pub mod tiptap;

pub use names::{ListKind, TypeNames};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A way of keeping a document in Yjs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Editor {
    /// Blocks sit directly in the top node. Plain ProseMirror is the same.
    Tiptap,
    /// Each block sits in a `blockContainer`, inside a `blockGroup`.
    BlockNote,
    /// One Y.Text of plain text, as CodeMirror and Monaco keep it.
    Text,
    /// Y.Maps and Y.Arrays of data.
    Json,
    /// Lexical, in the layout that its binding has by default.
    Lexical,
    /// Slate and Plate, bound with slate-yjs.
    Slate,
}

impl Editor {
    /// Every editor, in the order of their declaration.
    pub const ALL: [Self; 6] = [Self::Tiptap, Self::BlockNote, Self::Text, Self::Json, Self::Lexical, Self::Slate];
    /// Their names, for a message.
    pub const CHOICES: &str = "tiptap, blocknote, text, json, lexical or slate";

    /// What this editor calls the things that every editor has.
    pub fn names(self) -> &'static TypeNames {
        match self {
            Self::Tiptap => &tiptap::NAMES,
            Self::BlockNote => &blocknote::NAMES,
            Self::Text => &tiptap::NAMES,
            Self::Json => &tiptap::NAMES,
            Self::Lexical => &lexical::NAMES,
            Self::Slate => &slate::NAMES,
        }
    }

    /// The editor whose documents start with an element of this type.
    pub fn of_first_element(name: &str) -> Self {
        if name == blocknote::GROUP { Self::BlockNote } else { Self::Tiptap }
    }
}
