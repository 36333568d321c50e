//! Any HTML or Markdown reads as valid blocks or is refused for its size, and those blocks survive being written.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use yfork_content::{
    ContentError, Editor, Format, Node, ReadOptions, Schema, read_blocks, read_document, write_block, write_document,
};

const RICH: [(Editor, &[u8]); 2] = [
    (Editor::Tiptap, include_bytes!("../../tests/fixtures/documents/tiptap-rich.json")),
    (Editor::BlockNote, include_bytes!("../../tests/fixtures/documents/blocknote-rich.json")),
];

/// The stock schemas, and those with the fixtures' custom types.
static SCHEMAS: LazyLock<Vec<Schema>> = LazyLock::new(|| {
    let both = |(editor, json)| {
        let stock = Schema::stock(editor);
        [read_document(json, Format::Json, &stock).unwrap().schema, stock]
    };
    RICH.into_iter().flat_map(both).collect()
});

const CONTEXTS: [&str; 4] = ["<p>", "<pre>", "<li data-checked>", "<blockquote>"];

fn unless_too_much<T>(read: Result<T, ContentError>) -> Option<T> {
    read.inspect_err(|error| assert!(!matches!(error, ContentError::Schema(_)), "an invalid block: {error}")).ok()
}

fuzz_target!(|input: &[u8]| {
    // The length picks the mode, so that plain files serve as seeds.
    let (mode, source) = (input.len(), String::from_utf8_lossy(input));
    let schema = &SCHEMAS[mode % 4];
    let format = if mode / 4 % 3 == 0 { Format::Markdown } else { Format::Html };
    let context = read_blocks(CONTEXTS[mode / 12 % 4], Format::Html, schema, ReadOptions::default()).unwrap();

    unless_too_much(read_document(input, format, schema));
    for partial in [true, false] {
        let read = read_blocks(&source, format, schema, ReadOptions { context: context.first(), partial });
        for block in unless_too_much(read).unwrap_or_default() {
            schema.check(&block).unwrap();
            if !partial {
                assert_survives(&block, schema);
            }
        }
    }
});

fn assert_survives(block: &Node, schema: &Schema) {
    write_document(block, schema, Format::Markdown);
    for format in [Format::Html, Format::Markdown] {
        let written = write_block(block, schema, format);
        if let Some(read) = unless_too_much(read_blocks(&written, format, schema, ReadOptions::default())) {
            let [got, want] = [&read[..], std::slice::from_ref(block)].map(|blocks| {
                let shown = if format == Format::Html { Format::Json } else { Format::Markdown };
                blocks.iter().map(|block| write_block(block, schema, shown)).collect::<Vec<_>>()
            });
            assert_eq!(got, want, "through {written:?}");
        }
    }
}
