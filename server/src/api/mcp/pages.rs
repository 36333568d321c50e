//! Keeps a tool's result at a size that MCP clients pass to a model whole. They cut or refuse one of 50,000 characters.

use serde_json::Value;
use yfork_forks::Start;

/// Of the JSON of a page's entries.
pub const PAGE_BYTES: usize = 45_000;
/// Where a piece of a long block may end, best first.
const BREAKS: [&str; 6] = ["</tr>", "</li>", "</p>", "\n", ". ", " "];

/// Where a page of blocks begins: `after` is a block's id, or `ID@OFFSET` within a long block.
pub struct BlockCursor {
    pub start: Start,
    offset: usize,
}

impl BlockCursor {
    pub fn parse(after: Option<String>) -> Self {
        let Some(after) = after.filter(|after| !after.is_empty()) else { return Self { start: Start::Top, offset: 0 } };
        match after.rsplit_once("$@").and_then(|(id, offset)| Some((id, offset.parse().ok()?))) {
            Some((id, offset)) => Self { start: Start::At(format!("{id}$")), offset },
            None => Self { start: Start::After(after), offset: 0 },
        }
    }

    /// Cuts a page of blocks down to size. A block that is longer than a page comes in pieces, of which a search gives
    /// those from its match on.
    pub fn fit(&self, page: Value, find: Option<&str>) -> Value {
        let mut page = fit(page, "blocks", "id");
        let first = &page["blocks"][0];
        let (Some(id), Some(text)) = (first["id"].as_str(), first["block"].as_str()) else { return page };
        let offset = if matches!(&self.start, Start::At(wanted) if wanted == id) { self.offset } else { 0 };
        if offset == 0 && size(first) <= PAGE_BYTES {
            return page;
        }
        let mut start = text.floor_char_boundary(offset);
        let matched = find.and_then(|find| text[start..].to_ascii_lowercase().find(&find.to_ascii_lowercase()));
        start += matched.and_then(|at| last_break(&text[start..start + at])).unwrap_or(0);
        let end = start + piece_len(&text[start..]);
        let (piece, next) = (text[start..end].to_owned(), (end < text.len()).then(|| format!("{id}@{end}")));
        let place = format!(
            "Bytes {start} to {end} of {}. Change this block with replace, never with update. A nested find gives ids for its items and rows.",
            text.len()
        );
        (page["blocks"][0]["block"], page["blocks"][0]["piece"]) = (piece.into(), place.into());
        if let Some((next, blocks)) = next.zip(page["blocks"].as_array_mut()) {
            blocks.truncate(1);
            page["next"] = next.into();
        }
        page
    }
}

/// Drops the last entries of the page's `list` until it fits, and makes `next` the `key` of the last that stays.
pub fn fit(mut page: Value, list: &str, key: &str) -> Value {
    let Some(entries) = page[list].as_array_mut() else { return page };
    let mut used = 0;
    let too_many = entries.iter().position(|entry| {
        used += size(entry);
        used > PAGE_BYTES
    });
    if let Some(count) = too_many.map(|count| count.max(1)).filter(|count| *count < entries.len()) {
        entries.truncate(count);
        page["next"] = entries[count - 1][key].clone();
    }
    page
}

pub fn size(entry: &Value) -> usize {
    entry.to_string().len() + 1
}

/// How much of `text` fits a page once it is escaped.
fn piece_len(text: &str) -> usize {
    let mut len = text.floor_char_boundary(PAGE_BYTES);
    while size(&text[..len].into()) > PAGE_BYTES {
        len = text.floor_char_boundary(len / 10 * 9);
    }
    let half = text.floor_char_boundary(len / 2);
    if len == text.len() { len } else { last_break(&text[half..len]).map_or(len, |at| half + at) }
}

fn last_break(text: &str) -> Option<usize> {
    BREAKS.into_iter().find_map(|mark| Some(text.rfind(mark)? + mark.len()))
}
