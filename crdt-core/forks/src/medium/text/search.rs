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
        None => (Haystack::of(rows_from(writer.judge(), writer.judge().lines().end(UnitPlace::START)).collect()), None),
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
    let (head, tail) = common_ends(&find, &with);
    let with = &with[head..with.len() - tail];
    let changed = |at: &Range<usize>| at.start + head..at.end - tail;
    let is_covered = |at: &Range<usize>| {
        haystack.rows[haystack.rows_changed(&changed(at), with)].iter().all(|row| covers(writer.judge(), row))
    };
    let (found, outside): (Vec<_>, Vec<_>) = found.partition(is_covered);
    if found.is_empty() && !outside.is_empty() {
        return Err(OperationError::Invalid("\"find\" is outside the selection; edit only there".to_owned()));
    }
    let found = Vec::from_iter(chosen(found, &haystack.text, id, all)?.iter().map(changed));
    let rows_of = |at: &Range<usize>| haystack.rows_changed(at, with);
    for group in found.chunk_by(|first, next| rows_of(next).start < rows_of(first).end) {
        let rows = rows_of(&group[0]).start..rows_of(&group[group.len() - 1]).end;
        let text = spliced(&haystack.text, haystack.start_of(rows.start)..haystack.start_of(rows.end), group, with);
        let text = (!text.is_empty()).then(|| text.strip_suffix('\n').unwrap_or(&text).to_owned());
        writer.rewrite_rows(&haystack.rows[rows], text)?;
    }
    Ok(())
}

/// A row with at least `reach` others on either side, and its index among them.
fn rows_around(judge: Judge, row: Row, near: UnitPlace, reach: usize) -> (Vec<Row>, usize) {
    if reach == 0 {
        return (vec![row], 0);
    }
    let (mut first, mut passed) = (near, 0);
    while passed < reach
        && let Some(above) = row_of(judge, first).lines.and_then(|within| judge.lines().end_above(within.start))
    {
        first = above;
        passed += usize::from(row_of(judge, above).text.is_some());
    }
    let (mut rows, mut named, mut below) = (Vec::new(), None, 0);
    for next in rows_from(judge, first) {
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
