//! What can be asked of a shared type without knowing its editor.

use crate::items::{ItemId, TextRun};
use serde_json::Value;
use std::sync::Arc;
use yfork_content::Attrs;

/// The shared types of one state of a document.
pub trait SharedTypes {
    type Type: Copy;

    /// The roots that hold an item, or once did.
    fn roots(&self) -> Vec<(String, Self::Type)>;

    /// The values under a type's keys. A shared type under a key reads as null.
    fn attrs(&self, of: Self::Type) -> Attrs;

    /// The keys that hold a shared type or a subdocument, each with the former.
    fn keyed_types(&self, of: Self::Type) -> Vec<(String, Option<Self::Type>)>;

    /// What a type's sequence holds, in order.
    fn entries(&self, of: Self::Type) -> Vec<TypeEntry<Self::Type>>;

    /// The values that a text has for one mark.
    fn formats(&self, of: Self::Type, mark: &str) -> Vec<Value>;

    /// The entries, or only the first `count` XML nodes of a sequence that has so many. That is quick for a long one.
    fn sampled_entries(&self, of: Self::Type, _count: usize) -> Vec<TypeEntry<Self::Type>> {
        self.entries(of)
    }
}

/// A part of a type's sequence.
pub enum TypeEntry<T> {
    Run(TextRun),
    Type(ItemId, TypeKind, T),
    /// JSON inside a text.
    Embed,
    /// Plain values of an array. A Y.Doc does not show where they are, so it gives one entry for all of them, last.
    Values,
}

/// The kind of a nested type. An update does not say what kind a root is.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    Map,
    XmlText,
    XmlElement(Arc<str>),
    Other,
}
