//! Writes a whole new document as a Yjs update.

use crate::items::{ItemId, ItemLog, ItemSlot, ItemToken, SlotParent};
use crate::layout::editor_ids::{ID_ATTR, random_id};
use rand::{Rng, RngExt};
use serde_json::Value;
use yfork_content::{Child, Node, Schema};
use yfork_yjs::codec::encode::Stream;

/// An edit inside an item moves all later items of its client, in yrs and in Yjs. So a large import has many clients.
const ITEMS_PER_CLIENT: usize = 16_384;

/// Encodes a document that was read, with the defaults and ids that its editor would have written.
pub fn encode(top: &Node, schema: &Schema, fragment: &str, rng: &mut impl Rng) -> Vec<u8> {
    // Well above the ids that the overlays of forks take.
    let log = ItemLog::new(rng.random_range(1 << 25..1 << 32), 0);
    let mut encoder = Encoder { schema, rng, log, items: 0, update: Stream::default() };
    encoder.children(top, ItemSlot { parent: SlotParent::Root(fragment.into()), left: None, right: None });
    encoder.update.finish(&[])
}

/// Turns each node into bytes as it comes, since its items take many times the memory of those.
struct Encoder<'a, R> {
    schema: &'a Schema,
    rng: &'a mut R,
    log: ItemLog,
    /// How many items the log's client has written.
    items: usize,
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
        let id = self.write(slot, &ItemToken::Element { name: node.name.clone(), attrs, children: Vec::new() });
        self.children(node, ItemSlot::inside(id));
        id
    }

    fn text(&mut self, spans: &[Child], slot: ItemSlot) -> ItemId {
        let id = self.write(slot, &ItemToken::Text(Vec::new()));
        let (mut inside, plain) = (ItemSlot::inside(id), Default::default());
        let spans = spans.iter().filter_map(|child| if let Child::Text(span) = child { Some(span) } else { None });
        let mut open = &plain;
        for span in spans.map(Some).chain([None]) {
            let marks = span.map_or(&plain, |span| &span.marks);
            for token in ItemToken::transition(open, marks).chain(span.map(|span| ItemToken::Chars(span.text.clone())))
            {
                inside.left = Some(self.write(inside.clone(), &token));
            }
            open = marks;
        }
        id
    }

    fn write(&mut self, slot: ItemSlot, token: &ItemToken) -> ItemId {
        if self.items >= ITEMS_PER_CLIENT {
            // Yjs takes the highest client first.
            (self.log, self.items) = (ItemLog::new(self.log.client() - 1, 0), 0);
        }
        let id = self.log.open(slot, token);
        self.items += self.log.drain_into(&mut self.update);
        id
    }
}
