//! The layout that a dialect of XML gives.

use super::dialect::{Dialect, XmlLevel};
use super::encode::encode;
use super::stored::read_stored;
use super::tree::XmlTree;
use super::write::write;
use crate::layout::contract::{BlockTree, Layout};
use crate::layout::error::LayoutError;
use crate::layout::script::Script;
use rand::Rng;
use yfork_content::{Child, Editor, Node, Schema};
use yfork_yjs::history::Past;
use yrs::{Doc, TransactionMut};

pub struct XmlLayout(pub Dialect);

impl Layout for XmlLayout {
    fn editor(&self) -> Editor {
        self.0.editor
    }

    fn default_fragment(&self) -> &'static str {
        self.0.fragment
    }

    fn open<'doc>(&'static self, doc: &'doc Doc, fragment: &str) -> Box<dyn BlockTree + 'doc> {
        Box::new(XmlTree::new(doc, fragment, &self.0))
    }

    fn read_stored(&self, past: &Past, fragment: &str) -> Result<Vec<Child>, LayoutError> {
        read_stored(past, fragment)
    }

    fn encode(&self, top: &Node, schema: &Schema, fragment: &str, mut rng: &mut dyn Rng) -> Vec<u8> {
        encode(top, schema, fragment, &mut rng)
    }

    fn write(&self, txn: &mut TransactionMut, script: Script, _schema: &Schema) {
        write(txn, script);
    }

    fn split(&self, mut block: Node) -> (Node, Vec<Node>) {
        let is_list = |last: &mut Child| matches!(last, Child::Element(last) if self.0.list == Some(&last.name));
        let list = if self.is_wrapper(&block.name) {
            Node { children: std::mem::take(&mut block.children), ..Node::default() }
        } else if let Some(Child::Element(list)) = block.children.pop_if(is_list) {
            list
        } else {
            Node::default()
        };
        (block, list.into_elements().collect())
    }

    fn join(&self, mut own: Node, nested: Vec<Node>) -> Node {
        match self.0.list.filter(|_| !nested.is_empty() && !self.is_wrapper(&own.name)) {
            Some(list) => own.push(Child::Element(Node::with(list, nested))),
            None => own.children.extend(nested.into_iter().map(Child::Element)),
        }
        own
    }

    fn is_wrapper(&self, name: &str) -> bool {
        self.0.level_among_blocks(name) == XmlLevel::Wrapper
    }

    fn has_blocks_in_top_node(&self) -> bool {
        self.0.list.is_none()
    }

    fn has_positional_children(&self, name: &str) -> bool {
        self.0.editor.names().container == Some(name)
    }

    fn line_break(&self) -> &'static str {
        "hardBreak"
    }
}
