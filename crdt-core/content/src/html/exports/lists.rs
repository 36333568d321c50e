//! Makes nested lists of items that stand side by side and only name their level.
//!
//! Word writes a paragraph for each item, Google Docs a list for each run of one level, and Notion and Word for the web a
//! list for each item.

use super::markers::{Marker, decimal};
use super::word::{WordLists, take_marker};
use crate::html::css::ListFormats;
use crate::html::dom::{Dom, Element};
use crate::html::style::{Property, pixels};
use crate::html::tags::{is_list, list_type};
use crate::tally::Tally;
use std::cmp::Ordering;
use std::rc::Rc;

/// Word and Google Docs have nine levels.
const MAX_LEVELS: usize = 9;

pub(super) fn gather(parent: &mut Element, formats: &ListFormats, tally: &mut Tally) {
    if parent.elements().all(|child| child.attrs.is_empty() && child.style.get().is_none()) {
        return;
    }
    // A paragraph that starts a real item is that item's text, whatever its style says.
    let mut is_item_text = parent.tag() == "li" && parent.first().is_some();
    let mut word = WordLists::new(formats);
    let mut nest = Nest { open: Vec::new(), done: Vec::with_capacity(parent.children.len()) };
    for mut child in std::mem::take(&mut parent.children) {
        let Dom::Element(element) = &mut child else {
            if !child.is_blank() || nest.open.is_empty() {
                nest.other(child);
            }
            continue;
        };
        if std::mem::take(&mut is_item_text) && element.tag() == "p" {
            take_marker(element);
            nest.other(child);
        } else if let Some(place) = word.take_place(element, tally) {
            let indent = element.style(Property::MarginLeft).and_then(pixels);
            let item = Element { tag: "li".into(), ..std::mem::take(element) };
            nest.item(item, Level { list: place.list.map(Rc::from), number: place.level, indent }, place.marker, None);
        } else if let Some(number) = flat_level(element) {
            add_flat_list(std::mem::take(element), number, formats, &mut nest);
        } else {
            nest.other(child);
        }
    }
    nest.close_to(0);
    parent.children = nest.done;
}

/// The level of a list that is one piece of a longer list, or of the one in such a wrapper.
fn flat_level(element: &Element) -> Option<u32> {
    if element.tag() == "div" {
        let is_wrapper = element.style(Property::Display) == Some("contents")
            || element.classes().any(|class| matches!(class, "ListContainerWrapper" | "OutlineElement"));
        return flat_level(element.only().filter(|_| is_wrapper)?);
    }
    let first = element.first().filter(|first| is_list(&element.tag) && first.tag() == "li")?;
    let of_class = element.classes().find_map(|class| match class {
        "bulleted-list" | "numbered-list" | "to-do-list" | "toggle" => Some(1),
        _ => class.strip_prefix("lst-")?.rsplit_once('-')?.1.parse::<u32>().ok()?.checked_add(1),
    });
    of_class.or_else(|| first.attr("data-aria-level")?.parse().ok())
}

fn add_flat_list(mut list: Element, number: u32, formats: &ListFormats, nest: &mut Nest) {
    while !is_list(&list.tag) {
        let Some(inner) = list.elements_mut().next().map(std::mem::take) else { return };
        list = inner;
    }
    let named = list.classes().find_map(|class| formats.get(&class.to_ascii_lowercase())).map(String::as_str);
    let kind = [named, list.style(Property::ListStyle), list.attr("type")].into_iter().flatten().find_map(list_type);
    let start = list.attr("start").and_then(decimal).or(list.has_class("start").then_some(1));
    let mut marker =
        if list.tag() == "ol" { Marker::Counter { kind: kind.unwrap_or("1"), number: start } } else { Marker::Bullet };
    for child in std::mem::take(&mut list.children) {
        match child {
            Dom::Element(item) if item.tag() == "li" => {
                let own = item.attr("data-aria-level").and_then(|level| level.parse().ok());
                nest.item(item, Level { list: None, number: own.unwrap_or(number), indent: None }, marker, Some(&list));
                marker = marker.next();
            }
            _ if child.is_blank() => {}
            _ => nest.append(child),
        }
    }
}

struct Level {
    /// Word's name for the list.
    list: Option<Rc<str>>,
    number: u32,
    indent: Option<f32>,
}

impl Level {
    /// People also nest one list in another just by indenting it, and then the numbers say nothing.
    fn compare(&self, other: &Self) -> Ordering {
        let is_same_list = self.list.is_some() && self.list == other.list;
        match self.indent.zip(other.indent) {
            Some((own, other)) if !is_same_list && (own - other).abs() > 10.0 => own.total_cmp(&other),
            _ => self.number.cmp(&other.number),
        }
    }
}

struct OpenList {
    element: Element,
    level: Level,
    expects: Marker,
}

struct Nest {
    /// From the outermost list in.
    open: Vec<OpenList>,
    done: Vec<Dom>,
}

impl Nest {
    /// Adds an item. A new list for it looks like the list that it came `from`.
    fn item(&mut self, item: Element, level: Level, marker: Marker, from: Option<&Element>) {
        let outer = self.open.iter().take(MAX_LEVELS - 1).take_while(|open| level.compare(&open.level).is_gt()).count();
        let continues = self.open.get(outer).is_some_and(|open| marker.continues(open.expects));
        self.close_to(outer + usize::from(continues));
        match self.open.last_mut().filter(|_| continues) {
            Some(open) => (open.level, open.expects) = (level, open.expects.next()),
            None => {
                let mut element = Element::new(if marker == Marker::Bullet { "ul" } else { "ol" }, Vec::new());
                element.style = from.map(|list| list.style.clone()).unwrap_or_default();
                if let Marker::Counter { kind, number } = marker {
                    number
                        .filter(|number| *number != 1)
                        .into_iter()
                        .for_each(|number| element.set_attr("start", &number.to_string()));
                    Some(kind).filter(|kind| *kind != "1").into_iter().for_each(|kind| element.set_attr("type", kind));
                }
                self.open.push(OpenList { element, level, expects: marker.next() });
            }
        }
        self.append(Dom::Element(item));
    }

    /// Adds what ends all open lists.
    fn other(&mut self, child: Dom) {
        self.close_to(0);
        self.done.push(child);
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(closed) = self.open.pop()
        {
            self.append(Dom::Element(closed.element));
        }
    }

    /// Appends to the innermost open list. The reader gives whatever is not an item to the item before it.
    fn append(&mut self, child: Dom) {
        self.open.last_mut().map_or(&mut self.done, |open| &mut open.element.children).push(child);
    }
}
