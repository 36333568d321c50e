//! Puts the items that arrived too late back together, as the text that their writer saw.

use super::content::{Insides, edges_of, formats_of, runs_of};
use super::removal::{FormerPlace, MarkSpan, Removal, Removed, beside_formats, copies_of, stretch, targets_of};
use super::rewritten::Rewritten;
use super::stretches::Stretches;
use crate::items::{Atom, ItemId, TextRun, YChild, YElement};
use crate::layout::StoredChild;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::iter::once;
use yfork_content::Marks;
use yfork_yjs::codec::block::{Block, Parent};
use yfork_yjs::guard::Orphan;

/// What one person typed at one place.
#[derive(Clone)]
pub struct LateText {
    pub sender: u64,
    pub(super) place: FormerPlace,
    /// The copies of the characters on either side of it, where those have one.
    pub(super) left: Option<ItemId>,
    pub(super) right: Option<ItemId>,
    /// Its last item, if nothing followed that.
    pub(super) end: Option<ItemId>,
    /// With the marks that it sets, and null for those that it ends.
    pub(super) runs: Vec<TextRun>,
    /// The elements and texts that it made, unless it is inside another that came with it. Their text is also listed by itself.
    pub(super) children: Vec<YChild>,
    /// Likewise its letters and elements side by side, for the layouts that store them so.
    pub(super) embedded: Vec<StoredChild>,
    /// The marks that it sets or ends for the older text that follows it.
    pub(super) edges: Marks,
    pub(super) formats: Vec<MarkSpan>,
}

impl LateText {
    /// The name of the root that it was typed in.
    pub fn root(&self) -> &str {
        &self.place.root
    }

    /// The deleted type that it was typed in.
    pub fn former_type(&self) -> ItemId {
        self.place.id
    }

    /// The first character of its own text, if it has any.
    pub fn first_character(&self) -> Option<ItemId> {
        self.runs.first().map(|run| run.start)
    }

    /// The item to seal once it has been written again, if it ended a type that stays.
    pub fn open_end(&self, how: &Rewritten) -> Option<ItemId> {
        self.end.filter(|_| how.strikes_original)
    }

    pub fn has_edges(&self) -> bool {
        !self.edges.is_empty()
    }

    pub fn has_elements(&self) -> bool {
        !self.children.is_empty()
    }

    /// The characters that are written for it, in order: its own, or else those in its elements.
    pub fn characters(&self) -> impl Iterator<Item = Atom<'_>> {
        let texts = self.children.iter().filter(|_| self.runs.is_empty()).flat_map(|child| match child {
            YChild::Element(element) => element.texts(),
            YChild::Text(text) => vec![text],
        });
        self.runs.iter().chain(texts.flat_map(|text| &text.runs)).flat_map(TextRun::atoms)
    }

    /// Notes its copies, so that what was typed next to it can follow. They are the items of some blocks
    /// from `first` on.
    pub fn note_copies(&self, how: &Rewritten, blocks: &[YElement], first: ItemId, removal: &mut Removal) {
        if how.strikes_original {
            // What is typed before it from now on has to be moved too.
            let moved = removal.moved.get_or_insert_with(|| Removed::new(self.place.clone(), Vec::new()));
            moved.items.extend(self.runs.iter().map(|run| (run.start, run.units())));
        }
        let is_new = |id: ItemId| id.client == first.client && id >= first;
        if let Some(parent) = how.parent.and_then(|parent| blocks.iter().find_map(|block| block.element(parent))) {
            let is_paired = |child: &&YChild| how.stores_texts || matches!(child, YChild::Element(_));
            let written = parent.children.iter().filter(is_paired).map(YChild::id).filter(|id| is_new(*id));
            let pairs = self.children.iter().filter(is_paired).zip(written);
            removal.copies.extend(pairs.map(|(from, to)| (from.id(), 1, to)));
        }
        let written = blocks.iter().flat_map(YElement::texts).flat_map(|text| &text.runs).flat_map(TextRun::atoms);
        for (from, to) in self.characters().zip(written.filter(|atom| is_new(atom.id()))) {
            let units = from.units();
            match removal.copies.last_mut() {
                Some((start, len, copy)) if (start.plus(*len), copy.plus(*len)) == (from.id(), to.id()) => {
                    *len += units
                }
                _ => removal.copies.push((from.id(), units, to.id())),
            }
        }
    }
}

/// Orphans that are side by side. Each links to the next, so that one goes in between two at any length.
struct OrphanChain {
    text: LateText,
    first: usize,
    /// The orphan that holds it, and its key there.
    holder: Option<(ItemId, Option<String>)>,
}

/// Gives the text of the orphans that hang in a removal. Also gives a removal for them, in which the next keys will hang.
pub fn gather<'a>(orphans: &[Orphan], removals: impl Iterator<Item = &'a Removal> + Clone) -> (Vec<LateText>, Removal) {
    if orphans.is_empty() {
        return Default::default();
    }
    let types = removals.clone().flat_map(Removal::removed);
    let items = types.flat_map(|it| it.items.iter().map(|(start, units)| (*start, *units, &it.place)));
    let mut places = Stretches::of_overlapping(items);
    let (copies, formats) = (copies_of(removals.clone()), LazyCell::new(|| beside_formats(removals.clone())));
    let targets = LazyCell::new(|| targets_of(removals.clone()));
    let copy_of = |id: Option<ItemId>| copies.latest_copy(id?);
    let copies_beside = |sides @ [left, right]: [Option<ItemId>; 2]| {
        let own = [copy_of(left).or_else(|| sides.into_iter().find_map(|id| copies.moved_end(id?))), copy_of(right)];
        // A format has no copy, so what stands between two goes by the characters around them.
        let own_or_copy = |id: Option<ItemId>| copy_of(id).or_else(|| id.filter(|id| targets.get(*id).is_some()));
        let outer = sides.into_iter().filter_map(|id| formats.get(&id?)).map(|characters| characters.map(own_or_copy));
        once(own).chain(outer).find(|sides| *sides != [None, None]).unwrap_or_default()
    };

    let (mut chains, mut removal): (Vec<OrphanChain>, _) = (Vec::new(), Removal::default());
    // Each block, with the numbers of those on either side. `members` has each one's number, and that of its chain.
    let mut links: Vec<(&Block, Option<usize>, Option<usize>)> = Vec::new();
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
            None => removal.types.push(Removed::new(place.clone(), vec![(start, units)])),
        }
        let member = |id: Option<ItemId>| members.get(id?).map(|(member, _)| *member);
        let (chain, before, after) = match (member(left), member(right)) {
            (Some((before, chain)), _) => (chain, Some(before), links[before].2),
            (None, Some((after, chain))) => (chain, links[after].1, Some(after)),
            (None, None) => {
                let [left, right] = copies_beside([left, right]);
                let text = LateText {
                    sender: *sender,
                    embedded: Vec::new(),
                    place: place.clone(),
                    left,
                    end: None,
                    right,
                    runs: Vec::new(),
                    children: Vec::new(),
                    edges: Marks::new(),
                    formats: Vec::new(),
                };
                let holder = parent.filter(|id| member(Some(*id)).is_some());
                chains.push(OrphanChain {
                    text,
                    first: 0,
                    holder: holder.map(|id| (id, block.key.as_deref().map(str::to_owned))),
                });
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
    let blocks_from = |first: usize| {
        Vec::from_iter(std::iter::successors(Some(first), |number| links[*number].2).map(|number| links[number].0))
    };
    let mut insides = Insides::default();
    for (first, (holder, key)) in chains.iter().filter_map(|chain| Some((chain.first, chain.holder.as_ref()?))) {
        insides.add(*holder, key.as_deref(), blocks_from(first));
    }
    let contents = Vec::from_iter(chains.iter().map(|chain| {
        let blocks = blocks_from(chain.first);
        let end = blocks.last().filter(|last| last.right_origin.is_none()).map(|last| last.last_id().into());
        let text = LateText { runs: runs_of(&blocks), end, ..chain.text.clone() };
        if chain.holder.is_some() {
            return text;
        }
        let children = insides.as_xml(&blocks).unwrap_or_default();
        let embedded = insides.as_embedded(&blocks).unwrap_or_default();
        let formats = formats_of(&blocks, [text.left, text.right]);
        LateText { children, embedded, edges: edges_of(&blocks), formats, ..text }
    }));
    let has_content = |text: &LateText| text.has_elements() || !(text.runs.is_empty() && text.embedded.is_empty());
    (contents.into_iter().filter(|text| has_content(text) || text.has_edges()).collect(), removal)
}
