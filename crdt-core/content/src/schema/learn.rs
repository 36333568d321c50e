//! Extends a stock schema by the evidence of a document: an editor that wrote something can read it.
//!
//! A guess that is too wide would let yfork write what the editor then deletes, so custom types allow little more
//! than was seen.

use super::built_in::{BuiltIn, add_extension};
use super::described::nest_lists;
use super::spec::{MAX_TYPES, Spec};
use super::tables::TableRole;
use super::types::{AttrType, AttrTypes, MarkType, NodeType};
use crate::editor::blocknote::{BLOCK_TYPES, CONTAINER, CONTENT_TYPES, GROUP};
use crate::{Child, Marks, Node, is_private, mark_name};
use serde_json::Value;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

/// A schema that is copied only once it has something to learn.
pub(super) struct Learner<'a>(pub &'a mut Arc<Spec>);

impl Deref for Learner<'_> {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        self.0
    }
}

impl Learner<'_> {
    pub fn learn(&mut self, node: &Node) {
        let top = self.top_node().to_owned();
        if node.name != top {
            self.learn_type(&node.name, self.editor().names().group.unwrap_or(&top), false);
        }
        self.learn_inside(node);
    }

    fn learn_inside(&mut self, node: &Node) {
        self.learn_table(node);
        if self.indented_lists && self.editor().names().kind_of(&node.name).is_some() {
            self.change(nest_lists);
        }
        let Some(kind) = self.node(&node.name) else { return };
        let learned = kind.learned;
        // A custom BlockNote block holds inline content or nothing.
        let inline = kind.holds_inline || (learned && (kind.group == CONTENT_TYPES || self.holds_inline(node)));
        if lacks_any(&kind.attrs, node.attrs.keys()) {
            self.change_node(&node.name, |kind| add_attrs(&mut kind.attrs, node.attrs.keys()));
        }
        for child in &node.children {
            match child {
                Child::Element(inner) => {
                    self.learn_type(&inner.name, &node.name, inline);
                    self.learn_inside(inner);
                }
                Child::Text(span) => self.learn_marks(&node.name, &span.marks),
            }
        }
        if learned && !self.allows_children(&node.name, node.child_names()) {
            self.widen(node, inline);
        }
    }

    /// Knows a table of unknown types by the spans that prosemirror-tables puts on every cell.
    fn learn_table(&mut self, table: &Node) {
        let Some(row) = table.elements().next().filter(|_| self.has(&table.name)) else { return };
        let cells = || table.elements().flat_map(Node::elements);
        let is_new = |name: &str| self.node(name).is_none_or(|kind| kind.learned && kind.table_role.is_some());
        let is_cell = |cell: &Node| cell.attrs.contains_key("colspan") && cell.attrs.contains_key("rowspan");
        let has_news = || !self.has(&row.name) || cells().any(|cell| !self.has(&cell.name));
        let is_table = || cells().next().is_some() && cells().all(|cell| is_cell(cell) && is_new(&cell.name));
        if !is_new(&row.name) || !has_news() || !is_table() {
            return;
        }
        let known = self.node(&row.name).into_iter().flat_map(|kind| kind.content.names());
        let names = BTreeSet::from_iter(known.chain(cells().map(|cell| cell.name.as_str())).map(str::to_owned));
        let role_of =
            |name: &str| if name.to_lowercase().contains("head") { TableRole::HeaderCell } else { TableRole::Cell };
        let mut types = Vec::from_iter(names.iter().map(|name| (name.clone(), role_of(name), "block+".to_owned())));
        types.push((row.name.clone(), TableRole::Row, format!("({})*", Vec::from_iter(names).join(" | "))));
        types.push((table.name.clone(), TableRole::Table, format!("{}+", row.name)));
        let types = types.into_iter().map(|(name, role, content)| Some((name, role, content.try_into().ok()?)));
        let Some(types) = types.collect::<Option<Vec<_>>>().filter(|it| self.nodes.len() + it.len() <= MAX_TYPES)
        else {
            return;
        };
        self.change(|spec| {
            for (name, role, content) in types {
                let kind = spec.nodes.entry(name).or_insert(NodeType { learned: true, ..NodeType::default() });
                (kind.table_role, kind.content) = (Some(role), content);
                let span = AttrType { default: Some(1.into()), validate: None };
                kind.attrs.extend(
                    ["colspan", "rowspan"].iter().filter(|_| role.is_cell()).map(|it| (it.to_string(), span.clone())),
                );
            }
        });
    }

    fn learn_type(&mut self, name: &str, parent: &str, inline: bool) {
        let known = self.node(name);
        if known.is_some_and(|kind| !kind.learned || !kind.group.is_empty() || kind.table_role.is_some())
            || self.nodes.len() >= MAX_TYPES
        {
            return;
        }
        let editor = self.editor();
        let is_plain = editor.names().container.is_none();
        let group = match parent {
            _ if inline => "inline",
            CONTAINER => CONTENT_TYPES,
            GROUP => BLOCK_TYPES,
            _ if is_plain && self.node(parent).is_some_and(|kind| !kind.learned || kind.table_role.is_some()) => {
                "block"
            }
            _ if known.is_some() => return,
            _ => "",
        };
        let family =
            editor.names().extensions.iter().chain(editor.names().unproven).find(|family| family.contains(&name));
        self.change(|spec| {
            add_extension(spec, editor, family.copied().unwrap_or_default());
            let marks = is_plain.then(String::new);
            let kind =
                spec.nodes.entry(name.to_owned()).or_insert(NodeType { learned: true, marks, ..NodeType::default() });
            // Tiptap's image is a block or inline, as the app configures it.
            if kind.learned || name == "image" {
                (kind.group, kind.inline) = (group.to_owned(), inline);
            }
        });
    }

    /// Lets a custom type hold what `node` does.
    fn widen(&mut self, node: &Node, inline: bool) {
        let Some(old) = self.node(&node.name).map(|kind| kind.content.source()) else { return };
        let content = match old {
            _ if inline && self.editor().names().container.is_none() && node.elements().next().is_none() => {
                "text*".to_owned()
            }
            _ if inline => "inline*".to_owned(),
            _ if node.children.is_empty() => format!("({old})?"),
            "" => self.shape(node),
            _ => format!("{old} | {}", self.shape(node)),
        };
        if let Ok(content) = content.try_into() {
            self.change_node(&node.name, |kind| (kind.content, kind.holds_inline) = (content, inline));
        }
    }

    /// A content expression for the children of `node`: ordinary blocks mix freely, custom parts keep their order.
    fn shape(&self, node: &Node) -> String {
        let ordinary = |name: &str| self.node(name).is_some_and(|kind| !kind.group.is_empty());
        let names: Vec<&str> = node.child_names().collect();
        let runs = names.chunk_by(|a, b| a == b || (ordinary(a) && ordinary(b))).map(|run| {
            let mut types = run.to_vec();
            types.sort_unstable();
            types.dedup();
            if run.len() > 1 || ordinary(run[0]) { format!("({})+", types.join(" | ")) } else { run[0].to_owned() }
        });
        runs.collect::<Vec<_>>().join(" ")
    }

    fn learn_marks(&mut self, parent: &str, marks: &Marks) {
        let mut earlier: Vec<&str> = Vec::new();
        for (key, value) in marks {
            let name = mark_name(key);
            let attrs = || value.as_object().into_iter().flat_map(|attrs| attrs.keys());
            match self.mark(key) {
                None if self.marks.len() >= MAX_TYPES => continue,
                Some(mark) if !lacks_any(&mark.attrs, attrs()) => {}
                // Only marks that may overlap their own kind have a suffix.
                _ => self.change(|spec| add_attrs(&mut mark_entry(spec, name, name != key).attrs, attrs())),
            }
            if !self.allows_mark(parent, key) {
                self.allow_mark(parent, name);
            }
            for other in &earlier {
                self.reconcile(name, other);
                self.reconcile(other, name);
            }
            if earlier.last() != Some(&name) {
                earlier.push(name);
            }
        }
    }

    /// Stock formatting in a stock code block is damage, not evidence. A comment there is evidence.
    fn allow_mark(&mut self, parent: &str, mark: &str) {
        let custom = !BuiltIn::of(self.editor()).stock.has_mark(mark);
        match self.node(parent).map(|kind| (kind.learned, kind.marks.clone().unwrap_or_default())) {
            Some((true, _)) if !custom => self.change_node(parent, |kind| kind.marks = Some("_".to_owned())),
            Some((_, list)) if custom => self.change_node(parent, |kind| kind.marks = Some(format!("{list} {mark}"))),
            _ => {}
        }
    }

    /// Stops `mark` from excluding `other`, since they were seen together.
    fn reconcile(&mut self, mark: &str, other: &str) {
        if self.displaces(mark, other) {
            let rest: Vec<&str> =
                self.mark_names().filter(|name| *name != other && self.displaces(mark, name)).collect();
            let rest = rest.join(" ");
            self.change(|spec| mark_entry(spec, mark, false).excludes = Some(rest));
        }
    }

    fn change(&mut self, edit: impl FnOnce(&mut Spec)) {
        edit(Arc::make_mut(self.0));
    }

    fn change_node(&mut self, name: &str, edit: impl FnOnce(&mut NodeType)) {
        self.change(|spec| spec.nodes.get_mut(name).map_or((), edit));
    }
}

fn mark_entry<'a>(spec: &'a mut Spec, name: &str, overlaps: bool) -> &'a mut MarkType {
    let at = spec.marks.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
        spec.marks.push((name.to_owned(), MarkType { excludes: overlaps.then(String::new), ..MarkType::default() }));
        spec.marks.len() - 1
    });
    &mut spec.marks[at].1
}

fn lacks_any<'a>(types: &AttrTypes, mut names: impl Iterator<Item = &'a String>) -> bool {
    types.len() < MAX_TYPES && names.any(|name| !types.contains_key(name) && !is_private(name))
}

fn add_attrs<'a>(types: &mut AttrTypes, names: impl Iterator<Item = &'a String>) {
    for name in names.filter(|name| !is_private(name)) {
        if types.len() < MAX_TYPES {
            types.entry(name.clone()).or_insert(AttrType { default: Some(Value::Null), validate: None });
        }
    }
}
