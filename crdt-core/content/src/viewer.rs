//! What an editor does to a document when it opens it. An import does that first, or else every viewer would write it.

use super::{Child, ListKind, Node, Schema, attrs, links, plain_text};

/// Gives a document its trailing paragraph, and the link that an editor makes at the end of its first text block.
/// False means that it needed neither.
pub(crate) fn prepare(doc: &mut Node, schema: &Schema) -> bool {
    let lacks_paragraph = doc.elements().next_back().is_some_and(|last| wants_paragraph_after(last, schema));
    if lacks_paragraph {
        doc.children.push(Child::Element(schema.empty_block()));
    }
    let mut blocks = Vec::new();
    first_textblocks(doc, schema, &mut blocks);
    // Editors look for an address once a space or another block has ended it.
    let is_ended =
        blocks.len() > 1 || blocks.iter().any(|only| plain_text(only, schema).ends_with(char::is_whitespace));
    let is_linked = is_ended && blocks.into_iter().next().is_some_and(|first| links::link_last_word(first, schema));
    lacks_paragraph || is_linked
}

/// `blocks` less the empty paragraph that [`prepare`] would add to them again.
pub(crate) fn without_trailing_paragraph<'a, 'n>(blocks: &'a [&'n Node], schema: &Schema) -> &'a [&'n Node] {
    let is_empty = |last: &Node| {
        last.name == schema.empty_block().name && last.children.is_empty() && attrs::of_node(last, schema).is_empty()
    };
    match blocks {
        [.., before, last] if is_empty(last) && wants_paragraph_after(before, schema) => &blocks[..blocks.len() - 1],
        _ => blocks,
    }
}

fn wants_paragraph_after(last: &Node, schema: &Schema) -> bool {
    let paragraph = schema.empty_block().name;
    schema.trailing_paragraph()
        && last.name != paragraph
        && schema.allows_children(schema.top_node(), [&last.name, &paragraph])
}

/// Finds up to two.
fn first_textblocks<'a>(node: &'a mut Node, schema: &Schema, found: &mut Vec<&'a mut Node>) {
    if schema.is_textblock(&node.name) {
        return found.push(node);
    }
    for inner in node.elements_mut() {
        if found.len() < 2 {
            first_textblocks(inner, schema, found);
        }
    }
}

/// Puts an empty paragraph between numbered lists that touch. An editor with no list elements would count on through both.
pub(crate) fn part_numbered_lists(blocks: &mut Vec<Node>, schema: &Schema) {
    let names = schema.editor().names();
    let Some(group) = names.group else { return };
    let mut next = None;
    for mut block in std::mem::take(blocks) {
        for nested in block.elements_mut().filter(|inner| inner.name == group) {
            let mut inner = std::mem::take(nested).into_elements().collect();
            part_numbered_lists(&mut inner, schema);
            *nested = Node::with(group, inner);
        }
        let start = block.content().attrs.get("start").and_then(|start| start.as_u64());
        let is_numbered = block.content().name == names.item(ListKind::Numbers);
        if is_numbered && start.is_some() && next.is_some() && start != next {
            blocks.push(schema.block(Node::new("paragraph")));
        }
        next = is_numbered.then(|| start.or(next).unwrap_or(1).saturating_add(1));
        blocks.push(block);
    }
}
