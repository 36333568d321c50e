//! Reads a fork as lines.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use yfork_forks::{BlockPage, BlockView, CursorView, ReadQuery, SelectionView, Start};

use super::items::{BlockItem, LongBlock};
use super::line::{ItemParent, Line, fitting, most_lines};
use super::target::{LineTarget, TargetSet};
use crate::common::ApiError;
use crate::service::forks::ForkHandle;

const SCAN_PAGE_BYTES: usize = 64 << 10;
const MAX_BEGINNING_BYTES: usize = 600;
/// A fork keeps only so much of a selection's text, so one that is this long may go on.
const LONGEST_KNOWN_SELECTION: usize = 19_000;

pub struct LineReader<'a> {
    fork: &'a ForkHandle,
    /// How much of the document goes with a prompt.
    pub budget: usize,
    /// A longer block is shown by item.
    long_block_bytes: usize,
    /// A retry sees the fork without the suggestions that it is going to replace.
    hides_last_run: AtomicBool,
    /// Whether the reads so far have been of plain text.
    is_plain: AtomicBool,
    /// For an answer that cites blocks: the label that stands for each block's own id.
    labels: Option<Mutex<HashMap<String, String>>>,
}

/// One read.
pub struct LinePage {
    pub lines: Vec<Line>,
    /// Names the read, for the edits that are made from it.
    pub base: String,
    /// The id to read on from, if there is more.
    pub next: Option<String>,
    pub skips_top: bool,
    pub selection: Option<SelectionView>,
    pub cursor: Option<CursorView>,
}

/// Reads a whole document, holding one page at a time.
pub struct Scan<'r> {
    reader: &'r LineReader<'r>,
    next: Option<Start>,
    query: ReadQuery,
}

impl<'a> LineReader<'a> {
    pub fn new(fork: &'a ForkHandle, budget: usize, long_block_bytes: usize, hides_last_run: bool) -> Self {
        Self {
            fork,
            budget,
            long_block_bytes,
            hides_last_run: hides_last_run.into(),
            is_plain: false.into(),
            labels: None,
        }
    }

    /// Shows labels such as `r7$` in place of short ids, and remembers the ids that a client knows the blocks by.
    pub fn citing(self) -> Self {
        Self { labels: Some(Mutex::default()), ..self }
    }

    pub fn block_with_label(&self, label: &str) -> Option<String> {
        self.labels.as_ref()?.lock().iter().find(|(_, known)| *known == label).map(|(block, _)| block.clone())
    }

    pub fn is_plain(&self) -> bool {
        self.is_plain.load(Relaxed)
    }

    pub fn hides_last_run(&self) -> bool {
        self.hides_last_run.load(Relaxed)
    }

    /// The last run's suggestions are gone, so there is nothing more to hide.
    pub fn show_all(&self) {
        self.hides_last_run.store(false, Relaxed);
    }

    /// A page of about `max_bytes` of HTML.
    pub(super) fn query(&self, start: Start, max_bytes: usize) -> ReadQuery {
        ReadQuery {
            start,
            max_bytes,
            limit: usize::MAX,
            short_ids: self.labels.is_none(),
            with_before: true,
            at_retry_point: self.hides_last_run(),
            ..ReadQuery::default()
        }
    }

    /// A page whose lines take about `bytes`. The fork takes all that it gives for seen, so little should be left over.
    pub(super) fn query_to_show(&self, start: Start, bytes: usize) -> ReadQuery {
        ReadQuery { limit: most_lines(bytes), ..self.query(start, bytes - bytes / 4) }
    }

    /// With `before_this_prompt`, the blocks are as the run's prompt found them.
    pub fn scan(&self, before_this_prompt: bool) -> Scan<'_> {
        let mut query = self.query(Start::Top, SCAN_PAGE_BYTES);
        query.at_retry_point |= before_this_prompt;
        Scan { reader: self, next: Some(Start::Top), query }
    }

    /// A block's HTML as it is now, and the name of that read.
    pub async fn block(&self, id: &str) -> Result<Option<(String, String)>, ApiError> {
        let page = unless_gone(self.fork.blocks(self.query(Start::At(id.to_owned()), 1)).await)?;
        Ok(page
            .and_then(|page| Some((html_of(page.blocks.iter().find(|block| block.id == id)?).to_owned(), page.base))))
    }

    /// Those of the targets that are still there, and the name of the read.
    pub async fn targets(&self, targets: &[LineTarget]) -> Result<(Vec<Line>, Option<String>), ApiError> {
        let wanted = TargetSet::from_iter(targets);
        let mut blocks = Vec::from_iter(targets.iter().map(|target| &target.block));
        blocks.dedup();
        let (mut lines, mut base, mut found) = (Vec::new(), None, HashSet::new());
        for (index, block) in blocks.iter().enumerate() {
            if found.contains(*block) {
                continue;
            }
            let query = self.query(Start::At((*block).clone()), SCAN_PAGE_BYTES);
            let query = ReadQuery { limit: blocks.len() - index, ..query };
            let Some(page) = unless_gone(self.read(query, Some(&wanted)).await)? else { continue };
            let from = lines.len();
            let is_new = |line: &Line| wanted.has_block(&line.target) && !found.contains(&line.target.block);
            lines.extend(page.lines.into_iter().filter(is_new));
            found.extend(lines[from..].iter().map(|line| line.target.block.clone()));
            base = Some(page.base);
        }
        Ok((lines, base))
    }

    /// The lines that follow `after`, or those of them that hold `text`, as far as they fit half of the budget.
    pub async fn look_up(&self, text: Option<String>, after: Option<LineTarget>) -> Result<LinePage, ApiError> {
        let start = match &after {
            None => Start::Top,
            Some(LineTarget { block, item: None }) => Start::After(block.clone()),
            Some(LineTarget { block, .. }) => Start::At(block.clone()),
        };
        let mut page = self.read(ReadQuery { find: text, ..self.query_to_show(start, self.budget / 2) }, None).await?;
        if let Some(LineTarget { block, item: Some(last) }) = &after {
            let is_later = |item: &BlockItem| item.path > last.path;
            page.lines.retain(|line| line.target.block != *block || line.target.item.as_ref().is_some_and(is_later));
        }
        let count = fitting(&page.lines, self.budget / 2);
        if count < page.lines.len() {
            page.lines.truncate(count);
            page.next = page.lines.last().map(|line| line.id.clone());
        }
        Ok(page)
    }

    /// Of a block that has items in `chosen`, only those are given, however long it is.
    pub(super) async fn read(&self, query: ReadQuery, chosen: Option<&TargetSet>) -> Result<LinePage, ApiError> {
        let needle = query.find.as_deref().map(str::to_lowercase);
        let BlockPage { blocks, base, next, selection, cursor, skips_top, is_plain } = self.fork.blocks(query).await?;
        self.is_plain.store(is_plain, Relaxed);
        let selected: HashSet<_> = selection.iter().flat_map(|selection| &selection.blocks).collect();
        // A selected JSON value holds the blocks inside it.
        let is_selected =
            |it: &BlockView| selected.contains(&it.id) || (it.path.is_some() && it.editable && selection.is_some());
        let mut lines = Vec::new();
        for block in &blocks {
            let mut own = self.lines_of(block, is_selected(block), selection.is_some(), chosen);
            if let Some(selection) = selection.as_ref().filter(|it| it.blocks.first() == Some(&block.id)) {
                narrow_selection(&mut own, selection);
            }
            if let Some(cursor) = cursor.as_ref().filter(|cursor| cursor.block == block.id) {
                let before = cursor.text_before.as_deref().unwrap_or_default();
                let at = lines_holding(&own, before, "").map_or(0, |lines| lines.start);
                own.get_mut(at).into_iter().for_each(|line| line.has_cursor = true);
            }
            // A phrase that runs from one item into the next is in none, and then all are given.
            let matches =
                |line: &Line| needle.as_ref().is_none_or(|needle| line.text().to_lowercase().contains(needle));
            if own.len() > 1 && own.iter().any(matches) {
                own.retain(matches);
            }
            lines.append(&mut own);
        }
        Ok(LinePage { lines, base, next, skips_top, selection, cursor })
    }

    fn lines_of(
        &self,
        block: &BlockView,
        is_selected: bool,
        has_selection: bool,
        chosen: Option<&TargetSet>,
    ) -> Vec<Line> {
        let html = html_of(block);
        let line = |item: Option<BlockItem>, html: &str| {
            let (target, fits) = (LineTarget { block: block.id.clone(), item }, html.floor_char_boundary(self.budget));
            Line {
                id: self.label_of(&block.id).unwrap_or_else(|| target.id()),
                target,
                html: html[..fits].to_owned(),
                path: block.path.clone(),
                is_plain: self.is_plain(),
                is_cut: fits < html.len(),
                before: None,
                depth: block.depth,
                is_selected,
                has_cursor: false,
                is_editable: block.editable,
                // Beside a selection every block is read-only, and the prompt says so once.
                read_only: block.reason.clone().filter(|_| is_selected || !has_selection),
                item_of: None,
            }
        };
        let chosen = chosen.and_then(|chosen| chosen.items_of(&block.id));
        let mut long = LongBlock::new(html);
        let all = if block.path.is_some() || self.is_plain() { Vec::new() } else { long.items(self.long_block_bytes) };
        let unsuggested = block.before.as_ref().and_then(|it| it.as_str());
        if all.is_empty() && chosen.is_none() {
            let before = unsuggested.filter(|it| it.len() <= self.long_block_bytes);
            return vec![Line { before: before.map(str::to_owned), ..line(None, html) }];
        }
        let first_end = all.first().map_or(html.len(), |(_, range)| range.end).min(MAX_BEGINNING_BYTES);
        let beginning = html[..html.floor_char_boundary(first_end)].to_owned();
        let parent = Arc::new(ItemParent { beginning, item_count: all.len() });
        let items = chosen.map_or(all, |chosen| long.follow(chosen, unsuggested));
        let lines = items.into_iter().map(|(item, range)| line(Some(item), &html[range]));
        lines.map(|line| Line { item_of: Some(parent.clone()), ..line }).collect()
    }

    fn label_of(&self, block: &str) -> Option<String> {
        let mut labels = self.labels.as_ref()?.lock();
        let number = labels.len() + 1;
        Some(labels.entry(block.to_owned()).or_insert_with(|| format!("r{number}$")).clone())
    }
}

impl Scan<'_> {
    /// The next page's lines, and the name of that read. A block with items in `chosen` gives only those.
    pub async fn next(&mut self, chosen: Option<&TargetSet>) -> Result<Option<LinePage>, ApiError> {
        let Some(start) = self.next.take() else { return Ok(None) };
        let page = self.reader.read(ReadQuery { start, ..self.query.clone() }, chosen).await?;
        self.next = page.next.clone().map(Start::After);
        Ok(Some(page))
    }
}

fn html_of(block: &BlockView) -> &str {
    block.block.as_str().unwrap_or_default()
}

fn unless_gone<T>(read: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match read {
        Err(error) if error.code == "unknown_block" => Ok(None),
        read => read.map(Some),
    }
}

/// Of the first selected block's items, leaves only those selected that the range touches.
fn narrow_selection(lines: &mut [Line], SelectionView { blocks, text, place, .. }: &SelectionView) {
    let Some((text, place)) = text.as_ref().zip(place.as_ref()) else { return };
    let goes_on = blocks.len() > 1 || text.len() >= LONGEST_KNOWN_SELECTION;
    let within = if goes_on { text.lines().next().unwrap_or_default() } else { text };
    let Some(touched) = lines_holding(lines, &place.text_before, within) else { return };
    for (at, line) in lines.iter_mut().enumerate() {
        line.is_selected = at >= touched.start && (goes_on || at < touched.end);
    }
}

/// The items that hold `text` where it follows `before`. White space is ignored, since items lack what is between them.
fn lines_holding(lines: &[Line], before: &str, text: &str) -> Option<Range<usize>> {
    if lines.len() < 2 {
        return None;
    }
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    let (before, text, mut all) = (squeezed(before), squeezed(text), String::new());
    let ends = Vec::from_iter(lines.iter().map(|line| {
        all.push_str(&squeezed(&line.text()));
        all.len()
    }));
    let start = all.find(&format!("{before}{text}"))? + before.len();
    let last = ends.partition_point(|end| *end < start + text.len());
    Some(ends.partition_point(|end| *end <= start).min(last)..last + 1)
}
