//! Lexical. Its layout reads the stock nodes under Tiptap's names. The stock editor has rich text, lists, links and code.

use super::{TypeNames, tiptap};

pub(super) static NAMES: TypeNames = TypeNames {
    schema: include_str!("lexical.json"),
    extensions: &[
        &["table", "tableRow", "tableCell", "tableHeader"],
        &["taskList", "taskItem"],
        &["image"],
        &["horizontalRule"],
    ],
    // An editor that meets a node which it has not registered shows an empty document.
    unproven: &[
        &["heading"],
        &["blockquote"],
        &["bulletList", "orderedList", "listItem"],
        &["codeBlock"],
        &["link"],
        &["mark"],
        // These break nothing, but a model need not hear of them.
        &["lowercase", "uppercase", "capitalize", "textStyle", "textNode"],
    ],
    read_as,
    trailing_paragraph: false,
    ..tiptap::NAMES
};

fn read_as(kind: &str) -> &'static [&'static str] {
    match kind {
        "paragraph" => &["paragraph"],
        "heading" => &["heading"],
        "quote" => &["blockquote"],
        "code" => &["codeBlock"],
        "list" => &["bulletList", "orderedList", "taskList"],
        "listitem" => &["listItem", "taskItem"],
        "horizontalrule" => &["horizontalRule"],
        "image" => &["image"],
        "table" => &["table"],
        "tablerow" => &["tableRow"],
        "tablecell" => &["tableCell", "tableHeader"],
        "link" | "autolink" => &["link"],
        "mark" => &["mark"],
        _ => &[],
    }
}
