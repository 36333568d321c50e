//! Keeps content that yrs would write back differently, so that clients always read what their peers wrote.
//!
//! yrs shuffles the keys of objects, makes numbers of `BigInt`s, drops a subdocument's `meta` and a hook's name,
//! and cannot read JSON with a lone surrogate or over 128 levels.

use std::borrow::Cow;
use std::collections::BTreeMap;

use yrs::encoding::write::Write;
use yrs::types::TYPE_REFS_MAP;
use yrs::{Any, ID};

use crate::codec::block::{Block, Kind};
use crate::codec::deletions::Deletion;
use crate::codec::scan::each_block;
use crate::codec::{ANY_DEPTH, Reader, encode, json, value};

/// The original content of each live, fragile item.
#[derive(Default)]
pub(super) struct Verbatim(BTreeMap<ID, (Kind, Box<[u8]>)>);

impl Verbatim {
    pub fn keep(&mut self, blocks: &[Block]) {
        for block in blocks.iter().filter(|block| block.fragile) {
            if block.kind == Kind::Values {
                let fragile = values_of(block).filter(|(_, (fragile, _))| *fragile);
                self.0.extend(fragile.map(|(id, (_, value))| (id, (Kind::Values, value.into()))));
            } else {
                self.0.insert(block.id, (block.kind, block.content.as_ref().into()));
            }
        }
    }

    pub fn forget(&mut self, deletion: &Deletion) {
        while let Some((&id, _)) = self.0.range(deletion.first_id()..=deletion.last_id()).next() {
            self.0.remove(&id);
        }
    }

    /// Puts the originals back into an update that yrs encoded.
    pub fn restore(&self, update: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return update;
        }
        let mut restored = encode::Stream::default();
        let deletions = each_block(&update, ANY_DEPTH, |block| restored.push(&self.original(block)));
        restored.finish(&deletions.expect("yrs writes valid updates"))
    }

    fn original<'a>(&'a self, block: Block<'a>) -> Block<'a> {
        let may_differ = !matches!(block.kind, Kind::Text | Kind::Deleted);
        let found = may_differ.then(|| self.0.range(block.id..=block.last_id()).next()).flatten();
        let Some((_, (kind, original))) = found else { return block };
        let content = if block.len == 1 { Cow::Borrowed(&**original) } else { self.restore_values(&block).into() };
        Block { kind: *kind, content, ..block }
    }

    fn restore_values(&self, block: &Block) -> Vec<u8> {
        let values = values_of(block).map(|(id, (_, value))| self.0.get(&id).map_or(value, |(_, original)| original));
        values.collect::<Vec<_>>().concat()
    }
}

fn values_of<'b>(block: &'b Block) -> impl Iterator<Item = (ID, (bool, &'b [u8]))> {
    (block.id.clock..).map(|clock| ID::new(block.id.client, clock)).zip(value::each(&block.content))
}

/// Replaces content that yrs cannot take by the nearest that it can, and tells whether there was any.
pub(super) fn use_stand_ins(blocks: &mut [Block]) -> bool {
    let mut replaced = false;
    for block in blocks.iter_mut().filter(|block| block.fragile) {
        if let Some((kind, content)) = stand_in(block) {
            (block.kind, block.content, replaced) = (kind, content.into(), true);
        }
    }
    replaced
}

fn stand_in(block: &Block) -> Option<(Kind, Vec<u8>)> {
    match block.kind {
        // A hook is a map with a name.
        Kind::Type => Some((Kind::Type, vec![TYPE_REFS_MAP])),
        // In yrs a subdocument and its parent keep each other alive for ever.
        Kind::Subdocument => Some((Kind::Binary, vec![0])),
        Kind::Embed | Kind::Format => {
            let mut reader = Reader::new(&block.content);
            let key = if block.kind == Kind::Format { Some(reader.string().ok()?) } else { None };
            let text = reader.string().ok().filter(|text| Any::from_json(text).is_err())?;
            let repaired = Some(json::well_formed(text)).filter(|text| Any::from_json(text).is_ok());
            let mut content = Vec::new();
            key.into_iter().chain([repaired.as_deref().unwrap_or("{}")]).for_each(|field| content.write_string(field));
            Some((block.kind, content))
        }
        _ => None,
    }
}
