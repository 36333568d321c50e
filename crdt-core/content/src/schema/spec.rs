//! A schema's types, and the questions that they answer.

use super::expr::State;
use super::json_schema::JsonSchema;
use super::tables::TableRole;
use super::types::{ElementType, MarkType, NodeType};
use crate::editor::blocknote::{CONTAINER, CONTENT_TYPES};
use crate::{Attrs, AttrsPool, Child, Editor, Node, mark_name, table};
use litemap::LiteMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use utoipa::ToSchema;

/// The most node types, mark types, and attributes of one type, that a schema holds.
pub(super) const MAX_TYPES: usize = 256;

/// An editor's node and mark types.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(examples(json!({
    "nodes": {"doc": {"content": "paragraph+"}, "paragraph": {"content": "text*"}, "text": {}},
    "marks": {"bold": {}},
})))]
pub struct Spec {
    /// Whose types these are. Tiptap's and BlockNote's schemas need not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) editor: Option<Editor>,
    #[serde(default = "default_top_node")]
    pub(super) top_node: String,
    /// Left out where `elements` is given.
    #[serde(default, serialize_with = "write_nodes", deserialize_with = "read_nodes")]
    #[schema(value_type = BTreeMap<String, NodeType>)]
    pub(super) nodes: LiteMap<String, NodeType>,
    /// For Lexical and Slate: the app's types of element, under its own names. The nodes follow from them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) elements: BTreeMap<String, ElementType>,
    /// A list item is a paragraph with `listStyleType` and `indent`, as in Plate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) indented_lists: bool,
    /// In the editor's order, which is the order of marks in its JSON.
    #[serde(default, serialize_with = "write_marks", deserialize_with = "read_marks")]
    #[schema(value_type = BTreeMap<String, MarkType>)]
    pub(super) marks: Vec<(String, MarkType)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trailing_paragraph: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unique_ids: Option<Vec<String>>,
    /// Types were taken out, so a content expression may name some that are missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) narrowed: bool,
    /// What a document of JSON keeps to. With it, nothing else here counts.
    #[serde(skip)]
    pub(super) data: Option<JsonSchema>,
}

/// Whether a type with this name and these groups is what `wanted` refers to.
pub(super) fn answers_to(name: &str, groups: &str, wanted: &str) -> bool {
    name == wanted || groups == wanted || groups.split_ascii_whitespace().any(|group| group == wanted)
}

impl Spec {
    pub(super) fn editor(&self) -> Editor {
        self.editor.unwrap_or_else(|| if self.has(CONTAINER) { Editor::BlockNote } else { Editor::Tiptap })
    }

    /// The name of a document's node.
    pub fn top_node(&self) -> &str {
        &self.top_node
    }

    /// Whether there is a node type of this name.
    pub fn has(&self, name: &str) -> bool {
        self.node(name).is_some()
    }

    /// Whether the mark with this key has a type here.
    pub fn has_mark(&self, key: &str) -> bool {
        self.mark(key).is_some()
    }

    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.keys().map(String::as_str)
    }

    /// The app's own names for its types of element, if it has described them.
    pub fn element_names(&self) -> impl Iterator<Item = &str> {
        self.elements.keys().map(String::as_str)
    }

    /// Whether a list item is a paragraph with `listStyleType` and `indent`.
    pub fn has_indented_lists(&self) -> bool {
        self.indented_lists
    }

    /// The mark types, in the editor's order.
    pub fn mark_names(&self) -> impl Iterator<Item = &str> {
        self.marks.iter().map(|(name, _)| name.as_str())
    }

    /// Whether these children, with `text` for a run of text, are the whole valid content of a `parent`.
    pub fn allows_children(&self, parent: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        self.node(parent).is_some_and(|parent| {
            let end = names.into_iter().try_fold(State::START, |state, name| self.step(parent, state, name.as_ref()));
            end.is_some_and(|end| parent.content.can_end(end))
        })
    }

    /// Whether the text in a `parent` may carry the mark with this key.
    pub fn allows_mark(&self, parent: &str, key: &str) -> bool {
        self.node(parent).is_some_and(|parent| match &parent.marks {
            Some(list) => self.lists_mark(list, key),
            None => parent.holds_inline && self.has_mark(key),
        })
    }

    /// Whether this is a block that holds text.
    pub fn is_textblock(&self, name: &str) -> bool {
        self.node(name).is_some_and(|node| node.holds_inline && !node.inline)
    }

    pub fn is_inline(&self, name: &str) -> bool {
        name == "text" || self.node(name).is_some_and(|node| node.inline)
    }

    /// Whether this type holds nothing, as an image or a mention does.
    pub fn is_leaf(&self, name: &str) -> bool {
        self.node(name).is_some_and(|node| node.content.is_empty())
    }

    /// Whether this type holds code, where white space counts and prose tools keep out.
    pub fn is_code(&self, name: &str) -> bool {
        self.node(name).is_some_and(|node| node.code)
    }

    /// Whether the editor keeps a unique `id` on this type. Unless the schema lists them, that is each block with one.
    pub fn carries_id(&self, name: &str) -> bool {
        match &self.unique_ids {
            _ if name == CONTAINER => true,
            Some(names) => names.iter().any(|listed| listed == name),
            None => self.node(name).is_some_and(|node| {
                !node.inline && node.attrs.contains_key("id") && !answers_to(name, &node.group, CONTENT_TYPES)
            }),
        }
    }

    /// Whether the editor adds a paragraph after a last block of another type, as StarterKit does.
    pub fn trailing_paragraph(&self) -> bool {
        self.trailing_paragraph.unwrap_or(self.editor().names().trailing_paragraph)
    }

    /// Whether the mark with the key `mark` cannot share text with the one with the key `other`.
    pub fn excludes(&self, mark: &str, other: &str) -> bool {
        self.displaces(mark, other) || self.displaces(other, mark)
    }

    /// Gives `node` and all inside it the attributes that the editor would write: defaults and no nulls on
    /// nodes, every attribute on marks, and one width for the cells of a column.
    pub fn fill_defaults(&self, node: &mut Node) {
        self.fill_from(node, &mut AttrsPool::default());
    }

    /// The attributes that the editor would write on `node` itself: its own, and the defaults that are not null.
    pub fn written_attrs(&self, node: &Node) -> Attrs {
        let mut attrs = node.attrs.clone();
        attrs.retain(|_, value| !value.is_null());
        for (name, attr) in self.node(&node.name).into_iter().flat_map(|node| &node.attrs) {
            if let Some(default) = attr.default.as_ref().filter(|value| !value.is_null() && !attrs.contains_key(name)) {
                attrs.insert(name.clone(), default.clone());
            }
        }
        attrs
    }

    fn fill_from(&self, node: &mut Node, pool: &mut AttrsPool) {
        node.attrs = pool.share(self.written_attrs(node));
        for child in &mut node.children {
            match child {
                Child::Element(inner) => self.fill_from(inner, pool),
                Child::Text(span) if span.marks.is_empty() => {}
                Child::Text(span) => span.marks.iter_mut().for_each(|(key, value)| self.complete_mark(key, value)),
            }
        }
        if self.is_table(&node.name) {
            table::share_widths(node);
        }
    }

    /// What a type is to a table, if anything.
    pub fn table_role(&self, name: &str) -> Option<TableRole> {
        self.node(name).and_then(|kind| kind.table_role).or_else(|| TableRole::by_name(name))
    }

    /// Whether this type is a table.
    pub fn is_table(&self, name: &str) -> bool {
        self.table_role(name) == Some(TableRole::Table)
    }

    /// Whether this type is a table's row.
    pub fn is_table_row(&self, name: &str) -> bool {
        self.table_role(name) == Some(TableRole::Row)
    }

    /// Whether a type is either kind of table cell.
    pub fn is_table_cell(&self, name: &str) -> bool {
        self.table_role(name).is_some_and(TableRole::is_cell)
    }

    /// The type that new content gets for a role. If the schema has none, it is a name that the schema lacks.
    pub fn table_type(&self, role: TableRole) -> &str {
        let stated = self.nodes.iter().find(|(_, kind)| kind.table_role == Some(role)).map(|(name, _)| name.as_str());
        stated.or_else(|| role.usual_names().into_iter().find(|name| self.has(name))).unwrap_or(role.usual_names()[0])
    }

    /// The type of a cell. A schema with no header cells gives an ordinary one.
    pub fn cell_type(&self, is_header: bool) -> &str {
        let header = Some(self.table_type(TableRole::HeaderCell)).filter(|name| is_header && self.has(name));
        header.unwrap_or_else(|| self.table_type(TableRole::Cell))
    }

    /// An empty paragraph as a block, with its defaults and no id.
    pub fn empty_block(&self) -> Node {
        let paragraph = self.accepted_textblock(|name| self.is_block_content(name)).unwrap_or("paragraph");
        let mut block = self.block(Node::new(paragraph));
        self.fill_defaults(&mut block);
        block
    }

    /// A top node that holds `blocks`, or an empty paragraph if there are none.
    pub fn document(&self, mut blocks: Vec<Node>) -> Node {
        if blocks.is_empty() {
            blocks.push(self.empty_block());
        }
        if let Some(group) = self.editor().names().group {
            blocks = vec![Node::with(group, blocks)];
        }
        Node::with(self.top_node(), blocks)
    }

    /// Makes a block of a content element, which in BlockNote takes a container.
    pub fn block(&self, content: Node) -> Node {
        let fits = |container: &&str| !self.has(&content.name) || self.may_hold(container, &content.name);
        match self.editor().names().container.filter(fits) {
            Some(container) => Node::with(container, [content]),
            None => content,
        }
    }

    /// Whether `node` holds text and inline nodes, even if its type is unknown.
    pub fn holds_inline(&self, node: &Node) -> bool {
        self.node(&node.name).is_some_and(|kind| kind.holds_inline)
            || node.child_names().any(|name| self.is_inline(name))
    }

    /// Whether this type can be what a block consists of.
    pub fn is_block_content(&self, name: &str) -> bool {
        self.may_hold(self.editor().names().container.unwrap_or(self.top_node()), name)
    }

    /// Whether a `child` can be somewhere among the children of a `parent`.
    pub fn may_hold(&self, parent: &str, child: &str) -> bool {
        let (Some(parent), Some(node)) = (self.node(parent), self.node(child)) else { return false };
        parent.content.names().any(|wanted| answers_to(child, &node.group, wanted))
    }

    /// The plainest type of text block that `accepts` takes.
    pub fn accepted_textblock(&self, accepts: impl Fn(&str) -> bool) -> Option<&str> {
        let plain = self.node_names().filter(|name| !self.is_code(name));
        std::iter::once("paragraph").chain(plain).find(|name| self.is_textblock(name) && accepts(name))
    }

    pub fn node(&self, name: &str) -> Option<&NodeType> {
        // Every node is looked up many times, and few names share both their first letter and their length.
        let (nodes, initial) = (self.nodes.as_slice(), |name: &str| name.bytes().next());
        let later = &nodes[nodes.partition_point(|(known, _)| initial(known) < initial(name))..];
        let mut alike = later.iter().take_while(|(known, _)| initial(known) == initial(name));
        alike.find(|(known, _)| known == name).map(|(_, kind)| kind)
    }

    pub fn mark(&self, key: &str) -> Option<&MarkType> {
        let name = mark_name(key);
        self.marks.iter().find(|(known, _)| known == name).map(|(_, mark)| mark)
    }

    pub fn step(&self, parent: &NodeType, state: State, child: &str) -> Option<State> {
        let groups = &self.node(child)?.group;
        parent.content.step(state, |wanted| answers_to(child, groups, wanted))
    }

    pub fn complete_mark(&self, key: &str, value: &mut Value) {
        let Some(mark) = self.mark(key) else { return };
        let mut attrs = match value.take() {
            Value::Object(attrs) => attrs,
            _ => Map::new(),
        };
        for (name, attr) in &mark.attrs {
            if let Some(default) = &attr.default {
                attrs.entry(name).or_insert_with(|| default.clone());
            }
        }
        *value = Value::Object(attrs);
    }

    /// Whether adding `mark` to text removes `other`.
    pub fn displaces(&self, mark: &str, other: &str) -> bool {
        self.mark(mark).is_some_and(|spec| match &spec.excludes {
            Some(list) => self.lists_mark(list, other),
            None => mark_name(mark) == mark_name(other),
        })
    }

    fn lists_mark(&self, list: &str, key: &str) -> bool {
        let Some(mark) = self.mark(key) else { return false };
        list.split_ascii_whitespace().any(|wanted| wanted == "_" || answers_to(mark_name(key), &mark.group, wanted))
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let attrs = self.nodes.values().map(|node| node.attrs.len()).chain(self.marks.iter().map(|m| m.1.attrs.len()));
        if attrs.chain([self.nodes.len(), self.marks.len()]).any(|count| count > MAX_TYPES) {
            return Err(format!(
                "a schema may have {MAX_TYPES} nodes, {MAX_TYPES} marks and {MAX_TYPES} attributes on each"
            ));
        }
        if let Some(name) = [&self.top_node, "text"].into_iter().find(|name| !self.nodes.contains_key(*name)) {
            return Err(format!("the schema lacks the node type \"{name}\""));
        }
        for (name, node) in self.nodes.iter().filter(|_| !self.narrowed) {
            if let Some(missing) = node.content.names().find(|wanted| self.members(wanted).next().is_none()) {
                return Err(format!("the content of \"{name}\" names \"{missing}\", which is no node type or group"));
            }
        }
        Ok(())
    }

    /// Computes the fields that follow from the others.
    pub(super) fn derive(&mut self) {
        let is_inline = |wanted: &str| self.members(wanted).any(|(name, node)| node.inline || name == "text");
        let flags: Vec<bool> =
            self.nodes.values().map(|node| node.content.names().next().is_some_and(is_inline)).collect();
        self.nodes.iter_mut().zip(flags).for_each(|((_, node), flag)| node.holds_inline = flag);
    }

    pub(super) fn members(&self, wanted: &str) -> impl Iterator<Item = (&String, &NodeType)> {
        self.nodes.iter().filter(move |(name, node)| answers_to(name, &node.group, wanted))
    }
}

fn default_top_node() -> String {
    "doc".to_owned()
}

fn read_nodes<'de, D: Deserializer<'de>>(from: D) -> Result<LiteMap<String, NodeType>, D::Error> {
    Ok(BTreeMap::<String, NodeType>::deserialize(from)?.into_iter().collect())
}

fn write_nodes<S: Serializer>(nodes: &LiteMap<String, NodeType>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(nodes)
}

fn read_marks<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, MarkType)>, D::Error> {
    let read = |(name, spec)| Ok((name, MarkType::deserialize(spec).map_err(de::Error::custom)?));
    Map::deserialize(from)?.into_iter().map(read).collect()
}

fn write_marks<S: Serializer>(marks: &[(String, MarkType)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(marks.iter().map(|(name, mark)| (name, mark)))
}
