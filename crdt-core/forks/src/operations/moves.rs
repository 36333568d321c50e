//! A part that was moved inside its block is struck at one place and inserted at another. Those are one change.

use crate::change::{Action, Change, Put};
use std::collections::HashMap;
use yfork_content::{Child, Node, Schema, plain_text};

/// Joins each change that inserts an element with the one that removes an element of the same type and text.
pub fn join_moves(changes: Vec<Change>, schema: &Schema) -> Vec<Change> {
    let keys = |children: Vec<Child>| {
        let parts = Node { children, ..Node::default() }.into_elements().filter(|node| !schema.is_inline(&node.name));
        parts.map(|node| (plain_text(&node, schema), node.name)).filter(|(text, _)| !text.is_empty())
    };
    let mut ends: HashMap<(String, String), [Vec<usize>; 2]> = HashMap::new();
    for (at, change) in changes.iter().enumerate() {
        let Action::Edit { edits, .. } = &change.action else { continue };
        for edit in edits.iter().filter(|edit| matches!(edit.put, Put::Content(_))) {
            keys(edit.at.content()).for_each(|key| ends.entry(key).or_default()[0].push(at));
            keys(edit.inserted()).for_each(|key| ends.entry(key).or_default()[1].push(at));
        }
    }
    // Each change points to an earlier one that it belongs with, or to itself.
    let mut leaders = Vec::from_iter(0..changes.len());
    for (from, to) in ends.values().flat_map(|[removed, inserted]| removed.iter().zip(inserted)) {
        let [from, to] = [*from, *to].map(|at| leader(&mut leaders, at));
        leaders[from.max(to)] = from.min(to);
    }
    let mut joined: Vec<Option<Change>> = changes.into_iter().map(Some).collect();
    for at in 0..joined.len() {
        let first = leader(&mut leaders, at);
        if let Some(Change { action: Action::Edit { edits: later, .. }, .. }) = joined[at].take_if(|_| first != at)
            && let Some(Change { action: Action::Edit { edits, .. }, .. }) = &mut joined[first]
        {
            edits.extend(later);
        }
    }
    joined.into_iter().flatten().collect()
}

fn leader(leaders: &mut [usize], mut at: usize) -> usize {
    while leaders[at] != at {
        leaders[at] = leaders[leaders[at]];
        at = leaders[at];
    }
    at
}
