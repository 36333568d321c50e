//! The marks that show one suggestion. They only add: nothing of the shared document is deleted or moved.

use crate::content::{Attrs, Child, Marks, Node, Schema, Span};
use crate::fork::merge::{Piece, Plan, Step};
use crate::ydoc::items::{Slot, Token, changes};
use crate::ydoc::set_ids;
use crate::ydoc::tree::{ItemId, Run};
use serde_json::{Value, json};

pub const INSERTION: &str = "insertion";
pub const DELETION: &str = "deletion";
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

pub struct Painter<'a> {
    pub id: &'a str,
    pub schema: &'a Schema,
    /// The overlay has the lowest client id, so each chain lands directly after its left neighbour.
    pub leftmost: bool,
    /// How many elements have been given an id.
    pub named: usize,
}

pub fn flag(id: &str, kind: &str) -> Value {
    json!({ "id": id, "type": kind })
}

impl Painter<'_> {
    /// A block that is added. `copy` says that the shared document holds its ids, so that it needs others.
    pub fn block(&mut self, node: &Node, copy: bool) -> Token {
        let mut node = node.clone();
        set_ids(&mut node, self.schema, &mut |id| {
            self.named += 1;
            id.filter(|_| !copy).or_else(|| Some(format!("{}-{}", self.id, self.named).into()))
        });
        node.attrs.insert(SUGGESTION.to_owned(), flag(self.id, "insert"));
        self.mark_text(&mut node);
        Token::element(&node)
    }

    fn mark_text(&self, node: &mut Node) {
        for child in &mut node.children {
            match child {
                Child::Text(span) => span.marks = self.inserted(&span.marks),
                Child::Element(inner) => self.mark_text(inner),
            }
        }
    }

    fn inserted(&self, marks: &Marks) -> Marks {
        let mut marks = marks.clone();
        marks.insert(INSERTION.to_owned(), json!({ "id": self.id }));
        marks
    }

    /// Draws a plan inside its element, and gives the element as a viewer will see it.
    ///
    /// None means that the old element has to be shown struck and the new one inserted: its type or attributes change,
    /// or old and new children together would not be valid.
    pub fn in_place(&mut self, plan: &Plan) -> Option<(Sketch, Node)> {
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
                tokens.push(self.block(node, true));
            } else {
                let mut holder = Node { children: stretch.to_vec(), ..Node::default() };
                self.mark_text(&mut holder);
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
                new.extend(written.map(|(text, marks)| Span { text: text.to_owned(), marks: self.inserted(marks) }));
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
