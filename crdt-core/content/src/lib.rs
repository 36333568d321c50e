//! Editor content and the formats that it is read from and written in.
//!
//! HTML and Markdown are both parsed into one small DOM, which `html::read` turns into the editor's nodes and `fit`
//! makes valid. `editor` holds each editor's names, and `schema` what it accepts.
//!
//! What is written reads back as the same block, apart from attributes at their defaults and the marks
//! that the format has no form for.

mod attrs;
mod bytes;
pub mod editor;
mod error;
mod fit;
mod format;
mod html;
mod indented_lists;
mod inline;
mod json;
mod limits;
mod links;
mod losses;
mod map;
mod markdown;
mod math;
mod node;
mod part;
pub mod plain;
mod read;
mod schema;
mod source;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod text;
mod viewer;
mod write;
mod xml;

pub use editor::blocknote::{CONTAINER, GROUP};
pub use editor::{Editor, ListKind};
pub use error::ContentError;
pub use fit::fit_block;
pub use format::Format;
use format::Scope;
pub use limits::{MAX_BLOCK_NODES, MAX_DEPTH, MAX_NODES};
pub use losses::export_losses;
pub use map::{Attrs, AttrsPool, is_private};
pub use node::{Child, Marks, Node, Span, mark_name};
pub use part::{PartPlace, fit_parts, is_list, read_parts, write_part};
pub use read::{Imported, ReadOptions, read_blocks, read_blocks_listing, read_document};
pub use schema::{JsonSchema, Schema, SchemaError, SchemaPlace, TableRole};
pub use source::Source;
pub use table::{cell_areas, is_merged_cell};
pub use tally::Dropped;
pub use text::plain_text;
pub use write::{write_block, write_document};
