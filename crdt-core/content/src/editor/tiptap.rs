//! Tiptap, and plain ProseMirror. The stock editor is StarterKit.

use super::TypeNames;

pub(super) static NAMES: TypeNames = TypeNames {
    rule: "horizontalRule",
    quote: "blockquote",
    cell_text: "paragraph",
    group: None,
    container: None,
    lists: [
        (Some("bulletList"), "listItem"),
        (Some("orderedList"), "listItem"),
        (Some("taskList"), "taskItem"),
        (Some("bulletList"), "listItem"),
    ],
    schema: include_str!("tiptap.json"),
    extensions: &[
        &["table", "tableRow", "tableCell", "tableHeader"],
        &["taskList", "taskItem"],
        &["image"],
        &["mention"],
    ],
    unproven: &[],
    read_as: |_| &[],
    trailing_paragraph: true,
};
