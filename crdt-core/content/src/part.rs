//! The parts of a block: the items of a list, the rows of a table, and the children of any other container.

use super::fit::Fitter;
use super::read::{read_unfitted, unfence};
use super::tally::{Dropped, Tally};
use super::{
    AttrsPool, Child, ContentError, Format, ListKind, MAX_BLOCK_NODES, Node, ReadOptions, Schema, Scope, links,
    write_block,
};

/// Where parts are to stand.
#[derive(Clone, Copy, Debug)]
pub struct PartPlace<'a> {
    /// The type of the element that holds them.
    pub parent: &'a str,
    /// The part that they replace or go beside.
    pub like: &'a Node,
    /// They replace it, so bare text takes its type, and an attribute that is left out stays.
    pub is_rewrite: bool,
}

/// Writes one child of an element of the type `parent`. Markdown shows an item with its bullet, and a row as HTML.
pub fn write_part(part: &Node, parent: &str, schema: &Schema, format: Format) -> String {
    if format == Format::Markdown && is_list(parent, schema) {
        return write_block(&Node::with(parent, [part.clone()]), schema, format);
    }
    write_block(part, schema, format)
}

/// Reads valid parts with no ids, and lists what it had to leave out. A finished source gives at least one.
///
/// Writers often put an item in its list and a row in its table, or give only an item's text. Both are understood.
pub fn read_parts(
    source: &str,
    format: Format,
    schema: &Schema,
    place: PartPlace<'_>,
    partial: bool,
) -> Result<(Vec<Node>, Vec<Dropped>), ContentError> {
    // A bare `<li>` takes its kind from the list, and whether it is done from the item.
    let attrs = if place.is_rewrite { place.like.attrs.clone() } else { Default::default() };
    let list = is_list(place.parent, schema).then(|| Node { attrs, ..Node::new(place.parent) });
    let options = ReadOptions { context: list.as_ref().or(place.is_rewrite.then_some(place.like)), partial };
    let (format, source) = unfence(source.trim_start_matches('\u{feff}'), format, options);
    let mut tally = Tally::new(source);
    let mut nodes = read_unfitted(source, format, schema, Scope::Block, options, &mut tally)?;
    if nodes.is_empty() && !partial {
        nodes.push(Node::new("paragraph"));
    }
    let mut parts = fit(nodes, schema, place, &mut tally)?;
    if format == Format::Markdown {
        links::link_addresses(&mut parts, schema, Some(place.like), &mut tally);
    }
    if parts.iter().map(Node::count).sum::<usize>() > MAX_BLOCK_NODES {
        return Err(ContentError::TooManyNodes(MAX_BLOCK_NODES));
    }
    Ok((parts, tally.close()?))
}

/// Makes parts of blocks or of other parts, as when one is moved to another kind of container.
pub fn fit_parts(
    nodes: Vec<Node>,
    schema: &Schema,
    place: PartPlace<'_>,
) -> Result<(Vec<Node>, Vec<Dropped>), ContentError> {
    let mut tally = Tally::continuing(Vec::new());
    Ok((fit(nodes, schema, place, &mut tally)?, tally.close()?))
}

fn fit(nodes: Vec<Node>, schema: &Schema, place: PartPlace, tally: &mut Tally) -> Result<Vec<Node>, ContentError> {
    let (mut shaped, mut is_wrapping) = (Vec::<Node>::new(), false);
    for node in nodes.into_iter().flat_map(|node| unwrapped(node, schema, place)) {
        let like = || Node::new(place.like.name.as_str());
        let was_wrapping = std::mem::take(&mut is_wrapping);
        if schema.may_hold(place.parent, &node.name) {
            shaped.push(node);
        } else if schema.is_table(place.parent) {
            return Err(ContentError::NotARow);
        } else if schema.is_textblock(&place.like.name) || is_item(&node.name, schema) {
            shaped.push(Node { children: node.children, ..like() });
        } else {
            shaped.extend((!was_wrapping).then(like));
            shaped.last_mut().into_iter().for_each(|open| open.push(Child::Element(node.clone())));
            is_wrapping = true;
        }
    }
    let parts = Fitter { schema, tally, pool: AttrsPool::default() }.children(shaped, place.parent)?;
    parts.iter().try_for_each(|part| schema.check(part))?;
    Ok(parts)
}

/// The items or rows of a list or a table that stands where only those can.
fn unwrapped(node: Node, schema: &Schema, place: PartPlace) -> Vec<Node> {
    if Some(node.name.as_str()) == schema.editor().names().container {
        return node.into_elements().take(1).flat_map(|content| unwrapped(content, schema, place)).collect();
    }
    let holds_parts = (is_list(place.parent, schema) && is_list(&node.name, schema))
        || (!schema.holds_inline(&node) && node.elements().all(|child| schema.may_hold(place.parent, &child.name)));
    if schema.may_hold(place.parent, &node.name) || node.children.is_empty() || !holds_parts {
        return vec![node];
    }
    node.into_elements().collect()
}

/// Whether this type is an element around the items of a list.
pub fn is_list(name: &str, schema: &Schema) -> bool {
    let names = schema.editor().names();
    !names.has_flat_lists() && names.kind_of(name).is_some()
}

fn is_item(name: &str, schema: &Schema) -> bool {
    [ListKind::Bullets, ListKind::Tasks].map(|kind| schema.editor().names().item(kind)).contains(&name)
}
