//! The nodes of lists and toggles. Tiptap puts items in a list element, and in BlockNote each item is a block with children.

use super::factory::Factory;
use super::flow::adopt;
use crate::editor::blocknote::CONTAINER;
use crate::html::dom::Element;
use crate::html::style::Property;
use crate::html::tags::list_type;
use crate::{ListKind, Node};

pub(super) fn paragraph() -> Option<Node> {
    Some(Node::new("paragraph"))
}

pub(super) fn available(factory: &mut Factory<'_>, kind: ListKind) -> ListKind {
    if kind == ListKind::Bullets || factory.schema.has(factory.names.list(kind).unwrap_or(factory.names.item(kind))) {
        return kind;
    }
    factory.tally.lose(if kind == ListKind::Tasks {
        "task (kept as a bullet)"
    } else {
        "numbered item (kept as a bullet)"
    });
    ListKind::Bullets
}

/// An empty list that `first` is the first item of. Where there are no list elements, it only carries `start`.
pub(super) fn list_node(factory: &mut Factory<'_>, kind: ListKind, list: Option<&Element>, first: &Element) -> Node {
    let name = factory.names.list(kind).unwrap_or(factory.names.item(kind));
    let Some(list) = list else { return Node::new(name) };
    let mut node = factory.node(name, list);
    let stated = [first.style(Property::ListStyle), list.style(Property::ListStyle), list.attr("type")];
    let counter =
        stated.into_iter().flatten().find_map(list_type).filter(|counter| kind == ListKind::Numbers && *counter != "1");
    match counter {
        Some(counter) if factory.schema.node(name).is_some_and(|kind| kind.attrs.contains_key("type")) => {
            node.attrs.insert("type".to_owned(), counter.into());
        }
        Some(_) => factory.tally.lose("list of letters or Roman numerals (kept as numbers)"),
        None => {}
    }
    node
}

pub(super) fn has_toggles(factory: &Factory<'_>) -> bool {
    factory.names.has_flat_lists() && factory.schema.has(factory.names.item(ListKind::Toggles))
}

/// A BlockNote block whose content is `head` with the text of the first of `blocks`, and whose children are the rest.
pub(super) fn headed_by(factory: &mut Factory<'_>, head: Node, mut blocks: Vec<Node>) -> Node {
    let is_text =
        |block: &Node| block.name == CONTAINER && matches!(block.content().name.as_str(), "paragraph" | "heading");
    let mut container =
        if blocks.first().is_some_and(is_text) { blocks.remove(0) } else { Node::with(CONTAINER, paragraph()) };
    if let Some(content) = container.elements_mut().next() {
        if content.name == "heading" && head.name != "heading" {
            factory.tally.lose("heading (kept as text)");
        }
        content.name = head.name;
        content.attrs = factory.pool.share(std::mem::take(&mut content.attrs).into_iter().chain(head.attrs).collect());
    }
    adopt(&mut container, blocks, 1);
    container
}

/// Whether an item is done, if it is a task.
pub(super) fn checked(li: &Element) -> Option<bool> {
    let stated = li.attr("data-checked").map(|state| !state.eq_ignore_ascii_case("false"));
    stated.or((li.attr("data-type") == Some("taskItem")).then_some(false))
}
