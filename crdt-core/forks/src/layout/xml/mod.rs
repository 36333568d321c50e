//! The XML that y-prosemirror writes: a Y.XmlElement for each node, and a Y.XmlText for each stretch of text.

mod dialect;
mod encode;
mod layout;
mod reader;
mod stored;
mod tree;
mod write;

pub use dialect::{Dialect, XmlLevel};
pub use layout::XmlLayout;
