//! What a reviewer sees of changes of plain text, and does to them short of accepting.

use super::judge::{Judge, splice_of};
use super::root::PlainText;
use super::writer::{as_lines, as_written, suggestion_of};
use crate::api::{ChangeView, Status, SuggestionView};
use crate::change::{
    Action, Change, ChangeId, LineDrop, Plot, Splice, overwriting, standing_for, with_line_feeds, word_edits,
};
use crate::error::ForkError;
use crate::fork::{OpenFork, Suggestion, change_name, parse_name, public_id};
use crate::items::Weight;
use crate::shared::{LAST_LINE, Lines};
use rand::rngs::StdRng;

pub fn describe(judge: Judge, suggestion: &Suggestion) -> Option<SuggestionView> {
    let (lines, stored, plot) = (judge.lines(), splice_of(suggestion)?, judge.watched_plot(suggestion));
    let splice = plot.as_ref().map_or_else(|_| stored.clone(), |plot| plot.to_splice(stored, lines));
    let (status, reason) = match &plot {
        _ if suggestion.is_writing() => (Status::Writing, None),
        Err(stale) => (Status::Stale, Some(stale.to_string())),
        Ok(_) => (Status::Pending, None),
    };
    let standing = reason.as_ref().map(|_| stored.seen().and_then(|seen| standing_for(seen, lines)));
    let line = standing.iter().flatten().map(|today| today.line).chain(splice.line()).next();
    let ((before, after), (struck, inserted)) = (splice.lines(), splice.texts());
    let id = change_name(&suggestion.id, suggestion.first().id);
    Some(SuggestionView {
        id: suggestion.id.clone(),
        kind: splice.kind(),
        block: public_id(&suggestion.block),
        before,
        after,
        status,
        item: line.filter(|line| *line != LAST_LINE),
        current: standing.map(|today| today.map(|today| with_line_feeds(&today.text)).unwrap_or_default()),
        changes: vec![ChangeView {
            id,
            status,
            before: Some(struck),
            after: Some(inserted),
            reason: reason.clone(),
            data: None,
        }],
        reason,
    })
}

/// Gives the ids that take the place of `names`. What is not stale keeps its id, and what has nothing left to do goes.
pub fn rebase(names: Vec<String>, fork: &mut OpenFork, text: &PlainText, rng: &mut StdRng) -> Vec<String> {
    let mut result = Vec::new();
    for name in names {
        let (judge, (id, change)) = (Judge { text, fork }, parse_name(&name));
        let Some(stale) = fork.suggestions.get(id).cloned() else { continue };
        if judge.plot(&stale).is_ok() {
            result.push(name);
            continue;
        }
        fork.suggestions.remove(id, None);
        let again = splice_of(&stale).and_then(|splice| propose_again(splice, text.lines()));
        if let Some(mut suggestion) = again.and_then(|it| suggestion_of(it, Some(stale.block.clone()), rng)) {
            // It is still the work of the same run, which matters to a retry.
            suggestion.number = stale.number;
            suggestion.inherit_amendments(&stale, fork.schema.get());
            result.push(change.map_or_else(|| suggestion.id.clone(), |_| change_name(&suggestion.id, ChangeId::FIRST)));
            fork.suggestions.insert(suggestion);
        }
    }
    result
}

/// The change over today's lines, so that the review shows what it would overwrite.
fn propose_again(splice: &Splice, lines: Lines) -> Option<Splice> {
    let loosened = |drop: &LineDrop| LineDrop { beside: Vec::new(), ..drop.clone() };
    let standing = |seen| standing_for(seen, lines).filter(|it| it.line != LAST_LINE || !it.text.is_empty());
    match splice {
        Splice::Rewrite { seen, edits } => match overwriting(seen, edits, lines) {
            Some((seen, edits)) => (!edits.is_empty()).then_some(Splice::Rewrite { seen, edits }),
            None => {
                let (text, below) = (splice.lines().1?, Some(seen.line));
                Some(Splice::Insert(LineDrop { text, below, order: Default::default(), beside: Vec::new() }))
            }
        },
        Splice::Insert(drop) => Some(Splice::Insert(loosened(drop))),
        Splice::Remove(seen) => standing(seen).map(Splice::Remove),
        Splice::Move(seen, drop) => {
            let (today, mut drop) = (standing(seen)?, loosened(drop));
            if drop.text == with_line_feeds(&seen.text) {
                drop.text = with_line_feeds(&today.text);
            }
            Some(Splice::Move(today, drop))
        }
    }
}

/// Gives the change's new id, or none if it is left with nothing to do and so is rejected. The fork may grow by `room`.
pub fn amend(
    name: &str,
    after: &str,
    fork: &mut OpenFork,
    text: &PlainText,
    room: usize,
) -> Result<Option<String>, ForkError> {
    let (id, unknown) = (parse_name(name).0, || ForkError::UnknownSuggestion(name.to_owned()));
    let suggestion = fork.suggestions.get(id).ok_or_else(unknown)?;
    let (old, stored) = (suggestion.first(), splice_of(suggestion).ok_or_else(unknown)?);
    let plot = Judge { text, fork }.plot(suggestion).map_err(|_| ForkError::Stale(vec![name.to_owned()]))?;
    let mut splice = plot.to_splice(stored, text.lines());
    match &mut splice {
        Splice::Insert(drop) | Splice::Move(_, drop) => drop.text = as_lines(after, &drop.text),
        Splice::Rewrite { seen, edits } => {
            *edits = word_edits(&seen.text, Splice::reach(edits), &as_written(after, &seen.text));
            if edits.is_empty() {
                fork.suggestions.remove(id, Some(Status::Rejected));
                return Ok(None);
            }
        }
        Splice::Remove(_) => return Err(ForkError::CannotAmend(name.to_owned(), "it inserts no text".to_owned())),
    }
    let new = Change { id: ChangeId { revision: old.id.revision + 1, ..old.id }, action: Action::Lines(splice.into()) };
    if new.weight() > old.weight() + room {
        return Err(ForkError::Full);
    }
    fork.suggestions.revise(id, |_| new.clone());
    fork.suggestions.note_amended(id, new.id);
    Ok(Some(change_name(id, new.id)))
}

/// Suggests each inverted change, unless people have already done what it would.
pub fn propose_inverse(inverse: Vec<Vec<Change>>, fork: &mut OpenFork, lines: Lines, rng: &mut StdRng) {
    let splices = inverse.iter().flatten().filter_map(Change::splice);
    let needed = splices.filter(|splice| Plot::of(splice, lines).is_ok() || propose_again(splice, lines).is_some());
    for suggestion in needed.filter_map(|splice| suggestion_of(splice.clone(), None, rng)) {
        fork.suggestions.insert(suggestion);
    }
    fork.commit();
}

/// Stale changes hold text that the document no longer shows, and are rejected. Pending ones move to today's lines.
pub fn forget_removed_text(fork: &mut OpenFork, text: &PlainText) {
    let judge = Judge { text, fork };
    let today = |it| Some(judge.plot(it).ok()?.to_splice(splice_of(it)?, text.lines()));
    for (id, today) in Vec::from_iter(fork.suggestions.iter().map(|it| (it.id.clone(), today(it)))) {
        match today {
            Some(splice) => {
                fork.suggestions.revise(&id, |it| Change { action: Action::Lines(splice.clone().into()), ..it })
            }
            None => fork.suggestions.remove(&id, Some(Status::Rejected)),
        }
    }
    fork.commit();
    fork.retry.take_all();
    fork.focus.forget_text();
}
