//! Regroups what becomes of each atom by the children that hold the atoms.

use super::{Piece, Plan, Step, changed};
use crate::ydoc::tree::{Atom, Content, Element, Run, Text};
use std::collections::VecDeque;
use yfork_content::{Child, Marks, Node};

/// What becomes of one atom.
pub enum Fate<'a> {
    Keep,
    Strike,
    Restyle(&'a Marks),
    Edit(Box<Plan<'a>>),
}

/// New content, in order, each part with the index of the atom that it goes before.
type Inserts<'a> = VecDeque<(usize, &'a [Child])>;

/// `fates` has one for each atom of `element`.
pub fn cut<'a>(element: &'a Element, fates: Vec<Fate<'a>>, inserts: Inserts<'a>) -> Vec<Piece<'a>> {
    Cutter { fates: fates.into_iter(), inserts, at: 0, waiting: Node::default(), pieces: Vec::new() }.cut(element)
}

struct Cutter<'a> {
    fates: std::vec::IntoIter<Fate<'a>>,
    inserts: Inserts<'a>,
    /// The index of the next atom.
    at: usize,
    /// Holds new content that has no place yet.
    waiting: Node,
    pieces: Vec<Piece<'a>>,
}

impl<'a> Cutter<'a> {
    fn cut(mut self, element: &'a Element) -> Vec<Piece<'a>> {
        for child in &element.children {
            self.collect_inserts();
            let piece = match child {
                Content::Text(text) => {
                    self.text(text).map_or(Piece::Keep(child), |steps| Piece::EditText(text.id, steps))
                }
                Content::Element(element) => {
                    self.place_waiting(self.waiting.children.len());
                    match self.next_fate() {
                        Fate::Strike => Piece::Strike(element),
                        Fate::Edit(plan) => Piece::Edit(*plan),
                        Fate::Keep | Fate::Restyle(_) => Piece::Keep(child),
                    }
                }
            };
            self.pieces.push(piece);
        }
        self.collect_inserts();
        self.place_waiting(self.waiting.children.len());
        self.pieces
    }

    /// The steps of a text, or none if it stays as it is.
    fn text(&mut self, text: &Text) -> Option<Vec<Step>> {
        let last_element = self.waiting.children.iter().rposition(|child| matches!(child, Child::Element(_)));
        self.place_waiting(last_element.map_or(0, |index| index + 1));
        let mut steps = Vec::new();
        self.take_waiting_spans(&mut steps);
        for run in &text.runs {
            let mut continues = false;
            for atom in run.atoms() {
                let Atom::Char { id, value, marks } = atom else { continue };
                let mut fate = self.next_fate();
                // A Y.XmlText cannot hold an element, so the rest of it moves to a new text behind the element.
                if !self.waiting.children.is_empty() {
                    match std::mem::replace(&mut fate, Fate::Strike) {
                        Fate::Strike => {}
                        Fate::Restyle(changes) => self.waiting.push_text(&value.to_string(), &changed(marks, changes)),
                        _ => self.waiting.push_text(value.encode_utf8(&mut [0; 4]), marks),
                    }
                }
                match (steps.last_mut().filter(|_| continues), &fate) {
                    (Some(Step::Keep(last)), Fate::Keep) | (Some(Step::Strike(last)), Fate::Strike) => {
                        last.text.push(value)
                    }
                    (Some(Step::Restyle(last, new)), Fate::Restyle(changes)) if *new == changed(marks, changes) => {
                        last.text.push(value);
                    }
                    _ => steps.push(Step::of(Run { start: id, text: value.into(), marks: marks.clone() }, &fate)),
                }
                continues = true;
                if self.inserts.front().is_some_and(|(gap, _)| *gap <= self.at) {
                    self.collect_inserts();
                    self.take_waiting_spans(&mut steps);
                }
            }
        }
        steps.iter().any(|step| !matches!(step, Step::Keep(_))).then_some(steps)
    }

    fn next_fate(&mut self) -> Fate<'a> {
        self.at += 1;
        self.fates.next().unwrap_or(Fate::Keep)
    }

    fn collect_inserts(&mut self) {
        while let Some(&(_, children)) = self.inserts.front().filter(|(gap, _)| *gap <= self.at) {
            self.inserts.pop_front();
            children.iter().for_each(|child| self.waiting.push(child.clone()));
        }
    }

    fn take_waiting_spans(&mut self, steps: &mut Vec<Step>) {
        let spans = self.waiting.children.iter().take_while(|child| matches!(child, Child::Text(_))).count();
        for child in self.waiting.children.drain(..spans) {
            if let Child::Text(span) = child {
                steps.push(Step::Insert(span));
            }
        }
    }

    fn place_waiting(&mut self, count: usize) {
        if count > 0 {
            self.pieces.push(Piece::Insert(self.waiting.children.drain(..count).collect()));
        }
    }
}

impl Step {
    fn of(run: Run, fate: &Fate) -> Self {
        match fate {
            Fate::Strike => Self::Strike(run),
            Fate::Restyle(changes) => {
                let marks = changed(&run.marks, changes);
                Self::Restyle(run, marks)
            }
            Fate::Keep | Fate::Edit(_) => Self::Keep(run),
        }
    }
}
