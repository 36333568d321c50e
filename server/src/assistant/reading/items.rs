//! A block that is too long to rewrite in one answer is read and edited by item: a list's entry, a table's row, or a
//! sentence.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use yfork_forks::operations::Position;

use super::markup;

/// Finds an item again after others have come, gone or changed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockItem {
    /// Its index at each level, when it was read.
    pub path: Vec<usize>,
    /// A hash of its text. Tags are left out, since a table pads its rows when another gains a cell.
    fingerprint: u32,
    /// How many items its parent had.
    sibling_count: usize,
}

/// The HTML of a long block, and the edits to its items so far.
pub struct LongBlock<'a> {
    html: &'a str,
    /// By the path of their parent.
    children: HashMap<Vec<usize>, Vec<Range<usize>>>,
    /// By where the item starts.
    splices: BTreeMap<usize, Splice>,
}

struct Splice {
    end: usize,
    before: String,
    html: String,
    after: String,
}

impl BlockItem {
    /// The same item, once it reads as `html`.
    pub fn rewritten(&self, html: &str) -> Self {
        Self { fingerprint: fingerprint(html), ..self.clone() }
    }
}

fn fingerprint(html: &str) -> u32 {
    crc32fast::hash(markup::text(html).replace(char::is_whitespace, "").as_bytes())
}

impl<'a> LongBlock<'a> {
    pub fn new(html: &'a str) -> Self {
        Self { html, children: HashMap::new(), splices: BTreeMap::new() }
    }

    /// Its items in order. One that is over `max_bytes` gives way to its own items, if it has any.
    pub fn items(&self, max_bytes: usize) -> Vec<(BlockItem, Range<usize>)> {
        let (mut items, mut unvisited) = (Vec::new(), vec![(Vec::new(), 0..self.html.len(), 1)]);
        while let Some((path, range, sibling_count)) = unvisited.pop() {
            let children =
                if range.len() > max_bytes { markup::children(self.html, range.clone()) } else { Vec::new() };
            if children.is_empty() && !path.is_empty() {
                items.push((
                    BlockItem { fingerprint: fingerprint(&self.html[range.clone()]), path, sibling_count },
                    range,
                ));
            } else {
                let (count, children) = (children.len(), children.into_iter().enumerate().rev());
                unvisited.extend(children.map(|(index, child)| ([&path[..], &[index]].concat(), child, count)));
            }
        }
        items
    }

    /// The item with this text that is nearest to where it was.
    pub fn locate(&mut self, item: &BlockItem) -> Option<Range<usize>> {
        let (html, (&index, parent)) = (self.html, item.path.split_last()?);
        let siblings = self.children_at(parent)?;
        let by_distance =
            (0..siblings.len().max(index + 1)).flat_map(|step| [index.checked_sub(step), Some(index + step)]);
        let mut nearest = by_distance.filter_map(|index| siblings.get(index?));
        nearest.find(|sibling| fingerprint(&html[(*sibling).clone()]) == item.fingerprint).cloned()
    }

    /// As [`Self::locate`], or else what someone has made of the item by typing in it.
    pub fn locate_edited(&mut self, item: &BlockItem) -> Option<Range<usize>> {
        let (&index, parent) = item.path.split_last()?;
        self.locate(item)
            .or_else(|| self.children_at(parent).filter(|now| now.len() == item.sibling_count)?.get(index).cloned())
    }

    fn children_at(&mut self, path: &[usize]) -> Option<&Vec<Range<usize>>> {
        if !self.children.contains_key(path) {
            let range = match path.split_last() {
                Some((index, parent)) => self.children_at(parent)?.get(*index)?.clone(),
                None => 0..self.html.len(),
            };
            self.children.insert(path.to_vec(), markup::children(self.html, range));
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

    fn splice(&mut self, range: &Range<usize>) -> &mut Splice {
        let html = self.html[range.clone()].to_owned();
        let unchanged = Splice { end: range.end, before: String::new(), html, after: String::new() };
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
        for (&start, Splice { end, before, html, after }) in &self.splices {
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
}
