//! What must hold for every block.

use super::generate::Generator;
use super::*;

/// The attributes that Markdown can be expected to state.
const MARKDOWN_ATTRS: [&str; 10] =
    ["level", "checked", "colspan", "rowspan", "language", "src", "url", "alt", "title", "label"];

fn cases() -> u64 {
    if std::env::var_os("YFORK_SLOW").is_some() { 100_000 } else { 1500 }
}

/// `node` with its defaults, and without ids and what `format` need not say.
fn essence(node: &Node, schema: &Schema, format: Format) -> Node {
    let mut out = Node { attrs: node.attrs.clone(), ..Node::new(&node.name) };
    out.attrs.retain(|name, value| {
        let is_id = name == "id" && schema.carries_id(&node.name);
        let is_unset = value.as_array().is_some_and(|widths| widths.iter().all(|width| width.is_null()));
        !is_id && !is_unset && (format != Format::Markdown || MARKDOWN_ATTRS.contains(&name.as_str()))
    });
    schema.fill_defaults(&mut out);
    for child in &node.children {
        match child {
            Child::Element(inner) => out.push(Child::Element(essence(inner, schema, format))),
            Child::Text(span) => {
                let marks = span.marks.clone().into_iter().map(|(key, value)| {
                    // A model is not shown the hash in a key.
                    let name = mark_name(&key);
                    (if name == key { key.clone() } else { node::overlapping_key(name, &value) }, value)
                });
                out.push_text(
                    &span.text,
                    &marks.filter(|(key, _)| format == Format::Html || format.shows_mark(key)).collect(),
                );
            }
        }
    }
    out
}

fn assert_reads_back(block: &Node, schema: &Schema, label: &str) {
    for format in [Format::Html, Format::Markdown, Format::Json] {
        let source = write_block(block, schema, format);
        // An address in new Markdown becomes a link.
        let is_new = !(format == Format::Markdown && source.contains("://"));
        for context in is_new.then_some(None).into_iter().chain([Some(block)]) {
            let read = read_blocks(&source, format, schema, ReadOptions { context, partial: false });
            let read = read.unwrap_or_else(|error| panic!("{label}: {source:?}: {error}"));
            let read: Vec<Node> = read.iter().map(|block| essence(block, schema, format)).collect();
            let expected = [essence(&schema.block(block.content().clone()), schema, format)];
            assert!(
                read == expected,
                "{label}: {source:?}\n got {:?}\nwant {:?}",
                xml(&read, schema),
                xml(&expected, schema)
            );
        }
    }
}

#[test]
fn every_fixture_block_reads_back_the_same() {
    for (editor, count) in [(Tiptap, 24), (BlockNote, 38)] {
        let Imported { doc, schema, .. } = rich(editor);
        assert_eq!(blocks_of(&doc).len(), count);
        blocks_of(&doc).into_iter().for_each(|block| assert_reads_back(block, &schema, "fixture"));
    }
}

#[test]
fn every_random_block_reads_back_the_same() {
    for editor in [Tiptap, BlockNote] {
        let schema = rich(editor).schema;
        for seed in 0..cases() {
            let block = Generator::new(seed, &schema).block(seed as usize % 3);
            schema.check(&block).unwrap();
            assert_reads_back(&block, &schema, &format!("{editor:?} seed {seed}"));
        }
    }
}

#[test]
fn every_document_reads_back_the_same_from_html() {
    for editor in [Tiptap, BlockNote] {
        let Imported { doc, schema, .. } = rich(editor);
        let random = (0..cases() / 10).map(|seed| {
            let mut generator = Generator::new(seed, &schema);
            let blocks = (0..4).map(|_| generator.block(2));
            Node::with("doc", if editor == Tiptap { blocks.collect() } else { vec![Node::with(GROUP, blocks)] })
        });
        for doc in std::iter::once(doc).chain(random) {
            let mut blocks = doc.into_blocks();
            viewer::part_numbered_lists(&mut blocks, &schema);
            let mut doc = schema.document(blocks);
            viewer::prepare(&mut doc, &schema);
            let html = write_document(&doc, &schema, Format::Html);
            let read = read_document(html.as_bytes(), Format::Html, &schema).unwrap();
            let [got, want] = [&read.doc, &doc].map(|doc| [essence(doc, &schema, Format::Html)]);
            assert!(got == want, "{html:?}\n got {:?}\nwant {:?}", xml(&got, &schema), xml(&want, &schema));
            assert_eq!(read.dropped, []);
        }
    }
}

fn letters(node: &Node) -> String {
    let of = |child: &Child| match child {
        Child::Element(inner) => letters(inner),
        Child::Text(span) => span.text.clone(),
    };
    node.children.iter().map(of).collect()
}

#[test]
fn a_partial_read_only_grows() {
    let by_hand = [
        (
            Format::Html,
            "```html\n<h2>A &amp; B</h2>\n<ul>\n  <li><input type=\"checkbox\"> one <b>two</b></li>\n</ul><!-- x -->\n```",
        ),
        (
            Format::Markdown,
            "# A &amp; B\n\nSee ![a](b) [c *d*](e), __f__ [1] and ***g** h*.\n\n| a | b |\n|---|---|\n| `c` | d |\n\n- [x] e\n  1. f\n\n```js\na * b\n```\n",
        ),
    ];
    for editor in [Tiptap, BlockNote] {
        let Imported { doc, schema, .. } = rich(editor);
        let written = [Format::Html, Format::Markdown].into_iter().flat_map(|format| {
            blocks_of(&doc).into_iter().map(|block| (format, write_block(block, &schema, format))).collect::<Vec<_>>()
        });
        for (format, source) in written.chain(by_hand.map(|(format, source)| (format, source.to_owned()))) {
            let mut shown = String::new();
            for end in (0..=source.len()).filter(|end| source.is_char_boundary(*end)) {
                let options = ReadOptions { context: None, partial: true };
                let text: String =
                    read_blocks(&source[..end], format, &schema, options).unwrap().iter().map(letters).collect();
                assert!(text.starts_with(&shown), "{:?} shows {text:?} after {shown:?}", &source[..end]);
                shown = text;
            }
            let whole: String = read(&source, format, &schema).iter().map(letters).collect();
            assert!(whole.starts_with(&shown) && shown.len() * 2 >= whole.len(), "{source:?} ends as {shown:?}");
        }
    }
}
