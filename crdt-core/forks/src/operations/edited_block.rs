//! One block while operations edit it. Each costs the size of the part that it names, and none touches the fork.

use super::columns::{match_columns, match_width};
use super::fence::{Fence, SelectedShare};
use super::input::Position;
use super::named::NamedTarget;
use super::replace::{PhraseIndex, PhraseMatch, matches_in};
use super::splice::FlatText;
use crate::change::{Differ, Patch, SeenBlock, apply, closest};
use crate::error::OperationError;
use crate::layout::set_ids;
use crate::parts::{PartIndex, PartTree, ROOT, named_parts};
use std::collections::HashMap;
use std::sync::Arc;
use yfork_content::{Format, Node, Schema, is_list};

pub struct EditedBlock {
    pub named: NamedTarget,
    /// Its own shared content as the writer saw it, if it is a shared block.
    pub seen: Option<Arc<SeenBlock>>,
    pub tree: PartTree,
    pub fence: Fence,
    /// The parts by their keys, as they were before the first edit.
    keys: Option<HashMap<String, PartIndex>>,
    /// For each part, the one that this call last added after it. Further ones follow that.
    last_added: HashMap<PartIndex, PartIndex>,
    phrases: PhraseIndex,
    /// Whether it differs from what the fork has for the block.
    pub differs: bool,
    /// How many edits were outside the selection.
    pub left_out: usize,
}

/// How a proposal was written.
#[derive(Clone, Copy)]
pub struct Wording {
    pub format: Format,
    /// It is still arriving.
    pub partial: bool,
}

impl EditedBlock {
    pub fn new(named: NamedTarget, seen: Option<Arc<SeenBlock>>, tree: PartTree, fence: Fence) -> Self {
        Self {
            named,
            seen,
            tree,
            fence,
            keys: None,
            last_added: HashMap::new(),
            phrases: PhraseIndex::default(),
            differs: false,
            left_out: 0,
        }
    }

    fn schema(&self) -> &Schema {
        self.tree.schema()
    }

    pub fn has_parts(&self) -> bool {
        self.tree.leaf(self.tree.content()).is_none()
    }

    /// Whether all its items or rows have been removed.
    pub fn is_emptied(&self) -> bool {
        self.has_parts() && self.tree.child_count(self.tree.content()) == 0
    }

    /// Notes which part each key names. Later edits do not change that.
    pub fn name_parts(&mut self) -> &mut HashMap<String, PartIndex> {
        self.keys.get_or_insert_with(|| named_parts(&self.tree).into_iter().map(|it| (it.key, it.index)).collect())
    }

    /// The part with this key, which an earlier operation may have removed. `given` is its id.
    pub fn part(&mut self, key: &str, given: &str) -> Result<PartIndex, OperationError> {
        match self.name_parts().get(key).copied() {
            Some(part) if self.fence.reach(&self.tree, part) == SelectedShare::Nothing => {
                Err(OperationError::OutOfScope(given.to_owned()))
            }
            Some(part) => Ok(part),
            None => Err(OperationError::UnknownBlock(given.to_owned())),
        }
    }

    /// Proposes a part's whole content.
    pub fn rewrite(&mut self, part: PartIndex, mut proposal: Node, wording: Wording) -> Result<(), OperationError> {
        self.require_place(part)?;
        let is_framed = part == ROOT && self.tree.content() != ROOT;
        let content = if is_framed { self.tree.content() } else { part };
        let own = if is_framed { proposal.elements_mut().next() } else { Some(&mut proposal) };
        // An unfinished table has not lost the columns that are yet to come.
        if let Some(own) = own.filter(|own| !(wording.partial && is_narrower(&self.tree, content, own))) {
            let may_remove = |tree: &PartTree, cell| self.fence.reach(tree, cell) == SelectedShare::All;
            self.differs |= match_columns(&mut self.tree, content, own, may_remove);
        }
        let old = self.tree.node(part);
        let patch = Differ::new(self.schema(), wording.format, wording.partial).diff(&old, &proposal);
        let patch = self.fence.clip(&self.tree, part, patch, wording.partial, &mut self.left_out);
        if part != ROOT {
            let new = apply(&old, &patch);
            self.schema().check(&new).map_err(|error| OperationError::Unsupported(error.to_string()))?;
            if new.name != old.name || self.tree.is_removed(part) {
                self.check_siblings(part, |_| vec![&new.name], old.name == new.name)?;
            }
        }
        self.differs |= !patch.is_empty() || self.tree.is_removed(part);
        if self.tree.is_removed(part) {
            self.tree.set_removed(part, false);
        }
        self.tree.apply(part, patch);
        Ok(())
    }

    /// Of several parts, the most alike is the rewrite, and the others are added around it.
    pub fn rewrite_as(
        &mut self,
        part: PartIndex,
        mut nodes: Vec<Node>,
        wording: Wording,
    ) -> Result<(), OperationError> {
        if let Some(whole) = self.fence.complete(&self.tree, part, &nodes).filter(|_| !wording.partial) {
            nodes = vec![whole];
        }
        let main = if wording.partial { 0 } else { closest(&self.tree.node(part), &nodes, self.schema()) };
        let following = nodes.split_off((main + 1).min(nodes.len()));
        let Some(rewrite) = nodes.pop() else { return Ok(()) };
        let names = || nodes.iter().chain([&rewrite]).chain(&following).map(|node| node.name.as_str());
        self.check_siblings(part, |_| names().collect(), names().all(|name| name == self.tree.name(part)))?;
        self.rewrite(part, rewrite, Wording { partial: wording.partial && following.is_empty(), ..wording })?;
        self.insert(part, Position::Before, nodes)?;
        self.insert(part, Position::After, following).map(drop)
    }

    /// Adds parts beside another, after those that were added there before.
    pub fn add(&mut self, beside: PartIndex, side: Position, nodes: Vec<Node>) -> Result<(), OperationError> {
        let earlier = self.last_added.get(&beside).filter(|_| side == Position::After);
        let last = self.insert(earlier.copied().unwrap_or(beside), side, nodes)?;
        self.last_added.extend(last.filter(|_| side == Position::After).map(|last| (beside, last)));
        Ok(())
    }

    /// Gives the last of the new parts.
    fn insert(
        &mut self,
        beside: PartIndex,
        side: Position,
        nodes: Vec<Node>,
    ) -> Result<Option<PartIndex>, OperationError> {
        self.require_place(beside)?;
        let Some(parent) = self.tree.parent(beside).filter(|_| !nodes.is_empty()) else { return Ok(None) };
        let names = || nodes.iter().map(|node| node.name.as_str());
        let arranged = |own| match side {
            Position::Before => names().chain(own).collect(),
            Position::After => Option::into_iter(own).chain(names()).collect(),
        };
        self.check_siblings(beside, arranged, names().all(|name| name == self.tree.name(beside)))?;
        let mut last = if side == Position::After { Some(beside) } else { self.tree.previous(beside) };
        for mut node in nodes {
            let like =
                Some(beside).filter(|it| !self.tree.is_removed(*it)).or_else(|| self.tree.children(parent).next());
            match_width(&mut self.tree, like.unwrap_or(beside), &mut node);
            self.schema().fill_defaults(&mut node);
            // Its unique ids may still be in use.
            set_ids(&mut node, self.schema(), &mut |_| None);
            last = Some(self.tree.insert(parent, last, node));
        }
        self.differs = true;
        Ok(last)
    }

    /// Removes a part, and the containers that it leaves empty. Of one that is partly selected, only that much goes.
    pub fn remove(&mut self, part: PartIndex) -> Result<(), OperationError> {
        if self.tree.is_removed(part) || !self.tree.has_place(part) {
            return Ok(());
        }
        match (self.fence.reach(&self.tree, part), self.tree.parent(part)) {
            (SelectedShare::All, Some(parent)) if part != self.tree.content() => self.take_out(part, parent),
            (SelectedShare::Nothing, _) => Ok(()),
            _ => {
                self.left_out = 1;
                self.clear(part)
            }
        }
    }

    fn take_out(&mut self, part: PartIndex, parent: PartIndex) -> Result<(), OperationError> {
        let is_last = self.tree.child_count(parent) == 1;
        match self.tree.parent(parent) {
            Some(outer) if is_last && parent != self.tree.content() => return self.take_out(parent, outer),
            _ if is_last => {}
            _ => self.check_siblings(part, |_| Vec::new(), true)?,
        }
        self.tree.set_removed(part, true);
        self.differs = true;
        Ok(())
    }

    /// Removes what is selected in a part, and keeps the part.
    fn clear(&mut self, part: PartIndex) -> Result<(), OperationError> {
        if let Some(leaf) = self.tree.leaf(part) {
            let text = FlatText::searchable(leaf, self.schema()).text;
            let selected = self.fence.selected(&self.tree, part, &text).unwrap_or_default();
            self.splice(part, [selected], "");
            return Ok(());
        }
        let holds_parts = self.is_uniform(part);
        for child in Vec::from_iter(self.tree.children(part)) {
            if holds_parts { self.remove(child) } else { self.clear(child) }?;
        }
        Ok(())
    }

    /// Moves a part beside another, as the node that it becomes there.
    pub fn relocate(
        &mut self,
        key: &str,
        part: PartIndex,
        beside: PartIndex,
        side: Position,
        nodes: Vec<Node>,
    ) -> Result<(), OperationError> {
        if std::iter::successors(Some(beside), |it| self.tree.parent(*it)).any(|it| it == part) {
            return Err(OperationError::Invalid("a block cannot be moved into itself, or beside itself".to_owned()));
        }
        let Some(parent) = self.tree.parent(part) else { return Ok(()) };
        self.require_place(part)?;
        let moved = self.insert(beside, side, nodes)?;
        if !self.tree.is_removed(part) {
            self.take_out(part, parent)?;
        }
        self.name_parts().extend(moved.map(|moved| (key.to_owned(), moved)));
        Ok(())
    }

    /// Where a part has a phrase inside the selection. The number counts the places outside it.
    pub fn search(&mut self, part: PartIndex, find: &str) -> (Vec<PhraseMatch<PartIndex>>, usize) {
        let leaves = if part == ROOT { self.phrases.candidates(&mut self.tree, find) } else { self.tree.leaves(part) };
        let (mut inside, mut outside) = (Vec::new(), 0);
        for (leaf, node) in leaves.into_iter().filter_map(|leaf| Some((leaf, self.tree.leaf(leaf)?))) {
            let text = FlatText::searchable(node, self.schema()).text;
            let selected = self.fence.selected(&self.tree, leaf, &text).unwrap_or_default();
            for found in matches_in(leaf, &text, find) {
                if found.at < selected.end && selected.start < found.at + find.len() {
                    inside.push(found);
                } else {
                    outside += 1;
                }
            }
        }
        (inside, outside)
    }

    /// `matches` come from [`Self::search`], in its order.
    pub fn replace(&mut self, matches: &[PhraseMatch<PartIndex>], find: &str, with: &str) {
        for same in matches.chunk_by(|a, b| a.holder == b.holder) {
            self.splice(same[0].holder, same.iter().map(|found| found.at..found.at + find.len()), with);
        }
    }

    fn splice(&mut self, leaf: PartIndex, ranges: impl IntoIterator<Item = std::ops::Range<usize>>, with: &str) {
        let (old, schema) = (self.tree.node(leaf), self.tree.schema());
        let mut new = old.clone();
        FlatText::searchable(&old, schema).splice(&mut new, ranges.into_iter().map(|range| (range, with)), schema);
        let patch =
            self.fence.clip(&self.tree, leaf, Differ::exact(schema).diff(&old, &new), false, &mut self.left_out);
        self.differs |= !patch.is_empty();
        self.tree.apply(leaf, patch);
    }

    /// The block's own content and its patch from the shared block, once it is known to fit the schema.
    pub fn finish(&mut self) -> Result<(Node, Option<Patch>), OperationError> {
        let mut node = self.tree.node(ROOT);
        if self.differs && share_column_widths(&mut node, self.schema()) {
            let widths = Differ::exact(self.schema()).diff(&self.tree.node(ROOT), &node);
            self.tree.apply(ROOT, widths);
        }
        self.schema().check(&node).map_err(|error| OperationError::Unsupported(error.to_string()))?;
        Ok((node, self.seen.as_ref().map(|seen| self.tree.patch(&seen.block))))
    }

    fn require_place(&self, part: PartIndex) -> Result<(), OperationError> {
        if self.tree.has_place(part) {
            return Ok(());
        }
        Err(OperationError::Invalid("the block is nested in one that is already to be deleted or moved".to_owned()))
    }

    /// Whether it takes any number of children of one kind.
    fn is_uniform(&self, part: PartIndex) -> bool {
        is_list(self.tree.name(part), self.schema()) || self.schema().is_table(self.tree.name(part))
    }

    /// Checks that a part's parent can hold other types in its place. `arranged` gets the part's own, unless it is removed.
    fn check_siblings<'a>(
        &'a self,
        part: PartIndex,
        arranged: impl Fn(Option<&'a str>) -> Vec<&'a str>,
        is_same_kind: bool,
    ) -> Result<(), OperationError> {
        let Some(parent) = self.tree.parent(part).filter(|parent| !(is_same_kind && self.is_uniform(*parent))) else {
            return Ok(());
        };
        let own = |child| (!self.tree.is_removed(child)).then(|| self.tree.name(child));
        let names = self
            .tree
            .all_children(parent)
            .flat_map(|it| if it == part { arranged(own(it)) } else { Vec::from_iter(own(it)) });
        if self.schema().allows_children(self.tree.name(parent), names) {
            return Ok(());
        }
        Err(OperationError::Unsupported(format!(
            "the editor allows no such content in a {:.60}",
            self.tree.name(parent)
        )))
    }
}

fn is_narrower(tree: &PartTree, part: PartIndex, proposal: &Node) -> bool {
    match tree.children(part).next().zip(proposal.elements().next()) {
        Some((row, given)) if tree.schema().is_table(tree.name(part)) => is_narrower(tree, row, given),
        _ => proposal.children.len() < tree.children(part).count(),
    }
}

/// Gives new cells the width of their column, which the editor would otherwise write. Says whether any changed.
fn share_column_widths(node: &mut Node, schema: &Schema) -> bool {
    if !schema.is_table(&node.name) {
        return node.elements_mut().fold(false, |changed, child| share_column_widths(child, schema) | changed);
    }
    let before = node.clone();
    schema.fill_defaults(node);
    before != *node
}
