//! Checked changes in the form in which yrs can take them. No other code gives yrs an update.

use rustc_hash::FxHashSet;
use yrs::encoding::write::Write;
use yrs::types::{TYPE_REFS_MAP, TYPE_REFS_XML_HOOK};
use yrs::updates::decoder::Decode;
use yrs::{Any, ClientID, Doc, OffsetKind, Options, TransactionMut, Update};

use crate::codec::block::{Block, Kind};
use crate::codec::cuts::Cuts;
use crate::codec::deletions::Deletion;
use crate::codec::{Reader, encode, json};

/// yrs orders an update in time quadratic in its clients, so it gets no more than this many at once.
const CLIENTS_PER_PIECE: usize = 128;
/// A build can be given up between two pieces.
const BLOCKS_PER_PIECE: usize = 512;

pub(super) fn empty_doc(client_id: ClientID) -> Doc {
    Doc::with_options(Options {
        offset_kind: OffsetKind::Utf16,
        skip_gc: false,
        cleanup_formatting: false,
        ..Options::with_guid_and_client_id("".into(), client_id)
    })
}

/// The updates to [`feed`] in order, for blocks that are in causal order and split at `cuts`.
pub(super) fn pieces(mut blocks: Vec<Block>, cuts: &Cuts, deletions: &[Deletion]) -> Vec<Vec<u8>> {
    for block in &mut blocks {
        if let Some((kind, content)) = stand_in(block) {
            (block.kind, block.content) = (kind, content.into());
        }
    }
    let (mut pieces, mut rest) = (Vec::new(), &blocks[..]);
    while pieces.is_empty() || !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(piece_len(rest));
        let mut update = encode::blocks(piece, cuts);
        encode::append_deletions(if rest.is_empty() { deletions } else { &[] }, &mut update);
        pieces.push(update);
    }
    pieces
}

/// A failure here is a hole in the guard and leaves the yrs document half changed, so its owner must drop it.
pub(super) fn feed(txn: &mut TransactionMut, piece: &[u8]) {
    let update = Update::decode_v1(piece).expect("yrs decodes what the guard wrote");
    txn.apply_update(update).expect("yrs applies what the guard admitted");
}

/// How many of the leading blocks yrs gets at once.
fn piece_len(blocks: &[Block]) -> usize {
    if blocks.len() <= CLIENTS_PER_PIECE {
        return blocks.len();
    }
    let (blocks, mut clients) = (&blocks[..blocks.len().min(BLOCKS_PER_PIECE)], FxHashSet::default());
    let overflow = blocks.iter().position(|block| clients.insert(block.id.client) && clients.len() > CLIENTS_PER_PIECE);
    overflow.unwrap_or(blocks.len())
}

/// The nearest content that yrs can take, if it cannot take the block's own, such as JSON with a lone surrogate or
/// over 128 levels. Clients never see it, since they are answered from the log.
fn stand_in(block: &Block) -> Option<(Kind, Vec<u8>)> {
    match block.kind {
        // A hook is a map with a name.
        Kind::Type if block.content.first() == Some(&TYPE_REFS_XML_HOOK) => Some((Kind::Type, vec![TYPE_REFS_MAP])),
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
