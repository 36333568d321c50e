//! Editor content and the formats that it is read from and written in.
//!
//! HTML and Markdown are both parsed into one small DOM, which `html::read` turns into the editor's nodes and `fit`
//! makes valid. What is written reads back as the same block, apart from attributes at their defaults and the marks
//! that the format has no form for.

mod attrs;
pub mod editor;
mod error;
mod fit;
mod format;
mod html;
mod inline;
mod json;
mod limits;
mod links;
mod losses;
mod map;
mod markdown;
mod math;
mod node;
mod plain;
mod read;
mod schema;
mod source;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod viewer;

pub use editor::blocknote::{CONTAINER, GROUP};
pub use editor::{Editor, ListKind};
pub use error::ContentError;
pub use format::Format;
pub use limits::{MAX_BLOCK_NODES, MAX_DEPTH, MAX_NODES};
pub use losses::export_losses;
pub use map::{Attrs, AttrsPool};
pub use node::{Child, Marks, Node, Span, mark_name};
pub use read::{Imported, ReadOptions, read_blocks, read_blocks_listing, read_document};
pub use schema::{Schema, SchemaError};
pub use source::Source;
pub use tally::Dropped;

/// Whom content is written for, or comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Scope {
    /// A model, which pays for each token and copies a run of spaces as it sees it.
    Block,
    /// Browsers and editors, which need the standard forms.
    Document,
}

/// Writes a block's own content, without its id, default attributes and (in BlockNote) child blocks.
pub fn write_block(block: &Node, schema: &Schema, format: Format) -> String {
    let content = block.content();
    match format {
        Format::Html => html::write([content], schema, Scope::Block),
        Format::Markdown => markdown::write(&[content], schema, Scope::Block),
        Format::Text => plain::text([content], schema),
        Format::Json => json::write(content, schema, Scope::Block),
        Format::Xml => plain::xml([content], schema, Scope::Block),
    }
}

/// Writes a whole document, given its top node.
pub fn write_document(doc: &Node, schema: &Schema, format: Format) -> String {
    let blocks = doc.blocks();
    let blocks = viewer::without_trailing_paragraph(&blocks, schema);
    match format {
        Format::Html => html::write(blocks.iter().copied(), schema, Scope::Document),
        Format::Markdown => markdown::write(blocks, schema, Scope::Document),
        Format::Text => plain::text(blocks.iter().copied(), schema),
        Format::Json => json::write(doc, schema, Scope::Document),
        Format::Xml => {
            let top: Vec<&Node> = doc.elements().collect();
            plain::xml(viewer::without_trailing_paragraph(&top, schema).iter().copied(), schema, Scope::Document)
        }
    }
}
