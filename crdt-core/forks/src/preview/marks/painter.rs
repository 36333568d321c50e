//! The marks that show one suggestion. They only add: nothing of the shared document is deleted or moved.

use super::label::{DELETION, Flag, Label, mark_inserted};
use crate::change::{ChangeId, ChildPlan, ElementPlan};
use crate::fork::Suggestion;
use crate::items::{ItemId, ItemSlot, ItemToken, TextRun, TextStep, YElement, attr_changes, with_changes};
use crate::layout::{BlockTree, layout_of, set_ids};
use serde_json::Value;
use yfork_content::{Attrs, Child, Marks, Node, Schema, Span};

#[derive(Default)]
pub struct Sketch {
    pub chains: Vec<ItemChain>,
    /// The shared elements that it strikes, each with its flag.
    pub struck: Vec<(ItemId, Value)>,
    /// A whole new block, which goes among the blocks.
    pub block: Option<ItemToken>,
    /// It strikes an element that can take no flag.
    is_impossible: bool,
}

/// New items that stand side by side between two shared ones.
pub struct ItemChain {
    pub slot: ItemSlot,
    pub tokens: Vec<ItemToken>,
    /// A viewer may delete a shared format beside it, which the overlay then has to restate.
    pub disturbs: bool,
}

impl Sketch {
    /// The same marks, at the items that store their block.
    pub fn stored(self, block: ItemId, tree: &dyn BlockTree) -> Self {
        let mut stored = Self { block: self.block, ..Self::default() };
        for chain in self.chains {
            stored.add_chain(ItemChain { slot: tree.stored_slot(block, chain.slot), ..chain });
        }
        for (element, flag) in self.struck {
            stored.struck.extend(tree.stored_types(block, element).into_iter().map(|it| (it, flag.clone())));
        }
        stored
    }

    fn add_chain(&mut self, chain: ItemChain) {
        match self.chains.last_mut() {
            _ if chain.tokens.is_empty() => {}
            Some(last) if last.slot == chain.slot => {
                last.tokens.extend(chain.tokens);
                last.disturbs |= chain.disturbs;
            }
            _ => self.chains.push(chain),
        }
    }
}

pub struct Painter<'a> {
    suggestion: &'a Suggestion,
    schema: &'a Schema,
    /// The overlay has the lowest client id, so each chain lands directly after its left neighbour.
    leftmost: bool,
    /// How many elements have been given an id.
    named: usize,
}

impl<'a> Painter<'a> {
    pub fn new(suggestion: &'a Suggestion, schema: &'a Schema, leftmost: bool) -> Self {
        Self { suggestion, schema, leftmost, named: 0 }
    }

    fn label(&self, change: ChangeId) -> Label {
        Label::of(self.suggestion, change)
    }

    /// An update's marks: inside its block if they can be, or else the block struck and a copy beside it.
    pub fn update(mut self, plan: &ElementPlan) -> Sketch {
        if let Some((sketch, _)) = self.in_place(plan) {
            return sketch;
        }
        let change = plan.patch.first_change().unwrap_or_default();
        let copy = self.copy(plan.result(), change, Flag::Insert);
        self.whole_block(Some(plan.element.id), Some(copy), change)
    }

    /// A shared block struck, a new one inserted, or both.
    pub fn whole_block(&self, struck: Option<ItemId>, block: Option<ItemToken>, change: ChangeId) -> Sketch {
        let struck = struck.map(|block| (block, self.label(change).flag(Flag::Delete)));
        Sketch { struck: struck.into_iter().collect(), block, ..Sketch::default() }
    }

    /// A new block, under the ids that it will have.
    pub fn added(&mut self, mut node: Node, change: ChangeId) -> ItemToken {
        set_ids(&mut node, self.schema, &mut |id| id.or_else(|| Some(self.next_id())));
        self.inserted_element(node, change, Flag::Insert)
    }

    /// An element whose ids may be in use, and so takes others.
    pub fn copy(&mut self, mut node: Node, change: ChangeId, flag: Flag) -> ItemToken {
        set_ids(&mut node, self.schema, &mut |_| Some(self.next_id()));
        self.inserted_element(node, change, flag)
    }

    fn next_id(&mut self) -> Value {
        self.named += 1;
        format!("{}-{}", self.suggestion.id, self.named).into()
    }

    fn inserted_element(&self, node: Node, change: ChangeId, flag: Flag) -> ItemToken {
        let label = self.label(change);
        let mut node = label.flagged(node, flag);
        mark_inserted(&mut node, &label);
        ItemToken::element(&node)
    }

    /// Draws a plan inside its element, and gives the element as a viewer will see it.
    ///
    /// None means that the old element has to be shown struck and the new one inserted: its type or attributes change,
    /// or old and new children together would not be valid.
    fn in_place(&mut self, plan: &ElementPlan) -> Option<(Sketch, Node)> {
        if plan.patch.reshape.is_some() {
            return None;
        }
        let (element, mut sketch, mut passed) = (plan.element, Sketch::default(), 0_usize);
        let mut shown = element.shell();
        for child in &plan.children {
            passed += usize::from(!matches!(child, ChildPlan::Insert(..)));
            let Some((new, change)) = self.old_child(child, &mut sketch, &mut shown) else { continue };
            let neighbour = |index: Option<usize>| element.children.get(index?).map(|child| child.id());
            let (left, right) = (neighbour(passed.checked_sub(1)), neighbour(Some(passed)));
            let slot = ItemSlot { left, right, ..ItemSlot::inside(element.id) };
            sketch.add_chain(ItemChain { slot, tokens: self.new_children(&new, change), disturbs: false });
            shown.children.extend(new);
        }
        let only_text = plan.children.iter().all(|child| matches!(child, ChildPlan::Keep(_) | ChildPlan::EditText(..)));
        (only_text || (!sketch.is_impossible && self.schema.check(&shown).is_ok())).then_some((sketch, shown))
    }

    /// Draws what becomes of an old child, and gives the new children that follow it.
    fn old_child(&mut self, plan: &ChildPlan, sketch: &mut Sketch, shown: &mut Node) -> Option<(Vec<Child>, ChangeId)> {
        let (struck, new, change) = match plan {
            ChildPlan::Insert(children, change) => return Some((children.clone(), *change)),
            ChildPlan::Strike(element, change) => (*element, None, *change),
            ChildPlan::Edit(inner) => match self.in_place(inner) {
                Some((drawn, node)) => {
                    sketch.chains.extend(drawn.chains);
                    sketch.struck.extend(drawn.struck);
                    shown.children.push(Child::Element(node));
                    return None;
                }
                None => (inner.element, Some(inner.result()), inner.patch.first_change().unwrap_or_default()),
            },
            ChildPlan::Keep(_) | ChildPlan::EditText(..) => {
                if let ChildPlan::EditText(text, steps) = plan {
                    self.text(*text, steps, sketch);
                }
                plan.copy_result_to(shown);
                return None;
            }
        };
        self.strike(struck, &self.label(change), sketch);
        shown.children.push(Child::Element(struck.to_node()));
        new.map(|node| (vec![Child::Element(node)], change))
    }

    /// A line break that is stored as a letter is struck as one.
    fn strike(&self, element: &YElement, label: &Label, sketch: &mut Sketch) {
        let (layout, id) = (layout_of(self.schema.editor()), element.id);
        if layout.is_stored_as_type(element) {
            sketch.struck.push((id, label.flag(Flag::Delete)));
        } else if element.name == layout.line_break() {
            for (left, right, mark) in [(None, Some(id), label.mark()), (Some(id), None, Value::Null)] {
                let tokens = vec![ItemToken::Format(DELETION.to_owned(), mark)];
                sketch.add_chain(ItemChain {
                    slot: ItemSlot { left, right, ..ItemSlot::inside(id) },
                    tokens,
                    disturbs: false,
                });
            }
        } else {
            sketch.is_impossible = true;
        }
    }

    fn new_children(&mut self, children: &[Child], change: ChangeId) -> Vec<ItemToken> {
        let mut tokens = Vec::new();
        for stretch in children.chunk_by(|a, b| matches!((a, b), (Child::Text(_), Child::Text(_)))) {
            if let [Child::Element(node)] = stretch {
                tokens.push(self.copy(node.clone(), change, Flag::Insert));
            } else {
                let mut holder = Node { children: stretch.to_vec(), ..Node::default() };
                mark_inserted(&mut holder, &self.label(change));
                tokens.extend(ItemToken::sequence(&holder.children));
            }
        }
        tokens
    }

    /// Each change shows all its old text first, then all its new.
    fn text(&self, text: ItemId, steps: &[(TextStep, Option<ChangeId>)], sketch: &mut Sketch) {
        let slot = |left: Option<&TextRun>, right: Option<&TextRun>| ItemSlot {
            left: left.map(TextRun::last),
            right: right.map(|run| run.start),
            ..ItemSlot::inside(text)
        };
        let (mut left, mut rest, mut in_force) = (None, steps, None);
        for stretch in steps.chunk_by(|a, b| a.1 == b.1) {
            rest = &rest[stretch.len()..];
            let old = Vec::from_iter(stretch.iter().filter_map(|(step, _)| step.old_run()));
            let before = left;
            in_force.take_if(|_| !old.is_empty());
            left = old.last().copied().or(before);
            let Some(label) = stretch[0].1.map(|change| self.label(change)) else { continue };
            let mut tokens = Vec::new();
            if let Some(first) = old.first() {
                let opening = vec![ItemToken::Format(DELETION.to_owned(), label.mark())];
                sketch.add_chain(ItemChain { slot: slot(before, Some(first)), tokens: opening, disturbs: false });
                tokens.push(ItemToken::Format(DELETION.to_owned(), Value::Null));
            }
            let new = stretch.iter().filter_map(|(step, _)| step.outcome());
            let new =
                Vec::from_iter(new.map(|(text, marks)| Span { text: text.to_owned(), marks: label.inserted(marks) }));
            let (right, none) = (rest.iter().find_map(|(step, _)| step.old_run()), Marks::new());
            if layout_of(self.schema.editor()).embeds_suggested_text() {
                tokens.extend(ItemToken::sequence(&Vec::from_iter(new.into_iter().map(Child::Text))));
                sketch.add_chain(ItemChain { slot: slot(left, right), tokens, disturbs: false });
                continue;
            }
            let [before, after] = [left, right].map(|run| run.map_or(&none, |run| &run.marks));
            let disturbs = new.last().is_some_and(|last| self.disturbs(&last.marks, before, after));
            tokens.extend(self.spans(new, before, after, &mut in_force));
            sketch.add_chain(ItemChain { slot: slot(left, right), tokens, disturbs });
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
    ///
    /// `in_force` has the marks that another change's text has left open at the same place, and then those of this one.
    fn spans(&self, spans: Vec<Span>, before: &Marks, after: &Marks, in_force: &mut Option<Marks>) -> Vec<ItemToken> {
        let (Some(first), Some(last)) = (spans.first(), spans.last()) else { return Vec::new() };
        let mut opening = attr_changes(in_force.as_ref().filter(|_| self.leftmost).unwrap_or(before), &first.marks);
        let mut closing = attr_changes(&last.marks, after);
        if self.leftmost {
            closing.retain(|key, _| before.get(key) == after.get(key));
        } else {
            opening.extend(attr_changes(after, &first.marks));
        }
        *in_force = Some(with_changes(&last.marks, &closing));
        let formats = |changes: Attrs| changes.into_iter().map(|(key, value)| ItemToken::Format(key, value));
        let mut tokens: Vec<ItemToken> = formats(opening).collect();
        let mut open = &first.marks;
        for span in &spans {
            tokens.extend(ItemToken::transition(open, &span.marks));
            tokens.push(ItemToken::Chars(span.text.clone()));
            open = &span.marks;
        }
        tokens.extend(formats(closing));
        tokens
    }
}
