//! What goes with a prompt: the whole document if it fits, and otherwise the place that the request is about.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::json;
use yfork_forks::{ReadQuery, SelectionPlace, SelectionView, Start};

use super::line::{Line, fitting, prompt_json, section};
use super::reader::{LinePage, LineReader};
use super::related;
use crate::common::ApiError;

/// A longer selection is not quoted, since the model is shown its blocks anyway.
const MAX_QUOTE_BYTES: usize = 4000;

/// What helps to choose the blocks of a long document, beside the selection and the cursor.
#[derive(Clone, Copy)]
pub enum ExcerptFocus<'a> {
    Top,
    End,
    /// The words of an instruction.
    Instruction(&'a str),
    /// The words of a question, whose one call cannot look anything up.
    Question(&'a str),
}

pub struct Excerpt {
    /// The document's part of the prompt.
    pub text: String,
    /// The blocks around the focus, in order.
    pub window: Vec<Line>,
    /// The outline and the related blocks.
    pub others: Vec<Line>,
    pub base: String,
    pub has_selection: bool,
    /// Some of the document is left out.
    pub is_cut: bool,
    /// Some of the subject is left out. That is the selection, or without one the whole document.
    pub lacks_subject: bool,
    /// The size of what is shown of the subject.
    pub subject_bytes: usize,
}

impl Excerpt {
    pub async fn read(reader: &LineReader<'_>, focus: ExcerptFocus<'_>) -> Result<Self, ApiError> {
        let (page, shown) = window(reader, focus).await?;
        let has_selection = page.selection.is_some();
        let more_before = shown.start > 0 || page.skips_top;
        let more_after = shown.end < page.lines.len() || page.next.is_some();
        let is_cut = more_before || more_after;
        let lacks_subject = is_cut && !shows_selection(&page, &shown);
        let window = page.lines[shown].to_vec();

        let (mut parts, mut others) = (vec![section("document", &window)], Vec::new());
        if is_cut {
            parts.push(cut_note(more_before, more_after));
            let headings =
                ReadQuery { kind: Some("heading".into()), ..reader.query_to_show(Start::Top, reader.budget / 4) };
            let outline = reader.read(headings, None).await?;
            let which = if outline.next.is_some() { "first headings" } else { "headings" };
            let related = match focus {
                ExcerptFocus::Question(words) => related::find(reader, words, &window, reader.budget / 2).await?,
                ExcerptFocus::Instruction(words) if !has_selection => {
                    related::find(reader, words, &window, reader.budget / 8).await?
                }
                _ => Vec::new(),
            };
            let lists = [
                (format!("Its {which}"), "outline", outline.lines),
                ("Blocks elsewhere that share words with the request".into(), "related", related),
            ];
            for (title, tag, mut lines) in lists.into_iter().filter(|(.., lines)| !lines.is_empty()) {
                parts.push(format!("{title}:\n{}", section(tag, &lines)));
                others.append(&mut lines);
            }
        }
        if window.iter().any(|line| line.before.is_some()) {
            parts.push(
                "Your earlier suggestions are applied here. \"before\" is a block as it was without them.".into(),
            );
        }
        parts
            .extend(page.selection.as_ref().map(|it| selection_note(it, lacks_subject)).or_else(|| cursor_note(&page)));
        let subject_bytes = window.iter().filter(|line| line.is_selected || !has_selection).map(Line::size).sum();
        let text = parts.join("\n\n");
        Ok(Self { text, window, others, base: page.base, has_selection, is_cut, lacks_subject, subject_bytes })
    }
}

/// A page around the focus, and which of its lines to show.
async fn window(reader: &LineReader<'_>, focus: ExcerptFocus<'_>) -> Result<(LinePage, Range<usize>), ApiError> {
    // More than will be shown, so that one side of the focus can use the room that the other leaves.
    let query = reader.query(Start::BeforeFocus(usize::MAX), reader.budget.saturating_mul(2));
    let mut page = reader.read(query, None).await?;
    let has_selection = page.selection.is_some();
    let in_focus = |line: &Line| if has_selection { line.is_selected } else { line.has_cursor };
    let start = page.lines.iter().position(in_focus);
    let mut focused = start.zip(page.lines.iter().rposition(in_focus)).map_or(0..0, |(first, last)| first..last + 1);
    if start.is_none() && matches!(focus, ExcerptFocus::End) {
        read_to_end(reader, &mut page).await?;
        focused = page.lines.len().saturating_sub(1)..page.lines.len();
    }
    // A selection says what the work is, so fewer neighbours will do.
    let spare = if has_selection { reader.budget / 4 } else { reader.budget };
    let shown = grow(&page.lines, focused, reader.budget, spare);
    Ok((page, shown))
}

/// Leaves `page` with the document's last lines.
async fn read_to_end(reader: &LineReader<'_>, page: &mut LinePage) -> Result<(), ApiError> {
    let mut kept = 0;
    while let Some(next) = page.next.take() {
        let mut later = reader.read(reader.query(Start::After(next), reader.budget.saturating_mul(2)), None).await?;
        page.skips_top |= page.lines.drain(..kept).len() > 0;
        kept = page.lines.len();
        page.lines.append(&mut later.lines);
        (page.next, page.base) = (later.next, later.base);
    }
    Ok(())
}

/// Whether there is a selection, and all of it is among the lines that are shown.
fn shows_selection(page: &LinePage, shown: &Range<usize>) -> bool {
    let Some(selection) = &page.selection else { return false };
    let read: HashSet<_> = page.lines.iter().map(|line| &line.target.block).collect();
    let is_all_read = page.next.is_none() || selection.blocks.last().is_none_or(|last| read.contains(last));
    is_all_read && page.lines.iter().enumerate().all(|(at, line)| !line.is_selected || shown.contains(&at))
}

/// As much of the focus as fits in `budget`, then up to `spare` bytes of neighbours, from each side by turns.
fn grow(lines: &[Line], focus: Range<usize>, budget: usize, spare: usize) -> Range<usize> {
    let wanted = &lines[focus.start..focus.end.max(focus.start + 1).min(lines.len())];
    let mut shown = focus.start..focus.start + fitting(wanted, budget);
    let used = lines[shown.clone()].iter().map(Line::size).sum();
    let mut left = spare.min(budget.saturating_sub(used));
    let mut take = |line: Option<&Line>| line.and_then(|line| left.checked_sub(line.size())).map(|rest| left = rest);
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
    format!("The document was cut to fit: there are more blocks {side} these.")
}

/// Plain text as a JSON string for a prompt.
pub fn quote(text: &str) -> String {
    prompt_json(&json!(text))
}

fn selection_note(selection: &SelectionView, goes_on: bool) -> String {
    let rest = if goes_on { ", and the selection goes on beyond them" } else { "" };
    let mut note =
        format!("The user selected the blocks marked \"selected\"{rest}. Only those can be changed, or added beside.");
    let words = selection.text.as_ref().filter(|text| !text.is_empty() && text.len() <= MAX_QUOTE_BYTES);
    match (&selection.place, words) {
        (Some(SelectionPlace { cells: Some([from, to]), .. }), _) if from != to => {
            let (left, right) = (from[1].min(to[1]), from[1].max(to[1]));
            note += &format!(
                " Within the table, the request is about the cells in rows {} to {} and columns {left} to {right}, \
                 counting from 1. Leave the other cells as they are.",
                from[0], to[0],
            );
        }
        (place, Some(words)) => {
            note += &format!(" Within them, the request is about this text: {}", quote(words));
            note.extend(place.as_ref().map(place_note));
        }
        (_, None) => {}
    }
    note
}

fn place_note(SelectionPlace { text_before, occurrence, cells }: &SelectionPlace) -> String {
    let cell = cells.map(|[[row, column], _]| format!(", in row {row} and column {column}")).unwrap_or_default();
    let after = if text_before.is_empty() { "at its start".into() } else { format!("after {}", quote(text_before)) };
    format!(". It is occurrence {occurrence} of that text in its block{cell}, {after}.")
}

fn cursor_note(page: &LinePage) -> Option<String> {
    let (cursor, line) = (page.cursor.as_ref()?, page.lines.iter().find(|line| line.has_cursor)?);
    let after =
        cursor.text_before.as_ref().filter(|text| !text.is_empty()).map(|text| format!(", after {}", quote(text)));
    Some(format!("The user's cursor is in block {}{}.", line.id, after.unwrap_or_default()))
}
