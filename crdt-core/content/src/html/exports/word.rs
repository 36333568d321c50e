//! Word and Outlook write a list item as a paragraph that starts with its marker.

use super::markers::{Fidelity, Marker};
use crate::html::css::ListFormats;
use crate::html::dom::{Dom, Element};
use crate::html::style::{Property, pixels};
use crate::html::tags::{WORD_LIST_MARKER, is_heading};
use crate::tally::Tally;
use std::collections::HashMap;

/// More than this between Word's comments is not a marker.
const MAX_MARKER_CHARS: usize = 40;

/// A paragraph's place in a list.
pub(super) struct ListPlace {
    /// Such as `l0`. A filtered page has none.
    pub list: Option<String>,
    pub level: u32,
    pub marker: Marker,
}

pub(super) struct WordLists<'a> {
    formats: &'a ListFormats,
    /// The last marker at each level, which tells the letter `i` from the numeral.
    last: HashMap<String, Marker>,
}

impl<'a> WordLists<'a> {
    pub fn new(formats: &'a ListFormats) -> Self {
        Self { formats, last: HashMap::new() }
    }

    /// Takes the marker out of `paragraph` if it is a list item. A heading, or a marker with words, keeps it as text.
    pub fn take_place(&mut self, paragraph: &mut Element, tally: &mut Tally) -> Option<ListPlace> {
        // A `<div>` may also be the section around a list.
        let is_paragraph =
            paragraph.tag() == "p" || paragraph.tag() == "div" && paragraph.style(Property::MsoList).is_some();
        if !is_paragraph && !is_heading(&paragraph.tag) && paragraph.tag() != "li" {
            return None;
        }
        let mut words = paragraph.style(Property::MsoList).unwrap_or_default().split_ascii_whitespace();
        let named = words.next().zip(words.next().and_then(|level| level.strip_prefix("level")?.parse::<u32>().ok()));
        let (list, level) = named.map_or((None, 1), |(list, level)| (Some(list.to_owned()), level));
        let text = take_marker(paragraph).or(list.as_ref().map(|_| String::new()))?;
        let key = format!("{}:level{level}", list.as_deref().unwrap_or_default());
        let format = self.formats.get(&key).map(String::as_str);
        let Some((marker, fidelity)) =
            Marker::read(&text, format, self.last.get(&key).copied()).filter(|_| is_paragraph)
        else {
            if paragraph.tag() != "li" {
                paragraph.children.insert(0, Dom::Text(text + " "));
            }
            return None;
        };
        if fidelity == Fidelity::Simplified {
            tally.lose("list marker (kept as a plain number)");
        }
        self.last.insert(key, marker);
        Some(ListPlace { list, level, marker })
    }
}

/// Takes out the number or bullet that `paragraph` starts with.
pub(super) fn take_marker(paragraph: &mut Element) -> Option<String> {
    let words = |marker: &Element| marker.text().split_whitespace().collect::<Vec<_>>().join(" ");
    let is_marker = |inner: &Element| {
        let is_named = inner.tag() == WORD_LIST_MARKER || inner.style(Property::MsoList) == Some("ignore");
        is_named && words(inner).chars().count() <= MAX_MARKER_CHARS
    };
    paragraph.take_leading(&is_marker).map(|marker| words(&marker)).or_else(|| take_filtered_marker(paragraph))
}

/// A page saved as "filtered" names no marker, but still pads it with no-break spaces in 7-point type.
fn take_filtered_marker(paragraph: &mut Element) -> Option<String> {
    paragraph.classes().find(|class| class.starts_with("Mso"))?;
    let mut texts = Vec::new();
    leading_texts(paragraph, &mut texts);
    let first = texts.iter().position(|(text, _)| !text.trim().is_empty())?;
    let padding = first + texts[first..].iter().position(|(text, is_tiny)| *is_tiny && text.trim().is_empty())?;
    let marker: String = texts[first..padding].iter().map(|(text, _)| text.trim()).collect();
    if texts[first].1 || marker.chars().count() > 12 || Marker::read(&marker, None, None).is_none() {
        return None;
    }
    texts[..=padding].iter_mut().for_each(|(text, _)| text.clear());
    Some(marker)
}

/// The first few texts in `element`, and whether each is in 7-point type.
fn leading_texts<'a>(element: &'a mut Element, texts: &mut Vec<(&'a mut String, bool)>) {
    let is_tiny = element.style(Property::FontSize).and_then(pixels) == pixels("7pt");
    for child in element.children.iter_mut().take(8) {
        match child {
            _ if texts.len() == 8 => return,
            Dom::Element(inner) => leading_texts(inner, texts),
            Dom::Text(text) | Dom::Literal(text) => texts.push((text, is_tiny)),
        }
    }
}
