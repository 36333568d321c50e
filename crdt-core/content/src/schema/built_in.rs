//! The schemas that the editors come with.

use super::spec::Spec;
use crate::Editor;
use std::sync::{Arc, OnceLock};

static PARSED: [OnceLock<BuiltIn>; Editor::ALL.len()] = [const { OnceLock::new() }; Editor::ALL.len()];

/// An editor's schema with none of its own extensions, and with all of them.
pub(super) struct BuiltIn {
    pub stock: Arc<Spec>,
    pub full: Arc<Spec>,
}

impl BuiltIn {
    pub fn of(editor: Editor) -> &'static Self {
        PARSED[editor as usize].get_or_init(|| Self::parse(editor))
    }

    fn parse(editor: Editor) -> Self {
        let mut full: Spec = serde_json::from_str(editor.names().schema).expect("the built-in schemas are valid");
        full.editor = (full.editor() != editor).then_some(editor);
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
