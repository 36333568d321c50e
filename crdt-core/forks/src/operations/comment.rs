//! Finds what a comment is about.

use super::named::NamedTarget;
use super::targets::Targets;
use crate::change::value::{pointer_of, segments, value_named};
use crate::change::{Action, Change};
use crate::error::{ForkError, OperationError};
use crate::fork::{CommentSubject, OpenFork, Passage, change_name, parse_name};
use crate::items::{Atom, ItemId};
use crate::parts::ROOT;
use crate::preview::data::DataPlan;
use crate::shared::SharedData;
use yfork_content::plain_text;

/// A block, or a phrase in it as its writer knows it: in the shared text, or else in what is suggested for it.
pub fn about_block(targets: Targets, id: &str, find: Option<&str>) -> Result<CommentSubject, OperationError> {
    let (holder, key) = targets.split(id);
    let (mut known, schema) = (targets.know(targets.find(&holder)?)?, targets.preview.schema());
    let part = key.map_or(Ok(ROOT), |key| known.part(&key, id))?;
    let text = plain_text(&known.tree.node(part), schema);
    let (block, suggestion) = match &known.named {
        NamedTarget::Shared(shared) => (shared.id.clone(), targets.preview.fork.suggestions.targeting(shared.block)),
        NamedTarget::Placed(suggestion) => targets.placed(suggestion).map(|it| (it.block.clone(), Some(it)))?,
        NamedTarget::Trailing(_) => return Ok(CommentSubject::default()),
    };
    let element = known.seen.as_ref().map(|seen| seen.block.id);
    let whole = CommentSubject { block: Some(block.clone()), element, ..CommentSubject::default() };
    if find.is_none() && part == ROOT {
        return Ok(whole);
    }
    let trail = known.seen.as_ref().and_then(|seen| targets.preview.blocks.trail(seen.block.id, seen.at));
    let passage = known.seen.as_ref().zip(known.tree.origin(part)).and_then(|(seen, origin)| {
        Some(Passage { block: seen.block.id, ..Passage::whole(seen.block.element(origin)?) })
    });
    let found = passage.map_or(Err(0), |passage| match find {
        Some(find) => passage.at_phrase(find),
        None => Ok(passage),
    });
    let find = find.unwrap_or(&text);
    match found {
        Ok(passage) => {
            // The words may have been copied elsewhere since their writer read them.
            let mut subject = CommentSubject::of_words(block, &[passage]);
            subject
                .words
                .iter_mut()
                .for_each(|word| *word = trail.as_ref().and_then(|it| it.item(*word)).unwrap_or(*word));
            Ok(subject)
        }
        Err(0) if text.contains(find) => {
            let inserts_it = |change: &&Change| {
                let inserted = change.texts(schema).1;
                !inserted.is_empty() && (inserted.contains(find) || find.contains(&inserted))
            };
            let change = suggestion.and_then(|it| Some(change_name(&it.id, it.changes().iter().find(inserts_it)?.id)));
            let change = change.map(|name| targets.preview.fork.suggestions.public_name(name));
            Ok(CommentSubject { change, ..whole }.quoting(find, Vec::new()))
        }
        Err(count) => Err(OperationError::not_found_once(id, count)),
    }
}

/// The value at a path in a JSON document, which may be one that is only suggested.
pub fn about_value(
    data: &SharedData,
    path: &str,
    find: Option<&str>,
    fork: &OpenFork,
) -> Result<CommentSubject, OperationError> {
    let tops = [data.today(), DataPlan::new(data.today(), fork).shown()];
    let paths = [path, path.strip_suffix('$').unwrap_or(path)].map(segments);
    let names = paths.iter().find(|names| tops.iter().any(|top| value_named(top, names).is_some()));
    let names = names.ok_or_else(|| OperationError::UnknownBlock(path.to_owned()))?;
    let subject = CommentSubject { block: Some(pointer_of(names)), ..CommentSubject::default() };
    Ok(subject.quoting(find.unwrap_or_default(), Vec::new()))
}

/// A live change or suggestion. It quotes what that inserts, or else what it strikes.
pub fn about_change(name: &str, fork: &OpenFork) -> Result<CommentSubject, ForkError> {
    let (members, suggestions) = (fork.suggestions.members(name), &fork.suggestions);
    let Some(&(host, first)) = members.first() else {
        let (id, number) = parse_name(name);
        let was_known =
            suggestions.settled_of(id).is_some_and(|it| number.is_none_or(|number| it.changes.contains_key(&number)));
        return Err(if was_known { ForkError::Settled } else { ForkError::UnknownSuggestion }(name.to_owned()));
    };
    let (block, element) = (Some(host.block.clone()), host.target());
    let subject = CommentSubject { block, element, change: Some(name.to_owned()), ..CommentSubject::default() };
    let Some(change) = host.change(first).filter(|_| members.len() == 1) else { return Ok(subject) };
    let (before, after) = change.texts(fork.schema.get());
    Ok(subject.quoting(if after.is_empty() { &before } else { &after }, struck_characters(change)))
}

fn struck_characters(change: &Change) -> Vec<ItemId> {
    let Action::Edit { edits, .. } = &change.action else { return Vec::new() };
    let atoms = edits.iter().flat_map(|edit| edit.at.atoms());
    atoms.filter(|atom| matches!(atom, Atom::Char { .. })).map(|atom| atom.id()).collect()
}
