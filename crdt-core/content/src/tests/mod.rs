mod generate;
mod laws;
mod markdown;
mod reading;
mod schemas;
mod words;
mod writing;

use super::*;
use Editor::{BlockNote, Tiptap};

fn fixture(path: &str) -> String {
    std::fs::read_to_string(format!("{}/../../tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The `rich` document of an editor, and the schema learned from it.
fn rich(editor: Editor) -> Imported {
    let json = fixture(if editor == Tiptap { "documents/tiptap-rich.json" } else { "documents/blocknote-rich.json" });
    read_document(json.as_bytes(), Format::Json, &Schema::stock(editor)).unwrap()
}

/// Each block of a document, at any depth in BlockNote.
fn blocks_of(node: &Node) -> Vec<&Node> {
    let mut blocks = Vec::new();
    for child in node.elements() {
        if child.name != GROUP && node.name != CONTAINER {
            blocks.push(child);
        }
        if child.name == GROUP || child.name == CONTAINER {
            blocks.extend(blocks_of(child));
        }
    }
    blocks
}

fn read(source: &str, format: Format, schema: &Schema) -> Vec<Node> {
    read_blocks(source, format, schema, ReadOptions::default()).unwrap_or_else(|error| panic!("{source}: {error}"))
}

/// Blocks as compact XML, which shows their types, text and attributes with none of HTML's rules.
fn xml(blocks: &[Node], schema: &Schema) -> String {
    let xml = xml::write(blocks, schema, Scope::Block).replace("paragraph>", "p>");
    xml.replace("<blockContainer>", "")
        .replace("</blockContainer>", "")
        .replace("<blockGroup>", "{")
        .replace("</blockGroup>", "}")
}
