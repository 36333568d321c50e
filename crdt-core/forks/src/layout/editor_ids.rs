//! The unique ids that editors keep on some of their elements.

use rand::{Rng, RngExt};
use serde_json::Value;
use yfork_content::{Attrs, Node, Schema};

/// The attribute that holds an editor's own id.
pub const ID_ATTR: &str = "id";
const MAX_ID_BYTES: usize = 256;

/// The id that the editor gave an element.
pub fn editor_id(attrs: &Attrs) -> Option<&str> {
    attrs.get(ID_ATTR)?.as_str()
}

/// Whether an editor id can name its block. Any client can set one, and it ends up in URLs and in the keys of records.
pub fn is_usable(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control)
}

/// Gives a new node the default attributes and the unique ids that a viewer would otherwise write.
pub fn complete(node: &mut Node, schema: &Schema, rng: &mut impl Rng) {
    schema.fill_defaults(node);
    give_ids(node, schema, rng);
}

/// Gives a unique id to each node that should have one and has none.
pub fn give_ids(node: &mut Node, schema: &Schema, rng: &mut impl Rng) {
    set_ids(node, schema, &mut |id| id.filter(Value::is_string).or_else(|| Some(random_id(rng).into())));
}

/// Gives a new unique id to each node that should have one, since its old one may be in use.
pub fn renew_ids(node: &mut Node, schema: &Schema, rng: &mut impl Rng) {
    set_ids(node, schema, &mut |_| Some(random_id(rng).into()));
}

/// Changes the unique id of each node whose type has one.
pub fn set_ids(node: &mut Node, schema: &Schema, change: &mut impl FnMut(Option<Value>) -> Option<Value>) {
    if schema.carries_id(&node.name) {
        let id = change(node.attrs.remove(ID_ATTR));
        node.attrs.extend(id.map(|id| (ID_ATTR.to_owned(), id)));
    }
    node.elements_mut().for_each(|child| set_ids(child, schema, change));
}

/// Twelve letters and digits: 62 bits.
pub fn random_id(rng: &mut impl Rng) -> String {
    (0..12).filter_map(|_| char::from_digit(rng.random_range(0..36), 36)).collect()
}
