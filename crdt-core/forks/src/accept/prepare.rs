//! Plans and checks an accept in full, and writes nothing.

use super::choice::Choice;
use super::script::{add_edits, node_text_bytes, text_bytes};
use super::sites::{Moves, Site};
use crate::api::{AcceptOptions, OnConflict};
use crate::change::{BlockAnchor, ChangeId, Patch, Rewrite};
use crate::error::ForkError;
use crate::fork::Suggestion;
use crate::items::YElement;
use crate::layout::{LayoutError, Script, give_ids};
use crate::preview::Preview;
use rand::Rng;
use std::collections::BTreeSet;
use yfork_content::Schema;

pub struct PreparedAccept {
    /// The ids, as they were given, of what is accepted and of what is stale.
    pub accepted: Vec<String>,
    pub skipped: Vec<String>,
    pub(super) parts: Vec<AcceptedPart>,
    pub(super) sites: Vec<Site>,
    /// The pending suggestions that are anchored to an edited block.
    pub(super) neighbours: Vec<String>,
    pub(super) lists_texts: bool,
}

/// What is accepted of one suggestion.
pub struct AcceptedPart {
    pub suggestion: String,
    pub changes: BTreeSet<ChangeId>,
    /// What those do to their block, if they are edits.
    pub rewrite: Option<Rewrite>,
    /// Its other changes that are pending.
    pub waiting: BTreeSet<ChangeId>,
    /// What those do to the block as the accept leaves it.
    pub remainder: Patch,
    /// Whether its writer has seen the block as the accept finds it, and so knows it afterwards too.
    pub is_known: bool,
}

/// Gives the script that carries out the accept, if there is anything to write.
pub fn prepare(
    preview: Preview,
    names: Vec<String>,
    options: &AcceptOptions,
    rng: &mut impl Rng,
) -> Result<(PreparedAccept, Option<Script>), ForkError> {
    let suggestion = |id: &str| preview.fork.suggestions.get(id);
    let is_stale = |name: &String| {
        let members = preview.fork.suggestions.members(name);
        members.is_empty() || members.into_iter().any(|(host, change)| preview.stale_change(host, change).is_some())
    };
    let (mut skipped, mut accepted): (Vec<_>, Vec<_>) = names.into_iter().partition(is_stale);
    let chosen = Choice::changes(&preview.fork.suggestions, &accepted);
    let hosts = chosen.len();
    let mut parts =
        Vec::from_iter(chosen.into_iter().filter_map(|(id, changes)| part_of(preview, suggestion(&id)?, changes)));
    let mut sites = Site::all(preview, &moves(preview, &parts));
    if !Site::are_allowed(&sites, preview) {
        // Together the blocks would stand in an order that the schema refuses. Edits in place are still sound.
        parts.retain(|part| suggestion(&part.suggestion).is_some_and(|it| !it.rearranges()));
        sites.clear();
    }
    if parts.len() < hosts {
        let staying = BTreeSet::from_iter(parts.iter().map(|part| part.suggestion.as_str()));
        let is_left_out = |name: &mut String| {
            preview.fork.suggestions.members(name).iter().any(|(host, _)| !staying.contains(host.id.as_str()))
        };
        skipped.extend(accepted.extract_if(.., is_left_out));
    }
    // A suggestion whose changes are in several blocks is taken whole or not at all.
    if parts.len() < hosts && preview.fork.suggestions.by_host(&accepted).len() < parts.len() {
        let (rest, script) = prepare(preview, accepted, options, rng)?;
        let is_refused = options.on_conflict == OnConflict::Fail;
        skipped.extend(rest.skipped.iter().cloned());
        return if is_refused {
            Err(ForkError::Stale(skipped))
        } else {
            Ok((PreparedAccept { skipped, ..rest }, script))
        };
    }
    if options.on_conflict == OnConflict::Fail && !skipped.is_empty() {
        return Err(ForkError::Stale(skipped));
    }
    options.schema.map_or(Ok(()), |schema| check_fit(preview, &parts, schema))?;

    let edited = parts.iter().filter_map(|part| Some(part.rewrite.as_ref()?.block().id));
    let anchors =
        edited.flat_map(|block| [BlockAnchor::Before(block), BlockAnchor::After(block), BlockAnchor::End(Some(block))]);
    let neighbours = anchors.flat_map(|anchor| preview.placed_at(anchor)).map(|it| it.id.clone()).collect();
    let script = (!parts.is_empty()).then(|| script(preview, &parts, &mut sites, rng));
    Ok((PreparedAccept { accepted, skipped, parts, sites, neighbours, lists_texts: options.lists_texts }, script))
}

/// None if these changes, without the others, would leave the block invalid.
fn part_of(preview: Preview, suggestion: &Suggestion, changes: BTreeSet<ChangeId>) -> Option<AcceptedPart> {
    let planned = preview.planned(suggestion);
    let others = suggestion.changes().iter().map(|change| change.id).filter(|id| !changes.contains(id));
    let waiting = BTreeSet::from_iter(others.filter(|id| !planned.plan.stale.contains_key(id)));
    let rewrite = planned.plan.rewrite.as_ref().map(|rewrite| rewrite.only(&|id| changes.contains(&id)));
    let fits = waiting.is_empty() || rewrite.as_ref().is_none_or(|rewrite| preview.fork.schema.allows(rewrite));
    let remainder = planned.plan.rewrite.as_ref().map(|all| all.patch.after(&|id| changes.contains(&id)));
    let seen = changes.iter().filter_map(|id| suggestion.change(*id)?.seen()).map(|seen| &seen.block).next();
    let is_known = rewrite.as_ref().is_none_or(|it| is_known(preview, &suggestion.block, seen, it.block()));
    let (suggestion, remainder) = (suggestion.id.clone(), remainder.unwrap_or_default());
    fits.then_some(AcceptedPart { suggestion, changes, rewrite, waiting, remainder, is_known })
}

/// Whether a block reads today as its changes saw it, and as the last read showed it. A change that has followed its
/// words has seen more than its writer.
fn is_known(Preview { blocks, fork }: Preview, id: &str, seen: Option<&YElement>, today: &YElement) -> bool {
    let reads_the_same = |then: &YElement| then == today || then.to_node() == today.to_node();
    let last_read = fork.reads.states(id).last().map(|read| (read.block, read.at));
    let (block, Some(at)) = last_read.unwrap_or((today.id, Some(fork.reads.opened()))) else { return false };
    let is_untouched = block == today.id && blocks.unchanged_until(block, at).is_none();
    seen.is_some_and(reads_the_same)
        && (is_untouched || blocks.read_at(block, at).ok().flatten().is_some_and(|(then, _)| reads_the_same(&then)))
}

fn moves<'a>(preview: Preview<'a>, parts: &[AcceptedPart]) -> Moves<'a> {
    let mut moves = Moves::default();
    for (part, suggestion) in parts.iter().filter_map(|it| Some((it, preview.fork.suggestions.get(&it.suggestion)?))) {
        let id = suggestion.id.as_str();
        let retyped = part.rewrite.as_ref().filter(|rewrite| rewrite.patch.retype().is_some());
        moves.leaving.extend(retyped.map(|rewrite| (rewrite.block().id, (id, Some(rewrite.result.clone())))));
        moves.leaving.extend(suggestion.taken().map(|from| (from.block, (id, None))));
        moves.placing.extend(suggestion.placed().map(|_| (id, suggestion)));
    }
    moves
}

/// Refuses what the reviewer's editor would delete.
fn check_fit(preview: Preview, parts: &[AcceptedPart], schema: &Schema) -> Result<(), ForkError> {
    if schema.editor() != preview.fork.root.editor {
        return Err(LayoutError::WrongEditor(preview.fork.root.fragment.clone()).into());
    }
    parts.iter().try_for_each(|part| {
        let placed = || Some(preview.fork.suggestions.get(&part.suggestion)?.placed()?.0);
        let written = part.rewrite.as_ref().map(|rewrite| &rewrite.result).or_else(placed);
        written
            .map_or(Ok(()), |node| schema.check(node))
            .map_err(|it| ForkError::DoesNotFit(part.suggestion.clone(), it))
    })
}

fn script(preview: Preview, parts: &[AcceptedPart], sites: &mut [Site], rng: &mut impl Rng) -> Script {
    let (mut script, schema, blocks) = (Script::default(), preview.schema(), preview.blocks);
    for rewrite in parts.iter().filter_map(|part| part.rewrite.as_ref()).filter(|it| it.patch.retype().is_none()) {
        add_edits(&mut script, rewrite.by_child(), schema, rng);
    }
    let mut rearrangements = Vec::from_iter(sites.iter_mut().map(Site::take_rearrangement));
    for rearrangement in &mut rearrangements {
        rearrangement.arriving.iter_mut().for_each(|node| give_ids(node, schema, rng));
    }
    for part in parts {
        let taken = preview.fork.suggestions.get(&part.suggestion).and_then(Suggestion::taken);
        let retyped = part.rewrite.as_ref().filter(|rewrite| rewrite.patch.retype().is_some());
        script.deleted_text += taken.map_or(0, |from| node_text_bytes(&from.node));
        script.deleted_text += retyped.map_or(0, |rewrite| text_bytes(rewrite.block()));
    }
    blocks.rearrange(rearrangements, &mut script);
    script
}
