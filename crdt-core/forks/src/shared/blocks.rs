//! The blocks of one root: as they are now, as they were at a moment, and by their ids.
//!
//! A block's id is the editor's own where it has one, and otherwise spells its Yjs item.

use super::common::Common;
use super::copies::Trail;
use super::index::BlockIndex;
use super::snapshots::Moment;
use super::watchers::Watchers;
use crate::items::{ItemId, Weight, YChild, YElement};
use crate::layout::{BlockTree, Detail, Layout, LayoutError, Outer, Root, Shallow, editor_id, layout_of};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{RefCell, RefMut};
use std::collections::{BTreeSet, HashSet};
use std::iter::successors;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use yfork_content::{Node, Schema, plain_text};
use yrs::{BranchID, Doc};

/// It holds a transaction, so the document cannot change while it lives.
pub struct Blocks<'a> {
    pub layout: &'static dyn Layout,
    tree: Box<dyn BlockTree + 'a>,
    common: &'a Common,
    index: Option<&'a RefCell<BlockIndex>>,
    last_children: RefCell<FxHashMap<Option<ItemId>, Option<ItemId>>>,
    neighbours: RefCell<FxHashMap<(ItemId, bool), Option<ItemId>>>,
    last_anchor: RefCell<Option<Rc<YElement>>>,
    first_texts: RefCell<FxHashMap<SiblingRange, Rc<KindsAndTexts>>>,
}

/// The kind and the plain text of some blocks.
type KindsAndTexts = HashSet<(String, String)>;

/// Siblings from a first one on, forwards or backwards, up to a block that is not one of them.
type SiblingRange = (ItemId, bool, Option<ItemId>);

impl<'a> Deref for Blocks<'a> {
    type Target = dyn BlockTree + 'a;

    fn deref(&self) -> &Self::Target {
        &*self.tree
    }
}

impl<'a> Blocks<'a> {
    pub fn new(doc: &'a Doc, root: &Root, common: &'a Common) -> Self {
        let layout = layout_of(root.editor);
        Self {
            layout,
            tree: layout.open(doc, &root.fragment),
            common,
            index: common.index(root),
            last_children: RefCell::default(),
            neighbours: RefCell::default(),
            last_anchor: RefCell::default(),
            first_texts: RefCell::default(),
        }
    }

    pub fn watchers(&self) -> RefMut<'a, Watchers> {
        self.common.watchers.borrow_mut()
    }

    fn with_index<T>(&self, ask: impl FnOnce(&mut BlockIndex) -> T) -> T {
        match self.index {
            Some(index) => ask(&mut index.borrow_mut()),
            None => ask(&mut BlockIndex::default()),
        }
    }

    pub fn is_wrapper(&self, block: ItemId) -> bool {
        self.name(block).is_some_and(|name| self.layout.is_wrapper(&name))
    }

    pub fn ancestors(&self, block: ItemId) -> impl Iterator<Item = ItemId> {
        successors(self.parent(block), |block| self.parent(*block))
    }

    pub fn children(&self, parent: Option<ItemId>) -> impl Iterator<Item = ItemId> {
        successors(self.first_child(parent), |block| self.next(*block))
    }

    /// Yjs links children from the first, so this walks them all, once.
    pub fn last_child(&self, parent: Option<ItemId>) -> Option<ItemId> {
        *self.last_children.borrow_mut().entry(parent).or_insert_with(|| self.children(parent).last())
    }

    /// The next or the previous block. Yjs walks past every deleted one between them, so that is done once.
    pub fn neighbour(&self, block: ItemId, forwards: bool) -> Option<ItemId> {
        let walk = || if forwards { self.next(block) } else { self.previous(block) };
        *self.neighbours.borrow_mut().entry((block, forwards)).or_insert_with(walk)
    }

    /// The own content of a block that others are placed beside. Many in a row often share one, which is read once.
    pub fn read_anchor(&self, block: ItemId) -> Option<Rc<YElement>> {
        let mut last = self.last_anchor.borrow_mut();
        if last.as_ref().is_none_or(|last| last.id != block) {
            *last = self.read_items(block).ok().map(Rc::new);
            self.common.largest_anchor.update(|known| known.max(last.as_deref().map_or(0, Weight::weight)));
        }
        last.clone()
    }

    /// The block after `left`, or without one the first under `parent`.
    pub fn following(&self, parent: Option<ItemId>, left: Option<ItemId>) -> Option<ItemId> {
        left.map_or_else(|| self.first_child(parent), |left| self.next(left))
    }

    /// Every block under `parent`, in reading order.
    pub fn descendants(&self, parent: Option<ItemId>) -> Vec<ItemId> {
        let mut found = Vec::new();
        for child in self.children(parent) {
            found.push(child);
            found.extend(self.descendants(Some(child)));
        }
        found
    }

    /// The block before this one in reading order.
    pub fn preceding(&self, block: ItemId) -> Option<ItemId> {
        let Some(sibling) = self.previous(block) else { return self.parent(block) };
        successors(Some(sibling), |block| self.last_child(Some(*block))).last()
    }

    /// Content that holds every type of element in the document, each inside the types that it needs around it.
    pub fn samples(&self) -> Result<impl Iterator<Item = Node>, LayoutError> {
        let blocks = self.with_index(|index| index.samples(&**self))?;
        Ok(blocks.into_iter().filter_map(|block| {
            let wrapper = successors(Some(block), |it| self.parent(*it)).take_while(|it| self.is_wrapper(*it)).last();
            wrapper.map_or_else(|| self.read(block, Detail::Own), |wrapper| self.read(wrapper, Detail::Subtree)).ok()
        }))
    }

    /// The type and plain text that each block of a stretch was first written with.
    pub fn first_texts(&self, stretch: SiblingRange, schema: &Schema) -> Rc<KindsAndTexts> {
        let (first, forwards, end) = stretch;
        let read = || {
            let blocks = successors(Some(first), |it| if forwards { self.next(*it) } else { self.previous(*it) });
            let nodes = blocks.take_while(|block| Some(*block) != end).filter_map(|block| self.read_items(block).ok());
            let nodes = nodes.map(|element| element.as_first_written());
            Rc::new(nodes.map(|node| (node.content().name.clone(), plain_text(&node, schema))).collect())
        };
        self.first_texts.borrow_mut().entry(stretch).or_insert_with(read).clone()
    }

    /// A block's id. Of several blocks with one editor id, only the first goes by it.
    pub fn id_of(&self, block: ItemId) -> String {
        match self.editor_id(block) {
            Some(id) if self.by_editor_id(&id) == Some(block) => id.to_string(),
            _ => block.spell(),
        }
    }

    /// The id of a block that was just written, and so shares its editor id with no other.
    pub fn id_of_new(&self, block: ItemId) -> String {
        self.editor_id(block).map_or_else(|| block.spell(), |id| id.to_string())
    }

    pub fn by_editor_id(&self, id: &str) -> Option<ItemId> {
        self.with_index(|index| index.block(&**self, id, || self.descendants(None)))
    }

    /// The block that an id names now.
    pub fn by_id(&self, id: &str) -> Option<ItemId> {
        ItemId::parse(id).filter(|block| self.contains(*block)).or_else(|| self.by_editor_id(id))
    }

    /// The block that an id named at a moment.
    pub fn by_id_at(&self, id: &str, moment: Moment) -> Option<ItemId> {
        let has_changed = |block: ItemId| self.unchanged_until(block, moment).is_some();
        if let Some(block) = ItemId::parse(id).filter(|block| self.contains(*block) || has_changed(*block)) {
            return Some(block);
        }
        let had_id = |block: &ItemId| matches!(self.part_at(*block, *block, moment), Some(Shallow::Element(it)) if editor_id(&it.attrs) == Some(id));
        let now = self.by_editor_id(id);
        let then = || self.common.snapshots.changed_since(moment).filter(had_id).min();
        now.filter(|block| !has_changed(*block)).or_else(then).or(now)
    }

    /// A block, or the one that its editor id has passed to.
    pub fn successor(&self, block: ItemId, editor_id: Option<&str>) -> Option<ItemId> {
        let block = Some(block).filter(|block| self.contains(*block));
        match editor_id {
            Some(id) if block.and_then(|block| self.editor_id(block)).as_deref() != Some(id) => self.by_editor_id(id),
            _ => block,
        }
    }

    /// Names the present. What the blocks hold now is kept for as long as a fork lists the moment as in use.
    pub fn now(&self) -> Moment {
        self.common.snapshots.now()
    }

    /// Where a block's content has gone since a moment. None if no write has copied any of it.
    pub fn trail(&self, block: ItemId, since: Moment) -> Option<Trail<'a>> {
        Trail::of(block, self.common.copies.since(since))
    }

    /// When a reader last saw a block without a fork.
    pub fn peeked_at(&self, reader: &str, block: ItemId) -> Option<Moment> {
        self.common.peeks.last_seen(reader, block)
    }

    /// The last moment, from `moment` on, before a block changed. None if it has not changed since.
    pub fn unchanged_until(&self, block: ItemId, moment: Moment) -> Option<Moment> {
        self.common.snapshots.unchanged_until(block, moment)
    }

    /// A block's own content at a moment, and the blocks that were nested in it. None if that is forgotten.
    pub fn read_at(&self, block: ItemId, moment: Moment) -> Result<Option<(YElement, Vec<ItemId>)>, LayoutError> {
        if self.unchanged_until(block, moment).is_none() {
            let block = Some(block).filter(|block| self.contains(*block)).ok_or(LayoutError::Deleted)?;
            return Ok(Some((self.read_items(block)?, self.children(Some(block)).collect())));
        }
        let Some(Shallow::Element(mut outer)) = self.part_at(block, block, moment) else { return Ok(None) };
        let nested = std::mem::take(&mut outer.nested);
        Ok(self.element_at(block, block, outer, moment).map(|element| (element, nested)))
    }

    /// The plain text at a moment of each block that has changed since.
    pub fn texts_at(&self, moment: Moment, schema: &Schema) -> impl Iterator<Item = (ItemId, Arc<str>)> {
        self.common.snapshots.changed_since(moment).filter_map(move |block| {
            let read = || Some(plain_text(&self.read_at(block, moment).ok()??.0.to_node(), schema));
            Some((block, self.common.snapshots.text_at(block, moment, read)?))
        })
    }

    fn part_at(&self, block: ItemId, part: ItemId, moment: Moment) -> Option<Shallow> {
        let snapshots = Some(&self.common.snapshots).filter(|snapshots| !snapshots.is_forgotten(block, moment))?;
        snapshots.part_at(block, part, moment, || self.read_shallow(part))
    }

    fn element_at(&self, block: ItemId, id: ItemId, outer: Outer, moment: Moment) -> Option<YElement> {
        let child = |part| match self.part_at(block, part, moment)? {
            Shallow::Element(inner) => self.element_at(block, part, inner, moment).map(YChild::Element),
            Shallow::Text(text) => Some(YChild::Text(text)),
        };
        let children = outer.children.into_iter().map(child).collect::<Option<_>>()?;
        Some(YElement { id, name: outer.name, attrs: outer.attrs, children })
    }

    /// The blocks that these Yjs types are part of, in reading order. A deleted type is part of none.
    pub fn read_touched(&self, types: impl IntoIterator<Item = BranchID>) -> Vec<YElement> {
        let touched = types.into_iter().filter_map(|branch| Some(self.touch(&branch)?.part?.0)).collect();
        self.in_reading_order(&touched).into_iter().filter_map(|block| self.read_items(block).ok()).collect()
    }

    /// Most writes touch a few neighbours, whose order takes no walk of the whole document.
    fn in_reading_order(&self, blocks: &FxHashSet<ItemId>) -> Vec<ItemId> {
        let (mut firsts, mut following) = (Vec::new(), FxHashMap::default());
        for &block in blocks {
            match self.preceding(block).filter(|before| blocks.contains(before)) {
                Some(before) => _ = following.insert(before, block),
                None => firsts.push(block),
            }
        }
        let mut ordered: Vec<_> = match firsts[..] {
            [] | [_] => successors(firsts.pop(), |block| following.get(block).copied()).collect(),
            _ => self.descendants(None).into_iter().filter(|block| blocks.contains(block)).collect(),
        };
        // No walk reaches the second of two groups that were written into one BlockNote block at the same time.
        if ordered.len() < blocks.len() {
            let reached = FxHashSet::from_iter(ordered.iter().copied());
            ordered.extend(BTreeSet::from_iter(blocks.difference(&reached).copied()));
        }
        ordered
    }
}
