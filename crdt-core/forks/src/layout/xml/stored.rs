//! Copies XML content out of a stored log, as `reader` does out of a Y.Doc.

use crate::layout::error::LayoutError;
use crate::layout::repeats::MarkRepeats;
use crate::layout::types::{attribute, format};
use yfork_content::{Attrs, AttrsPool, Child, Marks, Node};
use yfork_yjs::codec::Reader;
use yfork_yjs::codec::block::Kind;
use yfork_yjs::history::{ItemPiece, Owner, Past};
use yrs::types::{TYPE_REFS_XML_ELEMENT, TYPE_REFS_XML_TEXT};

/// The children of a root.
pub fn read_stored(past: &Past, root: &str) -> Result<Vec<Child>, LayoutError> {
    let top = past.root(root).map(|root| element(past, root, "", &mut AttrsPool::default())).transpose()?;
    Ok(top.unwrap_or_default().children)
}

/// The name of the element that an item holds, if it holds one.
pub fn element_name(kind: Kind, content: &[u8]) -> Option<&str> {
    let name = content.strip_prefix(&[TYPE_REFS_XML_ELEMENT]).filter(|_| kind == Kind::Type)?;
    Reader::new(name).string().ok()
}

fn element(past: &Past, owner: Owner, name: &str, pool: &mut AttrsPool) -> Result<Node, LayoutError> {
    let mut node = Node::new(name);
    let mut attrs = Vec::new();
    for (key, pieces) in past.lists(owner) {
        match key {
            Some(key) => attrs.extend(pieces.last().and_then(attribute).map(|value| (key.to_owned(), value))),
            None => pieces.filter(|piece| piece.alive).try_for_each(|piece| add_child(past, piece, &mut node, pool))?,
        }
    }
    Ok(Node { attrs: pool.share(Attrs::from_iter(attrs)), ..node })
}

fn add_child(past: &Past, piece: &ItemPiece, node: &mut Node, pool: &mut AttrsPool) -> Result<(), LayoutError> {
    let owner = Owner::Nested(piece.id);
    match (element_name(piece.kind, &piece.content), piece.kind, &*piece.content) {
        (Some(name), ..) => node.push(Child::Element(element(past, owner, name, pool)?)),
        (_, Kind::Type, [TYPE_REFS_XML_TEXT]) => add_text(past, owner, node, pool)?,
        (_, Kind::Format, _) => {}
        _ => return Err(LayoutError::Yjs14),
    }
    Ok(())
}

fn add_text(past: &Past, owner: Owner, node: &mut Node, pool: &mut AttrsPool) -> Result<(), LayoutError> {
    let (mut marks, mut repeats, mut is_new_run) = (Marks::new(), MarkRepeats::default(), true);
    let pieces = past.lists(owner).take_while(|(key, _)| key.is_none()).flat_map(|(_, pieces)| pieces);
    for piece in pieces.filter(|piece| piece.alive) {
        match piece.kind {
            Kind::Text => {
                let text = str::from_utf8(&piece.content).map_err(|_| LayoutError::Embed)?;
                if std::mem::take(&mut is_new_run) {
                    repeats.add(&marks)?;
                    marks = pool.share(marks);
                }
                node.push_text(text, &marks);
            }
            Kind::Format => {
                format(&piece.content, &mut marks).ok_or(LayoutError::Embed)?;
                is_new_run = true;
            }
            _ => return Err(LayoutError::Embed),
        }
    }
    Ok(())
}
