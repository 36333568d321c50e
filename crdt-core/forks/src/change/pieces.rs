//! Says what a patch does to each Yjs child of its element. The preview, the marks and the accept all come from this,
//! which is why they agree.

use super::patch::{ChangeId, Hunk, Patch};
use crate::items::{ItemId, TextRun, TextStep, YChild, YElement, YText, units, with_changes};
use std::collections::VecDeque;
use yfork_content::{Child, Marks, Node};

/// What becomes of one element and of everything in it.
pub struct ElementPlan<'a> {
    pub element: &'a YElement,
    pub patch: &'a Patch,
    pub children: Vec<ChildPlan<'a>>,
}

/// One child of the element, old or new.
pub enum ChildPlan<'a> {
    Keep(&'a YChild),
    Strike(&'a YElement, ChangeId),
    Edit(ElementPlan<'a>),
    /// Each step but those that keep has the change that makes it.
    EditText(ItemId, Vec<(TextStep, Option<ChangeId>)>),
    /// New children, side by side.
    Insert(Vec<Child>, ChangeId),
}

/// Applies a patch to the very node that it was made from.
pub fn apply(node: &Node, patch: &Patch) -> Node {
    ElementPlan::new(&YElement::untracked(node, &mut ItemId::default()), patch).result()
}

impl<'a> ElementPlan<'a> {
    /// The patch's positions must be those of this element.
    pub fn new(element: &'a YElement, patch: &'a Patch) -> Self {
        let mut cutter = Cutter { hunks: &patch.hunks, at: 0, waiting: VecDeque::new(), children: Vec::new() };
        element.children.iter().for_each(|child| cutter.child(child));
        cutter.collect_inserts();
        cutter.place_waiting();
        Self { element, patch, children: cutter.children }
    }

    /// The element as it reads once the plan is carried out.
    pub fn result(&self) -> Node {
        let mut node = self.element.shell();
        if let Some((reshape, _)) = &self.patch.reshape {
            node.name = reshape.name.clone().unwrap_or(node.name);
            node.attrs = with_changes(&node.attrs, &reshape.attrs);
        }
        self.children.iter().for_each(|child| child.copy_result_to(&mut node));
        node
    }
}

impl ChildPlan<'_> {
    pub fn copy_result_to(&self, node: &mut Node) {
        match self {
            Self::Keep(child) => child.copy_to(node),
            Self::Strike(..) => {}
            Self::Edit(plan) => node.push(Child::Element(plan.result())),
            Self::EditText(_, steps) => {
                let outcomes = steps.iter().filter_map(|(step, _)| step.outcome());
                outcomes.for_each(|(text, marks)| node.push_text(text, marks));
            }
            Self::Insert(children, _) => children.iter().for_each(|child| node.push(child.clone())),
        }
    }
}

/// Goes through an element's atoms and a patch's hunks side by side.
struct Cutter<'a> {
    /// Those that do not end before the next atom.
    hunks: &'a [Hunk],
    /// The index of the next atom.
    at: usize,
    /// New content that has no place yet.
    waiting: VecDeque<(Child, ChangeId)>,
    children: Vec<ChildPlan<'a>>,
}

impl<'a> Cutter<'a> {
    fn child(&mut self, child: &'a YChild) {
        self.collect_inserts();
        let plan = match child {
            YChild::Text(text) => self.text(text).map_or(ChildPlan::Keep(child), |it| ChildPlan::EditText(text.id, it)),
            YChild::Element(element) => {
                self.place_waiting();
                match self.pass_atom() {
                    Some(Hunk::Splice { by, .. }) => ChildPlan::Strike(element, *by),
                    Some(Hunk::Descend { patch, .. }) => ChildPlan::Edit(ElementPlan::new(element, patch)),
                    Some(Hunk::Restyle { .. }) | None => ChildPlan::Keep(child),
                }
            }
        };
        self.children.push(plan);
    }

    /// The steps of a text, or none if it stays as it is.
    fn text(&mut self, text: &YText) -> Option<Vec<(TextStep, Option<ChangeId>)>> {
        let elements = self.waiting.iter().rposition(|(child, _)| matches!(child, Child::Element(_)));
        let spans = self.waiting.split_off(elements.map_or(0, |last| last + 1));
        self.place_waiting();
        self.waiting = spans;
        let mut steps = Vec::new();
        self.take_waiting_spans(&mut steps);
        for run in &text.runs {
            let (mut last_hunk, mut start, mut rest) = (None, run.start, run.text.as_str());
            while let Some(value) = rest.chars().next() {
                let hunk = self.pass_atom();
                let mover = self.move_behind_waiting(value, &run.marks, hunk);
                // The characters up to a hunk's next edge share this one's fate, unless each has to be moved.
                let edge = hunk.map(|it| it.range().end).or_else(|| Some(self.hunks.first()?.range().start));
                let more = if mover.is_some() { 0 } else { edge.map_or(rest.len(), |it| it.saturating_sub(self.at)) };
                let mut after = rest.chars();
                after.nth(more);
                let piece = &rest[..rest.len() - after.as_str().len()];
                self.at += piece.chars().count() - 1;
                let key = (hunk.map(std::ptr::from_ref), mover);
                match (steps.last_mut(), last_hunk.replace(key) == Some(key)) {
                    (Some((TextStep::Keep(last) | TextStep::Strike(last) | TextStep::Restyle(last, _), _)), true) => {
                        last.text.push_str(piece);
                    }
                    _ => steps.push(step(TextRun { start, text: piece.into(), marks: run.marks.clone() }, hunk, mover)),
                }
                (start, rest) = (start.plus(units(piece)), after.as_str());
                if self.collect_inserts() {
                    self.take_waiting_spans(&mut steps);
                }
            }
        }
        steps.iter().any(|(_, by)| by.is_some()).then_some(steps)
    }

    /// A Y.XmlText cannot hold an element, so the rest of it moves to a new text behind the element. Gives the change
    /// that moves this character, if one does.
    fn move_behind_waiting(&mut self, value: char, marks: &Marks, hunk: Option<&Hunk>) -> Option<ChangeId> {
        let (_, by) = *self.waiting.front()?;
        let marks = match hunk {
            Some(Hunk::Splice { .. }) => return Some(by),
            Some(Hunk::Restyle { changes, .. }) => with_changes(marks, changes),
            Some(Hunk::Descend { .. }) | None => marks.clone(),
        };
        match self.waiting.back_mut() {
            Some((Child::Text(last), _)) if last.marks == marks => last.text.push(value),
            _ => self.waiting.push_back((Child::Text(yfork_content::Span { text: value.into(), marks }), by)),
        }
        Some(by)
    }

    /// Steps over an atom, and gives the hunk that covers it.
    fn pass_atom(&mut self) -> Option<&'a Hunk> {
        self.at += 1;
        self.hunks.first().filter(|hunk| hunk.range().start < self.at)
    }

    /// Leaves behind the hunks that end here, and lets what they insert wait. Says whether there were any.
    fn collect_inserts(&mut self) -> bool {
        let ended = self.hunks.iter().take_while(|hunk| hunk.range().end <= self.at).count();
        for hunk in self.hunks.split_off(..ended).unwrap_or_default() {
            if let Hunk::Splice { insert, by, .. } = hunk {
                self.waiting.extend(insert.iter().map(|child| (child.clone(), *by)));
            }
        }
        ended > 0
    }

    fn take_waiting_spans(&mut self, steps: &mut Vec<(TextStep, Option<ChangeId>)>) {
        let spans = self.waiting.iter().take_while(|(child, _)| matches!(child, Child::Text(_))).count();
        for (child, by) in self.waiting.drain(..spans) {
            if let Child::Text(span) = child {
                steps.push((TextStep::Insert(span), Some(by)));
            }
        }
    }

    fn place_waiting(&mut self) {
        while let Some(&(_, by)) = self.waiting.front() {
            let count = self.waiting.iter().take_while(|(_, other)| *other == by).count();
            let mut holder = Node::default();
            self.waiting.drain(..count).for_each(|(child, _)| holder.push(child));
            self.children.push(ChildPlan::Insert(holder.children, by));
        }
    }
}

fn step(run: TextRun, hunk: Option<&Hunk>, mover: Option<ChangeId>) -> (TextStep, Option<ChangeId>) {
    match (mover, hunk) {
        (Some(by), _) | (None, Some(&Hunk::Splice { by, .. })) => (TextStep::Strike(run), Some(by)),
        (None, Some(Hunk::Restyle { changes, by, .. })) => {
            let marks = with_changes(&run.marks, changes);
            (TextStep::Restyle(run, marks), Some(*by))
        }
        (None, Some(Hunk::Descend { .. }) | None) => (TextStep::Keep(run), None),
    }
}
