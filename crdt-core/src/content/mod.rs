//! Editor content and the formats that it is read from and written in.

mod format;
mod node;
mod schema;
mod table;

pub use format::{Editor, Format};
pub use node::{Attrs, Child, Marks, Node, Span, mark_name};
pub use schema::{Schema, SchemaError};
