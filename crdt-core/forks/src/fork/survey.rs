//! Settles a fork's layout and schema, and extends a guessed schema as the fork meets more of the document.

use super::blocks::Blocks;
use super::catalog::Catalogs;
use super::{Fork, ForkOptions};
use crate::ydoc::{Layout, LayoutError, locate};
use yfork_content::{Editor, Node, Schema, SchemaError};
use yrs::{Doc, XmlFragment};

/// Reads no text, except in one block for each type of element.
pub fn survey(doc: &Doc, options: &ForkOptions, catalogs: &mut Catalogs) -> Result<(Layout, Schema), LayoutError> {
    let editor = options.editor.or(options.schema.as_ref().map(Schema::editor));
    let layout = locate(doc, options.fragment.as_deref(), editor)?;
    let mut schema = options.schema.clone().unwrap_or_else(|| Schema::stock(layout.editor));
    if schema.editor() != layout.editor {
        return Err(LayoutError::WrongEditor(layout.fragment));
    }
    let blocks = Blocks::new(doc, &layout);
    // Only Tiptap names its root "default"; a wrong guess would write where the editor never looks, or break it.
    let named_tiptap = options.fragment.as_deref() == Some("default") && layout.editor == Editor::Tiptap;
    if blocks.root().len(blocks.reader.txn()) == 0 && editor.is_none() && !named_tiptap {
        return Err(LayoutError::AmbiguousEditor);
    }
    let samples = catalogs.of(&layout.fragment).samples(&blocks)?;
    if options.schema.is_none() {
        samples.iter().filter_map(|block| blocks.own_node(block).ok()).for_each(|sample| learn(&mut schema, &sample));
    }
    Ok((layout, schema))
}

/// Any client can name an element, and a schema that cannot spell the name could be stored but not read back.
fn learn(schema: &mut Schema, block: &Node) {
    let mut wider = schema.clone();
    wider.learn(block);
    if super::records::decode::<Schema>("", super::records::encode(&wider).as_bytes()).is_ok() {
        *schema = wider;
    }
}

impl Fork<'_> {
    /// Checks a shared block against the schema. A guessed schema learns from it first, since an editor wrote it.
    pub(super) fn admit(&mut self, block: &Node) -> Result<(), SchemaError> {
        let verdict = self.schema().check(block);
        if verdict.is_ok() || !self.state.head.guessed || self.state.narrowed.is_some() {
            return verdict;
        }
        learn(&mut self.state.head.schema, block);
        self.schema().check(block).inspect(|()| self.save_head())
    }
}
