//! Comments on plain text, and suggestions by hand. Typing never copies a line's items, so words need no mapping.

use super::focus::place;
use super::judge::Judge;
use super::root::PlainText;
use super::rows::rows_from;
use super::targets::KnownLines;
use super::writer::{TextWriter, as_written};
use crate::api::{ItemRange, TextSelection};
use crate::change::{edits_in_bytes, with_edits};
use crate::error::{ForkError, OperationError};
use crate::fork::{BlockRead, CommentPlace, CommentSubject, OpenFork, Passage, public_id};
use crate::items::ItemId;
use crate::medium::comments::Commentable;
use crate::operations::WriteOptions;
use crate::shared::LineCopy;
use std::ops::Range;
use yfork_yjs::sequence::UnitPlace;

/// A block, or a phrase in it: in the shared text, or else in what is suggested for it.
pub fn about_lines(known: KnownLines, find: Option<&str>) -> Result<CommentSubject, OperationError> {
    let element = known.seen.as_ref().map(|seen| seen.line);
    let whole = CommentSubject { block: Some(known.id.clone()), element, ..CommentSubject::default() };
    let Some(find) = find else { return Ok(whole) };
    match known.seen.as_ref().map_or(Err(0), |seen| passage_of(seen).at_phrase(find)) {
        Ok(passage) => Ok(CommentSubject::of_words(known.id, &[passage])),
        Err(0) if known.text.contains(find) => {
            Ok(CommentSubject { change: known.earlier.last().cloned(), ..whole }.quoting(find, Vec::new()))
        }
        Err(count) => Err(OperationError::not_found_once(&known.id, count)),
    }
}

fn passage_of(lines: &LineCopy) -> Passage {
    Passage::of_runs(lines.line, &lines.to_runs())
}

fn selected(
    text: &PlainText,
    TextSelection { anchor, head }: &TextSelection,
    fork: &OpenFork,
) -> Result<Range<UnitPlace>, ForkError> {
    let invalid = |cause: &str| ForkError::InvalidSelection(cause.to_owned());
    let find = |json| {
        place(json, &fork.root.fragment, text.lines())?
            .ok_or_else(|| invalid("its text has not reached the server yet"))
    };
    let (anchor, head) = (find(anchor)?, find(head)?);
    if anchor == head { Err(invalid("it holds no text")) } else { Ok(anchor.min(head)..anchor.max(head)) }
}

/// The end of a subject's shared line, which an accept may have written since.
fn line_of(text: &PlainText, subject: &CommentSubject, fork: &OpenFork) -> Option<UnitPlace> {
    let id = subject.block.as_deref()?;
    let read = fork.reads.states(id).last().map(|read: &BlockRead| read.block);
    read.into_iter().chain(subject.element).chain(ItemId::parse(id)).find_map(|line| text.lines().end_of(line))
}

fn has_all_words(text: &PlainText, subject: &CommentSubject) -> bool {
    !subject.words.is_empty() && subject.words.iter().all(|word| text.lines().live(*word).is_some())
}

impl Commentable for PlainText<'_> {
    fn about_selection(&self, selection: &TextSelection, fork: &OpenFork) -> Result<CommentSubject, ForkError> {
        let (lines, selected) = (self.lines(), selected(self, selection, fork)?);
        let line = lines.id(lines.end(selected.start));
        Ok(CommentSubject::of_words(line.spell(), &[Passage::of_runs(line, &lines.runs(selected))]))
    }

    fn replace_selection(
        &self,
        selection: &TextSelection,
        text: &str,
        fork: &mut OpenFork,
        options: WriteOptions,
    ) -> Result<(), ForkError> {
        let (lines, selected, judge) = (self.lines(), selected(self, selection, fork)?, Judge { text: self, fork });
        let from_first = rows_from(judge, lines.end(selected.start)).skip_while(|row| row.lines.is_none());
        let mut rows =
            Vec::from_iter(from_first.take_while(|row| row.lines.as_ref().is_none_or(|it| it.start <= selected.end)));
        rows.truncate(rows.iter().rposition(|row| row.lines.is_some()).map_or(0, |last| last + 1));
        let shared =
            rows.iter().map(|row| row.lines.clone().filter(|_| row.text.is_some())).collect::<Option<Vec<_>>>();
        let within = shared
            .and_then(|all| Some(all.first()?.start..all.last()?.end))
            .ok_or_else(OperationError::already_changed)?;
        let (end, pending) = (lines.break_of(within.end), judge.pending_in(within.clone()));
        let mut edits = Vec::from_iter(pending.iter().flat_map(|(_, plot)| plot.edits.iter().cloned()));
        if edits.iter().any(|(at, _)| at.start < selected.end && selected.start < at.end) {
            return Err(OperationError::already_changed().into());
        }
        // The text's last line break stays, and so is not written again.
        let text = as_written(text, "");
        let text = text.strip_suffix('\n').filter(|_| selected.end > end).unwrap_or(&text);
        edits.push((selected.start.min(end)..selected.end.min(end), text));
        edits.sort_by_key(|(at, _)| (at.start, at.end));
        let before = lines.text(within.start..end);
        let after = with_edits(&before, 0..before.len(), &edits_in_bytes(within.start, edits.into_iter(), lines));
        Ok(TextWriter::new(fork, self, options).rewrite_rows(&rows, Some(after))?)
    }

    fn places(&self, subjects: &[&CommentSubject], fork: &OpenFork) -> Vec<CommentPlace> {
        let lines = self.lines();
        let place = |subject: &&CommentSubject| {
            let words = Vec::from_iter(subject.words.iter().filter_map(|word| lines.live(*word)));
            let is_suggested = subject.block.as_ref().is_some_and(|id| fork.suggestions.placing(id).is_some());
            let end = words.first().map(|first| lines.end(*first)).or_else(|| line_of(self, subject, fork));
            let watched = end.into_iter().chain(words.last().map(|last| lines.end(*last)));
            watched.for_each(|end| self.common.watchers.borrow_mut().watch(&fork.id, lines.id(end)));
            let ends = words.first().copied().zip(words.last().copied());
            let ends = ends.or_else(|| {
                end.filter(|end| !lines.is_blank(*end)).and_then(|end| Some((lines.start(end), lines.before(end)?)))
            });
            let id = end.filter(|_| !is_suggested).map(|end| lines.id(end).spell()).or_else(|| subject.block.clone());
            CommentPlace {
                is_outdated: words.len() < subject.words.len() || (id.is_some() && end.is_none() && !is_suggested),
                block: id.as_deref().map(public_id),
                range: ends.map(|(first, last)| ItemRange { first: lines.id(first), last: lines.id(last) }),
            }
        };
        subjects.iter().map(place).collect()
    }

    fn anchor_comments(&self, fork: &mut OpenFork) {
        let mut comments = std::mem::take(&mut fork.comments);
        comments.revise_subjects(|subject| {
            let end = line_of(self, subject, fork).filter(|_| !has_all_words(self, subject));
            let line = end.map(|end| passage_of(&self.lines().passage(end..end)));
            if let Some(passage) = line.zip(subject.quote.as_ref()).and_then(|(line, quote)| line.at_phrase(quote).ok())
            {
                subject.words = passage.items().collect();
            }
        });
        fork.comments = comments;
    }

    fn forget_removed_quotes(&self, fork: &mut OpenFork) {
        fork.comments.revise_subjects(|subject| {
            if !has_all_words(self, subject) {
                subject.quote = None;
            }
        });
    }
}
