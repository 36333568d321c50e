//! From nodes to a format.

use super::{Editor, Format, Node, Schema, Scope, html, indented_lists, json, markdown, plain, text, viewer, xml};

/// Writes a block's own content, without its id, default attributes and (in BlockNote) child blocks.
pub fn write_block(block: &Node, schema: &Schema, format: Format) -> String {
    let nested = indented_lists::nest(&[block], schema, format);
    let content = nested.iter().flatten().next().unwrap_or(block).content();
    match format {
        Format::Html => html::write([content], schema, Scope::Block),
        Format::Markdown => markdown::write(&[content], schema, Scope::Block),
        Format::Text => text::write([content], schema),
        Format::Json => json::write(content, schema, Scope::Block),
        Format::Xml => xml::write([content], schema, Scope::Block),
    }
}

/// Writes a whole document, given its top node.
pub fn write_document(doc: &Node, schema: &Schema, format: Format) -> String {
    if schema.editor() == Editor::Text && matches!(format, Format::Text | Format::Markdown) {
        return plain::of(doc);
    }
    let nested = indented_lists::nest(&doc.blocks(), schema, format);
    let blocks = nested.as_ref().map_or_else(|| doc.blocks(), Vec::from_iter);
    let blocks = viewer::without_trailing_paragraph(&blocks, schema);
    match format {
        Format::Html => html::write(blocks.iter().copied(), schema, Scope::Document),
        Format::Markdown => markdown::write(blocks, schema, Scope::Document),
        Format::Text => text::write(blocks.iter().copied(), schema),
        Format::Json => json::write(doc, schema, Scope::Document),
        Format::Xml => {
            let top: Vec<&Node> = doc.elements().collect();
            xml::write(viewer::without_trailing_paragraph(&top, schema).iter().copied(), schema, Scope::Document)
        }
    }
}
