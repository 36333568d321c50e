//! Suggestions as their reviewer sees them: a status, and the content before and after.

use super::judge::Preview;
use crate::api::{ChangeView, Status, SuggestionView};
use crate::change::{Change, ChangeId, Rewrite, Stale, apply};
use crate::fork::{Settled, Suggestion, Suggestions, change_name, public_id};
use crate::layout::Detail;
use std::collections::BTreeMap;
use std::iter::from_fn;
use std::sync::Arc;
use yfork_content::{Format, Node, write_block};

/// Every suggestion that has not been replaced, oldest first.
pub fn describe_all(preview: Preview) -> Vec<Arc<SuggestionView>> {
    let suggestions = &preview.fork.suggestions;
    let view = |id: &str| match suggestions.get(id).filter(|_| !suggestions.is_spread(id)) {
        Some(whole) => Some(describe_live(preview, whole)),
        None => describe_spread(preview, id).map(Arc::new),
    };
    let live = if suggestions.has_guests() {
        suggestions.homes().into_iter().filter_map(|(number, id)| Some((number, view(id)?))).collect()
    } else {
        suggestions.oldest_first().into_iter().map(|it| (it.number, describe_live(preview, it))).collect()
    };
    with_settled(suggestions, live)
}

/// Puts the views of the live suggestions, each with its number, in order among those of the settled ones.
pub fn with_settled(suggestions: &Suggestions, live: Vec<(u64, Arc<SuggestionView>)>) -> Vec<Arc<SuggestionView>> {
    let hosts = suggestions.iter().take_while(|_| suggestions.has_guests()).filter(|it| !it.guests.is_empty());
    let hosts = Vec::from_iter(hosts.map(|it| (&it.id, it.to_settled(None))));
    let settled = suggestions.settled().iter().chain(hosts.iter().map(|(id, it)| (*id, it)));
    let settled = settled.filter(|(id, _)| !suggestions.is_live(id));
    let mut views = Vec::from_iter(settled.filter_map(|(id, it)| Some((it.number, describe_settled(id, it)?.into()))));
    views.extend(live);
    views.sort_by_key(|(number, _)| *number);
    views.into_iter().map(|(_, view)| view).collect()
}

fn describe_live(preview: Preview, suggestion: &Suggestion) -> Arc<SuggestionView> {
    // A stale one is never kept: what it shows as current may be another element than the one that it depends on.
    match preview.stale(suggestion) {
        None => preview.planned(suggestion).view.get_or_init(|| describe(preview, suggestion, None).into()).clone(),
        stale => describe(preview, suggestion, stale).into(),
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
        let mut part = Arc::unwrap_or_clone(describe_live(preview, host));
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
        changes: settled.changes.iter().map(|(&change, &status)| settled_change(id, change, status)).collect(),
    })
}

pub fn settled_changes(suggestion: &str, changes: &BTreeMap<ChangeId, Status>) -> BTreeMap<ChangeId, ChangeView> {
    changes.iter().map(|(&id, &status)| (id, settled_change(suggestion, id, status))).collect()
}

fn settled_change(suggestion: &str, id: ChangeId, status: Status) -> ChangeView {
    ChangeView { id: change_name(suggestion, id), status, before: None, after: None, reason: None, data: None }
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
    let mut settled = suggestion.settled_changes().iter().peekable();
    let settled_view = |(&id, &status)| settled_change(&suggestion.id, id, status);
    let mut changes = Vec::with_capacity(settled.len() + suggestion.changes().len());
    for change in suggestion.changes() {
        changes.extend(from_fn(|| settled.next_if(|(id, _)| **id < change.id)).map(settled_view));
        settled.next_if(|(id, _)| **id == change.id);
        let (status, reason) = judged(stale.and_then(|_| preview.stale_change(suggestion, change.id)));
        let today = planned.plan.rewrite.as_ref().filter(|_| reason.is_none()).map(Rewrite::block);
        let (id, (before, after)) = (change_name(&suggestion.id, change.id), change.texts_over(today, schema));
        changes.push(ChangeView { id, status, before: Some(before), after: Some(after), reason, data: None });
    }
    changes.extend(settled.map(settled_view));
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
        changes,
    }
}
