//! The schemas that the editors come with.

use super::spec::Spec;
use crate::Editor;
use std::sync::{Arc, LazyLock};

static TIPTAP: LazyLock<BuiltIn> = LazyLock::new(|| BuiltIn::parse(Editor::Tiptap));
static BLOCKNOTE: LazyLock<BuiltIn> = LazyLock::new(|| BuiltIn::parse(Editor::BlockNote));

/// An editor's schema with none of its own extensions, and with all of them.
pub(super) struct BuiltIn {
    pub stock: Arc<Spec>,
    pub full: Arc<Spec>,
}

impl BuiltIn {
    pub fn of(editor: Editor) -> &'static Self {
        match editor {
            Editor::Tiptap => &TIPTAP,
            Editor::BlockNote => &BLOCKNOTE,
        }
    }

    fn parse(editor: Editor) -> Self {
        let mut full: Spec = serde_json::from_str(editor.names().schema).expect("the built-in schemas are valid");
        full.derive();
        let (mut stock, extensions) = (full.clone(), editor.names().extensions.concat());
        stock.nodes.retain(|name, _| !extensions.contains(&name.as_str()));
        Self { stock: stock.into(), full: full.into() }
    }
}

/// Adds the types of one of the editor's own extensions.
pub(super) fn add_extension(spec: &mut Spec, editor: Editor, family: &[&str]) {
    for member in family {
        if let Some(kind) = BuiltIn::of(editor).full.node(member) {
            spec.nodes.entry((*member).to_owned()).or_insert_with(|| kind.clone());
        }
    }
}
