//! Copies XML content out of a Y.Doc, with or without its item ids.

use super::LayoutError;
use super::tree::{Content, Element, ItemId, Run, Text, units};
use super::value::to_json;
use yfork_content::{Attrs, Child, Marks, Node};
use yrs::types::text::Diff;
use yrs::{
    Any, BranchID, Doc, IdSet, Out, ReadTxn, Snapshot, Text as _, Transact, TransactionMut, WriteTxn, Xml,
    XmlElementRef, XmlFragment, XmlFragmentRef, XmlOut, XmlTextRef,
};

/// An open view of a document. It writes nothing, but yrs shows item ids only to a write transaction.
pub struct Reader<'doc> {
    txn: TransactionMut<'doc>,
    everything: Option<Snapshot>,
}

impl<'doc> Reader<'doc> {
    pub fn new(doc: &'doc Doc) -> Self {
        Self { txn: doc.transact_mut(), everything: None }
    }

    pub fn txn(&self) -> &TransactionMut<'doc> {
        &self.txn
    }

    /// A root, which also tells yrs that it is XML: an update does not say.
    pub fn root(&mut self, name: &str) -> XmlFragmentRef {
        self.txn.get_or_insert_xml_fragment(name)
    }

    /// Copies an element, leaving out the child elements that `skip` names.
    pub fn element(&mut self, source: &XmlElementRef, skip: Option<&str>) -> Result<Element, LayoutError> {
        let mut children = Vec::new();
        for child in self.children(source)? {
            match child {
                XmlOut::Element(child) if Some(&**child.tag()) == skip => {}
                XmlOut::Element(child) => children.push(Content::Element(self.element(&child, None)?)),
                XmlOut::Text(text) => children.push(Content::Text(self.text(&text)?)),
                XmlOut::Fragment(_) => return Err(LayoutError::Yjs14),
            }
        }
        Ok(Element { id: ItemId::of(source), name: source.tag().to_string(), attrs: self.attrs(source), children })
    }

    pub fn text(&mut self, source: &XmlTextRef) -> Result<Text, LayoutError> {
        // Against an empty snapshot every live item is "added", and an added item comes with its id.
        let everything = self.everything.get_or_insert_with(|| Snapshot::new(self.txn.state_vector(), IdSet::new()));
        let chunks = source.diff_range(&mut self.txn, Some(everything), Some(&Snapshot::default()), |change| change.id);
        let mut runs: Vec<Run> = Vec::new();
        let mut next = None;
        for chunk in chunks {
            let (text, marks) = text_and_marks(&chunk)?;
            let start = ItemId::from(chunk.ychange.ok_or(LayoutError::Embed)?);
            match runs.last_mut() {
                Some(last) if next == Some(start) && last.marks == marks => last.text.push_str(text),
                _ => runs.push(Run { start, text: text.to_owned(), marks }),
            }
            next = Some(start.plus(units(text)));
        }
        Ok(Text { id: ItemId::of(source), runs })
    }

    /// Copies an element without ids, which is quicker.
    pub fn plain(&self, source: &XmlElementRef, skip: Option<&str>) -> Result<Node, LayoutError> {
        let children = self.plain_except(source, skip)?;
        Ok(Node { name: source.tag().to_string(), attrs: self.attrs(source), children })
    }

    pub fn plain_children(&self, parent: &impl XmlFragment) -> Result<Vec<Child>, LayoutError> {
        self.plain_except(parent, None)
    }

    fn plain_except(&self, parent: &impl XmlFragment, skip: Option<&str>) -> Result<Vec<Child>, LayoutError> {
        let mut node = Node::default();
        for child in self.children(parent)? {
            match child {
                XmlOut::Element(child) if Some(&**child.tag()) == skip => {}
                XmlOut::Element(child) => node.children.push(Child::Element(self.plain(&child, None)?)),
                XmlOut::Text(text) => {
                    for chunk in text.diff(&self.txn, |_| ()) {
                        let (text, marks) = text_and_marks(&chunk)?;
                        node.push_text(text, &marks);
                    }
                }
                XmlOut::Fragment(_) => return Err(LayoutError::Yjs14),
            }
        }
        Ok(node.children)
    }

    fn children(&self, parent: &impl XmlFragment) -> Result<Vec<XmlOut>, LayoutError> {
        let mut children = Vec::new();
        self.push_children(parent, &mut children).map(|()| children)
    }

    /// yrs stops at the first child that is not an XML node, so a short count means Yjs 14.
    pub fn push_children(&self, parent: &impl XmlFragment, to: &mut Vec<XmlOut>) -> Result<(), LayoutError> {
        let expected = to.len() + parent.len(&self.txn) as usize;
        to.extend(parent.children(&self.txn));
        if to.len() == expected { Ok(()) } else { Err(LayoutError::Yjs14) }
    }

    fn attrs(&self, source: &XmlElementRef) -> Attrs {
        let stated = source.attributes(&self.txn).filter_map(|(key, value)| match value {
            Out::Any(Any::Null | Any::Undefined) => None,
            Out::Any(value) => Some((key.to_owned(), to_json(&value))),
            _ => None,
        });
        stated.collect()
    }
}

/// The XML node that an item holds, unless it has been deleted.
pub fn find(txn: &impl ReadTxn, id: ItemId) -> Option<XmlOut> {
    let branch = BranchID::get_nested(txn, &id.into()).filter(|branch| !branch.is_deleted())?;
    XmlOut::try_from(branch).ok()
}

fn text_and_marks<T>(chunk: &Diff<T>) -> Result<(&str, Marks), LayoutError> {
    let Out::Any(Any::String(text)) = &chunk.insert else { return Err(LayoutError::Embed) };
    let marks = chunk.attributes.iter().flat_map(|marks| marks.iter());
    Ok((text, marks.map(|(key, value)| (key.to_string(), to_json(value))).collect()))
}
