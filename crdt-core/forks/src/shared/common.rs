//! What the forks of one document have in common, and how it follows the document's writes.

use super::copies::CopyLog;
use super::data_history::{ALL_DATA, DataHistory};
use super::index::BlockIndex;
use super::peeks::Peeks;
use super::snapshots::Snapshots;
use super::text::FollowedTexts;
use super::watchers::Watchers;
use crate::layout::{BlockTree, Root, layout_of};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::iter::successors;
use yfork_content::Editor;
use yrs::{BranchID, Doc};

#[derive(Default)]
pub struct Common {
    pub snapshots: Snapshots,
    pub data: DataHistory,
    pub copies: CopyLog,
    pub peeks: Peeks,
    pub texts: FollowedTexts,
    pub watchers: RefCell<Watchers>,
    /// The weight of the largest block beside which another has been placed.
    pub largest_anchor: Cell<usize>,
    roots: HashMap<Root, FollowedRoot>,
}

#[derive(Default)]
struct FollowedRoot {
    forks: usize,
    index: RefCell<BlockIndex>,
}

impl Common {
    pub fn new(snapshots: Snapshots, data: DataHistory, copies: CopyLog) -> Self {
        Self { snapshots, data, copies, ..Self::default() }
    }

    /// Follows a root for one more fork.
    pub fn enter(&mut self, root: &Root) {
        self.roots.entry(root.clone()).or_default().forks += 1;
    }

    /// The inverse of [`Self::enter`]. With `keep`, the root's index stays for the next fork, while it is valid.
    pub fn leave(&mut self, root: &Root, keep: bool) {
        let Some(followed) = self.roots.get_mut(root) else { return };
        followed.forks -= 1;
        if followed.forks == 0 && !keep {
            self.roots.remove(root);
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = &Root> {
        self.roots.keys()
    }

    pub(super) fn index(&self, root: &Root) -> Option<&RefCell<BlockIndex>> {
        self.roots.get(root).map(|followed| &followed.index)
    }

    /// Takes note of what the latest writes did to plain text. It must follow every write, before anything is read.
    pub fn catch_up(&mut self, budget: usize) {
        let has_fork = |fragment: &str| self.roots.iter().any(|(root, it)| it.forks > 0 && root.fragment == fragment);
        let is_read = |fragment: &str| !self.peeks.is_empty() || has_fork(fragment);
        self.texts.catch_up(&mut self.snapshots, self.watchers.get_mut(), budget, is_read);
    }

    /// Takes note of a write that is about to change these types. The snapshots stay within `budget`.
    ///
    /// Without `keeps_past` the blocks get none, so everyone who has read them must be about to leave.
    pub fn before_change(&mut self, doc: &Doc, touched: &[BranchID], budget: usize, keeps_past: bool) {
        self.catch_up(budget);
        let Self { snapshots, data, peeks, watchers, roots, .. } = self;
        let watchers = watchers.get_mut();
        snapshots.leave_present();
        watchers.begin_write();
        let is_read = |followed: &FollowedRoot| followed.forks > 0 || !peeks.is_empty();
        if !roots.iter().any(|(root, followed)| root.editor == Editor::Json && is_read(followed)) {
            data.stop_following();
        } else if data.before_change(doc, touched, snapshots.latest(), budget) {
            watchers.note_touched(ALL_DATA, None);
        }
        roots.retain(|root, followed| {
            let is_read = is_read(followed);
            if matches!(root.editor, Editor::Json | Editor::Text) {
                return is_read;
            }
            let tree = layout_of(root.editor).open(doc, &root.fragment);
            let reshaped = if is_read && keeps_past {
                follow(&*tree, touched, snapshots, watchers, budget)
            } else {
                touched.iter().filter_map(|branch| tree.touch(branch)).any(|touch| touch.reshapes)
            };
            if reshaped {
                followed.index.get_mut().invalidate();
            }
            is_read || !reshaped
        });
    }
}

/// Tells the watchers, and takes the snapshots that are due. Says whether more than text may change.
fn follow(
    tree: &dyn BlockTree,
    touched: &[BranchID],
    snapshots: &mut Snapshots,
    watchers: &mut Watchers,
    budget: usize,
) -> bool {
    let mut reshaped = false;
    for touch in touched.iter().filter_map(|branch| tree.touch(branch)) {
        reshaped |= touch.reshapes;
        if touch.rearranges {
            watchers.note_rearranged();
        }
        let Some((block, part)) = touch.part else { continue };
        let holders = (!touch.reshapes).then(|| tree.holders(part)).flatten();
        successors(Some(block), |it| tree.parent(*it)).for_each(|it| watchers.note_touched(it, holders.as_deref()));
        // A part that cannot be read cannot be edited either.
        if snapshots.needs(block, part) {
            for (part, shallow) in tree.parts(part) {
                if snapshots.needs(block, part) {
                    snapshots.take(block, part, shallow);
                }
            }
            snapshots.limit_to(budget);
            watchers.touch_suspects(block);
        }
    }
    reshaped
}
