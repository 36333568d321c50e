//! Gathers text into lines, and lines into blocks.
//!
//! White space at the edge of a line is dropped, and a run with a line break in it is one space.

use crate::editor::blocknote::{CONTAINER, GROUP};
use crate::html::dom::Element;
use crate::{Child, Marks, Node, Schema, Span};

pub(super) struct Flow<'a> {
    schema: &'a Schema,
    pub blocks: Vec<Node>,
    /// The type and attributes of the text block that is open, if the source has named one.
    pub template: Option<Node>,
    /// The block whose type the next bare text takes.
    pub context: Option<&'a Node>,
    /// The innermost block around bare text that is no node itself, such as a `<div>`, for its alignment and direction.
    pub wrapper: Option<Element>,
    /// Inside `<pre>`, where all white space counts.
    pub preformatted: bool,
    line: Node,
    /// White space that counts only if more follows on its line.
    space: Option<Span>,
}

impl<'a> Flow<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self {
            schema,
            blocks: Vec::new(),
            template: None,
            context: None,
            wrapper: None,
            preformatted: false,
            line: Node::default(),
            space: None,
        }
    }

    pub fn is_line_empty(&self) -> bool {
        self.line.children.is_empty()
    }

    /// Adds white space that may be layout.
    pub fn space(&mut self, space: Span) {
        let at_start = self.line.children.last().is_none_or(is_break);
        if self.preformatted && !at_start {
            self.space.take().into_iter().for_each(|earlier| self.line.push(Child::Text(earlier)));
        }
        if !at_start && self.space.is_none() {
            self.space = Some(space);
        }
    }

    pub fn inline(&mut self, child: Child) {
        if let Some(space) = self.space.take().filter(|_| !is_break(&child)) {
            self.line.push(Child::Text(space));
        }
        self.line.push(child);
    }

    pub fn text(&mut self, text: String, marks: Marks) {
        if !text.is_empty() {
            self.inline(Child::Text(Span { text, marks }));
        }
    }

    /// Takes the inline content so far.
    pub fn take_line(&mut self) -> Vec<Child> {
        self.space = None;
        self.line.children.drain(..).collect()
    }

    /// Makes a block of `line`, which has the type that the source named, or else is a bare paragraph.
    pub fn push_line(&mut self, line: Node) {
        let context = self.context.filter(|_| self.template.is_none());
        self.blocks.push(like(context, line, self.schema));
        // Several items may follow an item, but only the first text after a heading is one.
        let names = self.schema.editor().names();
        self.context =
            self.context.filter(|context| names.has_flat_lists() && names.kind_of(&context.content().name).is_some());
    }

    /// Moves the blocks from `first` on under the block before them, `levels` deep. Only BlockNote nests so.
    pub fn nest(&mut self, first: usize, levels: usize) {
        if first > 0 && levels > 0 && self.blocks[first - 1].name == CONTAINER {
            let moved = self.blocks.split_off(first);
            adopt(&mut self.blocks[first - 1], moved, levels);
        }
    }
}

/// Puts `blocks` under a BlockNote container, or under its last descendant that is `levels - 1` deeper.
pub(super) fn adopt(container: &mut Node, blocks: Vec<Node>, levels: usize) {
    let Some(group) = container.elements_mut().next_back().filter(|last| last.name == GROUP) else {
        return container.children.extend((!blocks.is_empty()).then(|| Child::Element(Node::with(GROUP, blocks))));
    };
    if let Some(last) = group.elements_mut().next_back().filter(|last| levels > 1 && last.name == CONTAINER) {
        return adopt(last, blocks, levels - 1);
    }
    group.children.extend(blocks.into_iter().map(Child::Element));
}

/// Makes a block of `line` in the shape of `context`: a heading of its level, an item of its list, a quote.
pub(crate) fn like(context: Option<&Node>, line: Node, schema: &Schema) -> Node {
    let Some(content) = context.map(Node::content) else { return schema.block(line) };
    let copy = |node: &Node, children| {
        let implied = node.attrs.iter().filter(|(name, _)| matches!(name.as_str(), "level" | "checked"));
        Node {
            name: node.name.clone(),
            attrs: implied.map(|(name, value)| (name.clone(), value.clone())).collect(),
            children,
        }
    };
    if schema.is_textblock(&content.name) {
        return schema.block(copy(content, line.children));
    }
    let wrap = |outer: &Node, inner: Node| copy(outer, vec![Child::Element(inner)]);
    match content.elements().next() {
        _ if schema.editor().names().has_flat_lists() => schema.block(line),
        _ if schema.allows_children(&content.name, ["paragraph"]) => wrap(content, line),
        Some(item) if schema.allows_children(&item.name, ["paragraph"]) => wrap(content, wrap(item, line)),
        _ => line,
    }
}

fn is_break(child: &Child) -> bool {
    matches!(child, Child::Element(node) if node.name == "hardBreak")
}
