//! A block that is too long to rewrite in one answer is read and edited by item: a list's entry, a table's row, or a
//! sentence.
//!
//! The fork's own nested ids cannot serve here, since a sentence is no Yjs element and has none. So an item is found by
//! a hash of its text, and the fork gets an update of the whole block, which its diff cuts into small changes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use yfork_forks::operations::Position;

use super::markup;

/// If more items than this have come between two neighbours, one of the two has probably been moved.
const MOST_ADDED_ITEMS: usize = 20;

/// Finds an item again after others have come, gone or changed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockItem {
    /// Its index at each level, when it was read.
    pub path: Vec<usize>,
    /// A hash of its text. Tags are left out, since a table pads its rows when another gains a cell.
    fingerprint: u32,
    /// How many items its parent had.
    sibling_count: usize,
    /// The fingerprints of its neighbours, which find it after someone has typed in it.
    previous: Option<u32>,
    next: Option<u32>,
}

/// The HTML of a long block, and the edits to its items so far.
pub struct LongBlock<'a> {
    html: &'a str,
    /// By the path of their parent.
    children: HashMap<Vec<usize>, Vec<ItemSpan>>,
    /// By where the item starts.
    splices: BTreeMap<usize, ItemSplice>,
}

struct ItemSpan {
    range: Range<usize>,
    fingerprint: u32,
}

struct ItemSplice {
    end: usize,
    before: String,
    html: String,
    after: String,
}

impl BlockItem {
    fn new(parent: &[usize], siblings: &[ItemSpan], index: usize) -> Self {
        Self {
            path: child_path(parent, index),
            fingerprint: siblings[index].fingerprint,
            sibling_count: siblings.len(),
            previous: siblings[..index].last().map(|span| span.fingerprint),
            next: siblings.get(index + 1).map(|span| span.fingerprint),
        }
    }

    fn is_just_before(&self, other: &Self) -> bool {
        self.path.split_last().is_some_and(|(index, parent)| other.path == child_path(parent, index + 1))
    }

    /// Gives a new neighbour a path, and so an id, that none of this item's old siblings has.
    fn adopt(&self, added: Self) -> Self {
        let index = self.sibling_count + added.path.last().copied().unwrap_or_default();
        Self { path: child_path(&self.path[..self.path.len().saturating_sub(1)], index), ..added }
    }

    /// The same item, once it reads as `html`.
    pub fn rewritten(&self, html: &str) -> Self {
        Self { fingerprint: fingerprint(html), ..self.clone() }
    }
}

fn fingerprint(html: &str) -> u32 {
    crc32fast::hash(markup::text(html).replace(char::is_whitespace, "").as_bytes())
}

fn child_path(parent: &[usize], index: usize) -> Vec<usize> {
    parent.iter().copied().chain([index]).collect()
}

fn spans_in(html: &str, parent: Range<usize>) -> Vec<ItemSpan> {
    let ranges = markup::children(html, parent).into_iter();
    ranges.map(|range| ItemSpan { fingerprint: fingerprint(&html[range.clone()]), range }).collect()
}

impl<'a> LongBlock<'a> {
    pub fn new(html: &'a str) -> Self {
        Self { html, children: HashMap::new(), splices: BTreeMap::new() }
    }

    /// Its items in order. One that is over `max_bytes` gives way to its own items, if it has any.
    pub fn items(&self, max_bytes: usize) -> Vec<(BlockItem, Range<usize>)> {
        let mut items = Vec::new();
        let mut unvisited: Vec<(Option<BlockItem>, Range<usize>)> = vec![(None, 0..self.html.len())];
        while let Some((item, range)) = unvisited.pop() {
            let children = if range.len() > max_bytes { spans_in(self.html, range.clone()) } else { Vec::new() };
            if children.is_empty() {
                items.extend(item.map(|item| (item, range)));
                continue;
            }
            let path = item.map(|item| item.path).unwrap_or_default();
            for (index, child) in children.iter().enumerate().rev() {
                unvisited.push((Some(BlockItem::new(&path, &children, index)), child.range.clone()));
            }
        }
        items
    }

    /// The item with this text that is nearest to where it was.
    pub fn locate(&mut self, item: &BlockItem) -> Option<Range<usize>> {
        let (parent, index) = self.place_of(item.fingerprint, &item.path)?;
        Some(self.children_at(&parent)?.get(index)?.range.clone())
    }

    /// Where the chosen items are now. One that someone has typed in gives way to all that stands in its place.
    /// `unsuggested` is the block without the fork's suggestions, where rewritten neighbours still read as they did.
    pub fn follow(
        &mut self,
        chosen: &BTreeSet<BlockItem>,
        unsuggested: Option<&str>,
    ) -> Vec<(BlockItem, Range<usize>)> {
        let located: Vec<(&BlockItem, Option<Range<usize>>)> =
            chosen.iter().map(|item| (item, self.locate(item))).collect();
        let mut taken: HashSet<Range<usize>> = located.iter().filter_map(|(_, range)| range.clone()).collect();
        let mut unsuggested = unsuggested.map(LongBlock::new);
        let mut found = Vec::new();
        for stretch in located.chunk_by(|a, b| a.1.is_none() && b.1.is_none() && a.0.is_just_before(b.0)) {
            if let [(item, Some(range))] = stretch {
                found.push((BlockItem::clone(item), range.clone()));
                continue;
            }
            let lost: Vec<&BlockItem> = stretch.iter().map(|(item, _)| *item).collect();
            let successors = self
                .successors(&lost, true)
                .or_else(|| unsuggested.as_mut()?.successors(&lost, false))
                .or_else(|| self.successors(&lost, false));
            let mut unmatched = lost.iter().copied();
            for successor in successors.unwrap_or_default() {
                if let Some(range) = self.locate(&successor).filter(|range| taken.insert(range.clone())) {
                    found.push((unmatched.next().cloned().unwrap_or_else(|| lost[0].adopt(successor)), range));
                }
            }
        }
        found
    }

    /// What stands between the old neighbours of a stretch of lost items, or else beside one of them.
    fn successors(&mut self, lost: &[&BlockItem], needs_both_neighbours: bool) -> Option<Vec<BlockItem>> {
        let (first, last) = (*lost.first()?, *lost.last()?);
        let (&old_index, old_parent) = first.path.split_last()?;
        let previous = first.previous.and_then(|wanted| self.place_of(wanted, &first.path));
        let next = last.next.and_then(|wanted| self.place_of(wanted, &last.path));
        let parent = next.as_ref().or(previous.as_ref()).map_or_else(|| old_parent.to_vec(), |place| place.0.clone());
        let siblings = self.children_at(&parent)?;
        let after_previous = previous.filter(|place| place.0 == parent).map(|place| place.1 + 1);
        let start = if first.previous.is_some() { after_previous } else { Some(0) };
        let end = if last.next.is_some() { next.map(|place| place.1) } else { Some(siblings.len()) };
        let gap = match (start, end) {
            (Some(start), Some(end)) if (start..=start + lost.len() + MOST_ADDED_ITEMS).contains(&end) => start..end,
            _ if needs_both_neighbours => return None,
            (_, Some(end)) => end.saturating_sub(lost.len())..end,
            (Some(start), None) => start..start + lost.len(),
            (None, None) if siblings.len() == first.sibling_count => old_index..old_index + lost.len(),
            (None, None) => return None,
        };
        Some(
            gap.filter(|index| *index < siblings.len()).map(|index| BlockItem::new(&parent, siblings, index)).collect(),
        )
    }

    /// The parent and index of the item with this fingerprint that is nearest to `path`. Since a parent can move too,
    /// the only such item at that depth will also do.
    fn place_of(&mut self, wanted: u32, path: &[usize]) -> Option<(Vec<usize>, usize)> {
        let (&index, parent) = path.split_last()?;
        if let Some(nearest) = self.indexes_of(wanted, parent).into_iter().min_by_key(|at| at.abs_diff(index)) {
            return Some((parent.to_vec(), nearest));
        }
        let mut parents: Vec<Vec<usize>> = vec![Vec::new()];
        for _ in parent {
            for above in std::mem::take(&mut parents) {
                let count = self.children_at(&above).map_or(0, |children| children.len());
                parents.extend((0..count).map(|at| child_path(&above, at)));
            }
        }
        let mut places = Vec::new();
        for other in &parents {
            places.extend(self.indexes_of(wanted, other).into_iter().map(|at| (other.clone(), at)));
        }
        if places.len() == 1 { places.pop() } else { None }
    }

    fn indexes_of(&mut self, wanted: u32, parent: &[usize]) -> Vec<usize> {
        let Some(siblings) = self.children_at(parent) else { return Vec::new() };
        (0..siblings.len()).filter(|at| siblings[*at].fingerprint == wanted).collect()
    }

    fn children_at(&mut self, path: &[usize]) -> Option<&Vec<ItemSpan>> {
        if !self.children.contains_key(path) {
            let range = match path.split_last() {
                Some((index, parent)) => self.children_at(parent)?.get(*index)?.range.clone(),
                None => 0..self.html.len(),
            };
            self.children.insert(path.to_vec(), spans_in(self.html, range));
        }
        self.children.get(path)
    }

    /// The HTML of the item at `range`, to change it.
    pub fn item_mut(&mut self, range: &Range<usize>) -> &mut String {
        &mut self.splice(range).html
    }

    /// Puts `html` beside the item at `range`, after what was put there earlier.
    pub fn insert(&mut self, range: &Range<usize>, side: Position, html: &str) {
        let is_element = markup::content(&self.html[range.clone()]).is_some();
        let gap = match self.html.starts_with("<pre") {
            _ if is_element => "",
            true => "\n",
            false => " ",
        };
        match side {
            Position::Before => self.splice(range).before.extend([html, gap]),
            Position::After => self.splice(range).after.extend([gap, html]),
        }
    }

    fn splice(&mut self, range: &Range<usize>) -> &mut ItemSplice {
        let html = self.html[range.clone()].to_owned();
        let unchanged = ItemSplice { end: range.end, before: String::new(), html, after: String::new() };
        self.splices.entry(range.start).or_insert(unchanged)
    }

    /// What a writer meant for the item at `range`. Models often wrap an item in its list, and a sentence in `<p>`.
    pub fn unwrapped<'w>(&self, range: &Range<usize>, mut written: &'w str) -> &'w str {
        let own_tag = markup::content(&self.html[range.clone()]).and(markup::tag_name(&self.html[range.clone()]));
        let wrappers: &[&str] = match own_tag {
            Some("li") => &["ul", "ol"],
            Some("tr") => &["table", "thead", "tbody"],
            Some(_) => &[],
            None if self.html.starts_with("<pre") => &["pre", "code"],
            None => &["p"],
        };
        while markup::tag_name(written.trim()).is_some_and(|tag| wrappers.contains(&tag))
            && let Some(content) = markup::content(written.trim())
        {
            written = &written.trim()[content];
        }
        written
    }

    /// The whole block with its edits.
    pub fn edited(&self) -> String {
        let (mut edited, mut copied) = (String::with_capacity(self.html.len()), 0);
        for (&start, ItemSplice { end, before, html, after }) in &self.splices {
            edited.extend([&self.html[copied..start.max(copied)], before, html, after]);
            copied = copied.max(*end);
        }
        edited + &self.html[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = "<ul><li>a</li><li><p>b</p><ul><li>c</li><li>d</li></ul></li><li>a</li></ul>";

    #[test]
    fn an_item_that_is_too_long_gives_way_to_its_own() {
        let items = LongBlock::new(LIST).items(20);
        let found =
            Vec::from_iter(items.iter().map(|(item, range)| format!("{:?} {}", item.path, &LIST[range.clone()])));
        assert_eq!(
            found,
            ["[0] <li>a</li>", "[1, 0] <p>b</p>", "[1, 1, 0] <li>c</li>", "[1, 1, 1] <li>d</li>", "[2] <li>a</li>"]
        );
    }

    #[test]
    fn of_equal_items_the_nearest_is_edited_though_they_have_moved() {
        let (last, _) = LongBlock::new(LIST).items(60).pop().unwrap();
        let mut shorter = LongBlock::new("<ul><li>a</li><li>a</li></ul>");
        let range = shorter.locate(&last).unwrap();
        *shorter.item_mut(&range) = shorter.unwrapped(&range, "<ul><li>z</li></ul>").into();
        shorter.insert(&range, Position::Before, "<li>y</li>");
        assert_eq!(shorter.edited(), "<ul><li>a</li><li>y</li><li>z</li></ul>");
        assert_eq!(LongBlock::new("<ul><li>typed over</li></ul>").locate(&last), None);
    }

    fn list(items: &str) -> String {
        format!("<ul>{}</ul>", String::from_iter(items.split(' ').map(|text| format!("<li>{text}</li>"))))
    }

    /// What is read for the item "c" of "a b c d e", once the list has these items.
    fn followed(now: &str, unsuggested: Option<&str>) -> String {
        let (c, _) = LongBlock::new(&list("a b c d e")).items(20).remove(2);
        let (now, unsuggested) = (list(now), unsuggested.map(list));
        let found = LongBlock::new(&now).follow(&BTreeSet::from([c]), unsuggested.as_deref());
        Vec::from_iter(found.into_iter().map(|(_, range)| markup::text(&now[range]).trim().to_owned())).join(" ")
    }

    #[test]
    fn an_item_that_was_typed_in_is_found_though_its_siblings_come_and_go() {
        assert_eq!(followed("new a b cc d e", None), "cc");
        assert_eq!(followed("new a b cc d", None), "cc");
        assert_eq!(followed("a b new cc d e", None), "new cc");
        assert_eq!(followed("a cc d e", None), "cc");
        assert_eq!(followed("new A B cc D E", Some("new a b cc d e")), "cc");
        assert_eq!(followed("a b d e new", None), "");
        assert_eq!(followed("A B D E", Some("a b d e")), "");
    }

    #[test]
    fn an_item_is_found_after_its_parent_has_moved() {
        let (d, _) = LongBlock::new(LIST).items(20).remove(3);
        let longer = LIST.replacen("<ul>", "<ul><li>new</li>", 1);
        assert_eq!(&longer[LongBlock::new(&longer).locate(&d).unwrap()], "<li>d</li>");
    }
}
