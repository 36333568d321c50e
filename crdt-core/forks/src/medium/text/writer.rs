//! Turns one operation on plain text into suggestions. Everything here is provisional until the call commits it.

use super::judge::{Judge, splice_of};
use super::root::PlainText;
use super::rows::Row;
use super::targets::{KnownLines, drop_beside, drop_by, know, know_row};
use crate::change::{Action, Change, LineHunk, Splice, growing_edits, hunks, with_line_feeds, word_edits};
use crate::error::OperationError;
use crate::fork::{MAX_SUGGESTIONS, OpenFork, Suggestion};
use crate::items::ItemId;
use crate::layout::random_id;
use crate::operations::{Position, WriteOptions};
use crate::shared::{LAST_LINE, LineCopy};
use rand::SeedableRng;
use rand::rngs::StdRng;
use yfork_yjs::sequence::UnitPlace;

/// Applies one operation, whole or as far as it has arrived.
pub struct TextWriter<'a> {
    fork: &'a mut OpenFork,
    text: &'a PlainText<'a>,
    options: WriteOptions,
    rng: StdRng,
    /// The suggestions that the operation has replaced.
    replaced: Vec<Suggestion>,
}

/// A writer's text with `\n` for every line break. A lone `\r` counts as one, unless it was in what the writer read.
pub fn as_written(source: &str, read: &str) -> String {
    let text = with_line_feeds(source);
    if read.contains('\r') { text } else { text.replace('\r', "\n") }
}

/// Like [`as_written`] for whole lines. A break at the end closes the last line, and does not begin another.
pub fn as_lines(source: &str, read: &str) -> String {
    let mut text = as_written(source, read);
    text.truncate(text.len() - usize::from(text.ends_with('\n') && !read.ends_with('\n')));
    text
}

impl<'a> TextWriter<'a> {
    pub fn new(fork: &'a mut OpenFork, text: &'a PlainText<'a>, options: WriteOptions) -> Self {
        // A fork that is over its budget may still take back what it has.
        let options = WriteOptions { max_weight: options.max_weight.max(fork.weight()), ..options };
        Self { fork, text, rng: StdRng::seed_from_u64(options.seed), options, replaced: Vec::new() }
    }

    pub fn judge(&self) -> Judge<'_> {
        Judge { text: self.text, fork: self.fork }
    }

    pub fn know(&self, id: &str) -> Result<KnownLines, OperationError> {
        know(self.judge(), id, self.options.base)
    }

    fn know_whole(&self, id: &str) -> Result<KnownLines, OperationError> {
        let mut known = self.know(id)?;
        known.refusal.take().map_or(Ok(known), Err)
    }

    pub fn update(&mut self, id: &str, source: &str) -> Result<(), OperationError> {
        let known = self.know_whole(id)?;
        let text = as_lines(source, &known.text);
        let Some(seen) = known.seen.clone().filter(|_| self.options.is_unfinished) else {
            return self.rewrite(known, Some(text));
        };
        let edits = growing_edits(&seen.text, &text);
        if edits.is_empty() {
            return Ok(());
        }
        self.withdraw(&known.earlier);
        self.suggest(Splice::Rewrite { seen, edits }, Some(known.id)).map(drop)
    }

    /// Adds lines, after the block `last` if the call has added one here. Gives the new block.
    pub fn add(
        &mut self,
        reference: &str,
        side: Position,
        last: Option<&String>,
        sources: &[String],
    ) -> Result<String, OperationError> {
        let text = Vec::from_iter(sources.iter().map(|source| as_lines(source, ""))).join("\n");
        let dropped = match last.and_then(|block| self.know(block).ok()) {
            Some(earlier) => drop_beside(self.judge(), &earlier, Position::After, text),
            None => drop_beside(self.judge(), &self.know(reference)?, side, text),
        };
        self.suggest(Splice::Insert(dropped?), None)
    }

    pub fn delete(&mut self, id: &str) -> Result<(), OperationError> {
        self.rewrite(self.know_whole(id)?, None)
    }

    pub fn relocate(&mut self, id: &str, reference: &str, side: Position) -> Result<(), OperationError> {
        let (known, beside) = (self.know_whole(id)?, self.know(reference)?);
        if known.id == beside.id {
            return Err(OperationError::Invalid("a block cannot be moved beside itself".to_owned()));
        }
        let dropped = drop_beside(self.judge(), &beside, side, known.text)?;
        let from = known.seen.or_else(|| self.placed(&known.id)?.seen().cloned()).filter(|seen| !is_void(seen));
        self.withdraw(&known.earlier);
        let splice = from.map_or_else(|| Splice::Insert(dropped.clone()), |from| Splice::Move(from, dropped.clone()));
        self.suggest(splice, Some(known.id)).map(drop)
    }

    /// Proposes that a block read as `text`, or with none that it go.
    pub fn rewrite(&mut self, known: KnownLines, text: Option<String>) -> Result<(), OperationError> {
        let is_shared = |seen: &LineCopy| text.as_deref() == Some(&with_line_feeds(&seen.text));
        // Writing lines as they are in the shared document takes back what was suggested for them.
        if text.as_ref() == Some(&known.text) && !known.seen.as_ref().is_some_and(is_shared) {
            return Ok(());
        }
        let placed = self.placed(&known.id).filter(|_| known.seen.is_none()).cloned();
        self.withdraw(&known.earlier);
        match (known.seen, placed, text) {
            (Some(seen), _, Some(text)) => self.suggest_hunks(&seen, &text, Some(known.id)),
            (Some(seen), _, None) | (None, Some(Splice::Move(seen, _)), None) if !is_void(&seen) => {
                self.suggest(Splice::Remove(seen), None).map(drop)
            }
            (None, Some(mut splice), Some(text)) => {
                splice.dropped_mut().into_iter().for_each(|dropped| dropped.text.clone_from(&text));
                self.suggest(splice, Some(known.id)).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Like [`Self::rewrite`], for rows that follow one another.
    pub fn rewrite_rows(&mut self, rows: &[Row], text: Option<String>) -> Result<(), OperationError> {
        let Some(first) = rows.first() else { return Ok(()) };
        let splices = rows.iter().flat_map(|row| &row.suggestions);
        let mut splices = splices.filter_map(|id| splice_of(self.fork.suggestions.get(id)?));
        if rows.len() > 1 && splices.any(|splice| matches!(splice, Splice::Move(..))) {
            let cause = "\"find\" reaches across lines that are to be moved; change each block by itself";
            return Err(OperationError::Invalid(cause.to_owned()));
        }
        drop(splices);
        let shared = rows.iter().filter_map(|row| row.lines.clone()).reduce(|all, next| all.start..next.end);
        let suggestions = rows.iter().flat_map(|row| row.suggestions.iter().cloned()).collect();
        let whole = Vec::from_iter(rows.iter().filter_map(|row| row.text.as_deref())).join("\n");
        let named = rows.iter().find(|row| row.lines.is_some()).unwrap_or(first);
        let row = Row { id: named.id.clone(), text: Some(whole), lines: shared, suggestions };
        self.rewrite(know_row(self.judge(), row, UnitPlace::END), text)
    }

    fn placed(&self, block: &str) -> Option<&Splice> {
        splice_of(self.fork.suggestions.placing(block)?)
    }

    fn withdraw(&mut self, ids: &[String]) {
        for id in ids {
            self.replaced.extend(self.fork.suggestions.get(id).filter(|it| !it.amended.is_empty()).cloned());
            self.fork.suggestions.remove(id, None);
        }
    }

    /// One suggestion for each hunk. `name` is what the writer calls these lines.
    fn suggest_hunks(&mut self, seen: &LineCopy, text: &str, mut name: Option<String>) -> Result<(), OperationError> {
        // Text in an empty last line adds no line break.
        if is_void(seen) && !text.is_empty() {
            let edits = word_edits("", 0..0, text);
            return self.suggest(Splice::Rewrite { seen: seen.clone(), edits }, None).map(drop);
        }
        for hunk in hunks(seen, text) {
            let (splice, name) = match hunk {
                LineHunk::Rewrite(seen, edits) => (Splice::Rewrite { seen, edits }, name.take()),
                LineHunk::Remove(seen) => (Splice::Remove(seen), None),
                LineHunk::Insert(above, text) => {
                    let side = if above.is_some() { Position::After } else { Position::Before };
                    (Splice::Insert(drop_by(self.judge(), above.as_ref().unwrap_or(seen), side, text)), None)
                }
            };
            self.suggest(splice, name)?;
        }
        Ok(())
    }

    /// Gives the id of its block.
    fn suggest(&mut self, splice: Splice, name: Option<String>) -> Result<String, OperationError> {
        if self.fork.suggestions.is_full() {
            return Err(OperationError::TooMany(MAX_SUGGESTIONS));
        }
        let Some(mut suggestion) = suggestion_of(splice, name, &mut self.rng) else { return Ok(String::new()) };
        suggestion.set_writing(self.options.is_unfinished);
        self.replaced.iter().for_each(|earlier| suggestion.inherit_amendments(earlier, self.fork.schema.get()));
        let block = suggestion.block.clone();
        self.fork.suggestions.insert(suggestion);
        if self.fork.weight() > self.options.max_weight { Err(OperationError::Full) } else { Ok(block) }
    }
}

/// A suggestion for one hunk. A block of its own keeps `name`, unless that is the id of a line which stays.
pub fn suggestion_of(splice: Splice, name: Option<String>, rng: &mut StdRng) -> Option<Suggestion> {
    let (id, spare) = (random_id(rng), random_id(rng));
    let block = match splice.seen().filter(|_| !splice.has_own_block()) {
        Some(seen) => seen.line.spell(),
        None => {
            name.filter(|name| matches!(splice, Splice::Move(..)) || ItemId::parse(name).is_none()).unwrap_or(spare)
        }
    };
    Suggestion::new(id, block, vec![Change::only(Action::Lines(Box::new(splice)))])
}

/// Whether this is the empty line after the last line break, or an empty text.
fn is_void(seen: &LineCopy) -> bool {
    seen.line == LAST_LINE && seen.text.is_empty()
}
