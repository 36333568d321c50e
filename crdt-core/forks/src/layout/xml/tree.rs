//! One root's XML as a tree of blocks.

use super::dialect::{Dialect, XmlLevel};
use super::reader::{XmlReader, find};
use crate::items::{ItemId, ItemSlot, ItemToken, SlotParent, YElement};
use crate::layout::contract::{BlockTree, Caret, Detail, Gap, Outer, Rearrangement, Shallow, Touch};
use crate::layout::editor_ids::{ID_ATTR, is_usable};
use crate::layout::error::LayoutError;
use crate::layout::script::{Insertion, Script};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::iter::successors;
use std::sync::Arc;
use yfork_content::{Child, Node, Schema};
use yrs::branch::BranchPtr;
use yrs::{
    Any, Assoc, BranchID, Doc, Out, ReadTxn, StateVector, StickyIndex, Xml, XmlElementRef, XmlFragment, XmlFragmentRef,
    XmlOut,
};

const RECENT_NODES: usize = 31;

pub struct XmlTree<'doc> {
    reader: RefCell<XmlReader<'doc>>,
    fragment: Arc<str>,
    /// None until someone writes to it. Reading must not create it.
    root: Option<XmlFragmentRef>,
    dialect: &'static Dialect,
    /// Nodes that were just found. A walk asks several things about each block, and yrs would search for it each time.
    recent: [Cell<Option<(ItemId, BranchPtr)>>; RECENT_NODES],
}

impl<'doc> XmlTree<'doc> {
    pub fn new(doc: &'doc Doc, fragment: &str, dialect: &'static Dialect) -> Self {
        let mut reader = XmlReader::new(doc);
        Self {
            root: reader.root(fragment),
            reader: RefCell::new(reader),
            fragment: fragment.into(),
            dialect,
            recent: Default::default(),
        }
    }

    fn find(&self, item: ItemId) -> Option<XmlOut> {
        match self.recent[item.clock as usize % RECENT_NODES].get() {
            Some((known, node)) if known == item => XmlOut::try_from(node).ok(),
            _ => find(self.reader.borrow().txn(), item).inspect(|node| _ = self.remember(node)),
        }
    }

    /// Gives the id of a node that has not been deleted.
    fn remember(&self, node: &XmlOut) -> ItemId {
        let item = ItemId::of(node);
        self.recent[item.clock as usize % RECENT_NODES].set(Some((item, node.as_ptr())));
        item
    }

    fn element(&self, item: ItemId) -> Option<XmlElementRef> {
        self.find(item)?.into_xml_element()
    }

    /// A node's level, and the innermost block that is or holds it. None if it is in another root.
    fn place(&self, node: &XmlOut) -> Option<(XmlLevel, Option<ItemId>)> {
        match node {
            XmlOut::Fragment(root) => (Some(root) == self.root.as_ref()).then_some((XmlLevel::Root, None)),
            XmlOut::Text(text) => self.place(&text.parent()?).map(|(_, block)| (XmlLevel::Content, block)),
            XmlOut::Element(element) => {
                let (outer, block) = self.place(&element.parent()?)?;
                let level = (self.dialect.level)(outer, element.tag());
                Some((level, if level.is_block() { Some(ItemId::of(element)) } else { block }))
            }
        }
    }

    fn is_wrapper(&self, block: &XmlElementRef) -> bool {
        self.dialect.level_among_blocks(block.tag()) == XmlLevel::Wrapper
    }

    fn is_list(&self, child: &XmlOut) -> bool {
        matches!(child, XmlOut::Element(element) if self.dialect.list == Some(element.tag()))
    }

    /// The root, or a block's element.
    fn holder(&self, parent: Option<ItemId>) -> Option<XmlFragmentRef> {
        parent.map_or_else(|| self.root.clone(), |block| self.element(block).as_ref().map(as_fragment))
    }

    /// The type whose children are the blocks under `parent`. A dialect with lists has none until there is a block.
    fn list(&self, parent: Option<ItemId>) -> Option<XmlFragmentRef> {
        if self.dialect.list.is_none() {
            return self.root.clone().filter(|_| parent.is_none());
        }
        let holder = self.holder(parent)?;
        if parent.and_then(|block| self.element(block)).is_some_and(|block| self.is_wrapper(&block)) {
            return Some(holder);
        }
        let reader = self.reader.borrow();
        let list = match reader.only_child(&holder) {
            Some(only) => Some(only).filter(|only| self.is_list(only)),
            None => holder.children(reader.txn()).find(|child| self.is_list(child)),
        };
        list?.into_xml_element().as_ref().map(as_fragment)
    }

    /// A block's element, and those of its children that are its own content.
    fn own(&self, block: ItemId) -> Result<(XmlElementRef, Vec<XmlOut>), LayoutError> {
        let element = self.element(block).ok_or(LayoutError::Deleted)?;
        let mut children = self.reader.borrow().children(&element)?;
        children.retain(|child| !self.is_wrapper(&element) && !self.is_list(child));
        Ok((element, children))
    }

    /// None if an element holds nothing and has attributes, which may name it as they do an image.
    fn add_letters(&self, element: &XmlElementRef, is_block: bool, letters: &mut String) -> Option<()> {
        let reader = self.reader.borrow();
        let (mut next, mut is_empty) = (element.first_child(), true);
        while let Some(child) = next {
            next = match &child {
                XmlOut::Text(text) => {
                    let words = reader.words(text);
                    is_empty &= words.is_empty();
                    if letters.is_empty() {
                        *letters = words
                    } else {
                        letters.push_str(&words)
                    }
                    text.siblings(reader.txn()).next()
                }
                XmlOut::Element(inner) => {
                    if !is_block || !self.is_list(&child) {
                        self.add_letters(inner, false, letters)?;
                        is_empty = false;
                    }
                    inner.siblings(reader.txn()).next()
                }
                XmlOut::Fragment(_) => return None,
            };
        }
        (!is_empty || element.attributes(reader.txn()).next().is_none()).then_some(())
    }

    fn root_children(&self) -> Result<Vec<XmlOut>, LayoutError> {
        self.root.as_ref().map_or(Ok(Vec::new()), |root| self.reader.borrow().children(root))
    }

    fn slot_parent(&self, holder: Option<&XmlFragmentRef>) -> SlotParent {
        match holder.map(|holder| XmlOut::Fragment(holder.clone()).id()) {
            Some(BranchID::Nested(id)) => SlotParent::Item(id.into()),
            Some(BranchID::Root(_)) | None => SlotParent::Root(self.fragment.clone()),
        }
    }

    /// The index just after the left block of each gap where something arrives. Each list is walked once, as far as
    /// it is needed.
    fn indexes_after(&self, rearrangements: &[Rearrangement]) -> FxHashMap<ItemId, u32> {
        let mut wanted: FxHashMap<Option<ItemId>, FxHashSet<ItemId>> = FxHashMap::default();
        for Rearrangement { gap, .. } in rearrangements.iter().filter(|it| !it.arriving.is_empty()) {
            wanted.entry(gap.parent).or_default().extend(gap.left);
        }
        let (reader, mut indexes) = (self.reader.borrow(), FxHashMap::default());
        for (list, lefts) in wanted.into_iter().filter_map(|(parent, lefts)| Some((self.list(parent)?, lefts))) {
            let children = list.children(reader.txn()).map(|child| ItemId::of(&child)).zip(1..);
            indexes.extend(children.filter(|(child, _)| lefts.contains(child)).take(lefts.len()));
        }
        indexes
    }
}

impl BlockTree for XmlTree<'_> {
    fn contains(&self, block: ItemId) -> bool {
        self.find(block).and_then(|node| self.place(&node)).is_some_and(|(level, _)| level.is_block())
    }

    fn parent(&self, block: ItemId) -> Option<ItemId> {
        self.place(&self.element(block)?.parent()?)?.1
    }

    fn next(&self, block: ItemId) -> Option<ItemId> {
        let next = self.element(block)?.siblings(self.reader.borrow().txn()).find_map(XmlOut::into_xml_element);
        Some(self.remember(&XmlOut::Element(next?)))
    }

    fn previous(&self, block: ItemId) -> Option<ItemId> {
        let (element, reader) = (self.element(block)?, self.reader.borrow());
        element.siblings(reader.txn()).rev().find_map(XmlOut::into_xml_element).as_ref().map(ItemId::of)
    }

    fn first_child(&self, parent: Option<ItemId>) -> Option<ItemId> {
        let first = self.list(parent)?.children(self.reader.borrow().txn()).find_map(XmlOut::into_xml_element);
        Some(self.remember(&XmlOut::Element(first?)))
    }

    fn around_deleted(&self, block: ItemId) -> Option<(Option<ItemId>, Option<ItemId>)> {
        let reader = self.reader.borrow();
        let offset = StickyIndex::from_id(block.into(), Assoc::After).get_offset(reader.txn())?;
        let list = XmlFragmentRef::from(offset.branch);
        let at = |index: u32| Some(ItemId::of(&list.get(reader.txn(), index)?)).filter(|it| self.contains(*it));
        Some((offset.index.checked_sub(1).and_then(at), at(offset.index)))
    }

    fn name(&self, block: ItemId) -> Option<Arc<str>> {
        Some(self.element(block)?.tag().clone())
    }

    fn kind(&self, block: ItemId) -> Option<Arc<str>> {
        let element = self.element(block)?;
        let is_container = self.dialect.editor.names().container == Some(element.tag());
        let content = element.first_child().and_then(XmlOut::into_xml_element).filter(|_| is_container);
        Some(content.unwrap_or(element).tag().clone())
    }

    fn editor_id(&self, block: ItemId) -> Option<Arc<str>> {
        match self.element(block)?.get_attribute(self.reader.borrow().txn(), ID_ATTR) {
            Some(Out::Any(Any::String(id))) if is_usable(&id) => Some(id),
            _ => None,
        }
    }

    fn read_items(&self, block: ItemId) -> Result<YElement, LayoutError> {
        let (element, children) = self.own(block)?;
        self.reader.borrow_mut().element(&element, children)
    }

    fn read(&self, block: ItemId, detail: Detail) -> Result<Node, LayoutError> {
        let (element, mut children) = self.own(block)?;
        let mut reader = self.reader.borrow_mut();
        if detail == Detail::Subtree {
            children = reader.children(&element)?;
        }
        reader.node(&element, children, detail == Detail::Words)
    }

    fn letters(&self, block: ItemId) -> Option<String> {
        let mut letters = String::new();
        self.add_letters(&self.element(block)?, true, &mut letters).map(|()| letters)
    }

    fn read_all(&self) -> Result<Vec<Child>, LayoutError> {
        let children = self.root_children()?;
        self.reader.borrow_mut().nodes(children, false)
    }

    fn read_shallow(&self, item: ItemId) -> Option<Shallow> {
        let (element, children, nested) = match self.find(item)? {
            XmlOut::Text(text) => return self.reader.borrow_mut().text(&text).ok().map(Shallow::Text),
            XmlOut::Fragment(_) => return None,
            XmlOut::Element(_) if self.contains(item) => {
                let (element, children) = self.own(item).ok()?;
                (element, children, successors(self.first_child(Some(item)), |block| self.next(*block)).collect())
            }
            XmlOut::Element(element) => (element.clone(), self.reader.borrow().children(&element).ok()?, Vec::new()),
        };
        let (attrs, children) = (self.reader.borrow_mut().attrs(&element), children.iter().map(ItemId::of).collect());
        Some(Shallow::Element(Outer { name: element.tag().to_string(), attrs, children, nested }))
    }

    fn samples(&self) -> Result<Vec<ItemId>, LayoutError> {
        let (mut types, mut samples, mut unvisited) = (FxHashSet::default(), Vec::new(), self.root_children()?);
        while let Some(node) = unvisited.pop() {
            let XmlOut::Element(element) = &node else { continue };
            unvisited.extend(self.reader.borrow().children(element)?);
            if types.insert(element.tag().clone()) {
                samples.extend(self.place(&node).and_then(|(_, block)| block));
            }
        }
        // A table is the sample of all its parts.
        samples.dedup();
        Ok(samples)
    }

    fn touch(&self, branch: &BranchID) -> Option<Touch> {
        let node = match branch {
            BranchID::Root(name) if *name != self.fragment => return None,
            BranchID::Root(_) => return Some(Touch { part: None, rearranges: true, reshapes: true }),
            BranchID::Nested(id) => self.find((*id).into())?,
        };
        let (level, block) = self.place(&node)?;
        Some(Touch {
            // A block's shallow copy lists the blocks in its list.
            part: block.map(|block| (block, if level == XmlLevel::List { block } else { ItemId::of(&node) })),
            rearranges: matches!(level, XmlLevel::List | XmlLevel::Wrapper),
            reshapes: !matches!(node, XmlOut::Text(_)),
        })
    }

    fn holders(&self, text: ItemId) -> Option<Vec<ItemId>> {
        let parent = self.find(text)?.into_xml_text()?.parent()?.into_xml_element();
        Some(successors(parent, |it| it.parent()?.into_xml_element()).map(|it| ItemId::of(&it)).collect())
    }

    fn caret(&self, position: &StickyIndex) -> Option<Caret> {
        let reader = self.reader.borrow();
        let offset = position.get_offset(reader.txn()).filter(|offset| !offset.branch.is_deleted())?;
        let holder = XmlOut::try_from(offset.branch).ok()?;
        let (level, mut block) = self.place(&holder)?;
        if !matches!(level, XmlLevel::Block | XmlLevel::Content) {
            let list = XmlFragmentRef::from(offset.branch);
            let nearest = list.get(reader.txn(), offset.index.min(list.len(reader.txn()).checked_sub(1)?))?;
            let last_child = |parent| successors(self.first_child(parent), |block| self.next(*block)).last();
            block = match self.place(&nearest)? {
                (XmlLevel::List, _) if offset.index > 0 => {
                    successors(last_child(None), |it| last_child(Some(*it))).last()
                }
                (XmlLevel::List, _) => self.first_child(None),
                (_, block) => block,
            };
        }
        let is_in_text = matches!(holder, XmlOut::Text(_));
        Some(Caret { block: block?, holder: ItemId::of(&holder), is_in_text, index: offset.index })
    }

    fn allows(&self, parent: Option<ItemId>, block: &Node, schema: &Schema) -> bool {
        let wrapper = parent.and_then(|parent| self.element(parent)).filter(|parent| self.is_wrapper(parent));
        let is_plain = self.dialect.level_among_blocks(&block.name) == XmlLevel::Block;
        wrapper.is_none_or(|wrapper| is_plain || schema.may_hold(wrapper.tag(), &block.name))
    }

    fn opening(&self, Gap { parent, left, right }: Gap) -> (ItemSlot, Option<ItemToken>) {
        let list = self.list(parent);
        let Some(missing) = self.dialect.list.filter(|_| list.is_none()) else {
            return (ItemSlot { parent: self.slot_parent(list.as_ref()), left, right }, None);
        };
        let holder = self.holder(parent);
        let last = holder.as_ref().and_then(|holder| holder.children(self.reader.borrow().txn()).last());
        let (parent, left) = (self.slot_parent(holder.as_ref()), last.as_ref().map(ItemId::of));
        (ItemSlot { parent, left, right: None }, Some(ItemToken::element(&Node::new(missing))))
    }

    fn rearrange(&self, rearrangements: Vec<Rearrangement>, script: &mut Script) {
        let indexes = self.indexes_after(&rearrangements);
        for Rearrangement { gap, leaving, arriving } in rearrangements {
            script.deletes.extend(leaving);
            let tokens = Vec::from_iter(arriving.iter().map(ItemToken::element));
            let (ItemSlot { parent, .. }, list) = self.opening(gap);
            match (parent, list) {
                // An editor deletes an empty list, and the block that holds it.
                (SlotParent::Item(list), None) if tokens.is_empty() && gap.left.or(gap.right).is_none() => {
                    script.deletes.push(list);
                }
                (parent, None) => {
                    let index = gap.left.and_then(|left| indexes.get(&left)).copied().unwrap_or(0);
                    script.inserts.push(Insertion { parent, index, tokens });
                }
                (parent, Some(list)) => {
                    let index = self.holder(gap.parent).map_or(0, |holder| holder.len(self.reader.borrow().txn()));
                    script.inserts.push(Insertion { parent, index, tokens: vec![list.holding(tokens)] });
                }
            }
        }
    }

    fn touched_by(&self, script: &Script) -> Vec<BranchID> {
        let edited = script.texts.iter().map(|(text, _)| *text).chain(script.attrs.iter().map(|(element, _)| *element));
        let mut touched = Vec::from_iter(edited.map(|item| BranchID::Nested(item.into())));
        touched.extend(script.inserts.iter().map(|insertion| match &insertion.parent {
            SlotParent::Root(name) => BranchID::Root(name.clone()),
            SlotParent::Item(item) => BranchID::Nested((*item).into()),
        }));
        let reader = self.reader.borrow();
        for element in script.deletes.iter().filter_map(|item| self.element(*item)) {
            let around = element.parent().into_iter().chain([XmlOut::Element(element.clone())]);
            touched.extend(around.chain(element.successors(reader.txn())).map(|node| node.id()));
        }
        touched
    }

    fn state_vector(&self) -> StateVector {
        self.reader.borrow().txn().state_vector()
    }
}

fn as_fragment(element: &XmlElementRef) -> XmlFragmentRef {
    AsRef::<XmlFragmentRef>::as_ref(element).clone()
}
