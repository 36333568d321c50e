//! The strict reading of an update's bytes, before any look at the document.

use std::borrow::Cow;
use std::cmp::Reverse;

use yrs::block::{BLOCK_ITEM_JSON_REF_NUMBER, BLOCK_SKIP_REF_NUMBER, HAS_ORIGIN, HAS_PARENT_SUB, HAS_RIGHT_ORIGIN};
use yrs::types::{TYPE_REFS_XML_ELEMENT, TYPE_REFS_XML_HOOK, TYPE_REFS_XML_TEXT};
use yrs::{ClientID, ID};

use super::block::{Block, Kind, Parent};
use super::deletions::Deletion;
use super::{DecodeError, Reader, json, value};

const KIND_BITS: u8 = 0b1_1111;

/// A well-formed update.
pub(crate) struct Scanned<'a> {
    /// One for each client, the highest id first, which is the order that Yjs resolves conflicts fastest in.
    pub sections: Vec<Section<'a>>,
    pub deletions: Vec<Deletion>,
}

/// One client's part of an update.
pub(crate) struct Section<'a> {
    pub client: ClientID,
    /// Its last item, unless it has none.
    pub last: Option<ID>,
    pub blocks: SectionBlocks<'a>,
}

/// A section's blocks, in clock order and perhaps with gaps. Each is read when it is asked for, since a block takes
/// ten times as much memory as its bytes.
#[derive(Clone)]
pub(crate) struct SectionBlocks<'a> {
    reader: Reader<'a>,
    remaining: usize,
    next: ID,
    max_depth: usize,
}

impl<'a> SectionBlocks<'a> {
    fn begin(mut reader: Reader<'a>, max_depth: usize) -> Result<Self, DecodeError> {
        let (remaining, next) = (reader.count()?, read_id(&mut reader)?);
        Ok(Self { reader, remaining, next, max_depth })
    }

    fn read(&mut self) -> Result<Option<Block<'a>>, DecodeError> {
        while self.remaining > 0 {
            self.remaining -= 1;
            let (id, reader) = (self.next, &mut self.reader);
            let block = match reader.byte()? {
                BLOCK_SKIP_REF_NUMBER => {
                    self.next.clock = advance(id.clock, reader.clock()?)?;
                    continue;
                }
                0 => Block::collected(id, reader.clock()?),
                info => read_item(reader, id, info, self.max_depth)?,
            };
            if block.dependencies().any(|other| other.client == id.client && other.clock >= id.clock) {
                return Err(DecodeError::SelfReference);
            }
            self.next.clock = advance(id.clock, block.len)?;
            if block.len > 0 {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }

    /// Reads blocks for as long as `take` says that it took them. One that it declines, or that is malformed, stays
    /// the next.
    pub fn read_while<E>(&mut self, mut take: impl FnMut(&mut Block<'a>) -> Result<bool, E>) -> Result<(), E> {
        let mut ahead = self.clone();
        while let Ok(Some(block)) = &mut ahead.read()
            && take(block)?
        {
            self.clone_from(&ahead);
        }
        Ok(())
    }

    /// Hands on each block, and gives the reader of what follows the section.
    fn read_all(mut self, mut take: impl FnMut(Block<'a>)) -> Result<Reader<'a>, DecodeError> {
        while let Some(block) = self.read()? {
            take(block);
        }
        Ok(self.reader)
    }
}

impl<'a> Iterator for SectionBlocks<'a> {
    type Item = Block<'a>;

    /// [`scan`] has read these bytes once, so they hold no error.
    #[inline]
    fn next(&mut self) -> Option<Block<'a>> {
        let mut block = self.read().ok().flatten()?;
        // A collected block takes two bytes, so a row of them is the densest update that there is.
        while block.kind == Kind::Collected
            && self.remaining > 0
            && self.reader.rest().first() == Some(&0)
            && let mut ahead = self.clone()
            && let Ok(Some(next)) = ahead.read()
            && block.is_continued_by(&next)
        {
            (block.len, *self) = (block.len + next.len, ahead);
        }
        Some(block)
    }
}

pub(crate) fn scan(update: &[u8], max_depth: usize) -> Result<Scanned<'_>, DecodeError> {
    scan_rest(update, max_depth, |_| Ok(()))
}

/// Like [`scan`], but `take_first` may read off the start of each section, which is then left out and not read again.
pub(crate) fn scan_rest<'a, E: From<DecodeError>>(
    update: &'a [u8],
    max_depth: usize,
    mut take_first: impl FnMut(&mut SectionBlocks<'a>) -> Result<(), E>,
) -> Result<Scanned<'a>, E> {
    let mut reader = Reader::new(update);
    let mut sections = Vec::new();
    for _ in 0..reader.count()? {
        let (mut blocks, mut last) = (SectionBlocks::begin(reader, max_depth)?, None);
        let was_empty = blocks.remaining == 0;
        take_first(&mut blocks)?;
        reader = blocks.clone().read_all(|block| last = Some(block.last_id()))?;
        if was_empty || blocks.remaining > 0 {
            sections.push(Section { client: blocks.next.client, last, blocks });
        }
    }
    sections.sort_unstable_by_key(|section| Reverse(section.client));
    if let Some(pair) = sections.windows(2).find(|pair| pair[0].client == pair[1].client) {
        return Err(DecodeError::RepeatedClient(pair[0].client.get()).into());
    }
    let deletions = read_deletions(&mut reader)?;
    reader.finish()?;
    Ok(Scanned { sections, deletions })
}

/// Like [`scan`], for an update that the server wrote: hands on each block as it is read, and gives the deletions.
pub(crate) fn each_block<'a>(
    update: &'a [u8],
    max_depth: usize,
    mut take: impl FnMut(Block<'a>),
) -> Result<Vec<Deletion>, DecodeError> {
    let mut reader = Reader::new(update);
    for _ in 0..reader.count()? {
        reader = SectionBlocks::begin(reader, max_depth)?.read_all(&mut take)?;
    }
    read_deletions(&mut reader)
}

fn advance(clock: u32, len: u32) -> Result<u32, DecodeError> {
    clock.checked_add(len).filter(|&end| i32::try_from(end).is_ok()).ok_or(DecodeError::OutOfRange("clock"))
}

#[inline(always)]
fn read_id(reader: &mut Reader) -> Result<ID, DecodeError> {
    Ok(ID::new(reader.client()?, reader.clock()?))
}

#[inline(always)]
fn read_item<'a>(reader: &mut Reader<'a>, id: ID, info: u8, max_depth: usize) -> Result<Block<'a>, DecodeError> {
    let mut block = Block::collected(id, 1);
    block.origin = (info & HAS_ORIGIN != 0).then(|| read_id(reader)).transpose()?;
    block.right_origin = (info & HAS_RIGHT_ORIGIN != 0).then(|| read_id(reader)).transpose()?;
    if info & (HAS_ORIGIN | HAS_RIGHT_ORIGIN) == 0 {
        block.parent = Some(match reader.uint()? {
            0 => Parent::Nested(read_id(reader)?),
            1 => Parent::Root(reader.string()?.into()),
            tag => return Err(DecodeError::UnknownTag { what: "kind of parent", tag }),
        });
        block.key = (info & HAS_PARENT_SUB != 0).then(|| reader.string().map(Cow::Borrowed)).transpose()?;
    }
    read_content(reader, &mut block, info & KIND_BITS, max_depth)?;
    Ok(block)
}

#[inline(always)]
fn read_content<'a>(
    reader: &mut Reader<'a>,
    block: &mut Block<'a>,
    tag: u8,
    max_depth: usize,
) -> Result<(), DecodeError> {
    block.kind = match tag {
        1 => Kind::Deleted,
        3 => Kind::Binary,
        4 => Kind::Text,
        5 => Kind::Embed,
        6 => Kind::Format,
        7 => Kind::Type,
        8 | BLOCK_ITEM_JSON_REF_NUMBER => Kind::Values,
        9 => Kind::Subdocument,
        _ => return Err(DecodeError::UnknownTag { what: "content type", tag: tag.into() }),
    };
    if matches!(block.kind, Kind::Deleted | Kind::Values) {
        block.len = reader.clock()?;
    }
    if tag == BLOCK_ITEM_JSON_REF_NUMBER {
        block.content = read_json_values(reader, block.len, max_depth)?.into();
    } else if block.kind == Kind::Text {
        let (text, len) = reader.text()?;
        block.len = u32::try_from(len).map_err(|_| DecodeError::OutOfRange("clock"))?;
        block.content = text.into();
    } else if block.kind != Kind::Deleted {
        block.content = reader.spanning(|reader| check_content(reader, block, max_depth))?.1.into();
    }
    Ok(())
}

/// Passes over content that stays as it is encoded.
fn check_content(reader: &mut Reader, block: &Block, max_depth: usize) -> Result<(), DecodeError> {
    match block.kind {
        Kind::Collected | Kind::Deleted | Kind::Text => Ok(()),
        Kind::Binary => reader.bytes().map(drop),
        Kind::Values => (0..block.len).try_for_each(|_| value::check(reader, max_depth)),
        Kind::Embed | Kind::Format => {
            if block.kind == Kind::Format {
                reader.text()?;
            }
            match reader.bytes()? {
                b"null" | b"true" | b"{}" => Ok(()),
                text => json::check(str::from_utf8(text).map_err(|_| DecodeError::InvalidUtf8)?, max_depth),
            }
        }
        Kind::Type => match reader.byte()? {
            TYPE_REFS_XML_ELEMENT | TYPE_REFS_XML_HOOK => reader.text().map(drop),
            ..=TYPE_REFS_XML_TEXT => Ok(()),
            tag => Err(DecodeError::UnknownTag { what: "shared type", tag: tag.into() }),
        },
        Kind::Subdocument => {
            reader.string()?;
            match reader.clone().byte()? {
                value::OBJECT => value::check(reader, max_depth),
                tag => Err(DecodeError::UnknownTag { what: "type of subdocument options", tag: tag.into() }),
            }
        }
    }
}

/// Early Yjs wrote values as JSON text, which yrs misreads. They read the same as binary values.
fn read_json_values(reader: &mut Reader, count: u32, max_depth: usize) -> Result<Vec<u8>, DecodeError> {
    let mut values = Vec::new();
    for _ in 0..count {
        match reader.string()? {
            "undefined" => values.push(value::UNDEFINED),
            text => {
                json::check(text, max_depth)?;
                let parsed = serde_json::from_str(&json::well_formed(text)).map_err(|_| DecodeError::InvalidJson)?;
                value::write_json(&parsed, &mut values);
            }
        }
    }
    Ok(values)
}

fn read_deletions(reader: &mut Reader) -> Result<Vec<Deletion>, DecodeError> {
    let mut deletions = Vec::new();
    for _ in 0..reader.count()? {
        let client = reader.client()?;
        for _ in 0..reader.count()? {
            let start = reader.clock()?;
            let end = advance(start, reader.clock()?)?;
            if start < end {
                deletions.push(Deletion { client, start, end });
            }
        }
    }
    Ok(deletions)
}
