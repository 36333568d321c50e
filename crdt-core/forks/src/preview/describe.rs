//! Suggestions as their reviewer sees them: a status, and the content before and after.

use super::judge::Preview;
use crate::api::{ChangeView, Status, SuggestionView};
use crate::change::{Change, ChangeId, Rewrite, Stale, apply};
use crate::fork::{Settled, Suggestion, Suggestions, change_name, public_id};
use crate::layout::Detail;
use std::collections::BTreeMap;
use yfork_content::{Format, Node, write_block};

/// Every suggestion that has not been replaced, oldest first.
pub fn describe_all(preview: Preview) -> Vec<SuggestionView> {
    let suggestions = &preview.fork.suggestions;
    let live = suggestions.homes().into_iter().filter_map(|(number, id)| {
        let whole = suggestions.get(id).filter(|_| !suggestions.is_spread(id));
        Some((number, whole.map(|it| describe_live(preview, it)).or_else(|| describe_spread(preview, id))?))
    });
    with_settled(suggestions, live)
}

/// Puts the views of the live suggestions, each with its number, in order among those of the settled ones.
pub fn with_settled(
    suggestions: &Suggestions,
    live: impl Iterator<Item = (u64, SuggestionView)>,
) -> Vec<SuggestionView> {
    let hosts = suggestions.iter().filter(|it| !it.guests.is_empty()).map(|it| &it.id);
    let settled = suggestions.settled().keys().chain(hosts).filter(|id| suggestions.members(id).is_empty());
    let settled = settled
        .filter_map(|id| suggestions.settled_of(id).and_then(|it| Some((it.number, describe_settled(id, &it)?))));
    let mut views = Vec::from_iter(settled.chain(live));
    views.sort_by_key(|(number, _)| *number);
    views.into_iter().map(|(_, view)| view).collect()
}

fn describe_live(preview: Preview, suggestion: &Suggestion) -> SuggestionView {
    // A stale one is never kept: what it shows as current may be another element than the one that it depends on.
    match preview.stale(suggestion) {
        None => preview.planned(suggestion).view.get_or_init(|| describe(preview, suggestion, None)).clone(),
        stale => describe(preview, suggestion, stale),
    }
}

/// A suggestion that shares a block with another, or whose changes are in several. It shows those one after the other.
fn describe_spread(preview: Preview, id: &str) -> Option<SuggestionView> {
    let suggestions = &preview.fork.suggestions;
    let mut changes = suggestions.settled_of(id).map(|it| settled_changes(id, &it.changes)).unwrap_or_default();
    let mut hosts = Vec::from_iter(
        suggestions
            .by_host(&[id.to_owned()])
            .into_iter()
            .filter_map(|(host, own)| Some((suggestions.get(&host)?, own))),
    );
    hosts.sort_by_key(|(host, own)| own.iter().map(|change| host.home_of(*change).1).min());
    let mut whole: Option<SuggestionView> = None;
    for (host, own) in hosts {
        let mut part = describe_live(preview, host);
        for change in &own {
            let (name, at_home) = (change_name(&host.id, *change), host.home_of(*change).1);
            let view = part.changes.iter().find(|view| view.id == name)?.clone();
            changes.insert(at_home, ChangeView { id: change_name(id, at_home), ..view });
        }
        let html = |node: &Node| Some(write_block(node, preview.schema(), Format::Html));
        if let Some(rewrite) =
            &preview.planned(host).plan.rewrite.as_ref().map(|it| it.only(&|change| own.contains(&change)))
            && own.iter().all(|change| preview.stale_change(host, *change).is_none())
        {
            (part.before, part.after) = (html(&rewrite.block().to_node()), html(&rewrite.result));
        } else if let Some((before, after)) = as_seen(own.iter().filter_map(|id| host.change(*id)).collect(), preview) {
            (part.before, part.after) = (html(&before), html(&after));
        }
        part.current = part.current.or(part.before.clone());
        match &mut whole {
            None => whole = Some(part),
            Some(whole) => {
                let texts = [
                    (&mut whole.before, part.before),
                    (&mut whole.after, part.after),
                    (&mut whole.current, part.current),
                ];
                texts.into_iter().for_each(|(all, more)| all.get_or_insert_default().extend(more));
            }
        }
    }
    let (whole, reason) = (whole?, changes.values().find_map(|change| change.reason.clone()));
    let live = if whole.status == Status::Writing { Status::Writing } else { Status::Pending };
    Some(SuggestionView {
        id: id.to_owned(),
        status: if reason.is_some() { Status::Stale } else { live },
        current: whole.current.clone().filter(|_| reason.is_some()),
        reason,
        changes: changes.into_values().collect(),
        ..whole
    })
}

fn describe_settled(id: &str, settled: &Settled) -> Option<SuggestionView> {
    Some(SuggestionView {
        id: id.to_owned(),
        kind: settled.kind,
        block: public_id(&settled.block),
        before: None,
        after: None,
        status: settled.status?,
        item: None,
        reason: None,
        current: None,
        changes: settled_changes(id, &settled.changes).into_values().collect(),
    })
}

pub fn settled_changes(suggestion: &str, changes: &BTreeMap<ChangeId, Status>) -> BTreeMap<ChangeId, ChangeView> {
    let view = |id, status| ChangeView {
        id: change_name(suggestion, id),
        status,
        before: None,
        after: None,
        reason: None,
        data: None,
    };
    changes.iter().map(|(&id, &status)| (id, view(id, status))).collect()
}

/// The block as the writer of some edits saw it, and what they make of that.
fn as_seen(changes: Vec<&Change>, preview: Preview) -> Option<(Node, Node)> {
    let seen = changes.first()?.seen()?;
    let before = seen.block.to_node();
    let after = apply(&before, &Change::patch_as_seen(&changes, seen, preview.schema()));
    Some((before, after))
}

fn describe(preview: Preview, suggestion: &Suggestion, stale: Option<Stale>) -> SuggestionView {
    let (blocks, schema, planned) = (preview.blocks, preview.schema(), preview.planned(suggestion));
    let html = |node: &Node| write_block(node, schema, Format::Html);
    let (before, after) = match &planned.plan.rewrite {
        Some(rewrite) if planned.plan.stale.is_empty() => {
            (Some(html(&rewrite.block().to_node())), Some(html(&rewrite.result)))
        }
        _ => match as_seen(suggestion.changes().iter().collect(), preview) {
            Some((before, after)) => (Some(html(&before)), Some(html(&after))),
            None => (suggestion.taken().map(|from| html(&from.node)), suggestion.placed().map(|(node, _)| html(node))),
        },
    };
    let judged = |stale: Option<Stale>| match stale {
        _ if suggestion.is_writing() => (Status::Writing, None),
        Some(stale) => (Status::Stale, Some(stale.to_string())),
        None => (Status::Pending, None),
    };
    let mut changes = settled_changes(&suggestion.id, suggestion.settled_changes());
    for change in suggestion.changes() {
        let (status, reason) = judged(stale.and_then(|_| preview.stale_change(suggestion, change.id)));
        let today = planned.plan.rewrite.as_ref().filter(|_| reason.is_none()).map(Rewrite::block);
        let (id, (before, after)) = (change_name(&suggestion.id, change.id), change.texts_over(today, schema));
        changes
            .insert(change.id, ChangeView { id, status, before: Some(before), after: Some(after), reason, data: None });
    }
    let (status, reason) = judged(stale);
    let current = reason.as_ref().map(|_| {
        let standing =
            suggestion.first().standing_block(blocks).inspect(|it| blocks.watchers().watch(&preview.fork.id, *it));
        standing.and_then(|block| blocks.read(block, Detail::Own).ok()).as_ref().map(html).unwrap_or_default()
    });
    SuggestionView {
        id: suggestion.id.clone(),
        kind: suggestion.kind(),
        block: public_id(&suggestion.block),
        before,
        after,
        status,
        item: suggestion.first().blocks().next(),
        reason,
        current,
        changes: changes.into_values().collect(),
    }
}
