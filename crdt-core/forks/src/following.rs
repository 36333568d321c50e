//! Finds the copies that a write makes, and the stale words that it brings back.

use crate::change::{Fingerprint, recover};
use crate::fork::OpenFork;
use crate::handle::Fork;
use crate::items::{ItemId, YElement};
use crate::layout::Root;
use crate::medium;
use crate::shared::{Blocks, Common, Copies, Moment};
use std::collections::BTreeSet;
use yfork_yjs::copies::UpdateOutline;
use yrs::{BranchID, Doc};

/// The blocks that a write is about to touch, for each root that is read.
pub struct BeforeWrite {
    pub roots: Vec<(Root, Vec<YElement>)>,
    /// The last moment before the write.
    pub until: Moment,
    /// Each block that the write moves, and its copy, where the writer knows.
    pub moves: Vec<(ItemId, ItemId)>,
    touched: Vec<BranchID>,
}

impl BeforeWrite {
    pub fn read(doc: &Doc, touched: &[BranchID], common: &Common) -> Self {
        Self::of_roots(doc, common.roots(), touched, common)
    }

    pub fn of_roots<'a>(
        doc: &Doc,
        roots: impl Iterator<Item = &'a Root>,
        touched: &[BranchID],
        common: &Common,
    ) -> Self {
        let roots = roots.map(|root| (root.clone(), read_touched(doc, root, touched.to_vec(), common)));
        let roots = roots.filter(|(_, blocks)| !blocks.is_empty()).collect();
        Self { roots, moves: Vec::new(), touched: touched.to_vec(), until: common.snapshots.latest() }
    }

    /// After the write: what it copied, and the blocks that were compared, as it left them.
    pub fn copies(&self, doc: &Doc, update: &UpdateOutline, common: &Common) -> (Copies, Vec<YElement>) {
        let (mut all, mut blocks) = (Copies::default(), Vec::new());
        for (root, before) in &self.roots {
            let mut after = read_touched(doc, root, written(&self.touched, update), common);
            all.append(Copies::with_moves(before, &after, &self.moves));
            blocks.append(&mut after);
        }
        (all, blocks)
    }
}

fn read_touched(doc: &Doc, root: &Root, types: Vec<BranchID>, common: &Common) -> Vec<YElement> {
    medium::open(doc, root, common).blocks().map(|blocks| blocks.read_touched(types)).unwrap_or_default()
}

/// Brings back the stale changes whose words an update has written again, as an undo or a paste does.
pub fn recover_words(fork: &mut Fork, touched: &[BranchID], update: &UpdateOutline) {
    let ids = fork.inspect(|fork, blocks| hopeful(fork, &update.text, blocks));
    let Some(ids) = ids.filter(|ids| !ids.is_empty()) else { return };
    let is_new = |id: ItemId| update.firsts.iter().any(|it| it.client.get() == id.client && it.clock <= id.clock);
    fork.rework(|fork, blocks| {
        let written = blocks.read_touched(written(touched, update));
        fork.move_changes(ids, blocks, |changes| {
            // While a block keeps some of its words, the same words elsewhere are only a duplicate.
            let then = &changes.first()?.seen()?.block;
            let own = blocks.read_items(then.id).ok().filter(|now| Fingerprint::of(then).matches(now));
            recover(changes, own.as_ref().map_or(&written, std::slice::from_ref), &is_new, blocks)
        });
    });
}

/// The suggestions with a stale change whose words may be in this text.
fn hopeful(fork: &OpenFork, text: &str, blocks: &Blocks) -> BTreeSet<String> {
    let hopeful = fork.suggestions.iter().filter(|suggestion| {
        let mut changes = suggestion.changes().iter().filter(|change| change.may_return_in(text, blocks));
        changes.any(|change| suggestion.planned(blocks, &fork.schema).plan.stale.contains_key(&change.id))
    });
    hopeful.map(|suggestion| suggestion.id.clone()).collect()
}

/// The types that a write has changed or made.
fn written(touched: &[BranchID], update: &UpdateOutline) -> Vec<BranchID> {
    touched.iter().cloned().chain(update.types.iter().copied().map(BranchID::Nested)).collect()
}
