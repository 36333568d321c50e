//! Writes new stored types straight into an update.

use crate::items::{ItemId, ItemLog, ItemSlot, ItemToken};
use crate::layout::stored_type::{Form, StoredChild, StoredType};
use yfork_content::{Attrs, Marks};

/// What Yjs calls a Y.XmlElement that was given no name.
pub const NAMELESS: &str = "UNDEFINED";

/// Adds a type with all that is in it, and gives its id.
pub fn add(log: &mut ItemLog, slot: ItemSlot, stored: &StoredType) -> ItemId {
    let id = match stored.form {
        Form::Text => log.open(slot, &ItemToken::Text(Vec::new())),
        Form::Map => log.open_map(slot, None),
        Form::Element => {
            log.open(slot, &ItemToken::Element { name: NAMELESS.into(), attrs: Attrs::new(), children: Vec::new() })
        }
    };
    fill(log, id, stored);
    id
}

/// Gives a new, empty type its properties and its content.
pub fn fill(log: &mut ItemLog, id: ItemId, stored: &StoredType) {
    set_all(log, id, &stored.attrs);
    for (key, values) in &stored.maps {
        let map = log.open_map(ItemSlot::inside(id), Some(key));
        set_all(log, map, values);
    }
    let (mut slot, plain) = (ItemSlot::inside(id), Marks::new());
    let mut open = &plain;
    for child in stored.children.iter().map(Some).chain([None]) {
        let run = if let Some(StoredChild::Letters(run)) = child { Some(run) } else { None };
        let marks = run.map_or(&plain, |run| &run.marks);
        for token in ItemToken::transition(open, marks).chain(run.map(|run| ItemToken::Chars(run.text.clone()))) {
            slot.left = Some(log.open(slot.clone(), &token));
        }
        if let Some(StoredChild::Type(inner)) = child {
            slot.left = Some(add(log, slot.clone(), inner));
        }
        open = marks;
    }
}

fn set_all(log: &mut ItemLog, id: ItemId, values: &Attrs) {
    for (key, value) in values.iter().filter(|(_, value)| !value.is_null()) {
        log.set_attribute(id, key, value, None);
    }
}
