mod encodings;
mod exports;
mod law;
mod limits;
mod styles;

use crate::Editor::{BlockNote, Tiptap};
use crate::{ContentError, Format, Imported, ReadOptions, Schema, read_blocks_listing, read_document, write_block};
use serde_json::{Value, json};

/// A source, the HTML that a model then reads, and the start of each line of `dropped`.
type Case<'a> = (&'a str, &'a str, &'a [&'a str]);

fn import(source: &str, schema: &Schema) -> Result<Imported, ContentError> {
    read_document(source, Format::Html, schema)
}

fn shown(imported: &Imported) -> String {
    let blocks = imported.doc.elements().flat_map(|node| match imported.schema.editor().names().group {
        Some(_) => node.elements().collect(),
        None => vec![node],
    });
    let html = super::write(blocks, &imported.schema, crate::Scope::Block);
    // An import may end with an empty paragraph for the editor's caret.
    html.strip_suffix("<p></p>").unwrap_or(&html).to_owned()
}

fn assert_imports(schema: &Schema, cases: &[Case<'_>]) {
    let wrong = |(source, html, lost): &Case<'_>| {
        let imported = import(source, schema).unwrap_or_else(|error| panic!("{source}: {error}"));
        let (got, dropped) = (shown(&imported), &imported.dropped);
        let is_listed =
            dropped.len() == lost.len() && dropped.iter().zip(*lost).all(|(got, start)| got.what.starts_with(start));
        (got != *html || !is_listed).then(|| format!("{source}\n got {got} {dropped:?}\nwant {html} {lost:?}\n\n"))
    };
    let wrong: String = cases.iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// Tiptap with its extensions for colours, fonts, alignment, direction, formulas, toggles and raised text.
fn extended_tiptap() -> Schema {
    let mut schema = serde_json::to_value(Schema::full(Tiptap)).unwrap();
    let attrs = |names: &[&str]| names.iter().map(|name| (*name, json!({"default": null}))).collect::<Value>();
    schema["nodes"]["paragraph"]["attrs"] = attrs(&["dir", "textAlign"]);
    schema["nodes"]["inlineMath"] = json!({"group": "inline", "inline": true, "attrs": attrs(&["latex"])});
    schema["nodes"]["blockMath"] = json!({"group": "block", "attrs": attrs(&["latex"])});
    schema["nodes"]["details"] = json!({"group": "block", "content": "detailsSummary detailsContent"});
    schema["nodes"]["detailsSummary"] = json!({"content": "text*"});
    schema["nodes"]["detailsContent"] = json!({"content": "block+"});
    schema["marks"]["textStyle"] = json!({"attrs": attrs(&["color", "fontSize"])});
    schema["marks"]["highlight"] = json!({"attrs": attrs(&["color"])});
    schema["marks"]["subscript"] = json!({});
    schema["marks"]["superscript"] = json!({});
    serde_json::from_value(schema).unwrap()
}

/// What an operation makes of `source`.
fn written(source: &str, schema: &Schema, partial: bool) -> String {
    let (blocks, _) =
        read_blocks_listing(source, Format::Html, schema, ReadOptions { context: None, partial }).unwrap();
    blocks.iter().map(|block| write_block(block, schema, Format::Html)).collect()
}
