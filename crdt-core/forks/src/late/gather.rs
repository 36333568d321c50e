//! Puts the items that arrived too late back together, as the text that their writer saw.

use super::removal::{FormerPlace, Removal, Removed, stretch};
use crate::items::{Atom, ItemId, TextRun, YElement};
use crate::layout::read_format;
use std::collections::BTreeMap;
use yfork_content::Marks;
use yfork_yjs::codec::block::{Block, Kind, Parent};
use yfork_yjs::guard::Orphan;

/// A chain of copies is no longer than this, unless its records are damaged.
const MAX_COPIES: usize = 64;

/// What one person typed at one place.
pub struct LateText {
    pub sender: u64,
    pub(super) place: FormerPlace,
    /// The copies of the characters on either side of it, where those have one.
    pub(super) left: Option<ItemId>,
    pub(super) right: Option<ItemId>,
    /// With the marks that it sets, and null for those that it ends.
    pub(super) runs: Vec<TextRun>,
}

impl LateText {
    /// The name of the root that it was typed in.
    pub fn root(&self) -> &str {
        &self.place.root
    }

    /// Notes that it has been deleted from a type that stays, so that what is typed before it is moved too.
    pub fn note_moved(&self, removal: &mut Removal) {
        let moved = removal.moved.get_or_insert_with(|| Removed { place: self.place.clone(), items: Vec::new() });
        moved.items.extend(self.runs.iter().map(|run| (run.start, run.units())));
    }

    /// The deleted type that it was typed in.
    pub fn former_type(&self) -> ItemId {
        self.place.id
    }

    /// Notes its copies, so that what was typed next to it can follow. They are the characters of a block
    /// from the item `first` on.
    pub fn note_copies(&self, block: &YElement, first: ItemId, removal: &mut Removal) {
        let written = block.texts().into_iter().flat_map(|text| &text.runs).flat_map(TextRun::atoms);
        let written = written.filter(|atom| atom.id().client == first.client && atom.id() >= first);
        for (from, to) in self.runs.iter().flat_map(TextRun::atoms).zip(written) {
            let units = if let Atom::Char { value, .. } = from { value.len_utf16() as u32 } else { 1 };
            match removal.copies.last_mut() {
                Some((start, len, copy)) if (start.plus(*len), copy.plus(*len)) == (from.id(), to.id()) => {
                    *len += units
                }
                _ => removal.copies.push((from.id(), units, to.id())),
            }
        }
    }
}

/// Something for each of several stretches of ids.
struct Stretches<T>(BTreeMap<ItemId, (u32, T)>);

impl<T> Stretches<T> {
    /// The value, and how far into its stretch the id is.
    fn get(&self, id: ItemId) -> Option<(&T, u32)> {
        let (start, (units, value)) = self.0.range(..=id).next_back()?;
        (start.client == id.client && id.clock - start.clock < *units).then(|| (value, id.clock - start.clock))
    }
}

/// Orphans that are side by side. Each links to the next, so that one goes in between two at any length.
struct Chain {
    text: LateText,
    first: usize,
}

/// Gives the text of the orphans that hang in a removal. Also gives a removal for them, in which the next keys will hang.
pub fn gather<'a>(
    orphans: Vec<Orphan>,
    removals: impl Iterator<Item = &'a Removal> + Clone,
) -> (Vec<LateText>, Removal) {
    let types = removals.clone().flat_map(|removal| removal.types.iter().chain(&removal.moved));
    let items = types.flat_map(|it| it.items.iter().map(|(start, units)| (*start, (*units, &it.place))));
    let mut places = Stretches(items.collect());
    let copies = removals.flat_map(|removal| &removal.copies).map(|(from, units, to)| (*from, (*units, *to)));
    let copies = Stretches(copies.collect());
    let copy_of = |id: Option<ItemId>| {
        let next = |id: &ItemId| copies.get(*id).map(|(to, offset)| to.plus(offset));
        std::iter::successors(id, next).skip(1).take(MAX_COPIES).last()
    };

    let (mut chains, mut removal): (Vec<Chain>, _) = (Vec::new(), Removal::default());
    // Each block, with the numbers of those on either side. `members` has each one's number, and that of its chain.
    let mut links: Vec<(Block, Option<usize>, Option<usize>)> = Vec::new();
    let mut members: Stretches<(usize, usize)> = Stretches(BTreeMap::new());
    for Orphan { sender, block } in orphans {
        let [left, right] = [block.origin, block.right_origin].map(|id| id.map(ItemId::from));
        let parent = if let Some(Parent::Nested(id)) = block.parent { Some(id.into()) } else { None };
        let Some((&place, _)) = [left, right, parent].into_iter().flatten().find_map(|id| places.get(id)) else {
            continue;
        };
        let (start, units) = stretch(&block.range());
        places.0.insert(start, (units, place));
        match removal.types.last_mut().filter(|last| last.place == *place) {
            Some(last) => last.items.push((start, units)),
            None => removal.types.push(Removed { place: place.clone(), items: vec![(start, units)] }),
        }
        let member = |id: Option<ItemId>| members.get(id?).map(|(member, _)| *member);
        let (chain, before, after) = match (member(left), member(right)) {
            (Some((before, chain)), _) => (chain, Some(before), links[before].2),
            (None, Some((after, chain))) => (chain, links[after].1, Some(after)),
            (None, None) => {
                let text = LateText {
                    sender,
                    place: place.clone(),
                    left: copy_of(left),
                    right: copy_of(right),
                    runs: Vec::new(),
                };
                chains.push(Chain { text, first: 0 });
                (chains.len() - 1, None, None)
            }
        };
        let number = links.len();
        match before {
            Some(before) => links[before].2 = Some(number),
            None => chains[chain].first = number,
        }
        after.into_iter().for_each(|after| links[after].1 = Some(number));
        members.0.insert(start, (units, (number, chain)));
        links.push((block, before, after));
    }
    let texts = chains.into_iter().map(|Chain { text, first }| {
        let blocks = std::iter::successors(Some(first), |number| links[*number].2).map(|number| &links[number].0);
        LateText { runs: runs_of(blocks), ..text }
    });
    (texts.filter(|text| !text.runs.is_empty()).collect(), removal)
}

fn runs_of<'a>(blocks: impl Iterator<Item = &'a Block<'a>>) -> Vec<TextRun> {
    let (mut runs, mut marks) = (Vec::new(), Marks::new());
    for block in blocks {
        match block.kind {
            Kind::Text => {
                let text = String::from_utf8_lossy(&block.content).into_owned();
                runs.push(TextRun { start: block.id.into(), text, marks: marks.clone() });
            }
            Kind::Format => marks.extend(read_format(&block.content)),
            _ => {}
        }
    }
    runs
}
