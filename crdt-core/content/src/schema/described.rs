//! Makes a schema of the types that a Lexical or Slate app lists under its own names.

use super::built_in::BuiltIn;
use super::spec::{MAX_TYPES, Spec};
use super::types::{ElementType, NodeType};
use crate::Editor;
use crate::editor::slate::{self, ITEM_ATTRS, STYLE};

/// Fills in the nodes of a schema that has only `elements`.
pub(super) fn expand(spec: &mut Spec) -> Result<(), String> {
    if spec.elements.is_empty() || !spec.nodes.is_empty() {
        return Ok(());
    }
    let editor = spec.editor.filter(|editor| matches!(editor, Editor::Lexical | Editor::Slate));
    let editor = editor.ok_or("a schema with \"elements\" needs \"editor\" as lexical or slate")?;
    if spec.elements.len() > MAX_TYPES {
        return Err(format!("a schema may have {MAX_TYPES} elements"));
    }
    let full = &BuiltIn::of(editor).full;
    let own_marks = std::mem::take(&mut spec.marks);
    let take = |spec: &mut Spec, name: &str| match (full.node(name), full.mark(name)) {
        (Some(node), _) => _ = spec.nodes.entry(name.to_owned()).or_insert_with(|| node.clone()),
        (_, Some(mark)) if !spec.has_mark(name) => spec.marks.push((name.to_owned(), mark.clone())),
        _ => {}
    };
    ["doc", "text", "paragraph", "hardBreak"].into_iter().for_each(|name| take(spec, name));
    nest_lists(spec);
    for (kind, element) in spec.elements.clone() {
        let names = (editor.names().read_as)(&kind);
        if names.is_empty() {
            spec.nodes.entry(kind).or_insert(custom(&element)?);
        }
        for name in names {
            take(spec, name);
            let Some(node) = spec.nodes.get_mut(*name) else { continue };
            for (attr, kind) in &element.attrs {
                node.attrs.entry(attr.clone()).or_insert_with(|| kind.clone());
            }
            if *name == "image" {
                (node.inline, node.group) = (element.inline, group_of(&element));
            }
        }
    }
    if !spec.has("listItem") && spec.node("paragraph").is_some_and(|it| it.attrs.contains_key(STYLE)) {
        ["bulletList", "orderedList", "listItem", "taskList", "taskItem"].into_iter().for_each(|it| take(spec, it));
        let attrs = full.node("paragraph").map(|paragraph| paragraph.attrs.clone()).unwrap_or_default();
        spec.nodes.entry("paragraph".to_owned()).or_default().attrs.extend(attrs);
        spec.indented_lists = true;
    }
    // Lexical's formats are built in, and a Slate app that lists no marks has Plate's.
    if editor == Editor::Lexical || own_marks.is_empty() {
        full.mark_names().filter(|name| !matches!(*name, "link" | "mark")).for_each(|name| take(spec, name));
    }
    for (name, mark) in own_marks {
        let name = slate::mark_of(&name);
        if !spec.has_mark(name) {
            spec.marks.push((name.to_owned(), mark));
        }
    }
    // An app may have cells and no header cells, which the content of a row still names.
    spec.narrowed = true;
    Ok(())
}

/// Lets lists be elements, where they were indented paragraphs.
pub(super) fn nest_lists(spec: &mut Spec) {
    if spec.editor() == Editor::Slate {
        spec.indented_lists = false;
        spec.nodes.retain(|name, _| !matches!(name.as_str(), "taskList" | "taskItem"));
        let paragraph = spec.nodes.get_mut("paragraph");
        paragraph.into_iter().for_each(|it| it.attrs.retain(|name, _| !ITEM_ATTRS.contains(&name.as_str())));
    }
}

fn group_of(element: &ElementType) -> String {
    if element.inline { "inline" } else { "block" }.to_owned()
}

fn custom(element: &ElementType) -> Result<NodeType, String> {
    let content = match element {
        ElementType { void: true, .. } => "",
        ElementType { container: true, inline: false, .. } => "block+",
        _ => "inline*",
    };
    let (content, attrs) = (content.to_owned().try_into()?, element.attrs.clone());
    Ok(NodeType { content, attrs, group: group_of(element), inline: element.inline, ..NodeType::default() })
}
