//! Keeps a sequence for each root of plain text that has been forked, for as long as the Y.Doc is in memory.

use super::lines::Lines;
use crate::items::YText;
use crate::layout::Shallow;
use crate::shared::snapshots::Snapshots;
use crate::shared::watchers::Watchers;
use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, channel};
use yfork_yjs::sequence::{OrderedUpdate, Sequence, UnitPlace};
use yrs::{Doc, ReadTxn, StateVector, Transact};

#[derive(Default)]
pub struct FollowedTexts(RefCell<BTreeMap<String, FollowedText>>);

struct FollowedText {
    sequence: Sequence,
    /// What the Y.Doc has taken and the sequence has not.
    updates: Receiver<Vec<u8>>,
}

impl FollowedTexts {
    /// A root as it was at the last [`Self::catch_up`]. The first call for each reads the whole document.
    pub fn get(&self, doc: &Doc, root: &str) -> Ref<'_, Sequence> {
        if !self.0.borrow().contains_key(root) {
            self.0.borrow_mut().insert(root.to_owned(), FollowedText::new(doc, root));
        }
        Ref::map(self.0.borrow(), |texts| &texts[root].sequence)
    }

    /// Takes the Y.Doc's latest updates. `is_read` says whether anyone may ask for a root's earlier lines, whose
    /// snapshots stay within `budget`.
    pub fn catch_up(
        &mut self,
        snapshots: &mut Snapshots,
        watchers: &mut Watchers,
        budget: usize,
        is_read: impl Fn(&str) -> bool,
    ) {
        for (root, FollowedText { sequence, updates }) in self.0.get_mut() {
            for update in updates.try_iter() {
                let update = ordered(&update);
                if is_read(root) {
                    note_lines(Lines(sequence), &update, snapshots, watchers);
                    snapshots.limit_to(budget);
                }
                sequence.apply(&update);
            }
        }
    }
}

impl FollowedText {
    fn new(doc: &Doc, root: &str) -> Self {
        let (mut sequence, (sender, updates)) = (Sequence::new(root), channel());
        sequence.apply(&ordered(&doc.transact().encode_diff_v1(&StateVector::default())));
        let subscribed = doc.observe_update_v1(root, move |_, event| _ = sender.send(event.update.clone()));
        subscribed.expect("no transaction is open");
        Self { sequence, updates }
    }
}

fn ordered(update: &[u8]) -> OrderedUpdate<'_> {
    OrderedUpdate::of(update).expect("yrs writes valid updates")
}

/// Tells the watchers of the lines that an update is about to change, and takes the snapshots that are due.
fn note_lines(lines: Lines, update: &OrderedUpdate, snapshots: &mut Snapshots, watchers: &mut Watchers) {
    let (mut touched, mut done) = (lines.0.touched_by(update), None::<UnitPlace>);
    touched.sort_unstable_by_key(|range| range.start);
    for range in touched {
        if done.is_some_and(|done| range.end <= done) {
            continue;
        }
        for end in lines.ends(done.map_or(range.start, |done| range.start.max(lines.0.following(done)))..range.end) {
            let id = lines.id(end);
            watchers.note_touched(id, None);
            if snapshots.needs(id, id) {
                snapshots.take(id, id, Shallow::Text(YText { id, runs: lines.passage(end..end).to_runs() }));
            }
            done = Some(end);
        }
    }
}
