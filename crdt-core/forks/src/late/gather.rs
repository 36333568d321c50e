//! Puts the items that arrived too late back together, as the text that their writer saw.

use super::removal::{FormerPlace, Removal, Removed, stretch};
use super::rewritten::Rewritten;
use super::stretches::Stretches;
use crate::items::{Atom, ItemId, TextRun, YChild, YElement, YText, with_changes};
use crate::layout::{element_name, read_format, read_value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use yfork_content::Marks;
use yfork_yjs::codec::block::{Block, Kind, Parent};
use yfork_yjs::guard::Orphan;
use yrs::types::TYPE_REFS_XML_TEXT;

/// Of late elements that are nested more deeply, only the text is kept.
const MAX_DEPTH: usize = 32;

/// What one person typed at one place.
pub struct LateText {
    pub sender: u64,
    pub(super) place: FormerPlace,
    /// The copies of the characters on either side of it, where those have one.
    pub(super) left: Option<ItemId>,
    pub(super) right: Option<ItemId>,
    /// With the marks that it sets, and null for those that it ends.
    pub(super) runs: Vec<TextRun>,
    /// The elements and texts that it made, unless it is inside another that came with it. Their text is also listed by itself.
    pub(super) children: Vec<YChild>,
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

    /// The first character of its own text, if it has any.
    pub fn first_character(&self) -> Option<ItemId> {
        self.runs.first().map(|run| run.start)
    }

    pub fn has_elements(&self) -> bool {
        !self.children.is_empty()
    }

    /// The text in its elements, in order.
    pub fn inner_runs(&self) -> impl Iterator<Item = &TextRun> {
        let texts = self.children.iter().flat_map(|child| match child {
            YChild::Element(element) => element.texts(),
            YChild::Text(text) => vec![text],
        });
        texts.flat_map(|text| &text.runs)
    }

    /// Notes its copies, so that what was typed next to it can follow. They are the items of some blocks
    /// from `first` on.
    pub fn note_copies(&self, how: &Rewritten, blocks: &[YElement], first: ItemId, removal: &mut Removal) {
        if let Some((parent, index)) = how.siblings {
            let written =
                blocks.iter().filter_map(|block| block.element(parent)).flat_map(|it| it.children.iter().skip(index));
            removal.copies.extend(self.children.iter().zip(written).map(|(from, to)| (from.id(), 1, to.id())));
        }
        let written = blocks.iter().flat_map(YElement::texts).flat_map(|text| &text.runs).flat_map(TextRun::atoms);
        let written = written.filter(|atom| atom.id().client == first.client && atom.id() >= first);
        let typed = self.runs.iter().chain(self.inner_runs().filter(|_| self.runs.is_empty()));
        for (from, to) in typed.flat_map(TextRun::atoms).zip(written) {
            let units = atom_units(from);
            match removal.copies.last_mut() {
                Some((start, len, copy)) if (start.plus(*len), copy.plus(*len)) == (from.id(), to.id()) => {
                    *len += units
                }
                _ => removal.copies.push((from.id(), units, to.id())),
            }
        }
    }
}

pub(super) fn atom_units(atom: Atom) -> u32 {
    if let Atom::Char { value, .. } = atom { value.len_utf16() as u32 } else { 1 }
}

/// Orphans that are side by side. Each links to the next, so that one goes in between two at any length.
struct OrphanChain {
    text: LateText,
    first: usize,
    /// The orphan that holds it, and its key there.
    holder: Option<(ItemId, Option<String>)>,
}

/// By orphan: the chains in it, each with its key.
type Insides<'a> = FxHashMap<ItemId, Vec<(Option<&'a str>, Vec<&'a Block<'a>>)>>;

/// Gives the text of the orphans that hang in a removal. Also gives a removal for them, in which the next keys will hang.
pub fn gather<'a>(
    orphans: Vec<Orphan>,
    removals: impl Iterator<Item = &'a Removal> + Clone,
) -> (Vec<LateText>, Removal) {
    let types = removals.clone().flat_map(Removal::removed);
    let items = types.flat_map(|it| it.items.iter().map(|(start, units)| (*start, (*units, &it.place))));
    let mut places = Stretches(items.collect());
    let copies = Stretches::of_copies(removals);
    let copy_of = |id: Option<ItemId>| copies.latest_copy(id?);

    let (mut chains, mut removal): (Vec<OrphanChain>, _) = (Vec::new(), Removal::default());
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
                    children: Vec::new(),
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
        Vec::from_iter(std::iter::successors(Some(first), |number| links[*number].2).map(|number| &links[number].0))
    };
    let mut insides = Insides::default();
    for (first, (holder, key)) in chains.iter().filter_map(|chain| Some((chain.first, chain.holder.as_ref()?))) {
        insides.entry(*holder).or_default().push((key.as_deref(), blocks_from(first)));
    }
    let contents = Vec::from_iter(chains.iter().map(|chain| {
        let blocks = blocks_from(chain.first);
        let children = if chain.holder.is_none() { children_of(&blocks, &insides, MAX_DEPTH) } else { None };
        (runs_of(blocks.into_iter()), children.unwrap_or_default())
    }));
    let texts =
        chains.into_iter().zip(contents).map(|(chain, (runs, children))| LateText { runs, children, ..chain.text });
    (texts.filter(|text| !text.runs.is_empty() || text.has_elements()).collect(), removal)
}

/// None if they are no XML, or too deep.
fn children_of(blocks: &[&Block], insides: &Insides, depth: usize) -> Option<Vec<YChild>> {
    let mut children = Vec::new();
    for block in blocks.iter().filter(|block| block.kind == Kind::Type) {
        let id = ItemId::from(block.id);
        let chains = insides.get(&id).map_or(&[][..], Vec::as_slice);
        let inner =
            Vec::from_iter(chains.iter().filter(|(key, _)| key.is_none()).flat_map(|(_, blocks)| blocks).copied());
        if *block.content == [TYPE_REFS_XML_TEXT] {
            let runs = runs_of(inner.into_iter()).into_iter();
            let runs =
                Vec::from_iter(runs.map(|run| TextRun { marks: with_changes(&Marks::new(), &run.marks), ..run }));
            children.extend((!runs.is_empty()).then_some(YChild::Text(YText { id, runs })));
            continue;
        }
        let attrs = chains.iter().filter_map(|(key, values)| {
            Some(((*key)?.to_owned(), values.last().and_then(|last| read_value(last.kind, &last.content))?))
        });
        children.push(YChild::Element(YElement {
            id,
            name: element_name(block.kind, &block.content)?.to_owned(),
            attrs: attrs.collect(),
            children: children_of(&inner, insides, depth.checked_sub(1)?)?,
        }));
    }
    Some(children)
}

fn runs_of<'a, 'b: 'a>(blocks: impl Iterator<Item = &'a Block<'b>>) -> Vec<TextRun> {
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
