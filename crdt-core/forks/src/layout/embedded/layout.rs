//! The layout that a vocabulary gives.

use super::edited::{ScriptByItem, new_child};
use super::encode::add;
use super::ids::Derived;
use super::lower::Origins;
use super::tree::{EmbeddedTree, block_around, read_stored_type};
use super::vocabulary::{Lowering, Vocabulary};
use super::write::TypeWriter;
use crate::items::{ItemLog, ItemSlot, ItemToken, SlotParent, YChild, YElement};
use crate::layout::contract::{BlockTree, Layout};
use crate::layout::error::LayoutError;
use crate::layout::script::Script;
use crate::layout::stored_type::{Form, StoredChild, StoredType};
use crate::layout::types::{LiveTypes, SharedTypes, TypeEntry};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use std::collections::{BTreeMap, BTreeSet};
use yfork_content::{Attrs, Child, Editor, Node, Schema};
use yfork_yjs::codec::encode::Stream;
use yfork_yjs::history::Past;
use yrs::branch::{Branch, BranchPtr};
use yrs::{Doc, ReadTxn, TransactionMut, WriteTxn};

/// How many of a document's first blocks show how it spells its types.
const EXAMPLE_BLOCKS: usize = 200;
/// An edit inside an item moves all later items of its client, so a large import has many clients.
const ITEMS_PER_CLIENT: usize = 16_384;

pub struct EmbeddedLayout(pub &'static dyn Vocabulary);

impl EmbeddedLayout {
    fn lower_new(&self, token: &ItemToken, lowering: &mut Lowering) -> Option<StoredType> {
        let YChild::Element(element) = new_child(token) else { return None };
        Some(self.0.lower(&element, lowering))
    }
}

impl Layout for EmbeddedLayout {
    fn editor(&self) -> Editor {
        self.0.editor()
    }

    fn default_fragment(&self) -> &'static str {
        self.0.fragment()
    }

    fn open<'doc>(&'static self, doc: &'doc Doc, fragment: &str) -> Box<dyn BlockTree + 'doc> {
        Box::new(EmbeddedTree::new(doc, fragment, self.0))
    }

    fn lift_inline(&self, children: Vec<StoredChild>) -> Option<YElement> {
        let attrs = Attrs::from_iter([(self.0.type_key().to_owned(), "paragraph".into())]);
        self.0.lift(&StoredType { children, ..StoredType::new(Form::Text, attrs) }).ok()
    }

    fn read_stored(&self, past: &Past, fragment: &str) -> Result<Vec<Child>, LayoutError> {
        let blocks = past.root(fragment).into_iter().flat_map(|root| stored_blocks(past, root));
        blocks.map(|block| Ok(Child::Element(self.0.lift(&block?)?.to_node()))).collect()
    }

    fn encode(&self, top: &Node, schema: &Schema, fragment: &str, rng: &mut dyn Rng) -> Vec<u8> {
        // Well above the ids that the overlays of forks take.
        let mut log = ItemLog::new(rng.random_range(1 << 25..1 << 32), 0);
        let mut slot = ItemSlot { parent: SlotParent::Root(fragment.into()), left: None, right: None };
        let (mut update, mut items) = (Stream::default(), 0);
        let mut lowering = Lowering { schema, origins: Origins::default(), examples: &[], rng };
        for mut block in top.elements().cloned() {
            schema.fill_defaults(&mut block);
            let Some(stored) = self.lower_new(&ItemToken::element(&block), &mut lowering) else { continue };
            if items >= ITEMS_PER_CLIENT {
                // Yjs takes the highest client first.
                (log, items) = (ItemLog::new(log.client() - 1, 0), 0);
            }
            slot.left = Some(add(&mut log, slot.clone(), &stored));
            items += log.drain_into(&mut update);
        }
        update.finish(&[])
    }

    fn write(&self, txn: &mut TransactionMut, mut script: Script, schema: &Schema) {
        let mut rng =
            StdRng::seed_from_u64(txn.doc().client_id().get() ^ u64::from(txn.store().get_local_state()) << 32);
        script.inserts.sort_by(|a, b| (&a.parent, a.index).cmp(&(&b.parent, b.index)));
        let at_root = Vec::from_iter(script.inserts.iter().filter(|it| matches!(it.parent, SlotParent::Root(_))));
        let mut root = at_root.first().and_then(|first| match &first.parent {
            SlotParent::Root(name) => {
                Some(BranchPtr::from(AsRef::<Branch>::as_ref(&txn.get_or_insert_xml_fragment(name.clone()))))
            }
            SlotParent::Item(_) => None,
        });

        let types = LiveTypes::within(&mut *txn);
        let (mut edited, mut leaving) = (BTreeSet::new(), Vec::new());
        for (item, is_deleted) in script.items() {
            let Some((block, parent)) = block_around(&*types.txn(), item) else { continue };
            root = Some(parent);
            if is_deleted && block == item { leaving.push(block) } else { _ = edited.insert(block) }
        }
        let old = Vec::from_iter(edited.into_iter().filter_map(|block| read_stored_type(&types, block).ok()));
        let first = root.filter(|_| self.0.follows_examples()).into_iter().flat_map(|root| stored_blocks(&types, root));
        let first = Vec::from_iter(first.take(EXAMPLE_BLOCKS).flatten());
        let mut examples = BTreeMap::new();
        for block in old.iter().chain(&first) {
            block.visit(&mut |stored| _ = examples.entry(stored.string(self.0.type_key())).or_insert(stored));
        }
        let examples = Vec::from_iter(examples.into_values());
        drop(types);

        let mut lowering = Lowering { schema, origins: Origins::default(), examples: &examples, rng: &mut rng };
        let arriving = at_root.iter().flat_map(|it| it.tokens.iter().map(|token| (it.index, token)));
        let arriving = Vec::from_iter(arriving.filter_map(|(at, it)| Some((at, self.lower_new(it, &mut lowering)?))));
        let edits = ScriptByItem::of(&script);
        let changed = Vec::from_iter(old.iter().filter_map(|old| {
            lowering.origins = Origins::of(old);
            let new = self.0.lower(&edits.apply(self.0.lift(old).ok()?), &mut lowering);
            Some((old, new, std::mem::take(&mut lowering.origins)))
        }));

        let mut writer = TypeWriter::new(txn, self.0.writes_nulls());
        changed.iter().for_each(|(old, new, origins)| writer.change(old, new, origins));
        root.into_iter().for_each(|root| writer.insert(root, arriving.iter().map(|(at, stored)| (*at, stored))));
        writer.finish(leaving);
    }

    fn split(&self, block: Node) -> (Node, Vec<Node>) {
        (block, Vec::new())
    }

    fn join(&self, own: Node, _nested: Vec<Node>) -> Node {
        own
    }

    fn is_wrapper(&self, _name: &str) -> bool {
        false
    }

    fn has_blocks_in_top_node(&self) -> bool {
        true
    }

    fn has_positional_children(&self, _name: &str) -> bool {
        false
    }

    fn line_break(&self) -> &'static str {
        "hardBreak"
    }

    /// A newline that is written outside code is stored as a line break. Only Lexical can hold one as a letter, which
    /// an app has put there and which stays.
    fn read_back(&self, old: &YElement, mut new: Node) -> Node {
        if has_newline_in_prose(&new) && !has_newline_in_prose(&old.to_node()) {
            break_lines(&mut new, self.line_break());
        }
        new
    }

    fn embeds_suggested_text(&self) -> bool {
        true
    }

    fn is_stored_as_type(&self, element: &YElement) -> bool {
        !Derived::is_derived(element.id) && (self.0.stores_line_breaks() || element.name != self.line_break())
    }
}

fn has_newline_in_prose(node: &Node) -> bool {
    node.name != "codeBlock"
        && node.children.iter().any(|child| match child {
            Child::Text(span) => span.text.contains('\n'),
            Child::Element(inner) => has_newline_in_prose(inner),
        })
}

fn break_lines(node: &mut Node, line_break: &str) {
    if node.name == "codeBlock" {
        return;
    }
    for child in std::mem::take(&mut node.children) {
        match child {
            Child::Element(mut inner) => {
                break_lines(&mut inner, line_break);
                node.push(Child::Element(inner));
            }
            Child::Text(span) => {
                for (index, line) in span.text.split('\n').enumerate() {
                    node.children.extend((index > 0).then(|| Child::Element(Node::new(line_break))));
                    node.push_text(line, &span.marks);
                }
            }
        }
    }
}

/// The types in a root, each read when it is asked for. Viewers delete anything else that is there.
fn stored_blocks<S: SharedTypes>(types: &S, root: S::Type) -> impl Iterator<Item = Result<StoredType, LayoutError>> {
    types.entries(root).into_iter().filter_map(|entry| match entry {
        TypeEntry::Type(id, kind, block) => Some(StoredType::read(types, id, &kind, block)),
        _ => None,
    })
}
