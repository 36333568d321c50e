//! Copies XML content out of a Y.Doc, with or without its item ids.

use crate::items::{ItemId, TextRun, YChild, YElement, YText, reads_as, to_json, units};
use crate::layout::error::LayoutError;
use crate::layout::repeats::MarkRepeats;
use yfork_content::{Attrs, AttrsPool, Child, Marks, Node, Span};
use yrs::types::text::Diff;
use yrs::{
    Any, BranchID, Doc, GetString, IdSet, Out, ReadTxn, Snapshot, Text, TextRef, Transact, TransactionMut, WriteTxn,
    Xml, XmlElementRef, XmlFragment, XmlFragmentRef, XmlOut, XmlTextRef,
};

const RECENT_MARKS: usize = 8;

/// An open view of a document. It writes nothing, but yrs shows item ids only to a write transaction.
pub struct XmlReader<'doc> {
    txn: TransactionMut<'doc>,
    everything: Option<Snapshot>,
    pool: AttrsPool,
    /// The latest first. Most runs have the marks of a recent one, and share them.
    recent_marks: Vec<Marks>,
}

impl<'doc> XmlReader<'doc> {
    pub fn new(doc: &'doc Doc) -> Self {
        Self { txn: doc.transact_mut(), everything: None, pool: AttrsPool::default(), recent_marks: Vec::new() }
    }

    pub fn txn(&self) -> &TransactionMut<'doc> {
        &self.txn
    }

    /// A root, if someone has written to it. This also tells yrs that it is XML, which an update does not say.
    pub fn root(&mut self, name: &str) -> Option<XmlFragmentRef> {
        self.txn.get_xml_fragment(name).map(|_| self.txn.get_or_insert_xml_fragment(name))
    }

    /// Copies an element with these of its children, and all that is inside them.
    pub fn element(&mut self, source: &XmlElementRef, children: Vec<XmlOut>) -> Result<YElement, LayoutError> {
        let mut copies = Vec::with_capacity(children.len());
        for child in children {
            copies.push(match child {
                XmlOut::Element(inner) => YChild::Element(self.element(&inner, self.children(&inner)?)?),
                XmlOut::Text(text) => YChild::Text(self.text(&text)?),
                XmlOut::Fragment(_) => return Err(LayoutError::Yjs14),
            });
        }
        Ok(YElement {
            id: ItemId::of(source),
            name: String::from(&**source.tag()),
            attrs: self.attrs(source),
            children: copies,
        })
    }

    pub fn text(&mut self, source: &XmlTextRef) -> Result<YText, LayoutError> {
        // Against an empty snapshot every live item is "added", and an added item comes with its id.
        let everything = self.everything.get_or_insert_with(|| Snapshot::new(self.txn.state_vector(), IdSet::new()));
        let chunks = source.diff_range(&mut self.txn, Some(everything), Some(&Snapshot::default()), |change| change.id);
        let mut runs: Vec<TextRun> = Vec::with_capacity(1);
        let (mut next, mut repeats) = (None, MarkRepeats::default());
        for chunk in chunks {
            let (text, marks) = text_and_marks(&chunk, &mut self.recent_marks)?;
            repeats.add(&marks)?;
            let start = ItemId::from(chunk.ychange.ok_or(LayoutError::Embed)?);
            match runs.last_mut() {
                Some(last) if next == Some(start) && last.marks == marks => last.text.push_str(text),
                _ => runs.push(TextRun { start, text: text.to_owned(), marks }),
            }
            next = Some(start.plus(units(text)));
        }
        Ok(YText { id: ItemId::of(source), runs })
    }

    /// Like [`Self::element`], without ids. With `only_words`, text has no marks, and only leaves have attributes.
    pub fn node(
        &mut self,
        source: &XmlElementRef,
        children: Vec<XmlOut>,
        only_words: bool,
    ) -> Result<Node, LayoutError> {
        let attrs = if only_words && !children.is_empty() { Attrs::new() } else { self.attrs(source) };
        Ok(Node { name: String::from(&**source.tag()), attrs, children: self.nodes(children, only_words)? })
    }

    pub fn nodes(&mut self, children: Vec<XmlOut>, only_words: bool) -> Result<Vec<Child>, LayoutError> {
        let mut holder = Node::default();
        for child in children {
            match child {
                XmlOut::Element(inner) => {
                    holder.push(Child::Element(self.node(&inner, self.children(&inner)?, only_words)?));
                }
                XmlOut::Text(text) if only_words => {
                    holder.push(Child::Text(Span { text: self.words(&text), marks: Marks::new() }));
                }
                XmlOut::Text(text) => {
                    let mut repeats = MarkRepeats::default();
                    for chunk in text.diff(&self.txn, |_| ()) {
                        let (text, marks) = text_and_marks(&chunk, &mut self.recent_marks)?;
                        repeats.add(&marks)?;
                        holder.push_text(text, &marks);
                    }
                }
                XmlOut::Fragment(_) => return Err(LayoutError::Yjs14),
            }
        }
        Ok(holder.children)
    }

    /// yrs stops at the first child that is not an XML node, so a short count means Yjs 14.
    pub fn children(&self, parent: &impl XmlFragment) -> Result<Vec<XmlOut>, LayoutError> {
        if let Some(only) = self.only_child(parent) {
            return Ok(vec![only]);
        }
        let children = Vec::from_iter(parent.children(&self.txn));
        if children.len() == parent.len(&self.txn) as usize { Ok(children) } else { Err(LayoutError::Yjs14) }
    }

    /// Most elements have one child, and yrs's iterator is slow to start.
    pub fn only_child(&self, parent: &impl XmlFragment) -> Option<XmlOut> {
        (parent.len(&self.txn) == 1).then(|| parent.first_child())?
    }

    /// A text without its marks.
    pub fn words(&self, text: &XmlTextRef) -> String {
        AsRef::<TextRef>::as_ref(text).get_string(&self.txn)
    }

    pub fn attrs(&mut self, source: &XmlElementRef) -> Attrs {
        let stated = source.attributes(&self.txn).filter_map(|(key, value)| match value {
            Out::Any(Any::Null | Any::Undefined) => None,
            Out::Any(value) => Some((key.to_owned(), to_json(&value))),
            _ => None,
        });
        self.pool.share(stated.collect())
    }
}

/// The XML node that an item holds, unless it has been deleted.
pub fn find(txn: &impl ReadTxn, id: ItemId) -> Option<XmlOut> {
    let branch = BranchID::get_nested(txn, &id.into()).filter(|branch| !branch.is_deleted())?;
    XmlOut::try_from(branch).ok()
}

fn text_and_marks<'a, T>(chunk: &'a Diff<T>, recent: &mut Vec<Marks>) -> Result<(&'a str, Marks), LayoutError> {
    let Out::Any(Any::String(text)) = &chunk.insert else { return Err(LayoutError::Embed) };
    Ok((text, chunk.attributes.as_ref().map(|formats| marks_of(formats, recent)).unwrap_or_default()))
}

fn marks_of(formats: &yrs::types::Attrs, recent: &mut Vec<Marks>) -> Marks {
    let is_same = |known: &Marks| {
        known.len() == formats.len()
            && formats.iter().all(|(key, format)| known.get(&**key).is_some_and(|value| reads_as(format, value)))
    };
    let at = recent.iter().position(is_same).unwrap_or_else(|| {
        recent.truncate(RECENT_MARKS - 1);
        recent.push(formats.iter().map(|(key, value)| (key.to_string(), to_json(value))).collect());
        recent.len() - 1
    });
    recent[..=at].rotate_right(1);
    recent[0].clone()
}
