//! One side of an edit as a row of characters, and what is known of each.

use std::num::NonZeroU32;
use std::ops::Range;

use yrs::ID;

use super::values::{IdPassage, PassageGroup};

/// The place of a character in the other reading. An optional one takes four bytes, and each character has two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counterpart(NonZeroU32);

impl Counterpart {
    pub fn at(place: usize) -> Option<Self> {
        NonZeroU32::new(place as u32 + 1).map(Self)
    }

    pub fn place(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Characters whose clocks go up by one from `id`. So only the last can take two clocks.
pub struct IdRun {
    pub id: ID,
    pub places: Range<usize>,
}

#[derive(Default)]
pub struct IndexedText<'a> {
    pub chars: Vec<char>,
    /// In order, and together all the characters.
    pub ids: Vec<IdRun>,
    /// The number of each character's passage.
    pub passages: Vec<u32>,
    /// The characters of each passage and group that has any, with its name. Each is listed once.
    pub wholes: Vec<(Range<usize>, Option<&'a str>)>,
    /// The character with the same id.
    pub kept: Vec<Option<Counterpart>>,
    /// The character that is the same to a person.
    pub partners: Vec<Option<Counterpart>>,
    /// Whether it is in one of several equal passages, which the edit has rearranged.
    pub is_twin: Vec<bool>,
}

impl<'a> IndexedText<'a> {
    pub fn of(passages: &[IdPassage], groups: &'a [PassageGroup]) -> Self {
        let bytes = passages.iter().flatten().map(|stretch| stretch.text.len()).sum();
        let mut reading =
            Self { chars: Vec::with_capacity(bytes), passages: Vec::with_capacity(bytes), ..Self::default() };
        let mut starts = vec![0];
        for (passage, number) in passages.iter().zip(0..) {
            for stretch in passage {
                let (mut id, mut start) = (stretch.id, reading.chars.len());
                reading.chars.extend(stretch.text.chars());
                for run in reading.chars[start..].split_inclusive(|value| value.len_utf16() > 1) {
                    reading.ids.push(IdRun { id, places: start..start + run.len() });
                    // Another run follows only after a character of two clocks.
                    (id.clock, start) = (id.clock.saturating_add(run.len() as u32 + 1), start + run.len());
                }
            }
            reading.passages.resize(reading.chars.len(), number);
            starts.push(reading.chars.len());
        }
        reading.wholes.extend(starts.windows(2).map(|pair| (pair[0]..pair[1], None)));
        for PassageGroup { passages, name } in groups {
            let Some((&start, &end)) = starts.get(passages.start).zip(starts.get(passages.end)) else { continue };
            reading.wholes.extend([(start..end, None), (start..end, name.as_deref())]);
        }
        reading.wholes.retain(|(range, _)| !range.is_empty());
        reading.wholes.sort_unstable_by_key(|(range, name)| (range.start, range.end, *name));
        reading.wholes.dedup();
        let count = reading.chars.len();
        Self { kept: vec![None; count], partners: vec![None; count], is_twin: vec![false; count], ..reading }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.chars.len()
    }

    /// Gives the id at each place. It is quick for a place near the last one.
    pub fn id_finder(&self) -> impl FnMut(usize) -> ID {
        let mut near = 0;
        move |at| {
            if !self.ids[near].places.contains(&at) {
                near = self.ids.partition_point(|run| run.places.end <= at);
            }
            let IdRun { id, places } = &self.ids[near];
            ID::new(id.client, id.clock + (at - places.start) as u32)
        }
    }

    /// The passages that are not empty.
    pub fn passage_texts(&self) -> Vec<&[char]> {
        let mut rest = &self.chars[..];
        self.passages.chunk_by(|a, b| a == b).filter_map(|passage| rest.split_off(..passage.len())).collect()
    }

    /// Whether a search may still give the character a partner.
    pub fn is_open(&self, at: usize) -> bool {
        self.partners[at].is_none() && !self.is_twin[at]
    }

    /// The open characters of a range, parted where a passage ends.
    pub fn open_stretches(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for at in range.filter(|at| self.is_open(*at)) {
            match stretches.last_mut() {
                Some(last) if last.end == at && !self.is_edge(at) => last.end += 1,
                _ => stretches.push(at..at + 1),
            }
        }
        stretches
    }

    /// The characters from the start of a passage up to this place, or none unless all are open.
    pub fn open_head(&self, end: usize) -> Range<usize> {
        let start = (0..end).rfind(|at| self.is_edge(at + 1) || !self.is_open(*at)).map_or(0, |at| at + 1);
        if self.is_edge(start) { start..end } else { end..end }
    }

    /// The characters from this place to the end of its passage, or none unless all are open.
    pub fn open_tail(&self, start: usize) -> Range<usize> {
        let end = (start..).find(|at| self.is_edge(*at) || !self.is_open(*at)).unwrap_or(start);
        if self.is_edge(end) { start..end } else { start..start }
    }

    /// Whether a passage begins or ends just before this place.
    pub fn is_edge(&self, at: usize) -> bool {
        at == 0 || at == self.chars.len() || self.passages[at - 1] != self.passages[at]
    }

    /// Whether the place is between two letters, in a script that puts spaces between words.
    pub fn is_inside_word(&self, at: usize) -> bool {
        const FIRST_CJK: char = '\u{2e80}';
        !self.is_edge(at) && self.chars[at - 1..=at].iter().all(|it| it.is_alphanumeric() && *it < FIRST_CJK)
    }
}
