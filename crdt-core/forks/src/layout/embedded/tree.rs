//! One root of embedded elements as a list of blocks.

use super::ids::Derived;
use super::lower::Origins;
use super::vocabulary::Vocabulary;
use crate::items::{ItemId, ItemSlot, ItemToken, SlotParent, YChild, YElement};
use crate::layout::contract::{BlockTree, Caret, Detail, Gap, Outer, Rearrangement, Shallow, Touch};
use crate::layout::error::LayoutError;
use crate::layout::script::{Insertion, Script};
use crate::layout::stored_type::{StoredChild, StoredType};
use crate::layout::types::{LiveTypes, SharedTypes, TypeEntry, kind_of};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::BorrowMut;
use std::cell::RefCell;
use std::iter::successors;
use std::rc::Rc;
use std::sync::Arc;
use yfork_content::{Child, Node, Schema};
use yrs::branch::BranchPtr;
use yrs::{
    Assoc, BranchID, Doc, ReadTxn, StateVector, StickyIndex, TransactionMut, WriteTxn, Xml, XmlFragment,
    XmlFragmentRef, XmlTextRef,
};

pub struct EmbeddedTree<'doc> {
    types: LiveTypes<'doc>,
    fragment: Arc<str>,
    /// None until someone writes to it. Reading must not create it.
    root: Option<BranchPtr>,
    vocabulary: &'static dyn Vocabulary,
    /// The block that was last asked about in detail. Questions about its parts come together.
    last: RefCell<Option<Rc<BlockParts>>>,
}

struct BlockParts {
    id: ItemId,
    parts: FxHashMap<ItemId, Shallow>,
    /// By a stored unit that starts a run, a text or an element: its stored parent, and the unit before it.
    before: FxHashMap<ItemId, (ItemId, Option<ItemId>)>,
    /// By a stored type: its first and its last unit.
    edges: FxHashMap<ItemId, (ItemId, ItemId)>,
    /// By the last unit of a stored child: the unit after it, if there is one.
    following: FxHashMap<ItemId, Option<ItemId>>,
}

/// The type that an item holds, unless it has been deleted.
fn find(txn: &impl ReadTxn, id: ItemId) -> Option<BranchPtr> {
    BranchID::get_nested(txn, &id.into()).filter(|branch| !branch.is_deleted())
}

fn parent_of(branch: BranchPtr) -> Option<BranchPtr> {
    XmlTextRef::from(branch).parent().map(|parent| parent.as_ptr())
}

/// The type that an id is derived from, or else the one that holds its letter.
fn nearest_type(txn: &impl ReadTxn, id: ItemId) -> Option<BranchPtr> {
    let source = Derived::source(id);
    let holder = || Some(StickyIndex::from_id(source.into(), Assoc::After).get_offset(txn)?.branch);
    BranchID::get_nested(txn, &source.into()).or_else(holder).filter(|branch| !branch.is_deleted())
}

/// The block that is or holds a type, and its root.
fn block_of(branch: BranchPtr) -> Option<(ItemId, BranchPtr)> {
    let pairs = successors(Some(branch), |it| parent_of(*it)).filter_map(|it| Some((it, parent_of(it)?)));
    pairs.last().filter(|(_, root)| matches!(root.id(), BranchID::Root(_))).map(|(it, root)| (ItemId::of(&it), root))
}

/// The block that is or holds any part, and its root.
pub fn block_around(txn: &impl ReadTxn, part: ItemId) -> Option<(ItemId, BranchPtr)> {
    block_of(nearest_type(txn, part)?)
}

pub fn read_stored_type<'doc, T: BorrowMut<TransactionMut<'doc>>>(
    types: &LiveTypes<'doc, T>,
    id: ItemId,
) -> Result<StoredType, LayoutError> {
    let branch = find(&*types.txn(), id).ok_or(LayoutError::Deleted)?;
    StoredType::read(types, id, &kind_of(branch), branch)
}

impl<'doc> EmbeddedTree<'doc> {
    pub fn new(doc: &'doc Doc, fragment: &str, vocabulary: &'static dyn Vocabulary) -> Self {
        let types = LiveTypes::new(doc);
        let root = BranchID::get_root(&*types.txn(), fragment);
        // An update does not say what a root is, and yrs goes from a child only to a parent that is XML.
        if root.is_some() {
            types.txn().get_or_insert_xml_fragment(fragment);
        }
        Self { types, fragment: fragment.into(), root, vocabulary, last: RefCell::default() }
    }

    fn find(&self, item: ItemId) -> Option<BranchPtr> {
        find(&*self.types.txn(), item)
    }

    fn own_block(&self, branch: BranchPtr) -> Option<ItemId> {
        block_of(branch).filter(|(_, root)| Some(*root) == self.root).map(|(block, _)| block)
    }

    fn head(&self, branch: BranchPtr) -> Option<StoredType> {
        StoredType::read_head(&self.types, ItemId::of(&branch), &kind_of(branch), branch).ok()
    }

    fn blocks(&self) -> impl Iterator<Item = ItemId> {
        successors(self.first_child(None), |block| self.next(*block))
    }

    fn parts_of(&self, block: ItemId) -> Option<Rc<BlockParts>> {
        if let Some(last) = self.last.borrow().clone().filter(|last| last.id == block) {
            return Some(last);
        }
        let stored = read_stored_type(&self.types, block).ok()?;
        let parts = FxHashMap::from_iter(shallows(self.vocabulary.lift(&stored).ok()?));
        let (origins, mut edges, mut following) = (Origins::of(&stored), FxHashMap::default(), FxHashMap::default());
        stored.visit(&mut |StoredType { id, children, .. }| {
            edges
                .extend(children.first().zip(children.last()).map(|(first, last)| (*id, (first.first(), last.last()))));
            let next = children.iter().skip(1).map(|child| Some(child.first())).chain([None]);
            following.extend(children.iter().map(StoredChild::last).zip(next));
        });
        let starts = parts.iter().flat_map(|(id, part)| match part {
            Shallow::Text(text) => text.runs.iter().map(|run| run.start).collect(),
            Shallow::Element(_) => vec![*id],
        });
        let before = starts.filter_map(|id| {
            let place = origins.place(id)?;
            let sibling = || place.index.checked_sub(1).map(|index| place.parent.children[index].last());
            let left = if place.child().first() == id { sibling() } else { Some(ItemId { clock: id.clock - 1, ..id }) };
            Some((id, (place.parent.id, left)))
        });
        let before = before.collect();
        self.last.replace(Some(Rc::new(BlockParts { id: block, parts, before, edges, following })));
        self.last.borrow().clone()
    }
}

/// An element and everything in it, one by one.
fn shallows(element: YElement) -> Vec<(ItemId, Shallow)> {
    let (mut found, mut unvisited) = (Vec::new(), vec![YChild::Element(element)]);
    while let Some(child) = unvisited.pop() {
        found.push(match child {
            YChild::Text(text) => (text.id, Shallow::Text(text)),
            YChild::Element(YElement { id, name, attrs, children: inner }) => {
                let children = inner.iter().map(YChild::id).collect();
                unvisited.extend(inner);
                (id, Shallow::Element(Outer { name, attrs, children, nested: Vec::new() }))
            }
        });
    }
    found
}

impl BlockParts {
    /// The place after a stored unit, or at the start of a stored type. Without its right neighbour, an item would land
    /// behind all that a client with a lower id has written there.
    fn slot_after(&self, parent: ItemId, left: Option<ItemId>) -> ItemSlot {
        let right = match left {
            Some(left) => self.following.get(&left).copied().unwrap_or_else(|| Some(left.plus(1))),
            None => self.edges.get(&parent).map(|(first, _)| *first),
        };
        ItemSlot { left, right, ..ItemSlot::inside(parent) }
    }

    /// The first stored unit of a part.
    fn first_unit(&self, part: ItemId) -> Option<ItemId> {
        match self.parts.get(&part) {
            Some(Shallow::Text(text)) => text.runs.first().map(|run| run.start),
            Some(Shallow::Element(outer)) if Derived::is_derived(part) => self.first_unit(*outer.children.first()?),
            _ => Some(part),
        }
    }
}

impl BlockTree for EmbeddedTree<'_> {
    fn contains(&self, block: ItemId) -> bool {
        self.root.is_some() && self.find(block).and_then(parent_of) == self.root
    }

    fn parent(&self, _block: ItemId) -> Option<ItemId> {
        None
    }

    fn next(&self, block: ItemId) -> Option<ItemId> {
        XmlTextRef::from(self.find(block)?).siblings(&*self.types.txn()).next().as_ref().map(ItemId::of)
    }

    fn previous(&self, block: ItemId) -> Option<ItemId> {
        XmlTextRef::from(self.find(block)?).siblings(&*self.types.txn()).next_back().as_ref().map(ItemId::of)
    }

    fn first_child(&self, parent: Option<ItemId>) -> Option<ItemId> {
        let root = self.root.filter(|_| parent.is_none())?;
        let past_letters = || {
            let mut entries = self.types.entries(root).into_iter();
            entries.find_map(|entry| if let TypeEntry::Type(id, ..) = entry { Some(id) } else { None })
        };
        XmlFragmentRef::from(root).first_child().as_ref().map(ItemId::of).or_else(past_letters)
    }

    fn around_deleted(&self, block: ItemId) -> Option<(Option<ItemId>, Option<ItemId>)> {
        let offset = StickyIndex::from_id(block.into(), Assoc::After).get_offset(&*self.types.txn());
        let index = offset.filter(|offset| Some(offset.branch) == self.root)?.index as usize;
        Some((self.blocks().take(index).last(), self.blocks().nth(index)))
    }

    fn name(&self, block: ItemId) -> Option<Arc<str>> {
        Some(self.vocabulary.lift(&self.head(self.find(block)?)?).ok()?.name.into())
    }

    fn kind(&self, block: ItemId) -> Option<Arc<str>> {
        self.name(block)
    }

    /// Lexical's nodes have none, and Enter gives two of Plate's the same.
    fn editor_id(&self, _block: ItemId) -> Option<Arc<str>> {
        None
    }

    fn read_items(&self, block: ItemId) -> Result<YElement, LayoutError> {
        self.vocabulary.lift(&read_stored_type(&self.types, block)?)
    }

    fn read(&self, block: ItemId, _detail: Detail) -> Result<Node, LayoutError> {
        Ok(self.read_items(block)?.to_node())
    }

    fn read_all(&self) -> Result<Vec<Child>, LayoutError> {
        self.blocks().map(|block| self.read(block, Detail::Own).map(Child::Element)).collect()
    }

    fn read_shallow(&self, item: ItemId) -> Option<Shallow> {
        let known = self.last.borrow().as_ref().and_then(|last| last.parts.get(&item).cloned());
        known.or_else(|| {
            let branch = nearest_type(&*self.types.txn(), item)?;
            self.parts_of(self.own_block(branch)?)?.parts.get(&item).cloned()
        })
    }

    fn parts(&self, part: ItemId) -> Vec<(ItemId, Shallow)> {
        self.read_items(part).map(shallows).unwrap_or_default()
    }

    /// Links and the kinds of text are types too, so this has to read the text.
    fn samples(&self) -> Result<Vec<ItemId>, LayoutError> {
        fn note(element: &YElement, seen: &mut FxHashSet<String>) {
            let marks =
                element.children.iter().filter_map(|it| if let YChild::Text(it) = it { Some(it) } else { None });
            for name in marks.flat_map(|text| &text.runs).flat_map(|run| run.marks.keys()).chain([&element.name]) {
                if !seen.contains(name) {
                    seen.insert(name.clone());
                }
            }
            element.elements().for_each(|inner| note(inner, seen));
        }
        let (mut seen, mut samples) = (FxHashSet::default(), Vec::new());
        for block in self.blocks() {
            let known = seen.len();
            note(&self.read_items(block)?, &mut seen);
            samples.extend((seen.len() > known).then_some(block));
        }
        Ok(samples)
    }

    fn touch(&self, branch: &BranchID) -> Option<Touch> {
        let branch = match branch {
            BranchID::Root(name) if *name != self.fragment => return None,
            BranchID::Root(_) => return Some(Touch { part: None, rearranges: true, reshapes: true }),
            BranchID::Nested(id) => self.find((*id).into())?,
        };
        let block = self.own_block(branch)?;
        let stands_alone = |it: &BranchPtr| {
            ItemId::of(it) == block || self.head(*it).is_some_and(|head| !self.vocabulary.is_read_with_parent(&head))
        };
        let part = successors(Some(branch), |it| parent_of(*it)).find(stands_alone)?;
        // A key looks like a new inline element, and must not cost a new list of samples.
        Some(Touch { part: Some((block, ItemId::of(&part))), rearranges: false, reshapes: false })
    }

    fn caret(&self, position: &StickyIndex) -> Option<Caret> {
        let offset = position.get_offset(&*self.types.txn()).filter(|offset| !offset.branch.is_deleted())?;
        if Some(offset.branch) == self.root {
            let block = self.blocks().take(offset.index as usize + 1).last()?;
            return Some(Caret { block, holder: block, is_in_text: false, index: offset.index });
        }
        let (block, holder) = (self.own_block(offset.branch)?, ItemId::of(&offset.branch));
        let (stored, lifted) = (read_stored_type(&self.types, holder).ok()?, self.read_items(block).ok()?);
        let (mut before, mut after, mut at) = (None, None, 0);
        for child in &stored.children {
            if let StoredChild::Letters(run) = child {
                match offset.index.saturating_sub(at).min(run.units()) {
                    0 => after = after.or(Some((run.start, 0))),
                    passed => before = Some((run.start.plus(passed - 1), 1, at + passed == offset.index)),
                }
            }
            at += child.units();
        }
        let touching = before.filter(|it| it.2 || after.is_none()).map(|(letter, side, _)| (letter, side));
        let in_text = touching.or(after).and_then(|(letter, side)| {
            lifted.texts().into_iter().find_map(|text| {
                let mut ids = text.runs.iter().flat_map(|run| (0..run.units()).map(|unit| run.start.plus(unit)));
                let index = ids.position(|id| id == letter)? as u32 + side;
                Some(Caret { block, holder: text.id, is_in_text: true, index })
            })
        });
        Some(in_text.unwrap_or(Caret { block, holder, is_in_text: false, index: offset.index }))
    }

    fn allows(&self, _parent: Option<ItemId>, block: &Node, _schema: &Schema) -> bool {
        self.vocabulary.can_copy(block)
    }

    fn opening(&self, Gap { left, right, .. }: Gap) -> (ItemSlot, Option<ItemToken>) {
        (ItemSlot { parent: SlotParent::Root(self.fragment.clone()), left, right }, None)
    }

    fn stored_slot(&self, block: ItemId, slot: ItemSlot) -> ItemSlot {
        let (Some(parts), &SlotParent::Item(holder)) = (self.parts_of(block), &slot.parent) else { return slot };
        let last_of = |text: ItemId| match parts.parts.get(&text) {
            Some(Shallow::Text(text)) => text.runs.last().map(|run| run.last()),
            _ => None,
        };
        let in_parent_of = |unit: Option<ItemId>| unit.and_then(|unit| parts.before.get(&unit)).map(|it| it.0);
        // Each slot is found from its left neighbour, so that two slots at one place are equal.
        let after = |parent: ItemId, left| parts.slot_after(parent, left);
        // A line break that is a letter holds its own marks, as a text does.
        if slot.left.is_some_and(|left| left == holder || last_of(holder).is_some()) {
            return after(in_parent_of(parts.first_unit(holder)).unwrap_or(block), slot.left);
        }
        let right = slot.right.and_then(|right| parts.first_unit(right)).and_then(|unit| parts.before.get(&unit));
        if let Some(&(parent, left)) = right {
            return after(parent, left);
        }
        let left =
            slot.left.and_then(|left| Some((in_parent_of(parts.first_unit(left))?, last_of(left).unwrap_or(left))));
        match left {
            // An element that ends its holder may be stored beside it, as a list under one of Lexical's items is.
            Some((parent, left)) if !Derived::is_derived(left) && parent != holder => after(parent, Some(left)),
            _ => after(Derived::source(holder), parts.edges.get(&Derived::source(holder)).map(|(_, last)| *last)),
        }
    }

    fn stored_types(&self, block: ItemId, element: ItemId) -> Vec<ItemId> {
        let Some(parts) = self.parts_of(block) else { return vec![element] };
        let Some(Shallow::Element(outer)) = parts.parts.get(&element) else { return vec![element] };
        let holders =
            outer.children.iter().filter(|it| !Derived::is_derived(**it)).filter_map(|it| parts.before.get(it));
        let beside = holders.map(|it| it.0).filter(|it| *it != element && !parts.parts.contains_key(it));
        let mut types = Vec::from_iter([element].into_iter().chain(beside));
        types.dedup();
        types
    }

    fn rearrange(&self, rearrangements: Vec<Rearrangement>, script: &mut Script) {
        let (mut ends, mut at) = (FxHashMap::default(), 0);
        let needs_index = rearrangements.iter().any(|it| !it.arriving.is_empty());
        for entry in self.root.filter(|_| needs_index).into_iter().flat_map(|root| self.types.entries(root)) {
            at += if let TypeEntry::Run(run) = &entry { run.units() } else { 1 };
            if let TypeEntry::Type(id, ..) = entry {
                ends.insert(id, at);
            }
        }
        for Rearrangement { gap, leaving, arriving } in rearrangements {
            script.deletes.extend(leaving);
            script.inserts.push(Insertion {
                parent: SlotParent::Root(self.fragment.clone()),
                index: gap.left.and_then(|left| ends.get(&left)).copied().unwrap_or(0),
                tokens: arriving.iter().map(ItemToken::element).collect(),
            });
        }
    }

    /// A block's own type stands for all of its parts.
    fn touched_by(&self, script: &Script) -> Vec<BranchID> {
        let blocks = script.items().filter_map(|(item, _)| block_around(&*self.types.txn(), item));
        let blocks = FxHashSet::from_iter(blocks.map(|(block, _)| block));
        let rearranges = script.inserts.iter().any(|it| matches!(it.parent, SlotParent::Root(_)));
        let root = rearranges.then(|| BranchID::Root(self.fragment.clone()));
        blocks.into_iter().map(|block| BranchID::Nested(block.into())).chain(root).collect()
    }

    fn state_vector(&self) -> StateVector {
        self.types.txn().state_vector()
    }
}
