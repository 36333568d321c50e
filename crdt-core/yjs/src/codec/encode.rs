//! Writes blocks and deletions as Yjs v1 updates.

use std::borrow::Borrow;
use std::cmp::Reverse;

use yrs::ID;
use yrs::block::{BLOCK_SKIP_REF_NUMBER, HAS_ORIGIN, HAS_PARENT_SUB, HAS_RIGHT_ORIGIN};
use yrs::encoding::write::Write;

use super::block::{Block, Kind, Parent};
use super::cuts::Cuts;
use super::deletions::{Deletion, normalize};
use super::scan::{each_block, scan};
use super::{ANY_DEPTH, DecodeError};

pub fn update(items: &[Block], deletions: &[Deletion]) -> Vec<u8> {
    let mut update = blocks(items, &Cuts::of_changes(items, &[]));
    append_deletions(deletions, &mut update);
    update
}

/// The first part of an update. Blocks may come in any order, and those that continue each other are joined,
/// except at a cut.
pub(crate) fn blocks(blocks: &[Block], cuts: &Cuts) -> Vec<u8> {
    let mut sorted: Vec<&Block> = blocks.iter().collect();
    sorted.sort_by_key(|block| (Reverse(block.id.client), block.id.clock));
    let sections = || sorted.chunk_by(|a, b| a.id.client == b.id.client);
    let mut out = Vec::with_capacity(32 + blocks.iter().map(Block::weight).sum::<usize>());
    write_uint(sections().count() as u64, &mut out);
    for section in sections() {
        let joined = || {
            let mut ahead = cuts.of_client(section[0].id.client);
            ahead = &ahead[ahead.partition_point(|cut| *cut < section[0].id.clock)..];
            section.chunk_by(move |a, b| {
                ahead = &ahead[ahead.iter().take_while(|cut| **cut < b.id.clock).count()..];
                a.is_continued_by(b) && ahead.first() != Some(&b.id.clock)
            })
        };
        let gaps = section.windows(2).filter(|pair| pair[0].end() < pair[1].id.clock).count();
        write_uint((joined().count() + gaps) as u64, &mut out);
        write_id(section[0].id, &mut out);
        let mut clock = section[0].id.clock;
        for parts in joined() {
            write_gap(clock, parts[0], &mut out);
            write_joined(parts, &mut out);
            clock = parts[parts.len() - 1].end();
        }
    }
    out
}

/// An update that is written as its blocks come, so that they need not all be kept. It joins none of them.
#[derive(Default)]
pub struct Stream(Vec<WrittenSection>);

impl Stream {
    /// Each client's blocks must come together, and in clock order.
    pub fn push(&mut self, block: &Block) {
        match self.0.last_mut() {
            Some(section) if section.first.client == block.id.client => section.push(&[block]),
            _ => self.0.push_mut(WrittenSection::new(block.id)).push(&[block]),
        }
    }

    pub fn finish(self, deletions: &[Deletion]) -> Vec<u8> {
        sections(&self.0, deletions)
    }
}

/// One client's blocks, written already.
pub(crate) struct WrittenSection {
    pub first: ID,
    /// The clock after its last block.
    end: u32,
    count: usize,
    bytes: Vec<u8>,
}

impl WrittenSection {
    pub fn new(first: ID) -> Self {
        Self { first, end: first.clock, count: 0, bytes: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Writes parts that continue each other as the next block.
    pub fn push<'a>(&mut self, parts: &[impl Borrow<Block<'a>>]) {
        self.count += 1 + usize::from(write_gap(self.end, parts[0].borrow(), &mut self.bytes));
        self.end = parts[parts.len() - 1].borrow().end();
        write_joined(parts, &mut self.bytes);
    }
}

pub(crate) fn sections(sections: &[WrittenSection], deletions: &[Deletion]) -> Vec<u8> {
    let mut out = Vec::with_capacity(sections.iter().map(|section| section.bytes.len() + 32).sum());
    write_uint(sections.len() as u64, &mut out);
    for WrittenSection { first, count, bytes, .. } in sections {
        write_uint(*count as u64, &mut out);
        write_id(*first, &mut out);
        out.extend_from_slice(bytes);
    }
    append_deletions(deletions, &mut out);
    out
}

/// Writes the clocks that are left out between `end` and the block, and tells whether there are any.
fn write_gap(end: u32, block: &Block, out: &mut Vec<u8>) -> bool {
    if end < block.id.clock {
        out.push(BLOCK_SKIP_REF_NUMBER);
        write_uint((block.id.clock - end).into(), out);
    }
    end < block.id.clock
}

/// yrs's own writer makes a call for each byte.
#[inline]
pub(crate) fn write_uint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn write_id(id: ID, out: &mut Vec<u8>) {
    write_uint(id.client.get(), out);
    write_uint(id.clock.into(), out);
}

fn write_place(block: &Block, out: &mut Vec<u8>) {
    let origin = block.origin.map_or(0, |_| HAS_ORIGIN);
    let right_origin = block.right_origin.map_or(0, |_| HAS_RIGHT_ORIGIN);
    let keyed = if block.keyed || block.key.is_some() { HAS_PARENT_SUB } else { 0 };
    out.push(block.kind as u8 | origin | right_origin | keyed);
    for id in block.origin.into_iter().chain(block.right_origin) {
        write_id(id, out);
    }
    match &block.parent {
        Some(Parent::Nested(id)) => {
            out.push(0);
            write_id(*id, out);
        }
        Some(Parent::Root(name)) => {
            out.push(1);
            out.write_string(name);
        }
        None => {}
    }
    if let Some(key) = &block.key {
        out.write_string(key);
    }
}

/// Writes blocks that continue each other as one.
fn write_joined<'a>(parts: &[impl Borrow<Block<'a>>], out: &mut Vec<u8>) {
    let (first, parts) = (parts[0].borrow(), parts.iter().map(Borrow::borrow));
    write_place(first, out);
    match first.kind {
        Kind::Collected | Kind::Deleted | Kind::Values => {
            write_uint(parts.clone().map(|part| part.len).sum::<u32>().into(), out)
        }
        Kind::Text => write_uint(parts.clone().map(|part| part.content.len()).sum::<usize>() as u64, out),
        _ => {}
    }
    parts.for_each(|part| out.extend_from_slice(&part.content));
}

/// The second part of an update. Each client's ranges must be together, and in order.
pub(crate) fn append_deletions(deletions: &[Deletion], out: &mut Vec<u8>) {
    let clients = || deletions.chunk_by(|a, b| a.client == b.client);
    write_uint(clients().count() as u64, out);
    for ranges in clients() {
        write_uint(ranges[0].client.get(), out);
        write_uint(ranges.len() as u64, out);
        for range in ranges {
            write_uint(range.start.into(), out);
            write_uint((range.end - range.start).into(), out);
        }
    }
}

/// Cuts an update that the server encoded into updates of about `max_bytes`, to be sent in order.
///
/// Each client's first item is kept for the last one, so Yjs holds the others until then and applies all in one
/// transaction: an editor that saw half a document would repair it. Yjs merges what it holds for each, so keep them few.
pub fn split_update(whole: &[u8], max_bytes: usize) -> Result<Vec<Vec<u8>>, DecodeError> {
    let (mut updates, mut firsts, mut piece, mut bytes) = (Vec::new(), Vec::<Block>::new(), Stream::default(), 0);
    let deletions = each_block(whole, ANY_DEPTH, |mut block| {
        let mut rest = if firsts.last().is_some_and(|first| first.id.client == block.id.client) {
            Some(block)
        } else {
            let rest = cut(&mut block, 1);
            firsts.push(block);
            rest
        };
        while let Some(mut block) = rest {
            rest = cut(&mut block, max_bytes.saturating_sub(bytes).max(1));
            bytes += block.weight();
            piece.push(&block);
            if bytes >= max_bytes {
                updates.push(std::mem::take(&mut piece).finish(&[]));
                bytes = 0;
            }
        }
    })?;
    let (rest, mut last) = (piece.finish(&[]), Stream::default());
    each_block(&rest, ANY_DEPTH, |block| firsts.push(block))?;
    firsts.sort_by_key(|block| (Reverse(block.id.client), block.id.clock));
    firsts.iter().for_each(|block| last.push(block));
    updates.push(last.finish(&deletions));
    Ok(updates)
}

/// Cuts the block after the character or value that reaches `room` bytes, and returns the rest if there is any.
fn cut<'a>(block: &mut Block<'a>, room: usize) -> Option<Block<'a>> {
    let (clocks, _) = if block.content.len() > room { block.prefix(|_, bytes| bytes >= room) } else { (0, 0) };
    (0 < clocks && clocks < block.len).then(|| block.split_off(clocks))
}

/// One update from several that the server encoded, and that have no item in common.
pub fn join_updates(parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let (mut blocks, mut deletions) = (Vec::new(), Vec::new());
    for part in parts {
        let scanned = scan(part.as_ref(), ANY_DEPTH).expect("the server writes valid updates");
        blocks.extend(scanned.sections.into_iter().flat_map(|section| section.blocks));
        deletions.extend(scanned.deletions);
    }
    normalize(&mut deletions);
    update(&blocks, &deletions)
}

/// [`join_updates`] for two.
pub fn concat_updates(first: &[u8], second: &[u8]) -> Vec<u8> {
    join_updates(&[first, second])
}
