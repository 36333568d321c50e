//! Cuts letters into text nodes, and gives each a map.
//!
//! Lexical's binding takes a write badly in three ways, and every viewer then "repairs" the paragraph:
//! - It deletes letters that have no map before them. So the map that opens a stretch of text always stays, and
//!   takes the properties of whatever comes first there.
//! - It joins two neighbours with equal properties. So they are written as one.
//! - It cannot change a node's type. So a map is used again only for its own type.

use super::properties::{TYPE, WRAPPERS, lift_marks, lower_head, lower_marks};
use crate::items::{ItemId, TextRun};
use crate::layout::embedded::Origins;
use crate::layout::stored_type::{Form, NEW, StoredChild, StoredType};
use serde_json::Value;
use yfork_content::{Attrs, Marks};

/// The bit of `__detail` that keeps a text node apart from its neighbours.
const UNMERGEABLE: u64 = 2;

/// Adds to the content of one type.
pub struct Runs<'a> {
    parent: &'a mut StoredType,
    is_code: bool,
    /// The map of the last child, if that is letters. It has the id of the map that they had, if they are stored.
    open: Option<StoredType>,
}

impl<'a> Runs<'a> {
    pub fn new(parent: &'a mut StoredType, is_code: bool) -> Self {
        Self { parent, is_code, open: None }
    }

    pub fn push(&mut self, child: StoredType) {
        self.open = None;
        self.parent.push(child);
    }

    /// A line break and a new tab are nodes of their own.
    pub fn letters(&mut self, run: &TextRun, origins: &Origins) {
        if let Some(line_break) = origins.stored(run.start) {
            return self.push(line_break.clone());
        }
        if run.start != NEW {
            return self.text(run.start, &run.text, &run.marks, origins);
        }
        for piece in run.text.split_inclusive(['\n', '\t']) {
            let text = piece.trim_end_matches(['\n', '\t']);
            self.text(NEW, text, &run.marks, origins);
            match &piece[text.len()..] {
                "\n" => self.push(lower_head("hardBreak", &Attrs::new(), false)),
                tab => self.text(NEW, tab, &run.marks, origins),
            }
        }
    }

    fn text(&mut self, mut start: ItemId, text: &str, marks: &Marks, origins: &Origins) {
        if text.is_empty() {
            return;
        }
        let old = origins.place(start).and_then(|place| place.map).filter(|map| map.string(TYPE) != "linebreak");
        let is_tab = old.map_or(text == "\t", |old| old.string(TYPE) == "tab");
        let mut marks = marks.clone();
        marks.retain(|key, _| !WRAPPERS.contains(&key.as_str()));
        let wanted = lower_marks(&marks, is_tab);
        let map = match old {
            Some(old) if self.is_code => old.head(),
            Some(old) if old.string(TYPE) == wanted.string(TYPE) => {
                old.changed(&lower_marks(&lift_marks(old), is_tab), &wanted)
            }
            _ => {
                start = NEW;
                wanted
            }
        };
        match self.open.as_mut().filter(|open| joins(open, &map)) {
            Some(open) => open.id = if open.id == NEW { map.id } else { open.id },
            None => {
                self.parent.push(StoredType { id: NEW, ..map.clone() });
                self.open = Some(map);
            }
        }
        self.parent.push_letters(start, text, &Marks::new());
    }

    /// Lets each text node take a stored map that stands between the items that stay on either side of it.
    pub fn finish(self, origins: &Origins) {
        let Some(old) = origins.stored(self.parent.id) else { return };
        let children = &mut self.parent.children;
        let (mut indexes, mut latest) = (Vec::with_capacity(children.len()), None);
        for child in &*children {
            let place = origins.place(child.first()).filter(|place| place.parent.id == old.id);
            // A link that is cut in two stays only once.
            let is_type = matches!(child, StoredChild::Type(_));
            let index =
                place.map(|place| place.index).filter(|at| Some(*at) > latest || (!is_type && Some(*at) == latest));
            latest = index.or(latest);
            indexes.push(index);
        }
        let mut ends = vec![old.children.len(); children.len() + 1];
        (0..children.len()).rev().for_each(|at| ends[at] = indexes[at].unwrap_or(ends[at + 1]));
        let mut from = 0;
        for (at, child) in children.iter_mut().enumerate() {
            match (indexes[at], child) {
                (Some(index), _) => from = index + 1,
                (None, StoredChild::Type(map)) if is_text_map(map) => {
                    let fits =
                        |index: &usize| matches!(&old.children[*index], StoredChild::Type(it) if can_become(it, map));
                    if let Some(index) = (from..ends[at]).find(fits) {
                        (map.id, from) = (old.children[index].first(), index + 1);
                    }
                }
                (None, _) => {}
            }
        }
    }
}

fn is_text_map(stored: &StoredType) -> bool {
    stored.form == Form::Map && stored.string(TYPE) != "linebreak"
}

fn can_become(old: &StoredType, new: &StoredType) -> bool {
    old.form == Form::Map && old.string(TYPE) == new.string(TYPE) && old.maps == new.maps
}

/// Whether letters with the map `next` belong to the text node before them.
fn joins(open: &StoredType, next: &StoredType) -> bool {
    let number = |key: &str| next.attrs.get(key).and_then(Value::as_u64).unwrap_or(0);
    let is_simple = next.string(TYPE) == "text" && number("__mode") == 0 && number("__detail") & UNMERGEABLE == 0;
    let is_same_node = next.string(TYPE) != "tab" && (open.id == next.id || open.id == NEW || next.id == NEW);
    (is_simple || is_same_node) && open.string(TYPE) == next.string(TYPE) && lift_marks(open) == lift_marks(next)
}
