//! The shared types of a stored log.

use super::view::{SharedTypes, TypeEntry, TypeKind};
use crate::items::{TextRun, to_json};
use serde_json::{Map, Value};
use yfork_content::{Attrs, Marks};
use yfork_yjs::codec::block::Kind;
use yfork_yjs::codec::{Reader, json};
use yfork_yjs::history::{ItemPiece, Owner, Past};
use yrs::Any;
use yrs::encoding::read::Cursor;
use yrs::types::{TYPE_REFS_MAP, TYPE_REFS_XML_ELEMENT, TYPE_REFS_XML_TEXT};

impl SharedTypes for Past<'_> {
    type Type = Owner;

    fn roots(&self) -> Vec<(String, Owner)> {
        self.root_names().filter_map(|name| Some((name.to_owned(), self.root(name)?))).collect()
    }

    fn attrs(&self, of: Owner) -> Attrs {
        let entries = self.lists(of).filter_map(|(key, pieces)| {
            let (key, last) = (key?, pieces.last().filter(|piece| piece.alive)?);
            Some((key.to_owned(), attribute(last).unwrap_or_default()))
        });
        entries.collect()
    }

    fn keyed_types(&self, of: Owner) -> Vec<(String, Option<Owner>)> {
        let entries = self.lists(of).filter_map(|(key, pieces)| {
            let is_shared = |piece: &&ItemPiece| piece.alive && matches!(piece.kind, Kind::Type | Kind::Subdocument);
            let (key, last) = (key?, pieces.last().filter(is_shared)?);
            Some((key.to_owned(), (last.kind == Kind::Type).then_some(Owner::Nested(last.id))))
        });
        entries.collect()
    }

    fn entries(&self, of: Owner) -> Vec<TypeEntry<Owner>> {
        let pieces = self.lists(of).take_while(|(key, _)| key.is_none()).flat_map(|(_, pieces)| pieces);
        let mut marks = Marks::new();
        let entries = pieces.filter(|piece| piece.alive).filter_map(|piece| match piece.kind {
            Kind::Format => format(&piece.content, &mut marks).and(None),
            Kind::Text => {
                let text = String::from_utf8_lossy(&piece.content).into_owned();
                Some(TypeEntry::Run(TextRun { start: piece.id.into(), text, marks: marks.clone() }))
            }
            Kind::Type => Some(TypeEntry::Type(piece.id.into(), type_kind(&piece.content), Owner::Nested(piece.id))),
            Kind::Embed => Some(TypeEntry::Embed),
            _ => Some(TypeEntry::Values),
        });
        entries.collect()
    }

    fn formats(&self, of: Owner, mark: &str) -> Vec<Value> {
        let pieces = self.lists(of).take_while(|(key, _)| key.is_none()).flat_map(|(_, pieces)| pieces);
        let formats = pieces.filter(|piece| piece.alive && piece.kind == Kind::Format);
        let named = formats.filter(|piece| Reader::new(&piece.content).string().is_ok_and(|key| key == mark));
        named.filter_map(|piece| Some(read_format(&piece.content)?.1)).collect()
    }

    fn sampled_entries(&self, of: Owner, count: usize) -> Vec<TypeEntry<Owner>> {
        let pieces = self.lists(of).take_while(|(key, _)| key.is_none()).flat_map(|(_, pieces)| pieces);
        let nodes = pieces.filter(|piece| piece.alive).take(count).map_while(|piece| {
            let kind = (piece.kind == Kind::Type).then(|| type_kind(&piece.content))?;
            let is_node = matches!(kind, TypeKind::XmlText | TypeKind::XmlElement(_));
            is_node.then(|| TypeEntry::Type(piece.id.into(), kind, Owner::Nested(piece.id)))
        });
        let sample = Vec::from_iter(nodes);
        if sample.len() == count { sample } else { self.entries(of) }
    }
}

fn type_kind(content: &[u8]) -> TypeKind {
    match content {
        [TYPE_REFS_MAP] => TypeKind::Map,
        [TYPE_REFS_XML_TEXT] => TypeKind::XmlText,
        [TYPE_REFS_XML_ELEMENT, name @ ..] => TypeKind::XmlElement(Reader::new(name).string().unwrap_or("").into()),
        _ => TypeKind::Other,
    }
}

/// Sets a mark, or ends it.
pub fn format(content: &[u8], marks: &mut Marks) -> Option<()> {
    match read_format(content)? {
        // The marks are often shared, and `remove` would first copy the one that ends.
        (key, Value::Null) => marks.retain(|other, _| *other != key),
        (key, value) => _ = marks.insert(key, value),
    }
    Some(())
}

/// The mark of a format item, with null if it ends one.
pub fn read_format(content: &[u8]) -> Option<(String, Value)> {
    let mut reader = Reader::new(content);
    let (key, text) = (reader.string().ok()?, reader.string().ok()?);
    let value = match text {
        "null" => Some(Value::Null),
        "{}" => None,
        _ => flat_object(text).or_else(|| {
            Some(to_json(&Any::from_json(text).or_else(|_| Any::from_json(&json::well_formed(text))).ok()?))
        }),
    };
    Some((key.to_owned(), value.unwrap_or_else(|| Value::Object(Default::default()))))
}

/// Most marks have only strings and nulls, which read the same without the detour through yrs's values.
fn flat_object(text: &str) -> Option<Value> {
    // A nested object with the key that serde_json keeps for itself could read as a string.
    text.strip_prefix('{').filter(|inside| !inside.contains('{'))?;
    let mut object: Map<String, Value> = serde_json::from_str(text).ok()?;
    if !object.keys().is_sorted() {
        object.sort_keys();
    }
    object.values().all(|value| value.is_string() || value.is_null()).then_some(Value::Object(object))
}

/// The value that the last piece under a key gives it.
pub fn attribute(piece: &ItemPiece) -> Option<Value> {
    read_value(piece.kind, &piece.content).filter(|_| piece.alive)
}

/// The value that an item gives its key.
pub fn read_value(kind: Kind, content: &[u8]) -> Option<Value> {
    let mut cursor = Cursor::new(content);
    let value = match kind {
        Kind::Values => std::iter::from_fn(|| Any::decode(&mut cursor).ok()).last(),
        Kind::Binary => Reader::new(content).bytes().ok().map(Any::from),
        _ => None,
    };
    Some(to_json(&value?)).filter(|value| !value.is_null())
}

#[cfg(test)]
mod tests {
    use super::*;
    use yrs::encoding::write::Write;

    #[test]
    fn a_stored_mark_reads_as_it_does_in_a_document() {
        let raw = r#"{"$serde_json::private::RawValue":"1"}"#;
        let nested = r#"{"a":{"$serde_json::private::RawValue":"null"}}"#;
        for text in [r#"{"rel":null,"href":"a\n","href":"b"}"#, r#"{"b":2.0,"a":"{"}"#, "true", raw, nested] {
            let mut content = Vec::new();
            ["mark", text].into_iter().for_each(|field| content.write_string(field));
            let live = to_json(&Any::from_json(text).unwrap());
            assert_eq!(read_format(&content).unwrap().1.to_string(), live.to_string());
        }
    }
}
