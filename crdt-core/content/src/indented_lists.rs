//! Plate's lists, whose items are paragraphs with a style and an indent. HTML and Markdown show them as real lists.

use crate::editor::slate::{CHECKED, ITEM_ATTRS, START, STYLE};
use crate::{Child, Format, ListKind, Node, Schema};
use serde_json::Value;

const INDENT: &str = "indent";
/// Deeper items are written at this depth, which keeps the result within what can be read again.
const MAX_LEVELS: usize = 16;

fn kind_of(block: &Node) -> Option<ListKind> {
    Some(match block.string(STYLE).filter(|_| block.name == "paragraph")? {
        "disc" | "circle" | "square" => ListKind::Bullets,
        "todo" => ListKind::Tasks,
        _ => ListKind::Numbers,
    })
}

fn indent_of(block: &Node) -> u64 {
    block.attrs.get(INDENT).and_then(Value::as_u64).unwrap_or(1).max(1)
}

/// The blocks with their items gathered into lists. None if there is nothing to gather.
pub(crate) fn nest(blocks: &[&Node], schema: &Schema, format: Format) -> Option<Vec<Node>> {
    let applies = schema.has_indented_lists() && matches!(format, Format::Html | Format::Markdown);
    (applies && blocks.iter().any(|block| has_item(block))).then(|| nested(blocks, schema))
}

fn has_item(node: &Node) -> bool {
    kind_of(node).is_some() || node.elements().any(has_item)
}

fn nested(mut blocks: &[&Node], schema: &Schema) -> Vec<Node> {
    let mut out = Vec::new();
    while let Some(&block) = blocks.first() {
        if kind_of(block).is_some() {
            out.push(list(&mut blocks, 1, schema));
            continue;
        }
        blocks = &blocks[1..];
        out.push(match has_item(block) && !schema.holds_inline(block) {
            true => {
                let inner = nested(&Vec::from_iter(block.elements()), schema);
                Node { attrs: block.attrs.clone(), ..Node::with(&block.name, inner) }
            }
            false => block.clone(),
        });
    }
    out
}

/// Takes the list that the first of `blocks` opens.
fn list(blocks: &mut &[&Node], level: usize, schema: &Schema) -> Node {
    let (names, first) = (schema.editor().names(), blocks[0]);
    let (kind, indent) = (kind_of(first).unwrap_or(ListKind::Bullets), indent_of(first));
    let mut list = Node::new(names.list(kind).unwrap_or_default());
    list.attrs.extend(first.attrs.get(START).map(|start| ("start".to_owned(), start.clone())));
    let mut items: Vec<Node> = Vec::new();
    while let Some(&block) = blocks.first().filter(|block| kind_of(block).is_some() && indent_of(block) >= indent) {
        match items.last_mut() {
            Some(item) if indent_of(block) > indent && level < MAX_LEVELS => {
                item.children.push(Child::Element(self::list(blocks, level + 1, schema)));
            }
            _ if kind_of(block) != Some(kind) => break,
            _ => {
                let (mut text, mut item) = (block.clone(), Node::new(names.item(kind)));
                item.attrs.extend(text.attrs.get(CHECKED).map(|checked| (CHECKED.to_owned(), checked.clone())));
                text.attrs.retain(|name, _| name != INDENT && !ITEM_ATTRS.contains(&name.as_str()));
                item.children.push(Child::Element(text));
                items.push(item);
                *blocks = &blocks[1..];
            }
        }
    }
    list.children = items.into_iter().map(Child::Element).collect();
    list
}

/// The inverse of [`nest`]. Lists start at the depth of `context`, if that is an item. With `states_paragraph`, the
/// writer has asked for a first block that is no item.
pub(crate) fn flatten(blocks: Vec<Node>, context: Option<&Node>, states_paragraph: bool, schema: &Schema) -> Vec<Node> {
    let context = context.filter(|block| kind_of(block).is_some());
    let mut out = Vec::with_capacity(blocks.len());
    blocks.into_iter().for_each(|it| push_flat(it, context.map_or(1, indent_of), context, schema, &mut out));
    if let Some(first) = out.first_mut().filter(|it| states_paragraph && context.is_some() && kind_of(it).is_none()) {
        for name in ITEM_ATTRS.into_iter().chain([INDENT]) {
            first.attrs.entry(name.to_owned()).or_insert(Value::Null);
        }
    }
    out
}

fn push_flat(mut block: Node, indent: u64, context: Option<&Node>, schema: &Schema, out: &mut Vec<Node>) {
    let Some(kind) = schema.editor().names().kind_of(&block.name) else {
        if !schema.holds_inline(&block) {
            let inner = Node { children: std::mem::take(&mut block.children), ..Node::default() };
            let inner = flatten(inner.into_elements().collect(), None, false, schema);
            block.children = inner.into_iter().map(Child::Element).collect();
        }
        return out.push(block);
    };
    let style = context.filter(|it| kind_of(it) == Some(kind)).and_then(|it| it.string(STYLE)).unwrap_or(match kind {
        ListKind::Numbers => "decimal",
        ListKind::Tasks => "todo",
        ListKind::Bullets | ListKind::Toggles => "disc",
    });
    let start = block.attrs.get("start").and_then(Value::as_i64).unwrap_or(1);
    for (item, offset) in block.into_elements().zip(0..) {
        let (is_checked, number) = (item.is_checked(), start.saturating_add(offset));
        let mut inside = item.into_elements();
        let Some(mut text) = inside.next() else { continue };
        let own = [(STYLE, Some(style.into())), (INDENT, Some(indent.into()))];
        let by_kind = [
            (START, (kind == ListKind::Numbers && number != 1).then(|| number.into())),
            (CHECKED, (kind == ListKind::Tasks).then(|| is_checked.into())),
        ];
        text.attrs.extend(own.into_iter().chain(by_kind).filter_map(|(name, value)| Some((name.to_owned(), value?))));
        out.push(text);
        for mut inner in inside {
            if schema.is_textblock(&inner.name) && !schema.is_code(&inner.name) {
                inner.attrs.insert(INDENT.to_owned(), indent.into());
            }
            push_flat(inner, indent.saturating_add(1), None, schema, out);
        }
    }
}
