//! The marks that show one suggestion. They only add: nothing of the shared document is deleted or moved.

use crate::fork::merge::{Piece, Plan, Step};
use crate::ydoc::items::{Slot, Token, changes};
use crate::ydoc::set_ids;
use crate::ydoc::tree::{ItemId, Run};
use serde_json::{Value, json};
use yfork_content::{Attrs, Child, Marks, Node, Schema, Span};

const INSERTION: &str = "insertion";
const DELETION: &str = "deletion";
/// The attribute that flags a whole element. Neither binding syncs marks on nodes.
pub const SUGGESTION: &str = "suggestion";

#[derive(Default)]
pub struct Sketch {
    pub chains: Vec<Chain>,
    pub struck: Vec<ItemId>,
    /// A whole new block, which goes among the blocks.
    pub block: Option<Token>,
}

/// New items that stand side by side between two shared ones.
pub struct Chain {
    pub slot: Slot,
    pub tokens: Vec<Token>,
    /// A viewer may delete a shared format beside it. See [`super::overlay`].
    pub disturbs: bool,
}

/// What the attribute [`SUGGESTION`] says of an element.
#[derive(Clone, Copy)]
pub enum Flag {
    Insert,
    Delete,
    /// The copy of a block whose nested blocks this suggestion leaves alone, so that a viewer need not show them twice.
    InsertOwnContent,
}

impl Flag {
    pub fn value(self, id: &str) -> Value {
        match self {
            Self::Insert => json!({ "id": id, "type": "insert" }),
            Self::Delete => json!({ "id": id, "type": "delete" }),
            Self::InsertOwnContent => json!({ "id": id, "type": "insert", "keepsNested": true }),
        }
    }
}

pub fn flagged(mut node: Node, id: &str, flag: Flag) -> Node {
    node.attrs.insert(SUGGESTION.to_owned(), flag.value(id));
    node
}

impl Sketch {
    /// An update's marks: inside its block if they can be, or else the block struck and a copy beside it.
    pub fn of(id: &str, plan: &Plan, schema: &Schema, leftmost: bool) -> Self {
        match (Painter { leftmost, ..Painter::new(id, schema) }).in_place(plan) {
            Some((sketch, _)) => sketch,
            None => {
                let copy = Painter::new(id, schema).copy(plan.result(), Flag::Insert);
                Self { chains: Vec::new(), struck: vec![plan.element.id], block: Some(copy) }
            }
        }
    }
}

pub struct Painter<'a> {
    id: &'a str,
    schema: &'a Schema,
    /// The overlay has the lowest client id, so each chain lands directly after its left neighbour.
    leftmost: bool,
    /// How many elements have been given an id.
    named: usize,
}

impl<'a> Painter<'a> {
    pub fn new(id: &'a str, schema: &'a Schema) -> Self {
        Self { id, schema, leftmost: false, named: 0 }
    }

    /// A new block, under the ids that it will have.
    pub fn added(&mut self, mut node: Node) -> Token {
        set_ids(&mut node, self.schema, &mut |id| id.or_else(|| Some(self.next_id())));
        self.inserted_element(node, Flag::Insert)
    }

    /// An element whose ids may be in use, and so takes others.
    pub fn copy(&mut self, mut node: Node, flag: Flag) -> Token {
        set_ids(&mut node, self.schema, &mut |_| Some(self.next_id()));
        self.inserted_element(node, flag)
    }

    fn next_id(&mut self) -> Value {
        self.named += 1;
        format!("{}-{}", self.id, self.named).into()
    }

    fn inserted_element(&self, node: Node, flag: Flag) -> Token {
        let mut node = flagged(node, self.id, flag);
        mark_inserted(&mut node, self.id);
        Token::element(&node)
    }

    /// Draws a plan inside its element, and gives the element as a viewer will see it.
    ///
    /// None means that the old element has to be shown struck and the new one inserted: its type or attributes change,
    /// or old and new children together would not be valid.
    fn in_place(&mut self, plan: &Plan) -> Option<(Sketch, Node)> {
        if plan.patch.retype.is_some() || !plan.patch.attrs.is_empty() {
            return None;
        }
        let element = plan.element;
        let mut sketch = Sketch::default();
        let mut shown = Node { name: element.name.clone(), attrs: element.attrs.clone(), children: Vec::new() };
        let mut index: usize = 0;
        for piece in &plan.pieces {
            index += usize::from(!matches!(piece, Piece::Insert(_)));
            let new = self.piece(piece, &mut sketch, &mut shown);
            let neighbour = |index: Option<usize>| element.children.get(index?).map(|child| child.id());
            let slot = Slot {
                left: neighbour(index.checked_sub(1)),
                right: neighbour(Some(index)),
                ..Slot::inside(element.id)
            };
            let tokens = self.children(&new);
            shown.children.extend(new);
            match sketch.chains.last_mut() {
                _ if tokens.is_empty() => {}
                Some(last) if last.slot == slot => last.tokens.extend(tokens),
                _ => sketch.chains.push(Chain { slot, tokens, disturbs: false }),
            }
        }
        let only_text = plan.pieces.iter().all(|piece| matches!(piece, Piece::Keep(_) | Piece::EditText(..)));
        (only_text || self.schema.check(&shown).is_ok()).then_some((sketch, shown))
    }

    /// Draws what a piece does to an old child, and gives the new children that follow it.
    fn piece(&mut self, piece: &Piece, sketch: &mut Sketch, shown: &mut Node) -> Vec<Child> {
        let (struck, new) = match piece {
            Piece::Insert(children) => return children.clone(),
            Piece::Strike(element) => (*element, None),
            Piece::Edit(inner) => match self.in_place(inner) {
                Some((drawn, node)) => {
                    sketch.chains.extend(drawn.chains);
                    sketch.struck.extend(drawn.struck);
                    shown.children.push(Child::Element(node));
                    return Vec::new();
                }
                None => (inner.element, Some(Child::Element(inner.result()))),
            },
            Piece::Keep(_) | Piece::EditText(..) => {
                if let Piece::EditText(text, steps) = piece {
                    self.text(*text, steps, sketch);
                }
                piece.copy_result_to(shown);
                return Vec::new();
            }
        };
        sketch.struck.push(struck.id);
        shown.children.push(Child::Element(struck.to_node()));
        new.into_iter().collect()
    }

    fn children(&mut self, children: &[Child]) -> Vec<Token> {
        let mut tokens = Vec::new();
        for stretch in children.chunk_by(|a, b| matches!((a, b), (Child::Text(_), Child::Text(_)))) {
            if let [Child::Element(node)] = stretch {
                tokens.push(self.copy(node.clone(), Flag::Insert));
            } else {
                let mut holder = Node { children: stretch.to_vec(), ..Node::default() };
                mark_inserted(&mut holder, self.id);
                tokens.extend(Token::sequence(&holder.children));
            }
        }
        tokens
    }

    /// Between two kept runs, all the old text is shown first, then all the new.
    fn text(&self, text: ItemId, steps: &[Step], sketch: &mut Sketch) {
        let mut left: Option<&Run> = None;
        for stretch in steps.split_inclusive(|step| matches!(step, Step::Keep(_))) {
            let (mut struck, mut new, mut right) = (Vec::new(), Vec::new(), None);
            for step in stretch {
                match step {
                    Step::Keep(run) => right = Some(run),
                    Step::Strike(run) | Step::Restyle(run, _) => struck.push(run),
                    Step::Insert(_) => {}
                }
                let written = step.outcome().filter(|_| !matches!(step, Step::Keep(_)));
                new.extend(
                    written
                        .map(|(text, marks)| Span { text: text.to_owned(), marks: inserted(marks.clone(), self.id) }),
                );
            }
            let slot = |left: Option<&Run>, right: Option<&Run>| Slot {
                left: left.map(Run::last),
                right: right.map(|run| run.start),
                ..Slot::inside(text)
            };
            let mut tokens = Vec::new();
            if let Some(first) = struck.first() {
                let opening = vec![Token::Format(DELETION.to_owned(), json!({ "id": self.id }))];
                sketch.chains.push(Chain { slot: slot(left, Some(first)), tokens: opening, disturbs: false });
                tokens.push(Token::Format(DELETION.to_owned(), Value::Null));
                left = struck.last().copied();
            }
            let none = Marks::new();
            let [before, after] = [left, right].map(|run| run.map_or(&none, |run| &run.marks));
            let disturbs = new.last().is_some_and(|last| self.disturbs(&last.marks, before, after));
            tokens.extend(self.spans(new, before, after));
            sketch.chains.extend((!tokens.is_empty()).then(|| Chain { slot: slot(left, right), tokens, disturbs }));
            left = right;
        }
    }

    /// Whether text that ends with the marks `last` could make the shared formats beside it redundant.
    fn disturbs(&self, last: &Marks, before: &Marks, after: &Marks) -> bool {
        if self.leftmost {
            before.keys().any(|key| !after.contains_key(key) && !last.contains_key(key))
        } else {
            before != after
        }
    }

    /// Text between characters with the marks `before` and `after`. The shared formats between them are out of sight,
    /// so unless the chain is sure to land left of them, it makes sure of its marks from either side.
    fn spans(&self, spans: Vec<Span>, before: &Marks, after: &Marks) -> Vec<Token> {
        let (Some(first), Some(last)) = (spans.first(), spans.last()) else { return Vec::new() };
        let mut opening = changes(before, &first.marks);
        let mut closing = changes(&last.marks, after);
        if self.leftmost {
            closing.retain(|key, _| before.get(key) == after.get(key));
        } else {
            opening.extend(changes(after, &first.marks));
        }
        let formats = |changes: Attrs| changes.into_iter().map(|(key, value)| Token::Format(key, value));
        let mut tokens: Vec<Token> = formats(opening).collect();
        let mut open = &first.marks;
        for span in &spans {
            tokens.extend(Token::transition(open, &span.marks));
            tokens.push(Token::Chars(span.text.clone()));
            open = &span.marks;
        }
        tokens.extend(formats(closing));
        tokens
    }
}

/// Marks all text as inserted: by the innermost suggestion that inserts an element around it, or else by `id`.
fn mark_inserted(node: &mut Node, id: &str) {
    let flag = node.attrs.get(SUGGESTION).filter(|flag| flag["type"] == "insert");
    let id = flag.and_then(|flag| flag["id"].as_str()).unwrap_or(id);
    for child in &mut node.children {
        match child {
            Child::Text(span) => span.marks = inserted(std::mem::take(&mut span.marks), id),
            Child::Element(inner) => mark_inserted(inner, id),
        }
    }
}

fn inserted(mut marks: Marks, id: &str) -> Marks {
    marks.insert(INSERTION.to_owned(), json!({ "id": id }));
    marks
}
