//! Small questions about blocks that hold for both editors.

use crate::ydoc::ID_ATTR;
use yfork_content::{CONTAINER, Child, GROUP, Node};

/// All the text in a node, with a line break before each element that follows some.
pub fn text_of(node: &Node) -> String {
    fn append(node: &Node, text: &mut String) {
        for child in &node.children {
            if !text.is_empty() && !text.ends_with('\n') && matches!(child, Child::Element(_)) {
                text.push('\n');
            }
            match child {
                Child::Text(span) => text.push_str(&span.text),
                Child::Element(inner) => append(inner, text),
            }
        }
    }
    let mut text = String::new();
    append(node, &mut text);
    text
}

/// The type that a person would call a block by: in BlockNote, that of its content.
pub fn kind_of(block: &Node) -> &str {
    &block.content().name
}

pub fn editor_id(block: &Node) -> Option<&str> {
    block.string(ID_ATTR)
}

/// Separates a block's own content from the blocks nested in it, which only BlockNote has.
pub fn split(mut block: Node) -> (Node, Vec<Node>) {
    let nests = block.name == CONTAINER;
    let group = block.children.pop_if(|last| nests && matches!(last, Child::Element(group) if group.name == GROUP));
    let nested = match group {
        Some(Child::Element(group)) => group.into_elements().collect(),
        _ => Vec::new(),
    };
    (block, nested)
}

/// The inverse of [`split`].
pub fn join(mut block: Node, nested: Vec<Node>) -> Node {
    if !nested.is_empty() {
        block.children.push(Child::Element(Node::with(GROUP, nested)));
    }
    block
}
