//! What a snapshot holds of one element or text.
//!
//! Only the newest snapshot of a text has all of its characters. An older one pins ranges of item ids, and keeps only
//! the characters that the next one lacks. So a read and a typed letter cost a few ids, however long the text is.

use crate::items::{ItemId, TextRun, Weight, YText};
use crate::layout::{Outer, Shallow};
use yfork_content::Marks;

#[derive(Clone, Debug, PartialEq)]
pub enum PinnedPart {
    Element(Outer),
    Text(Vec<PinnedRun>),
}

/// Characters with consecutive ids and one set of marks.
#[derive(Clone, Debug, PartialEq)]
pub struct PinnedRun {
    pub start: ItemId,
    pub units: u32,
    pub marks: Marks,
    /// None if the next snapshot has these characters.
    pub text: Option<String>,
}

impl From<Shallow> for PinnedPart {
    fn from(shallow: Shallow) -> Self {
        let pin =
            |run: TextRun| PinnedRun { start: run.start, units: run.units(), marks: run.marks, text: Some(run.text) };
        match shallow {
            Shallow::Element(outer) => Self::Element(outer),
            Shallow::Text(text) => Self::Text(text.runs.into_iter().map(pin).collect()),
        }
    }
}

impl PinnedPart {
    /// Lets go of the characters that the next snapshot has. Says whether this is a text.
    pub fn thin(&mut self, next: &Self) -> bool {
        let (Self::Text(runs), Self::Text(next)) = (self, next) else { return false };
        let next = Sources::of(next);
        *runs = runs.iter().flat_map(|run| next.cut(run, |own, theirs| own.filter(|_| theirs.is_none()))).collect();
        true
    }

    /// Takes back the characters that a later snapshot holds. Says whether this is a text.
    pub fn fill(&mut self, later: &Self) -> bool {
        let (Self::Text(runs), Self::Text(later)) = (self, later) else { return false };
        let later = Sources::of(later);
        *runs = runs.iter().flat_map(|run| later.cut(run, |own, theirs| own.or(theirs))).collect();
        true
    }

    pub fn is_whole(&self) -> bool {
        !matches!(self, Self::Text(runs) if runs.iter().any(|run| run.text.is_none()))
    }

    /// The element or text as the document had it, if this is whole.
    pub fn into_shallow(self, id: ItemId) -> Option<Shallow> {
        let pinned = match self {
            Self::Element(outer) => return Some(Shallow::Element(outer)),
            Self::Text(pinned) => pinned,
        };
        let (mut runs, mut next): (Vec<TextRun>, _) = (Vec::new(), None);
        for PinnedRun { start, units, marks, text } in pinned {
            match runs.last_mut() {
                Some(last) if next == Some(start) && last.marks == marks => last.text.push_str(&text?),
                _ => runs.push(TextRun { start, text: text?, marks }),
            }
            next = Some(start.plus(units));
        }
        Some(Shallow::Text(YText { id, runs }))
    }
}

impl Weight for PinnedPart {
    fn weight(&self) -> usize {
        let run = |run: &PinnedRun| size_of_val(run) + run.marks.weight() + run.text.as_ref().map_or(0, String::len);
        2 * size_of::<Self>()
            + match self {
                Self::Text(runs) => runs.iter().map(run).sum(),
                Self::Element(Outer { name, attrs, children, nested }) => {
                    name.len() + attrs.weight() + size_of_val(&children[..]) + size_of_val(&nested[..])
                }
            }
    }
}

type Units<'a> = Option<&'a [u16]>;

/// The characters that a snapshot holds, in order of id.
struct Sources(Vec<(ItemId, Vec<u16>)>);

impl Sources {
    fn of(runs: &[PinnedRun]) -> Self {
        let held = runs.iter().filter_map(|run| Some((run.start, run.text.as_ref()?.encode_utf16().collect())));
        let mut held: Vec<(ItemId, Vec<u16>)> = held.collect();
        held.sort_unstable_by_key(|(start, _)| *start);
        Self(held)
    }

    /// Cuts a run where these characters begin and end. `choose` gives each piece its text, from its own and these.
    fn cut(&self, run: &PinnedRun, choose: impl for<'a> Fn(Units<'a>, Units<'a>) -> Units<'a>) -> Vec<PinnedRun> {
        let own = run.text.as_ref().map(|text| Vec::from_iter(text.encode_utf16()));
        let (mut pieces, mut done): (Vec<PinnedRun>, u32) = (Vec::new(), 0);
        while done < run.units {
            let start = run.start.plus(done);
            let (reach, theirs) = self.at(start);
            let units = reach.min(run.units - done);
            let own = own.as_ref().and_then(|own| own.get(done as usize..(done + units) as usize));
            let text = choose(own, theirs.map(|theirs| &theirs[..units as usize])).map(String::from_utf16_lossy);
            match (pieces.last_mut(), text) {
                (Some(PinnedRun { units: earlier, text: None, .. }), None) => *earlier += units,
                (_, text) => pieces.push(PinnedRun { start, units, marks: run.marks.clone(), text }),
            }
            done += units;
        }
        pieces
    }

    /// The characters from an id on if there are any, and for how many units that answer holds.
    fn at(&self, id: ItemId) -> (u32, Units<'_>) {
        let (before, after) = self.0.split_at(self.0.partition_point(|(start, _)| *start <= id));
        let same_client = |source: &&(ItemId, Vec<u16>)| source.0.client == id.client;
        let held =
            before.last().filter(same_client).and_then(|(start, text)| text.get((id.clock - start.clock) as usize..));
        match held.filter(|text| !text.is_empty()) {
            Some(text) => (text.len() as u32, Some(text)),
            None => (after.first().filter(same_client).map_or(u32::MAX, |(start, _)| start.clock - id.clock), None),
        }
    }
}
