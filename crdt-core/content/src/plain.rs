//! Plain text, as CodeMirror and Monaco keep it. As a document it is one block of code, and its file is its text.

use crate::{Child, Marks, Node};
use std::borrow::Cow;

/// The block that holds a whole text. Only a fork's view of it has marks.
pub fn block<'a>(runs: impl IntoIterator<Item = (&'a str, &'a Marks)>) -> Node {
    let mut block = Node::new("codeBlock");
    runs.into_iter().for_each(|(text, marks)| block.push_text(text, marks));
    block
}

/// The text of a document.
pub fn of(doc: &Node) -> String {
    let spans = doc.elements().flat_map(|block| &block.children);
    spans.filter_map(|child| if let Child::Text(span) = child { Some(span.text.as_str()) } else { None }).collect()
}

/// A file with the line ending that most of its lines have. Monaco cannot hold two kinds, and no editor a lone `\r`.
pub(crate) fn with_one_ending(file: &str) -> Cow<'_, str> {
    if !file.contains('\r') {
        return file.into();
    }
    let plain = file.replace("\r\n", "\n").replace('\r', "\n");
    let is_windows = 2 * file.matches("\r\n").count() > plain.matches('\n').count();
    if is_windows { plain.replace('\n', "\r\n").into() } else { plain.into() }
}
