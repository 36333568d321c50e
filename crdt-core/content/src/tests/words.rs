//! The law of imports: every word arrives, and whatever changes its meaning or its look is listed in `dropped`.

use super::markdown::scientific;
use super::*;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// A piece of Markdown around the word `@`, what the word must then be inside or have beside it, and the entry of
/// `dropped` that excuses its absence. Bars part the alternatives of the last two.
type Form = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const INLINE: &[Form] = &[
    ("@", "", ""), ("**@**", "bold", ""), ("_@_", "italic", ""), ("~~@~~", "strike", ""), ("`@`", "code", ""),
    ("[@](https://a.example)", "link", ""), ("[@][ref]", "link", ""), ("https://a.example/_x_/@", "link", ""),
    ("字**「@」**字", "bold", ""), ("字*@。*字", "italic", ""), ("==@==", "highlight|backgroundColor|==@==", ""),
    (r"$\{@*a*\,\}$", r"\{@*a*\,\}", ""), (r"\(@^2_a\)", "@^2_a", ""), ("$5 **@** $6", "bold", ""), ("[[@ *a*]]", "[[@ *a*]]", ""),
    ("![[@.png]]", "![[@.png]]", ""), ("a[^@]", "[^@]", ""), ("![@](a.png)", "image", "image"), ("<sup>@</sup>", "superscript", "superscript"),
    ("<u>@</u>", "underline", ""), ("[a](u \"@\")", "link", "title"), ("Vec<@>", "Vec<@>", ""),
];

/// Here `@` is a line of inline forms.
#[rustfmt::skip]
const BLOCKS: &[Form] = &[
    ("@", "", ""), ("## @", "heading", ""), ("- @", "bulletList|bulletListItem", ""), ("3. @", "orderedList|numberedListItem", ""),
    ("- [x] @", "taskItem|checkListItem", "task"), ("> @", "blockquote|quote", ""), ("> [!NOTE]\n> @", "blockquote|quote|callout", ""),
    ("> - @", "blockquote|quote", "quote"), ("> # @", "heading", "heading"), ("- a\n  > @", "blockquote|quote", ""),
    ("| a |\n| - |\n| @ |", "table", "table"), ("[^n]: @", "", ""), ("[^n]: a\n\n    @", "", ""), ("<aside>\n@\n\n</aside>", "", ""),
    ("- # @", "heading", "heading"), ("<details><summary>a</summary>\n\n@\n\n</details>", "toggleListItem", "details|toggle"),
];

/// The types, marks and text around the first occurrence of `word`.
fn surroundings(node: &Node, word: &str) -> Option<Vec<String>> {
    let values = |attrs: &Attrs| serde_json::to_string(attrs).unwrap().replace("\\\\", "\\");
    let mut found = node.children.iter().find_map(|child| match child {
        Child::Element(inner) => surroundings(inner, word),
        Child::Text(span) if span.text.contains(word) || values(&span.marks).contains(word) => {
            Some(span.marks.keys().cloned().chain([span.text.clone()]).collect())
        }
        Child::Text(_) => None,
    });
    found = found.or_else(|| values(&node.attrs).contains(word).then(|| vec![values(&node.attrs)]));
    found.map(|around| [around, vec![node.name.clone(), node.content().name.clone()]].concat())
}

#[test]
fn every_word_arrives_as_it_was_meant_or_its_loss_is_listed() {
    let schemas = [Schema::stock(Tiptap), Schema::full(Tiptap), Schema::stock(BlockNote), scientific()];
    let mut faults = std::collections::BTreeMap::new();
    for seed in 0..if std::env::var_os("YFORK_SLOW").is_some() { 50_000 } else { 600 } {
        let (mut rng, schema) = (SmallRng::seed_from_u64(seed), &schemas[seed as usize % schemas.len()]);
        let (mut source, mut words) = (String::new(), Vec::new());
        for _ in 0..rng.random_range(1..5) {
            let (block, mut line) = (BLOCKS.choose(&mut rng).unwrap(), Vec::new());
            for _ in 0..rng.random_range(1..4) {
                let (inline, word) = (INLINE.choose(&mut rng).unwrap(), format!("w{}x", words.len()));
                // A definition outside a callout of Notion's is not seen from its first line.
                let inline =
                    if block.0.starts_with("<aside") && inline.0.ends_with("[ref]") { &INLINE[0] } else { inline };
                line.push(inline.0.replace('@', &word));
                words.push((word, [inline, block]));
            }
            source += &format!("{}\n\n<!-- -->\n\n", block.0.replace('@', &line.join(" ")));
        }
        source += "[ref]: https://a.example\n";
        let first = read_document(source.as_bytes(), Format::Markdown, schema).unwrap();
        let export = write_document(&first.doc, schema, Format::Markdown);
        let second = read_document(export.as_bytes(), Format::Markdown, schema).unwrap();
        for (word, forms) in &words {
            // An image that is a block stands beside the text block that it was in.
            for (form, expected, excuse) in &forms[..if forms[0].1 == "image" { 1 } else { 2 }] {
                let is_listed = excuse
                    .split('|')
                    .any(|it| !it.is_empty() && first.dropped.iter().any(|lost| lost.what.contains(it)));
                let holds = |doc: &Node| {
                    let Some(around) = surroundings(doc, word) else { return forms[0].2 == "title" };
                    let is_there = |one: &str| {
                        around.iter().any(|it| it == one || (one.contains('@') && it.contains(&one.replace('@', word))))
                    };
                    expected.is_empty() || expected.split('|').any(is_there) || is_listed
                };
                let is_lost = surroundings(&first.doc, word).is_none() && *excuse == "title" && !is_listed;
                if !holds(&first.doc) || is_lost || (!holds(&second.doc) && *expected != "underline") {
                    faults
                        .entry(*form)
                        .or_insert(format!("seed {seed}: {word} in {source:?}\n as {export:?}, {:?}\n", first.dropped));
                }
            }
        }
    }
    assert!(
        faults.is_empty(),
        "{}",
        faults.iter().map(|(form, fault)| format!("{form:?} {fault}")).collect::<String>()
    );
}
