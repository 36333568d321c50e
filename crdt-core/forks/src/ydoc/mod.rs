//! How editors keep a document in a Y.Doc: finding it, reading it and writing a new one.

mod encode;
pub(crate) mod items;
mod layout;
pub(crate) mod reader;
mod stored;
pub(crate) mod tree;
pub(crate) mod value;

pub use encode::encode;
pub use layout::{Layout, LayoutError, default_fragment, is_title, locate};
pub use stored::read_past;
pub use tree::ItemId;

use rand::{Rng, RngExt};
use reader::Reader;
use serde_json::Value;
use yfork_content::{Node, Schema};
use yrs::{Doc, ReadTxn};

/// The attribute that holds an editor's own block id.
pub(crate) const ID_ATTR: &str = "id";

/// Reads the whole document. One that nobody has edited has no children.
pub fn read(doc: &Doc, layout: &Layout) -> Result<Node, LayoutError> {
    let reader = Reader::new(doc);
    let mut top = Node::new("doc");
    if let Some(root) = reader.txn().get_xml_fragment(layout.fragment.as_str()) {
        top.children = reader.plain_children(&root)?;
    }
    Ok(top)
}

/// Gives a new node the default attributes and the unique ids that a viewer would otherwise write.
pub(crate) fn complete(node: &mut Node, schema: &Schema, rng: &mut impl Rng) {
    schema.fill_defaults(node);
    give_ids(node, schema, rng);
}

/// Gives a unique id to each node that should have one and has none.
pub(crate) fn give_ids(node: &mut Node, schema: &Schema, rng: &mut impl Rng) {
    set_ids(node, schema, &mut |id| id.filter(Value::is_string).or_else(|| Some(random_id(rng).into())));
}

/// Changes the unique id of each node whose type has one.
pub(crate) fn set_ids(node: &mut Node, schema: &Schema, change: &mut impl FnMut(Option<Value>) -> Option<Value>) {
    if schema.carries_id(&node.name) {
        let id = change(node.attrs.remove(ID_ATTR));
        node.attrs.extend(id.map(|id| (ID_ATTR.to_owned(), id)));
    }
    node.elements_mut().for_each(|child| set_ids(child, schema, change));
}

/// Twelve letters and digits: 62 bits.
pub(crate) fn random_id(rng: &mut impl Rng) -> String {
    (0..12).filter_map(|_| char::from_digit(rng.random_range(0..36), 36)).collect()
}
