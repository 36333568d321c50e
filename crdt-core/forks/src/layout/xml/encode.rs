//! Writes a whole new document as a Yjs update.

use crate::items::{ItemId, ItemSlot, SlotParent, changed_attrs, to_any, units, write_element, write_format};
use crate::layout::editor_ids::{ID_ATTR, random_id};
use rand::{Rng, RngExt};
use serde_json::Value;
use yfork_content::{Child, Node, Schema};
use yfork_yjs::codec::block::Kind;
use yfork_yjs::codec::encode::Stream;
use yrs::types::TYPE_REFS_XML_TEXT;

/// An edit inside an item moves all later items of its client, in yrs and in Yjs. So a large import has many clients.
const ITEMS_PER_CLIENT: usize = 16_384;

/// Encodes a document that was read, with the defaults and ids that its editor would have written.
pub fn encode(top: &Node, schema: &Schema, fragment: &str, rng: &mut impl Rng) -> Vec<u8> {
    // Well above the ids that the overlays of forks take.
    let next = ItemId { client: rng.random_range(1 << 25..1 << 32), clock: 0 };
    let mut encoder = Encoder { schema, rng, next, items: 0, content: Vec::new(), update: Stream::default() };
    encoder.children(top, ItemSlot { parent: SlotParent::Root(fragment.into()), left: None, right: None });
    encoder.update.finish(&[])
}

/// Turns each node into bytes as it comes, since its items take many times the memory of those.
struct Encoder<'a, R> {
    schema: &'a Schema,
    rng: &'a mut R,
    next: ItemId,
    /// How many items that client has written.
    items: usize,
    /// The content of the next item.
    content: Vec<u8>,
    update: Stream,
}

impl<R: Rng> Encoder<'_, R> {
    fn children(&mut self, parent: &Node, mut slot: ItemSlot) {
        for stretch in parent.children.chunk_by(|a, b| matches!((a, b), (Child::Text(_), Child::Text(_)))) {
            slot.left = Some(match &stretch[0] {
                Child::Element(node) => self.element(node, slot.clone()),
                Child::Text(_) => self.text(stretch, slot.clone()),
            });
        }
    }

    fn element(&mut self, node: &Node, slot: ItemSlot) -> ItemId {
        let mut attrs = self.schema.written_attrs(node);
        if self.schema.carries_id(&node.name) && !attrs.get(ID_ATTR).is_some_and(Value::is_string) {
            attrs.insert(ID_ATTR.to_owned(), random_id(self.rng).into());
        }
        write_element(&node.name, &mut self.content);
        let id = self.write(slot, None, Kind::Type, 1);
        for (key, value) in &attrs {
            to_any(value).encode(&mut self.content);
            self.write(ItemSlot::inside(id), Some(key), Kind::Values, 1);
        }
        self.children(node, ItemSlot::inside(id));
        id
    }

    fn text(&mut self, spans: &[Child], slot: ItemSlot) -> ItemId {
        self.content.push(TYPE_REFS_XML_TEXT);
        let id = self.write(slot, None, Kind::Type, 1);
        let (mut inside, plain) = (ItemSlot::inside(id), Default::default());
        let spans = spans.iter().filter_map(|child| if let Child::Text(span) = child { Some(span) } else { None });
        let mut open = &plain;
        for span in spans.map(Some).chain([None]) {
            let marks = span.map_or(&plain, |span| &span.marks);
            for (key, value) in changed_attrs(open, marks) {
                write_format(key, value, &mut self.content);
                inside.left = Some(self.write(inside.clone(), None, Kind::Format, 1));
            }
            if let Some(span) = span {
                self.content.extend_from_slice(span.text.as_bytes());
                inside.left = Some(self.write(inside.clone(), None, Kind::Text, units(&span.text)));
            }
            open = marks;
        }
        id
    }

    /// Makes an item of the content, and gives the id of its last unit.
    fn write(&mut self, slot: ItemSlot, key: Option<&str>, kind: Kind, len: u32) -> ItemId {
        if self.items >= ITEMS_PER_CLIENT && key.is_none() {
            // Yjs takes the highest client first.
            (self.next, self.items) = (ItemId { client: self.next.client - 1, clock: 0 }, 0);
        }
        let block = slot.block(self.next, key.map(Into::into), kind, len, self.content.as_slice().into());
        self.update.push(&block);
        let last = block.last_id().into();
        self.content.clear();
        (self.next, self.items) = (self.next.plus(len), self.items + 1);
        last
    }
}
