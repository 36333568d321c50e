//! Makes nodes valid in a schema while keeping their text: retypes, unwraps and fills in what it must.

use super::TableRole;
use super::limits::CELL_SIZE;
use super::schema::{NodeType, State};
use super::table::Grid;
use super::tally::Tally;
use super::{AttrsPool, Child, ContentError, MAX_DEPTH, Marks, Node, Schema, Span, plain_text};
use std::collections::VecDeque;

/// How many required children in a row are made up, and how deep each may be.
const MAX_FILL: usize = 4;

/// The nearest valid block, without whatever its type cannot hold. None if it does not stay one block.
pub fn fit_block(block: Node, schema: &Schema) -> Option<Node> {
    let tally = &mut Tally::continuing(Vec::new());
    let [fitted] = Fitter { schema, tally, pool: AttrsPool::default() }.blocks(vec![block]).ok()?.try_into().ok()?;
    Some(fitted).filter(|it| schema.check(it).is_ok())
}

pub(super) struct Fitter<'a> {
    pub schema: &'a Schema,
    pub tally: &'a mut Tally,
    pub pool: AttrsPool,
}

/// The children that are still to be placed.
type Queue = VecDeque<Node>;

impl Fitter<'_> {
    /// Fits each node as a block on its own, wherever in the document it may go.
    pub fn blocks(&mut self, nodes: Vec<Node>) -> Result<Vec<Node>, ContentError> {
        let schema = self.schema;
        self.children(nodes, schema.editor().names().group.unwrap_or(schema.top_node()))
    }

    /// Fits each node as a child of an element of the type `root`, wherever among its children it may go.
    pub fn children(&mut self, nodes: Vec<Node>, root: &str) -> Result<Vec<Node>, ContentError> {
        let schema = self.schema;
        let (mut queue, mut blocks) = (Queue::from(nodes), Vec::new());
        while let Some(node) = queue.pop_front() {
            if schema.may_hold(root, &node.name) {
                blocks.extend(self.node(node, 2, &mut queue)?);
            } else if let Some(node) = self.degrade(node, |name| schema.may_hold(root, name), &mut queue) {
                self.tally.lose(format!("{} node", node.name));
            }
        }
        Ok(blocks)
    }

    /// Gives `node` as valid, if it can be. What it cannot hold goes to the front of `after`.
    fn node(&mut self, mut node: Node, depth: usize, after: &mut Queue) -> Result<Option<Node>, ContentError> {
        let schema = self.schema;
        let Some(kind) = schema.node(&node.name) else { return Ok(None) };
        if depth > MAX_DEPTH {
            return Err(ContentError::TooDeep);
        }
        node.attrs.retain(|name, value| kind.attrs.get(name).is_some_and(|attr| attr.fits(&node.name, name, value)));
        node.attrs = self.pool.share(std::mem::take(&mut node.attrs));
        let state = match kind.holds_inline {
            true => self.inline_content(&mut node, kind, depth)?,
            false => self.block_content(&mut node, kind, depth, after)?,
        };
        match self.fill(kind, state, MAX_FILL, &|state| kind.content.can_end(state)) {
            Some((missing, _)) => node.children.extend(missing.into_iter().map(Child::Element)),
            None => {
                self.tally.lose(format!("incomplete {} node", node.name));
                prepend(after, node.into_elements().filter(|inner| !schema.is_inline(&inner.name)));
                return Ok(None);
            }
        }
        if schema.is_table(&node.name) {
            self.square(&mut node)?;
        }
        Ok(Some(node))
    }

    fn block_content(
        &mut self,
        node: &mut Node,
        kind: &NodeType,
        depth: usize,
        after: &mut Queue,
    ) -> Result<State, ContentError> {
        let schema = self.schema;
        let mut queue: Queue =
            Node { children: std::mem::take(&mut node.children), ..Node::default() }.into_elements().collect();
        node.children.reserve_exact(queue.len());
        let mut state = State::START;
        while let Some(child) = queue.pop_front() {
            if let Some(next) = schema.step(kind, state, &child.name) {
                if let Some(child) = self.node(child, depth + 1, &mut queue)? {
                    node.children.push(Child::Element(child));
                    state = next;
                }
            } else if let Some((missing, next)) = self.lead_in(kind, state, &child) {
                node.children.extend(missing.into_iter().map(Child::Element));
                state = next;
                queue.push_front(child);
            } else if let Some(child) = self.degrade(child, |name| schema.step(kind, state, name).is_some(), &mut queue)
            {
                prepend(after, std::iter::once(child).chain(queue));
                break;
            }
        }
        Ok(state)
    }

    /// The empty nodes after which `child` fits, such as the paragraph before a list item's image.
    fn lead_in(&self, kind: &NodeType, state: State, child: &Node) -> Option<(Vec<Node>, State)> {
        // A heading reads better as the item's own text than under an empty line.
        let worthwhile = child.name != "heading" && self.schema.has(&child.name);
        worthwhile.then(|| self.fill(kind, state, 1, &|state| self.schema.step(kind, state, &child.name).is_some()))?
    }

    /// Queues simpler nodes in place of one that does not fit here. Gives it back if it has no simpler form.
    fn degrade(&mut self, mut node: Node, accepts: impl Fn(&str) -> bool, queue: &mut Queue) -> Option<Node> {
        let schema = self.schema;
        if schema.holds_inline(&node) {
            let Some(name) = schema.accepted_textblock(accepts) else { return Some(node) };
            let old = std::mem::replace(&mut node.name, name.to_owned());
            if old != "paragraph" {
                self.tally.lose(format!("{old} (kept as {name})"));
            }
            queue.push_front(node);
        } else if node.children.is_empty() && schema.has(&node.name) {
            return Some(node);
        } else {
            self.tally.lose(format!(
                "{} {}",
                node.name,
                if node.children.is_empty() { "node" } else { "(kept its content)" }
            ));
            prepend(queue, node.into_elements());
        }
        None
    }

    fn inline_content(&mut self, node: &mut Node, kind: &NodeType, depth: usize) -> Result<State, ContentError> {
        let mut state = State::START;
        let children = std::mem::take(&mut node.children);
        node.children.reserve_exact(children.len());
        for child in children {
            let mut span = match child {
                Child::Text(span) => span,
                Child::Element(inner) => match self.schema.step(kind, state, &inner.name) {
                    Some(next) => {
                        if let Some(inner) = self.node(inner, depth + 1, &mut Queue::new())? {
                            node.children.push(Child::Element(inner));
                            state = next;
                        }
                        continue;
                    }
                    None => self.as_text(&inner, kind),
                },
            };
            self.keep_allowed(&node.name, &mut span.marks);
            let before = node.children.len();
            node.push(Child::Text(span));
            if node.children.len() > before {
                match self.schema.step(kind, state, "text") {
                    Some(next) => state = next,
                    None => {
                        node.children.pop();
                        self.tally.lose(format!("text in a {} node", node.name));
                    }
                }
            }
        }
        Ok(state)
    }

    fn as_text(&mut self, inline: &Node, parent: &NodeType) -> Span {
        let text = match inline.name.as_str() {
            "hardBreak" => if parent.code { "\n" } else { " " }.to_owned(),
            name => {
                self.tally.lose(format!("{name} (kept as text)"));
                plain_text(inline, self.schema)
            }
        };
        Span { text, marks: Marks::new() }
    }

    fn keep_allowed(&mut self, parent: &str, marks: &mut Marks) {
        marks.retain(|key, _| {
            let allowed = self.schema.allows_mark(parent, key);
            if !allowed {
                self.tally.lose_mark(key);
            }
            allowed
        });
    }

    fn square(&mut self, table: &mut Node) -> Result<(), ContentError> {
        let grid = Grid::of(table).ok_or(ContentError::TableTooWide)?;
        if !self.tally.spend(grid.gaps() * CELL_SIZE) {
            return Err(ContentError::TooLarge);
        }
        let is_header = |cell: &Node| self.schema.table_role(&cell.name) == Some(TableRole::HeaderCell);
        grid.square(table, is_header, |header| self.empty(self.schema.cell_type(header), MAX_FILL).unwrap_or_default());
        super::table::share_widths(table);
        Ok(())
    }

    /// Up to `most` empty children that lead from `state` to one that is `done`, and that state.
    fn fill(
        &self,
        kind: &NodeType,
        mut state: State,
        most: usize,
        done: &dyn Fn(State) -> bool,
    ) -> Option<(Vec<Node>, State)> {
        let mut made = Vec::new();
        while !done(state) {
            let depth = most.checked_sub(made.len() + 1)?;
            let names = ["paragraph", self.schema.cell_type(false)]
                .into_iter()
                .chain(self.schema.editor().names().container)
                .chain(self.schema.node_names());
            let mut steps = names
                .filter(|name| *name != "text")
                .filter_map(|name| Some((name, self.schema.step(kind, state, name)?)));
            let first = steps.next()?;
            let name;
            (name, state) = std::iter::once(first).chain(steps).find(|(_, next)| done(*next)).unwrap_or(first);
            made.push(self.empty(name, depth)?);
        }
        Some((made, state))
    }

    fn empty(&self, name: &str, depth: usize) -> Option<Node> {
        let kind = self.schema.node(name)?;
        let mut node = Node::with(name, self.fill(kind, State::START, depth, &|state| kind.content.can_end(state))?.0);
        for span in ["colspan", "rowspan"].into_iter().filter(|span| kind.attrs.contains_key(*span)) {
            node.attrs.insert(span.to_owned(), 1.into());
        }
        Some(node)
    }
}

fn prepend(queue: &mut Queue, nodes: impl DoubleEndedIterator<Item = Node>) {
    nodes.rev().for_each(|node| queue.push_front(node));
}
