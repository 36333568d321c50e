//! A root of Lexical or Slate as it is stored. In a fork's Y.Doc it also holds marks, which their layouts do not read.

use serde_json::{Value, json};
use yfork_content::{Child, Marks, Node};
use yrs::branch::{Branch, BranchPtr};
use yrs::{Any, Doc, Map, MapRef, Out, ReadTxn, Text, Transact, XmlFragment, XmlFragmentRef, XmlOut, XmlTextRef};

pub fn as_text(root: &XmlFragmentRef) -> XmlTextRef {
    BranchPtr::from(AsRef::<Branch>::as_ref(root)).into()
}

/// Every type is a paragraph here, and has its own name among its attributes.
pub fn stored_view(doc: &Doc, fragment: &str) -> Node {
    let (root, mut top) = (as_text(&doc.get_or_insert_xml_fragment(fragment)), Node::new("doc"));
    add_content(&doc.transact(), &root, &mut top);
    top
}

fn add_content(txn: &impl ReadTxn, text: &XmlTextRef, parent: &mut Node) {
    for chunk in text.diff(txn, |_| ()) {
        let formats = chunk.attributes.iter().flat_map(|formats| formats.iter());
        let marks: Marks = formats.map(|(key, value)| (key.to_string(), json!(value))).collect();
        match chunk.insert {
            Out::Any(Any::String(letters)) => parent.push_text(&letters, &marks),
            inner => add_type(txn, &inner, parent),
        }
    }
}

fn add_type(txn: &impl ReadTxn, stored: &Out, parent: &mut Node) {
    let keys = MapRef::from(BranchPtr::from(stored.try_branch().unwrap()));
    let mut node = Node::new("paragraph");
    for (key, value) in keys.iter(txn) {
        node.attrs.insert(key.to_owned(), if let Out::Any(value) = value { json!(value) } else { Value::Null });
    }
    match stored {
        // A text with no properties holds suggested letters.
        Out::YXmlText(text) if node.attrs.is_empty() => return add_content(txn, text, parent),
        Out::YXmlText(text) => add_content(txn, text, &mut node),
        Out::YXmlElement(element) => element.children(txn).for_each(|child| match child {
            XmlOut::Text(text) => add_content(txn, &text, &mut node),
            XmlOut::Element(inner) => add_type(txn, &Out::YXmlElement(inner), &mut node),
            XmlOut::Fragment(_) => unreachable!("no layout writes a fragment into an element"),
        }),
        _ => {}
    }
    parent.children.push(Child::Element(node));
}
