//! The `replace` operation on plain text: exact text, which may reach over several lines.

use super::judge::Judge;
use super::rows::{Row, row_of, rows_from};
use super::targets::covers;
use super::writer::{TextWriter, as_written};
use crate::error::OperationError;
use std::ops::Range;
use yfork_yjs::sequence::UnitPlace;

/// Rows as one text, in which each that is not taken away ends with `\n`.
struct Haystack {
    rows: Vec<Row>,
    text: String,
    /// For each row, the byte after it.
    ends: Vec<usize>,
}

impl Haystack {
    fn of(rows: Vec<Row>) -> Self {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for row in &rows {
            text.extend(row.text.iter().flat_map(|line| [line, "\n"]));
            ends.push(text.len());
        }
        Self { rows, text, ends }
    }

    fn start_of(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |above| self.ends[above])
    }

    fn row_at(&self, byte: usize) -> usize {
        self.ends.partition_point(|end| *end <= byte.min(self.text.len().saturating_sub(1)))
    }

    fn rows_of(&self, bytes: &Range<usize>) -> Range<usize> {
        self.row_at(bytes.start)..self.row_at(bytes.end.saturating_sub(1).max(bytes.start)) + 1
    }

    /// The rows that change when some bytes give way to a text. Without its line break, a row takes in the next.
    fn rows_changed(&self, bytes: &Range<usize>, with: &str) -> Range<usize> {
        let last = if with.is_empty() { &self.text[..bytes.start] } else { with };
        let stays_whole = !bytes.is_empty() && (last.is_empty() || last.ends_with('\n'));
        self.rows_of(&(bytes.start..bytes.end + usize::from(!stays_whole)))
    }

    fn matches(&self, find: &str) -> impl Iterator<Item = Range<usize>> {
        self.text.match_indices(find).map(|(at, found)| at..at + found.len())
    }
}

/// With an `id`, a match must begin in, end in or cross that block. With `all`, there may be several.
pub fn replace(
    writer: &mut TextWriter,
    id: Option<&str>,
    find: &str,
    with: &str,
    all: bool,
) -> Result<(), OperationError> {
    let (find, with) = (as_written(find, find), as_written(with, find));
    let (haystack, named) = match id {
        None => (Haystack::of(rows_that_may_hold(writer.judge(), &find)), None),
        Some(id) => {
            let known = writer.know(id)?;
            if known.has_changed && known.refusal.is_none() && known.text.contains(&find) {
                // The suggestion is made from what was read, so it is stale if someone has changed those words.
                let found = known.text.match_indices(&find).map(|(at, _)| at..at + find.len()).collect();
                let found = chosen(found, &known.text, Some(id), all)?;
                let text = spliced(&known.text, 0..known.text.len(), &found, &with);
                return writer.rewrite(known, Some(text));
            }
            let (row, near) = known.row.ok_or_else(|| absent(Some(id)))?;
            let (rows, named) = rows_around(writer.judge(), row, near, find.matches('\n').count());
            (Haystack::of(rows), Some(named))
        }
    };
    let found = haystack.matches(&find).filter(|at| named.is_none_or(|row| haystack.rows_of(at).contains(&row)));
    let mut found = Vec::from_iter(found);
    // The last line has no break. A writer who gives it one means that line only if nothing else fits.
    if found.len() > 1 && haystack.rows.last().is_some_and(|row| is_unbroken(writer.judge(), row)) {
        found.pop_if(|last| last.end == haystack.text.len());
    }
    let (head, tail) = common_ends(&find, &with);
    let with = &with[head..with.len() - tail];
    let changed = |at: &Range<usize>| at.start + head..at.end - tail;
    let rows_of = |at: &Range<usize>| haystack.rows_changed(at, with);
    let is_covered = |at: &Range<usize>| haystack.rows[rows_of(at)].iter().all(|row| covers(writer.judge(), row));
    let uncovered = || Err(OperationError::Invalid("\"find\" is outside the selection; edit only there".to_owned()));
    let (found, outside): (Vec<_>, Vec<_>) = found.into_iter().partition(|at| is_covered(&changed(at)));
    if found.is_empty() && !outside.is_empty() {
        return uncovered();
    }
    let found = Vec::from_iter(chosen(found, &haystack.text, id, all)?.iter().map(changed));
    // Removals that touch are one, since the first may take the line break before the second.
    let runs = found.chunk_by(|first, next| with.is_empty() && first.end == next.start);
    let found = Vec::from_iter(runs.map(|run| run[0].start..run[run.len() - 1].end));
    if !found.iter().all(is_covered) {
        return uncovered();
    }
    for group in found.chunk_by(|first, next| rows_of(next).start < rows_of(first).end) {
        let rows = rows_of(&group[0]).start..rows_of(&group[group.len() - 1]).end;
        let text = spliced(&haystack.text, haystack.start_of(rows.start)..haystack.start_of(rows.end), group, with);
        let text = (!text.is_empty()).then(|| text.strip_suffix('\n').unwrap_or(&text).to_owned());
        writer.rewrite_rows(&haystack.rows[rows], text)?;
    }
    Ok(())
}

/// Whether a row is the last of a text that does not end with a line break.
fn is_unbroken(judge: Judge, row: &Row) -> bool {
    !judge.lines().is_blank(UnitPlace::END) && row.lines.as_ref().is_none_or(|within| within.end == UnitPlace::END)
}

/// The rows from the first that can be part of a match to the last. Rows cost far more than a search of the bare text, so
/// they are made only where the longest line of `find` is.
fn rows_that_may_hold(judge: Judge, find: &str) -> Vec<Row> {
    let (lines, reach) = (judge.lines(), find.matches('\n').count());
    let (needle, top) = (find.split('\n').max_by_key(|line| line.len()).unwrap_or(find), lines.end(UnitPlace::START));
    if needle.is_empty() {
        return rows_from(judge, top).collect();
    }
    let whole = lines.passage(top..UnitPlace::END);
    let shared = [whole.text.find(needle), whole.text.rfind(needle)].into_iter().flatten();
    let mut ends = Vec::from_iter(shared.filter_map(|byte| Some(lines.end(lines.place(whole.id_at(byte)?)?))));
    for plot in judge.fork.suggestions.iter().filter_map(|it| judge.plot(it).ok()) {
        let holds = |end: &UnitPlace| row_of(judge, *end).text.is_some_and(|text| text.contains(needle));
        ends.extend(plot.lines.as_ref().map(|within| within.end).filter(holds));
        ends.extend(plot.dropped.filter(|(_, text)| text.contains(needle)).map(|(to, _)| to.above.unwrap_or(top)));
    }
    let (Some(&first), Some(&last)) = (ends.iter().min(), ends.iter().max()) else { return Vec::new() };
    // One more row, since a row that loses its line break takes in the next.
    let mut below = 0;
    let is_near = |row: &Row| {
        below += usize::from(row.text.is_some() && row.lines.as_ref().is_some_and(|within| within.start > last));
        below <= reach + 1
    };
    rows_from(judge, end_before(judge, first, reach)).take_while(is_near).collect()
}

/// The end of the shared line that is `reach` rows above another, or of the first.
fn end_before(judge: Judge, mut end: UnitPlace, reach: usize) -> UnitPlace {
    let mut passed = 0;
    while passed < reach
        && let Some(above) = row_of(judge, end).lines.and_then(|within| judge.lines().end_above(within.start))
    {
        end = above;
        passed += usize::from(row_of(judge, above).text.is_some());
    }
    end
}

/// A row with at least `reach` others on either side, and its index among them.
fn rows_around(judge: Judge, row: Row, near: UnitPlace, reach: usize) -> (Vec<Row>, usize) {
    if reach == 0 {
        return (vec![row], 0);
    }
    let (mut rows, mut named, mut below) = (Vec::new(), None, 0);
    for next in rows_from(judge, end_before(judge, near, reach)) {
        below += usize::from(named.is_some() && next.text.is_some());
        named = named.or((next.id == row.id && next.lines == row.lines).then_some(rows.len()));
        rows.push(next);
        if below == reach {
            break;
        }
    }
    (rows, named.unwrap_or(usize::MAX))
}

/// The matches that are meant. Among several in a named block, a single whole-word one is.
fn chosen(
    found: Vec<Range<usize>>,
    text: &str,
    id: Option<&str>,
    all: bool,
) -> Result<Vec<Range<usize>>, OperationError> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_whole =
        |at: &&Range<usize>| !text[..at.start].ends_with(is_in_word) && !text[at.end..].starts_with(is_in_word);
    let whole = Vec::from_iter(found.iter().filter(is_whole).cloned());
    match found.len() {
        0 => Err(absent(id)),
        count if count == 1 || all => Ok(found),
        _ if whole.len() == 1 && id.is_some() => Ok(whole),
        count => Err(OperationError::Invalid(format!(
            "\"find\" is in the {} {count} times; add the text around it",
            if id.is_some() { "block" } else { "document" }
        ))),
    }
}

fn absent(id: Option<&str>) -> OperationError {
    let place = id.map_or_else(|| "the document".to_owned(), |id| format!("the block `{id}`"));
    OperationError::Invalid(format!("\"find\" is not in {place}; copy it exactly, with its spaces and line breaks"))
}

/// How many bytes two texts have in common at their start, and at their end. Lines that only give context stay as they are.
fn common_ends(find: &str, with: &str) -> (usize, usize) {
    let bytes = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(same, _)| same.len_utf8()).sum()
    };
    let tail = bytes(&mut find.chars().rev().zip(with.chars().rev()));
    (bytes(&mut find[..find.len() - tail].chars().zip(with[..with.len() - tail].chars())), tail)
}

/// Some bytes of a text, with `with` in the place of each match.
fn spliced(text: &str, bytes: Range<usize>, found: &[Range<usize>], with: &str) -> String {
    let starts = [bytes.start].into_iter().chain(found.iter().map(|at| at.end));
    let ends = found.iter().map(|at| at.start).chain([bytes.end]);
    Vec::from_iter(starts.zip(ends).map(|(start, end)| &text[start..end])).join(with)
}
