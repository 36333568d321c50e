//! Editor content and the formats that it is read from and written in.

mod node;

pub use node::{Attrs, Child, Marks, Node, Span};
