//! Lays a patch, made against an earlier copy of a block, over the block as it is now.
//!
//! Hunks are anchored by item id, so edits that are clear of them merge. The resulting [`Plan`] is the one source of the
//! preview, the fork's marks and the accept, which is why all three agree.

use super::diff::{Hunk, Patch};
use super::stale::{Stale, Witness};
use super::swaps::{Rewrite, text_in};
use crate::content::{Attrs, Child, Marks, Node, Span};
use crate::ydoc::tree::{Atom, Content, Element, ItemId, Run, Text};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;

/// What becomes of one element and of everything in it.
pub struct Plan<'a> {
    pub element: &'a Element,
    pub patch: &'a Patch,
    pub pieces: Vec<Piece<'a>>,
}

/// One child of the element, old or new.
pub enum Piece<'a> {
    Keep(&'a Content),
    Strike(&'a Element),
    Edit(Plan<'a>),
    EditText(ItemId, Vec<Step>),
    /// New children, side by side.
    Insert(Vec<Child>),
}

/// One stretch of a Y.XmlText, old or new.
pub enum Step {
    Keep(Run),
    Strike(Run),
    /// The run stays, and takes these marks in place of its own.
    Restyle(Run, Marks),
    Insert(Span),
}

enum Fate<'a> {
    Keep,
    Strike,
    Restyle(&'a Marks),
    Edit(Box<Plan<'a>>),
}

pub fn merge<'a>(base: &Element, patch: &'a Patch, current: &'a Element) -> Result<Plan<'a>, Stale> {
    Witness::of(base).check(current)?;
    let collides =
        |(key, wanted)| current.attrs.get(key) != base.attrs.get(key) && current.attrs.get(key) != Some(wanted);
    if patch.attrs.iter().any(collides) {
        return Err(Stale::Changed);
    }
    let anchors = Anchors::new(base, current);
    let mut fates: Vec<Fate> = anchors.now.iter().map(|_| Fate::Keep).collect();
    let mut inserts = VecDeque::new();
    for hunk in &patch.hunks {
        match hunk {
            Hunk::Splice { range, insert } if range.is_empty() => {
                inserts.push_back((anchors.gap(range.start)?, &insert[..]))
            }
            Hunk::Splice { range, insert } => {
                let now = anchors.untouched(range)?;
                anchors.check_word_ends(range, &now)?;
                inserts.push_back((now.end, &insert[..]));
                fates[now].fill_with(|| Fate::Strike);
            }
            Hunk::Restyle { range, changes } => fates[anchors.untouched(range)?].fill_with(|| Fate::Restyle(changes)),
            Hunk::Descend { index, patch } => {
                let at = anchors.find(*index).ok_or(Stale::Changed)?;
                let (Atom::Element(base), Atom::Element(current)) = (anchors.then[*index], anchors.now[at]) else {
                    return Err(Stale::Changed);
                };
                if anchors.is_swapped(base, current) {
                    return Err(Stale::Replaced);
                }
                fates[at] = Fate::Edit(Box::new(merge(base, patch, current)?));
            }
        }
    }
    let layout = Pieces { fates: fates.into_iter(), inserts, at: 0, waiting: Node::default(), pieces: Vec::new() };
    Ok(Plan { element: current, patch, pieces: layout.cut(current) })
}

/// Finds the base's atoms among today's.
struct Anchors<'base, 'now> {
    then: Vec<Atom<'base>>,
    now: Vec<Atom<'now>>,
    /// None while nothing has changed, which is the usual case.
    places: Option<FxHashMap<ItemId, usize>>,
    /// The text of each child element of the base, by its index.
    texts: OnceCell<Vec<(usize, String)>>,
}

impl<'base, 'now> Anchors<'base, 'now> {
    fn new(base: &'base Element, current: &'now Element) -> Self {
        let now = current.atoms();
        let places = (base != current).then(|| now.iter().enumerate().map(|(at, atom)| (atom.id(), at)).collect());
        Self { then: base.atoms(), now, places, texts: OnceCell::new() }
    }

    fn find(&self, index: usize) -> Option<usize> {
        let id = self.then.get(index)?.id();
        self.places.as_ref().map_or(Some(index), |places| places.get(&id).copied())
    }

    /// Whether a child element, such as a list item or a row, now holds what one of its siblings held.
    fn is_swapped(&self, then: &Element, now: &Element) -> bool {
        let Some(rewrite) = self.places.as_ref().and_then(|_| Rewrite::of(then, now)) else { return false };
        let text = |atom: &Atom| if let Atom::Element(element) = atom { Some(text_in(element)) } else { None };
        let texts = self
            .texts
            .get_or_init(|| self.then.iter().enumerate().filter_map(|(at, atom)| Some((at, text(atom)?))).collect());
        let mut sources = texts.iter().filter(|(_, theirs)| rewrite.resembles(theirs));
        sources.any(|(index, theirs)| rewrite.took(theirs, self.find(*index).and_then(|at| text(&self.now[at]))))
    }

    /// Where an insertion before the base atom `index` goes. Text needs both its neighbours, an element one.
    fn gap(&self, index: usize) -> Result<usize, Stale> {
        let anchor = |index: usize| {
            let at = self.find(index).ok_or(Stale::AnchorGone)?;
            if let (Atom::Element(then), Atom::Element(now)) = (self.then[index], self.now[at])
                && (Witness::of(then).check(now).is_err() || self.is_swapped(then, now))
            {
                return Err(Stale::AnchorGone);
            }
            Ok(at)
        };
        match (index.checked_sub(1), self.then.get(index)) {
            (None, None) => Ok(0),
            (None, Some(_)) => anchor(index),
            (Some(left), Some(Atom::Char { .. })) => anchor(index).and(anchor(left)).map(|at| at + 1),
            (Some(left), _) => anchor(left).map(|at| at + 1),
        }
    }

    /// Where base atoms are now, provided that they are all there, as they were, with nothing between them.
    fn untouched(&self, range: &Range<usize>) -> Result<Range<usize>, Stale> {
        let start = self.find(range.start).ok_or(Stale::Changed)?;
        let now = self.now.get(start..start + range.len()).ok_or(Stale::Changed)?;
        let same = self.then[range.clone()].iter().zip(now).all(|pair| match pair {
            (Atom::Char { id, value, marks }, Atom::Char { id: id_now, value: value_now, marks: marks_now }) => {
                (id, value, marks) == (id_now, value_now, marks_now)
            }
            (Atom::Element(then), Atom::Element(now)) => then.id == now.id && then.to_node() == now.to_node(),
            _ => false,
        });
        if same { Ok(start..start + range.len()) } else { Err(Stale::Changed) }
    }

    /// Letters typed onto either end of a replaced word make it another word: "Teh" may have become "Tehran".
    fn check_word_ends(&self, then: &Range<usize>, now: &Range<usize>) -> Result<(), Stale> {
        let grew = |outside_then: Option<usize>, outside_now: Option<usize>, inside: usize| {
            let before = outside_then.and_then(|index| self.then.get(index)).map(Atom::id);
            let neighbour = outside_now.and_then(|index| self.now.get(index));
            neighbour.is_some_and(|atom| Some(atom.id()) != before && is_letter(atom) && is_letter(&self.now[inside]))
        };
        let at_start = grew(then.start.checked_sub(1), now.start.checked_sub(1), now.start);
        if at_start || grew(Some(then.end), Some(now.end), now.end - 1) { Err(Stale::Changed) } else { Ok(()) }
    }
}

/// A letter or digit of a script that puts spaces between words.
fn is_letter(atom: &Atom) -> bool {
    const FIRST_CJK: char = '\u{2e80}';
    matches!(atom, Atom::Char { value, .. } if value.is_alphanumeric() && *value < FIRST_CJK)
}

/// Regroups the fates of atoms by the children that hold them.
struct Pieces<'a> {
    fates: std::vec::IntoIter<Fate<'a>>,
    inserts: VecDeque<(usize, &'a [Child])>,
    at: usize,
    /// Holds new content that has no place yet.
    waiting: Node,
    pieces: Vec<Piece<'a>>,
}

impl<'a> Pieces<'a> {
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

    /// The text and marks that this step leaves in the result.
    pub fn outcome(&self) -> Option<(&str, &Marks)> {
        match self {
            Self::Keep(run) => Some((&run.text, &run.marks)),
            Self::Strike(_) => None,
            Self::Restyle(run, marks) => Some((&run.text, marks)),
            Self::Insert(span) => Some((&span.text, &span.marks)),
        }
    }
}

impl Plan<'_> {
    /// The element as it reads once the plan is carried out.
    pub fn result(&self) -> Node {
        let name = self.patch.retype.as_ref().unwrap_or(&self.element.name).clone();
        let mut node = Node { name, attrs: changed(&self.element.attrs, &self.patch.attrs), children: Vec::new() };
        self.pieces.iter().for_each(|piece| piece.copy_result_to(&mut node));
        node
    }
}

impl Piece<'_> {
    pub fn copy_result_to(&self, node: &mut Node) {
        match self {
            Self::Keep(content) => content.copy_to(node),
            Self::Strike(_) => {}
            Self::Edit(plan) => node.children.push(Child::Element(plan.result())),
            Self::EditText(_, steps) => {
                steps.iter().filter_map(Step::outcome).for_each(|(text, marks)| node.push_text(text, marks));
            }
            Self::Insert(children) => children.iter().for_each(|child| node.push(child.clone())),
        }
    }
}

/// Applies a patch to the very node that it was made from.
pub fn apply(node: &Node, patch: &Patch) -> Node {
    let element = Element::untracked(node, &mut ItemId::default());
    merge(&element, patch, &element).map_or_else(|_| node.clone(), |plan| plan.result())
}

/// Marks or attributes after changes in which null removes.
fn changed(values: &Attrs, changes: &Attrs) -> Attrs {
    let mut values = values.clone();
    values.extend(changes.clone());
    values.retain(|_, value| !value.is_null());
    values
}
