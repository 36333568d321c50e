//! A block as a tree whose elements keep their identity while they are edited, added and removed.
//!
//! An edit costs the size of its own part. The patch of the whole block is worked out once, and by identity, so an
//! edit of one row can never be taken for an edit of another that looks like it.

use crate::change::{Differ, Hunk, Patch, apply};
use crate::items::{ItemId, YElement};
use std::iter::successors;
use yfork_content::{Child, Node, Schema};

pub type PartIndex = usize;

/// The block itself.
pub const ROOT: PartIndex = 0;

pub struct PartTree {
    schema: Schema,
    parts: Vec<Part>,
    /// The leaves that were written or added, in order. One may be listed many times.
    written: Vec<PartIndex>,
}

#[derive(Default)]
struct Part {
    /// All of a leaf, or a container without its children.
    node: Node,
    is_leaf: bool,
    /// The shared element that it stands for.
    origin: Option<ItemId>,
    edit: LeafEdit,
    /// It keeps its place, so that others can still be put beside it.
    is_removed: bool,
    /// How many of its children are not removed.
    child_count: usize,
    parent: Option<PartIndex>,
    first: Option<PartIndex>,
    previous: Option<PartIndex>,
    next: Option<PartIndex>,
}

/// What leads to a leaf from its origin.
#[derive(Default)]
enum LeafEdit {
    #[default]
    None,
    Known(Patch),
    Unknown,
}

impl PartTree {
    /// A shared block.
    pub fn of_shared(block: &YElement, schema: &Schema) -> Self {
        let mut tree = Self::empty(schema);
        tree.push_shared(block, None, None);
        tree
    }

    /// A block that the shared document does not have.
    pub fn of_new(block: Node, schema: &Schema) -> Self {
        let mut tree = Self::empty(schema);
        tree.push_new(block, None, None);
        tree
    }

    fn empty(schema: &Schema) -> Self {
        Self { schema: schema.clone(), parts: Vec::new(), written: Vec::new() }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    fn push_shared(&mut self, element: &YElement, parent: Option<PartIndex>, after: Option<PartIndex>) -> PartIndex {
        let is_leaf = element.is_leaf(&self.schema);
        let node = if is_leaf { element.to_node() } else { element.shell() };
        let part = self.link(Part { node, is_leaf, origin: Some(element.id), parent, ..Part::default() }, after);
        element.elements().filter(|_| !is_leaf).fold(None, |last, it| Some(self.push_shared(it, Some(part), last)));
        part
    }

    fn push_new(&mut self, mut node: Node, parent: Option<PartIndex>, after: Option<PartIndex>) -> PartIndex {
        let is_leaf = self.schema.holds_inline(&node) || node.children.is_empty();
        let inner =
            Node { children: if is_leaf { Vec::new() } else { std::mem::take(&mut node.children) }, ..Node::default() };
        let part = self.link(Part { node, is_leaf, parent, ..Part::default() }, after);
        self.written.extend(is_leaf.then_some(part));
        inner.into_elements().fold(None, |last, child| Some(self.push_new(child, Some(part), last)));
        part
    }

    /// Puts a part after a sibling, or else first in its parent.
    fn link(&mut self, part: Part, after: Option<PartIndex>) -> PartIndex {
        let index = self.parts.len();
        let next = match (after, part.parent) {
            (Some(after), _) => self.parts[after].next.replace(index),
            (None, Some(parent)) => self.parts[parent].first.replace(index),
            (None, None) => None,
        };
        next.into_iter().for_each(|next| self.parts[next].previous = Some(index));
        part.parent.into_iter().for_each(|parent| self.parts[parent].child_count += 1);
        self.parts.push(Part { previous: after, next, ..part });
        index
    }

    pub fn name(&self, part: PartIndex) -> &str {
        &self.parts[part].node.name
    }

    pub fn origin(&self, part: PartIndex) -> Option<ItemId> {
        self.parts[part].origin
    }

    pub fn parent(&self, part: PartIndex) -> Option<PartIndex> {
        self.parts[part].parent
    }

    /// The sibling before it, which may have been removed.
    pub fn previous(&self, part: PartIndex) -> Option<PartIndex> {
        self.parts[part].previous
    }

    /// The content of an element that holds text or nothing.
    pub fn leaf(&self, part: PartIndex) -> Option<&Node> {
        Some(&self.parts[part]).filter(|part| part.is_leaf).map(|part| &part.node)
    }

    /// The element that a person would call the block, inside any frame that the editor puts around it.
    pub fn content(&self) -> PartIndex {
        let is_framed = self.schema.editor().names().container == Some(self.name(ROOT));
        self.all_children(ROOT).take_while(|_| is_framed).find(|it| !self.is_removed(*it)).unwrap_or(ROOT)
    }

    pub fn is_removed(&self, part: PartIndex) -> bool {
        self.parts[part].is_removed
    }

    /// Whether all that is around it is still there.
    pub fn has_place(&self, part: PartIndex) -> bool {
        let mut around = successors(self.parent(part), |part| self.parent(*part));
        around.all(|outer| !self.parts[outer].is_removed && !self.parts[outer].is_leaf)
    }

    /// The children that it has or had.
    pub fn all_children(&self, part: PartIndex) -> impl Iterator<Item = PartIndex> {
        successors(self.parts[part].first.filter(|_| !self.parts[part].is_leaf), |child| self.parts[*child].next)
    }

    pub fn children(&self, part: PartIndex) -> impl Iterator<Item = PartIndex> {
        self.all_children(part).filter(|child| !self.is_removed(*child))
    }

    pub fn child_count(&self, part: PartIndex) -> usize {
        self.parts[part].child_count
    }

    /// The leaves in or under a part, in order.
    pub fn leaves(&self, part: PartIndex) -> Vec<PartIndex> {
        if self.parts[part].is_leaf { vec![part] } else { self.children(part).flat_map(|it| self.leaves(it)).collect() }
    }

    /// The leaves that were written or added since the last call.
    pub fn take_written(&mut self) -> Vec<PartIndex> {
        std::mem::take(&mut self.written)
    }

    /// The element with none of its children.
    pub fn shell(&self, part: PartIndex) -> Node {
        Node { attrs: self.parts[part].node.attrs.clone(), ..Node::new(self.name(part)) }
    }

    pub fn node(&self, part: PartIndex) -> Node {
        let mut node = self.parts[part].node.clone();
        node.children.extend(self.children(part).map(|child| Child::Element(self.node(child))));
        node
    }

    /// Adds a child after a sibling, or else first.
    pub fn insert(&mut self, parent: PartIndex, after: Option<PartIndex>, node: Node) -> PartIndex {
        self.push_new(node, Some(parent), after)
    }

    pub fn set_removed(&mut self, part: PartIndex, is_removed: bool) {
        let was_removed = std::mem::replace(&mut self.parts[part].is_removed, is_removed);
        if let Some(parent) = self.parent(part) {
            let count = &mut self.parts[parent].child_count;
            *count = *count + usize::from(was_removed) - usize::from(is_removed);
        }
        let returning = if is_removed { Vec::new() } else { self.leaves(part) };
        self.written.extend(returning);
    }

    /// Applies a patch that was made from [`Self::node`] of this part.
    pub fn apply(&mut self, part: PartIndex, patch: Patch) {
        if patch.is_empty() {
            return;
        }
        let is_text = |child: &Child| matches!(child, Child::Text(_));
        let brings_text = |hunk: &Hunk| matches!(hunk, Hunk::Splice { insert, .. } if insert.iter().any(is_text));
        let becomes_leaf =
            patch.retype().is_some_and(|name| self.schema.is_textblock(name)) || patch.hunks.iter().any(brings_text);
        if self.parts[part].is_leaf || becomes_leaf {
            let node = apply(&self.node(part), &patch);
            let own = &mut self.parts[part];
            let is_first = own.is_leaf && matches!(own.edit, LeafEdit::None);
            (own.node, own.is_leaf) = (node, true);
            own.edit = if is_first { LeafEdit::Known(patch) } else { LeafEdit::Unknown };
            return self.written.push(part);
        }
        self.parts[part].node = apply(&self.parts[part].node, &Patch { reshape: patch.reshape, hunks: Vec::new() });
        let children = Vec::from_iter(self.children(part));
        for hunk in patch.hunks {
            match hunk {
                Hunk::Descend { index, patch } => self.apply(children[index], patch),
                Hunk::Splice { range, insert, .. } => {
                    children[range.clone()].iter().for_each(|child| self.set_removed(*child, true));
                    let (after, new) =
                        (children[..range.end].last().copied(), Node { children: insert, ..Node::default() });
                    new.into_elements().fold(after, |last, node| Some(self.insert(part, last, node)));
                }
                Hunk::Restyle { .. } => {}
            }
        }
    }

    /// What leads to the block from the shared block that this was made of.
    pub fn patch(&self, origin: &YElement) -> Patch {
        self.patch_of(ROOT, origin)
    }

    fn patch_of(&self, part: PartIndex, origin: &YElement) -> Patch {
        let (own, differ) = (&self.parts[part], Differ::exact(&self.schema));
        match &own.edit {
            LeafEdit::Known(patch) => return patch.clone(),
            LeafEdit::Unknown => return differ.diff(&origin.to_node(), &own.node),
            LeafEdit::None if own.is_leaf => return Patch::default(),
            LeafEdit::None => {}
        }
        let (shell, old) = (origin.shell(), Vec::from_iter(origin.elements()));
        let mut patch = if shell == own.node { Patch::default() } else { differ.diff(&shell, &own.node) };
        let (mut start, mut at, mut new) = (0, 0, Vec::new());
        for child in self.all_children(part) {
            match (self.origin(child).is_some(), self.is_removed(child)) {
                (false, true) => {}
                (false, false) => new.push(self.node(child)),
                (true, true) => at += 1,
                (true, false) => {
                    patch.hunks.extend(self.replacement(&old[start..at], start, std::mem::take(&mut new)));
                    let inner = self.patch_of(child, old[at]);
                    patch.hunks.extend((!inner.is_empty()).then_some(Hunk::Descend { index: at, patch: inner }));
                    (start, at) = (at + 1, at + 1);
                }
            }
        }
        patch.hunks.extend(self.replacement(&old[start..at], start, new));
        patch
    }

    /// The hunks that put `new` in the place of the children from `start` on. What was removed and then written again
    /// stays as it is.
    fn replacement(&self, old: &[&YElement], start: usize, new: Vec<Node>) -> Vec<Hunk> {
        let (old, new) = (Node::with("", old.iter().map(|child| child.to_node())), Node::with("", new));
        if old.children.is_empty() && new.children.is_empty() {
            return Vec::new();
        }
        let shifted = Differ::exact(&self.schema).diff(&old, &new).hunks.into_iter().map(|mut hunk| {
            match &mut hunk {
                Hunk::Splice { range, .. } | Hunk::Restyle { range, .. } => {
                    *range = range.start + start..range.end + start
                }
                Hunk::Descend { index, .. } => *index += start,
            }
            hunk
        });
        shifted.collect()
    }
}
