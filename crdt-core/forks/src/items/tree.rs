//! A copy of editor content that remembers the Yjs item behind every element and character.

use super::id::{ItemId, units};
use unicode_segmentation::UnicodeSegmentation;
use yfork_content::{Attrs, Child, Marks, Node, Schema, Span};

/// A Y.XmlElement.
#[derive(Clone, Debug, PartialEq)]
pub struct YElement {
    pub id: ItemId,
    pub name: String,
    pub attrs: Attrs,
    pub children: Vec<YChild>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum YChild {
    Element(YElement),
    Text(YText),
}

/// A Y.XmlText.
#[derive(Clone, Debug, PartialEq)]
pub struct YText {
    pub id: ItemId,
    pub runs: Vec<TextRun>,
}

/// Characters with consecutive ids and one set of marks. Never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct TextRun {
    pub start: ItemId,
    pub text: String,
    pub marks: Marks,
}

/// The unit that positions in an element count: a character or a child element.
#[derive(Clone, Copy, Debug)]
pub enum Atom<'a> {
    Char { id: ItemId, value: char, marks: &'a Marks },
    Element(&'a YElement),
}

/// What becomes of one stretch of a Y.XmlText, or what is new in it.
pub enum TextStep {
    Keep(TextRun),
    Strike(TextRun),
    /// The run stays, and takes these marks in place of its own.
    Restyle(TextRun, Marks),
    Insert(Span),
}

impl YElement {
    /// Gives a node made-up ids, counting from `next`, so that a patch can be laid over it.
    pub fn untracked(node: &Node, next: &mut ItemId) -> Self {
        fn take(next: &mut ItemId, units: u32) -> ItemId {
            std::mem::replace(next, next.plus(units))
        }
        let id = take(next, 1);
        let children = node.children.iter().map(|child| match child {
            Child::Element(child) => YChild::Element(Self::untracked(child, next)),
            Child::Text(Span { text, marks }) => {
                let run = TextRun { start: take(next, units(text)), text: text.clone(), marks: marks.clone() };
                YChild::Text(YText { id: take(next, 1), runs: vec![run] })
            }
        });
        Self { id, name: node.name.clone(), attrs: node.attrs.clone(), children: children.collect() }
    }

    pub fn to_node(&self) -> Node {
        let mut node = self.shell();
        self.children.iter().for_each(|child| child.copy_to(&mut node));
        node
    }

    /// The element as a node, with none of its children.
    pub fn shell(&self) -> Node {
        Node { name: self.name.clone(), attrs: self.attrs.clone(), children: Vec::new() }
    }

    /// The element without what other clients have put into it since it was made.
    pub fn as_first_written(&self) -> Node {
        let mut node = self.shell();
        self.atoms().iter().filter(|atom| atom.id().client == self.id.client).for_each(|atom| match atom {
            Atom::Element(inner) => node.push(Child::Element(inner.as_first_written())),
            Atom::Char { .. } => atom.copy_to(&mut node),
        });
        node
    }

    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter_map(|child| if let YChild::Element(inner) = child { Some(inner) } else { None })
    }

    /// This element or one inside it.
    pub fn element(&self, id: ItemId) -> Option<&Self> {
        if self.id == id { Some(self) } else { self.elements().find_map(|child| child.element(id)) }
    }

    /// Whether it holds text or nothing, and so no other blocks.
    pub fn is_leaf(&self, schema: &Schema) -> bool {
        let has_text = |child: &YChild| matches!(child, YChild::Text(text) if !text.runs.is_empty());
        schema.is_textblock(&self.name) || self.elements().next().is_none() || self.children.iter().any(has_text)
    }

    /// The leaves in or under it, in order.
    pub fn leaves(&self, schema: &Schema) -> Vec<&Self> {
        if self.is_leaf(schema) { vec![self] } else { self.elements().flat_map(|it| it.leaves(schema)).collect() }
    }

    pub fn atoms(&self) -> Vec<Atom<'_>> {
        let most = |child: &YChild| match child {
            YChild::Element(_) => 1,
            YChild::Text(text) => text.runs.iter().map(|run| run.text.len()).sum(),
        };
        let mut atoms = Vec::with_capacity(self.children.iter().map(most).sum());
        for child in &self.children {
            match child {
                YChild::Element(element) => atoms.push(Atom::Element(element)),
                YChild::Text(text) => text.runs.iter().for_each(|run| run.add_atoms(&mut atoms)),
            }
        }
        atoms
    }

    /// The same one at a time, for those who need only a few.
    pub fn each_atom(&self) -> impl Iterator<Item = Atom<'_>> {
        self.children.iter().flat_map(|child| {
            let (runs, element) = match child {
                YChild::Element(element) => (&[][..], Some(Atom::Element(element))),
                YChild::Text(text) => (&text.runs[..], None),
            };
            runs.iter().flat_map(TextRun::atoms).chain(element)
        })
    }

    /// Every text at any depth, in order.
    pub fn texts(&self) -> Vec<&YText> {
        fn collect<'a>(element: &'a YElement, texts: &mut Vec<&'a YText>) {
            for child in &element.children {
                match child {
                    YChild::Element(inner) => collect(inner, texts),
                    YChild::Text(text) => texts.push(text),
                }
            }
        }
        let mut texts = Vec::new();
        collect(self, &mut texts);
        texts
    }

    /// The way from this element down to an element or a text: each element on it, with the index of the next child.
    pub fn way_to(&self, item: ItemId) -> Option<Vec<(&Self, usize)>> {
        if self.id == item {
            return Some(Vec::new());
        }
        self.children.iter().enumerate().find_map(|(index, child)| {
            let mut way = match child {
                YChild::Element(inner) => inner.way_to(item)?,
                YChild::Text(text) => (text.id == item).then(Vec::new)?,
            };
            way.insert(0, (self, index));
            Some(way)
        })
    }
}

impl YChild {
    pub fn id(&self) -> ItemId {
        match self {
            Self::Element(element) => element.id,
            Self::Text(text) => text.id,
        }
    }

    /// Appends this content to a plain node.
    pub fn copy_to(&self, node: &mut Node) {
        match self {
            Self::Element(element) => node.push(Child::Element(element.to_node())),
            Self::Text(text) => text.runs.iter().for_each(|run| node.push_text(&run.text, &run.marks)),
        }
    }
}

impl YText {
    /// The id of each character.
    pub fn ids(&self) -> impl Iterator<Item = ItemId> {
        self.runs.iter().flat_map(TextRun::atoms).map(|atom| atom.id())
    }

    pub fn atoms_from_end(&self) -> impl Iterator<Item = Atom<'_>> {
        self.runs.iter().rev().flat_map(|run| {
            run.text.chars().rev().scan(run.units(), |offset, value| {
                *offset -= value.len_utf16() as u32;
                Some(Atom::Char { id: run.start.plus(*offset), value, marks: &run.marks })
            })
        })
    }
}

impl TextRun {
    pub fn units(&self) -> u32 {
        units(&self.text)
    }

    /// The id of the last UTF-16 unit.
    pub fn last(&self) -> ItemId {
        self.start.plus(self.units().saturating_sub(1))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom<'_>> {
        self.text.chars().scan(self.start, |next, value| {
            let id = std::mem::replace(next, next.plus(value.len_utf16() as u32));
            Some(Atom::Char { id, value, marks: &self.marks })
        })
    }

    fn add_atoms<'a>(&'a self, atoms: &mut Vec<Atom<'a>>) {
        if !self.text.is_ascii() {
            return atoms.extend(self.atoms());
        }
        // With the length known, no push has to check for room.
        let atom = |(at, byte): (usize, u8)| Atom::Char {
            id: self.start.plus(at as u32),
            value: byte.into(),
            marks: &self.marks,
        };
        atoms.extend(self.text.bytes().enumerate().map(atom));
    }

    /// Cuts it wherever the answer about a character differs from that about the one before.
    pub fn cut_by<T: PartialEq>(&self, ask: impl Fn(ItemId) -> T) -> Vec<(Self, T)> {
        let mut pieces: Vec<(Self, T)> = Vec::new();
        for (start, value) in self.atoms().map(|atom| atom.id()).zip(self.text.chars()) {
            match (pieces.last_mut(), ask(start)) {
                (Some((piece, same)), answer) if *same == answer => piece.text.push(value),
                (_, answer) => pieces.push((Self { start, text: value.into(), marks: self.marks.clone() }, answer)),
            }
        }
        pieces
    }
}

impl<'a> Atom<'a> {
    pub fn id(&self) -> ItemId {
        match self {
            Self::Char { id, .. } => *id,
            Self::Element(element) => element.id,
        }
    }

    /// How many clocks it takes.
    pub fn units(&self) -> u32 {
        if let Self::Char { value, .. } = self { value.len_utf16() as u32 } else { 1 }
    }

    pub fn has_unit(&self, id: ItemId) -> bool {
        (self.id()..self.id().plus(self.units())).contains(&id)
    }

    /// Whether the next one goes on with its word, or is its accent or its skin tone.
    pub fn is_bound_to(&self, next: &Self) -> bool {
        let (Self::Char { value: left, .. }, Self::Char { value: right, .. }) = (self, next) else { return false };
        (is_letter(*left) && is_letter(*right)) || String::from_iter([left, right]).graphemes(true).count() == 1
    }

    /// Whether typing one of the two beside the other changes a word. Beyond [`Self::is_bound_to`], that is so within
    /// a Korean word, a word in katakana, and a number such as 十七. Other ideographs do not show where a word ends.
    pub fn makes_word_with(&self, next: &Self) -> bool {
        let (Self::Char { value: left, .. }, Self::Char { value: right, .. }) = (self, next) else { return false };
        let pair = [*left, *right];
        self.is_bound_to(next)
            || pair.into_iter().all(is_numeral)
            || (pair.into_iter().all(char::is_alphanumeric) && String::from_iter(pair).split_word_bounds().count() == 1)
    }

    pub fn element(&self) -> Option<&'a YElement> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }

    /// Appends this content to a plain node.
    pub fn copy_to(&self, node: &mut Node) {
        match self {
            Self::Char { value, marks, .. } => node.push_text(value.encode_utf8(&mut [0; 4]), marks),
            Self::Element(element) => node.push(Child::Element(element.to_node())),
        }
    }
}

fn is_numeral(value: char) -> bool {
    value.is_numeric() || "零一二三四五六七八九十百千万萬亿億兆两兩廿卅壹贰貳叁參肆伍陆陸柒捌玖拾佰仟".contains(value)
}

/// Whether it is a letter or digit of a script that puts spaces between words.
pub fn is_letter(value: char) -> bool {
    const FIRST_CJK: char = '\u{2e80}';
    value.is_alphanumeric() && value < FIRST_CJK
}

impl TextStep {
    /// The shared text that this step passes over.
    pub fn old_run(&self) -> Option<&TextRun> {
        match self {
            Self::Keep(run) | Self::Strike(run) | Self::Restyle(run, _) => Some(run),
            Self::Insert(_) => None,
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
