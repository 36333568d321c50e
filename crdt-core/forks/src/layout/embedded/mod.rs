//! What Lexical's and Slate's bindings have in common: each element is a Y.XmlText, in which letters and the embedded
//! child elements stand side by side.
//!
//! The rest of the crate sees such a document as Tiptap would hold it. `StoredType` copies the Yjs types as they are, and
//! a [`Vocabulary`] *lifts* them to nodes: a link element becomes a mark, and the bare text of a list item gets a
//! paragraph. To write, `edited` applies a script to the lifted block, the vocabulary *lowers* the result, and
//! `write` makes the stored types equal to that while keeping every item that it can.

mod edited;
mod encode;
mod ids;
mod layout;
mod lift;
mod lower;
mod tree;
mod vocabulary;
mod write;

pub use ids::Derived;
pub use layout::EmbeddedLayout;
pub use lift::{Lifting, in_paragraphs};
pub use lower::{InlinePart, Origins, Wrapping, inlines, wrapped};
pub use vocabulary::{Lowering, Vocabulary};
