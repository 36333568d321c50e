//! How editors keep a document in a Y.Doc: finding it, reading it and writing a new one.

pub(crate) mod items;
mod layout;
pub(crate) mod reader;
mod stored;
pub(crate) mod tree;
pub(crate) mod value;

pub use layout::{Layout, LayoutError, default_fragment, locate};
pub use stored::read_past;
pub use tree::ItemId;

use items::{ItemLog, Parent, Slot, Token};
use rand::{Rng, RngExt};
use reader::Reader;
use serde_json::Value;
use yfork_content::{GROUP, Node, Schema};
use yfork_yjs::replica::encode::Stream;
use yrs::{Doc, ReadTxn};

/// The attribute that holds an editor's own block id.
pub(crate) const ID_ATTR: &str = "id";
/// An edit inside an item moves all later items of its client, in yrs and in Yjs. So a large import has many clients.
const ITEMS_PER_CLIENT: usize = 16_384;

/// Reads the whole document. One that nobody has edited has no children.
pub fn read(doc: &Doc, layout: &Layout) -> Result<Node, LayoutError> {
    let reader = Reader::new(doc);
    let mut top = Node::new("doc");
    if let Some(root) = reader.txn().get_xml_fragment(layout.fragment.as_str()) {
        top.children = reader.plain_children(&root)?;
    }
    Ok(top)
}

/// Encodes a new document as a Yjs update, with the defaults and ids that its editor would have written.
pub fn encode(top: &Node, schema: &Schema, fragment: &str, rng: &mut impl Rng) -> Vec<u8> {
    // Well above the ids that fork views take.
    let mut log = ItemLog::new(rng.random_range(1 << 25..1 << 32), 0);
    let (mut holder, mut slot) = (top, Slot { parent: Parent::Root(fragment.into()), left: None, right: None });
    if let Some(group) = top.elements().next().filter(|first| first.name == GROUP) {
        (holder, slot) = (group, Slot::inside(log.open(slot, &Token::element(&Node::new(GROUP)))));
    }
    // One block at a time, since its items take many times the memory of their bytes.
    let (mut update, mut items) = (Stream::default(), 0);
    for mut block in holder.elements().cloned() {
        complete(&mut block, schema, rng);
        let (id, token) = (log.next_id(), Token::element(&block));
        log.write(&slot, &[token]);
        slot.left = Some(id);
        items += log.drain_into(&mut update);
        if items >= ITEMS_PER_CLIENT {
            // Yjs takes the highest client first.
            (log, items) = (ItemLog::new(log.client() - 1, 0), 0);
        }
    }
    update.finish(&[])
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
