//! What the laws need to know of each layout.

mod embedded;
mod json;
mod plain_text;
mod prosemirror;
mod subject;

pub use embedded::Embedded;
pub use json::JsonData;
pub use plain_text::PlainText;
pub use prosemirror::ProseMirror;
pub use subject::Subject;
