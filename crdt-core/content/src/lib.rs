//! Editor content and the formats that it is read from and written in.
//!
//! HTML and Markdown are both parsed into one small DOM, which `html::read` turns into the editor's nodes and `fit`
//! makes valid. What is written reads back as the same block, apart from attributes at their defaults and the marks
//! that the format has no form for.

mod attrs;
mod fit;
mod format;
mod html;
mod inline;
mod json;
mod ledger;
mod map;
mod markdown;
mod node;
mod plain;
mod read;
mod schema;
mod table;
#[cfg(test)]
mod tests;

pub use format::{Editor, Format};
pub use ledger::Dropped;
pub use map::Attrs;
pub use node::mark_name;
pub use node::{Child, Marks, Node, Span};
pub use read::{ContentError, Imported, MAX_DEPTH, ReadOptions, read_blocks, read_document};
pub use schema::{Schema, SchemaError};

/// BlockNote's block: one content element, then an optional group.
pub const CONTAINER: &str = "blockContainer";
/// BlockNote's list of blocks, at the root and inside a block that has children.
pub const GROUP: &str = "blockGroup";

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
        Format::Markdown => markdown::write([content], schema, Scope::Block),
        Format::Text => plain::text([content], schema),
        Format::Json => json::write(content, schema, Scope::Block),
        Format::Xml => plain::xml([content], schema, Scope::Block),
    }
}

/// Writes a whole document, given its top node.
pub fn write_document(doc: &Node, schema: &Schema, format: Format) -> String {
    let blocks = doc.elements().flat_map(|node| {
        let is_group = node.name == GROUP;
        node.elements().take_while(move |_| is_group).chain((!is_group).then_some(node))
    });
    match format {
        Format::Html => html::write(blocks, schema, Scope::Document),
        Format::Markdown => markdown::write(blocks, schema, Scope::Document),
        Format::Text => plain::text(blocks, schema),
        Format::Json => json::write(doc, schema, Scope::Document),
        Format::Xml => plain::xml(doc.elements(), schema, Scope::Document),
    }
}
