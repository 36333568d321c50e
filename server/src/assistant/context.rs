//! What the model is shown of the document: as much as the budget allows, and the rest on request.

use std::collections::HashSet;
use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value, json};
use yfork_forks::{BlockPage, BlockView, ReadQuery, Start};

use super::tools::{FIND, READ};
use crate::common::ApiError;
use crate::service::forks::ForkHandle;

/// A longer selection is whole blocks for all that matters, and they are shown anyway.
const MAX_QUOTE_BYTES: usize = 4000;

/// Reads a fork for a model, with short ids.
pub struct Reader<'a> {
    fork: &'a ForkHandle,
    budget: usize,
    /// The latest read, which edits are made from.
    pub base: Option<String>,
}

/// The document's part of a prompt.
pub struct Context {
    pub text: String,
    /// Some of the document is left out.
    pub is_cut: bool,
    /// Some of what the instruction is about is left out.
    pub lacks_subject: bool,
}

/// The input of the reading tools.
#[derive(Deserialize)]
pub struct Lookup {
    text: Option<String>,
    after: Option<String>,
}

/// A page as the model reads it, one line of JSON a block.
struct Lines {
    page: BlockPage,
    lines: Vec<String>,
    /// The selected lines, or the cursor's, or none at the top.
    focus: Range<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(fork: &'a ForkHandle, budget: usize) -> Self {
        Self { fork, budget, base: None }
    }

    /// The blocks around the selection or the cursor. Of a long document, also its outline.
    pub async fn context(&mut self) -> Result<Context, ApiError> {
        let (Lines { page, lines, .. }, shown) = self.window().await?;
        let (more_before, more_after) =
            (shown.start > 0 || page.skips_top, shown.end < lines.len() || page.next.is_some());
        let is_cut = more_before || more_after;
        let ids: HashSet<_> = page.blocks[shown.clone()].iter().map(|block| &block.id).collect();
        let lacks_subject =
            is_cut && page.selection.as_ref().is_none_or(|it| it.blocks.iter().any(|id| !ids.contains(id)));

        let mut parts = vec![section("document", &lines[shown.clone()])];
        if is_cut {
            parts.push(cut_note(more_before, more_after));
            parts.extend(self.outline().await?);
        }
        if page.blocks[shown].iter().any(|block| block.before.is_some()) {
            parts.push(
                "Your earlier suggestions are applied here. \"before\" is a block as it was without them.".into(),
            );
        }
        parts.extend(focus_note(&page, lacks_subject));
        Ok(Context { text: parts.join("\n\n"), is_cut, lacks_subject })
    }

    /// Answers a reading tool.
    pub async fn look_up(&mut self, Lookup { text, after }: Lookup) -> Result<String, ApiError> {
        let start = after.filter(|id| !id.is_empty()).map_or(Start::Top, Start::After);
        let Lines { page, lines, .. } =
            self.read(ReadQuery { start, find: text, ..shown_whole(self.budget / 2) }).await?;
        let ending = page.next.map_or("There is no more.".into(), |next| format!("There is more after {next}."));
        Ok(format!("{}\n{ending}", section("document", &lines)))
    }

    async fn window(&mut self) -> Result<(Lines, Range<usize>), ApiError> {
        // More than will be shown, so that one side of the focus can use the room that the other leaves.
        let read = self
            .read(ReadQuery { start: Start::BeforeFocus(usize::MAX), ..up_to(self.budget.saturating_mul(2)) })
            .await?;
        // A selection says what the work is, so fewer neighbours will do.
        let spare = if read.page.selection.is_some() { self.budget / 4 } else { self.budget };
        let shown = grow(&read.lines, read.focus.clone(), self.budget, spare);
        Ok((read, shown))
    }

    async fn outline(&mut self) -> Result<Option<String>, ApiError> {
        let Lines { page, lines, .. } =
            self.read(ReadQuery { kind: Some("heading".into()), ..shown_whole(self.budget / 4) }).await?;
        let which = if page.next.is_some() { "first headings" } else { "headings" };
        Ok((!lines.is_empty()).then(|| format!("Its {which}:\n{}", section("outline", &lines))))
    }

    async fn read(&mut self, query: ReadQuery) -> Result<Lines, ApiError> {
        let page = self.fork.blocks(query).await?;
        self.base = Some(page.base.clone());
        let selected: HashSet<_> = page.selection.iter().flat_map(|selection| &selection.blocks).collect();
        let lines = page.blocks.iter().map(|block| line(block, &selected, self.budget)).collect();
        let has_cursor = |block: &BlockView| page.cursor.as_ref().is_some_and(|cursor| cursor.block == block.id);
        let in_focus = |block: &BlockView| selected.contains(&block.id) || (selected.is_empty() && has_cursor(block));
        let start = page.blocks.iter().position(in_focus).unwrap_or(0);
        let end = page.blocks.iter().rposition(in_focus).map_or(0, |last| last + 1);
        Ok(Lines { lines, focus: start..end, page })
    }
}

fn up_to(max_bytes: usize) -> ReadQuery {
    ReadQuery { max_bytes, limit: usize::MAX, short_ids: true, with_before: true, ..ReadQuery::default() }
}

/// A page whose lines take about `bytes`. It must not be trimmed afterwards: the fork would take a block's new state
/// for seen, though the model knows only an earlier one.
fn shown_whole(bytes: usize) -> ReadQuery {
    let json_bytes = bytes / 4;
    ReadQuery { limit: 1 + json_bytes / r#"{"id":"","block":""} "#.len(), ..up_to(bytes - json_bytes) }
}

/// A block's text is escaped as HTML and then as JSON, so it can end neither its line nor its section.
fn line(block: &BlockView, selected: &HashSet<&String>, max_bytes: usize) -> String {
    let html = block.block.as_str().unwrap_or_default();
    let fits = html.floor_char_boundary(max_bytes);
    let mut line = json!({"id": block.id, "block": html[..fits]});
    let is_selected = selected.contains(&block.id);
    if block.depth > 0 {
        line["depth"] = block.depth.into();
    }
    if let Some(before) = block.before.as_ref().and_then(Value::as_str).filter(|html| html.len() <= max_bytes / 2) {
        line["before"] = before.into();
    }
    if is_selected {
        line["selected"] = true.into();
    }
    // Beside a selection every block is read-only, and the prompt says so once.
    if !block.editable && (is_selected || selected.is_empty()) {
        line["readOnly"] = json!(block.reason);
    }
    if fits < html.len() {
        line["cut"] = "Only its start is shown. Change it with replace, never with update.".into();
    }
    line.to_string()
}

fn section(tag: &str, lines: &[String]) -> String {
    format!("<{tag}>\n{}\n</{tag}>", lines.join("\n"))
}

/// How many of the first lines fit. The very first always does.
fn fitting(lines: &[String], budget: usize) -> usize {
    let mut used = 0;
    let too_many = lines.iter().position(|line| {
        used += line.len();
        used > budget
    });
    too_many.map_or(lines.len(), |count| count.max(1))
}

/// As much of the focus as fits in `budget`, then up to `spare` bytes of neighbours, from both sides in turn.
fn grow(lines: &[String], focus: Range<usize>, budget: usize, spare: usize) -> Range<usize> {
    let wanted = &lines[focus.start..focus.end.max(focus.start + 1).min(lines.len())];
    let mut shown = focus.start..focus.start + fitting(wanted, budget);
    let used = lines[shown.clone()].iter().map(String::len).sum();
    let mut left = spare.min(budget.saturating_sub(used));
    let mut take = |line: Option<&String>| line.and_then(|line| left.checked_sub(line.len())).map(|rest| left = rest);
    loop {
        let later = take(lines.get(shown.end)).map(|()| shown.end += 1);
        let earlier = take(lines[..shown.start].last()).map(|()| shown.start -= 1);
        if later.or(earlier).is_none() {
            return shown;
        }
    }
}

fn cut_note(more_before: bool, more_after: bool) -> String {
    let side = match (more_before, more_after) {
        (true, true) => "before and after",
        (true, false) => "before",
        (false, _) => "after",
    };
    format!(
        "The document was cut to fit: there are more blocks {side} these. If you need them, use {READ} and {FIND} before \
         you edit, since your edit ends the work."
    )
}

fn focus_note(page: &BlockPage, lacks_subject: bool) -> Option<String> {
    // JSON leaves `<` alone, and plain text must not look like one of the prompt's sections.
    let quote = |text: &String| json!(text).to_string().replace('<', "\\u003c");
    if let Some(selection) = &page.selection {
        let rest = if lacks_subject { ", and the selection goes on beyond them" } else { "" };
        let words = selection.text.as_ref().filter(|text| !text.is_empty() && text.len() <= MAX_QUOTE_BYTES);
        let words = words.map(|text| format!(" Within them, the instruction is about this text: {}", quote(text)));
        let note =
            format!("The user selected the blocks marked \"selected\"{rest}. Change only those, or add beside them.");
        return Some(note + &words.unwrap_or_default());
    }
    let cursor = page.cursor.as_ref()?;
    let after =
        cursor.text_before.as_ref().filter(|text| !text.is_empty()).map(|text| format!(", after {}", quote(text)));
    Some(format!("The user's cursor is in block {}{}.", cursor.block, after.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(count: usize) -> Vec<String> {
        vec!["x".repeat(10); count]
    }

    #[test]
    fn grows_evenly_around_the_focus() {
        assert_eq!(grow(&lines(100), 50..51, 50, 50), 48..53);
        assert_eq!(grow(&lines(100), 50..52, 1000, 20), 49..53);
    }

    #[test]
    fn gives_one_side_what_the_other_cannot_use() {
        assert_eq!(grow(&lines(100), 0..0, 50, 50), 0..5);
        assert_eq!(grow(&lines(100), 99..100, 50, 50), 95..100);
    }

    #[test]
    fn cuts_a_focus_that_is_too_long_but_never_to_nothing() {
        assert_eq!(grow(&lines(100), 10..90, 35, 35), 10..13);
        assert_eq!(grow(&lines(100), 10..90, 5, 5), 10..11);
        assert_eq!(grow(&[], 0..0, 5, 5), 0..0);
    }
}
