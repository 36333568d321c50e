//! Reads the data of a stored log.

use super::datum::Datum;
use super::live::{RICH_TEXT, SUBDOCUMENT};
use serde_json::{Map, Value};
use yfork_yjs::codec::Reader;
use yfork_yjs::codec::block::Kind;
use yfork_yjs::history::{ItemPiece, Owner, Past};
use yrs::Any;
use yrs::encoding::read::Cursor;
use yrs::types::{TYPE_REFS_ARRAY, TYPE_REFS_MAP, TYPE_REFS_TEXT};

/// The roots that hold data or plain text, by name.
pub fn read_stored_data(past: &Past) -> Map<String, Value> {
    let root = |name: &str| {
        let owner = past.root(name).filter(|_| !name.is_empty())?;
        let mut pieces = sequence(past, owner).peekable();
        if pieces.peek().is_none() {
            return Some(fields(past, owner));
        }
        match pieces.find(|piece| piece.kind != Kind::Deleted).map(|piece| (piece.kind, &piece.content[..])) {
            Some((Kind::Text | Kind::Format | Kind::Embed, _)) => Some(text(past, owner)),
            Some((Kind::Type, [TYPE_REFS_ARRAY | TYPE_REFS_MAP | TYPE_REFS_TEXT])) => Some(entries(past, owner)),
            Some((Kind::Type, _)) => None,
            _ => Some(entries(past, owner)),
        }
    };
    past.root_names().filter_map(|name| Some((name.to_owned(), root(name)?))).collect()
}

fn sequence<'a>(past: &'a Past, of: Owner) -> impl Iterator<Item = &'a ItemPiece<'a>> {
    past.lists(of).take_while(|(key, _)| key.is_none()).flat_map(|(_, pieces)| pieces)
}

fn fields(past: &Past, of: Owner) -> Value {
    let field = |key: Option<&str>, last: Option<&ItemPiece>| {
        Some((key?.to_owned(), values(past, last.filter(|piece| piece.alive)?).pop()??))
    };
    past.lists(of).filter_map(|(key, pieces)| field(key, pieces.last())).collect()
}

fn entries(past: &Past, of: Owner) -> Value {
    let alive = sequence(past, of).filter(|piece| piece.alive);
    alive.flat_map(|piece| values(past, piece)).map(Option::unwrap_or_default).collect()
}

fn text(past: &Past, of: Owner) -> Value {
    let shown = sequence(past, of).filter(|piece| piece.alive && piece.kind != Kind::Format);
    let runs = shown.map(|piece| (piece.kind == Kind::Text).then(|| String::from_utf8_lossy(&piece.content)));
    runs.collect::<Option<String>>().unwrap_or_else(|| RICH_TEXT.to_owned()).into()
}

/// The values of one piece, with none for `undefined`.
fn values(past: &Past, piece: &ItemPiece) -> Vec<Option<Value>> {
    let owner = Owner::Nested(piece.id);
    let single = match (piece.kind, &piece.content[..]) {
        (Kind::Values, content) => {
            let mut cursor = Cursor::new(content);
            let all = std::iter::from_fn(|| Any::decode(&mut cursor).ok());
            return all.map(|any| (any != Any::Undefined).then(|| Datum::plain(&any).to_json())).collect();
        }
        (Kind::Binary, content) => Reader::new(content).bytes().unwrap_or_default().into(),
        (Kind::Type, [TYPE_REFS_MAP]) => fields(past, owner),
        (Kind::Type, [TYPE_REFS_ARRAY]) => entries(past, owner),
        (Kind::Type, [TYPE_REFS_TEXT]) => text(past, owner),
        (Kind::Subdocument, _) => SUBDOCUMENT.into(),
        _ => RICH_TEXT.into(),
    };
    vec![Some(single)]
}
