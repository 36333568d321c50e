//! Gives each element its style, from what it inherits, its attributes, the style sheets and its own `style`.
//!
//! Bold, colours and their like are not inherited here, since the reader carries them down as marks.

use super::declarations::{self, CascadeOrigin};
use super::selector::{Effort, ElementPlace};
use super::sheet::{KeyHash, ListFormats, Rank, Sheet};
use super::syntax::is_for_screens;
use crate::ContentError;
use crate::html::dom::{Dom, Element};
use crate::html::style::{Property, Style, is_ordinary_color};
use crate::html::tags::is_table_part;
use rustc_hash::FxHashMap;
use std::collections::HashSet;
use std::rc::Rc;

/// How many tests of selectors any source may take, and how many more each element brings.
const BASE_EFFORT: isize = 4_000_000;
const EFFORT_PER_ELEMENT: isize = 200;
/// How many different styles a source may have.
const MAX_STYLES: usize = 100_000;

/// Styles every element under `root`.
pub(crate) fn apply(root: &Element) -> Result<ListFormats, ContentError> {
    let mut sheet = Sheet::default();
    let mut sources = Vec::new();
    find_sheets(root, &mut sources);
    sheet.variables.add_attributes(root);
    sources.iter().for_each(|css| sheet.variables.add_sheet(css, 0));
    sources.iter().try_for_each(|css| sheet.add(css))?;
    let mut cascade =
        Cascade { sheet: &sheet, ancestors: FxHashMap::default(), effort: Effort(BASE_EFFORT), styles: HashSet::new() };
    // A rule that asks for no ancestor is found by a key that every element has, so the root counts as its own.
    cascade.ancestors.extend(sheet.keys_of(root).into_iter().map(|key| (key, 1)));
    cascade.visit(ElementPlace { siblings: &[root], index: 0, parent: None })?;
    Ok(sheet.list_formats)
}

fn find_sheets<'a>(element: &'a Element, found: &mut Vec<&'a str>) {
    match (element.tag(), element.children.as_slice()) {
        ("style", [Dom::Text(css)]) if is_for_screens(element.attr("media").unwrap_or_default()) => found.push(css),
        ("template", _) => {}
        _ => element.elements().for_each(|inner| find_sheets(inner, found)),
    }
}

struct Cascade<'a> {
    sheet: &'a Sheet<'a>,
    /// How many of the current element's ancestors have each key.
    ancestors: FxHashMap<KeyHash, usize>,
    effort: Effort,
    styles: HashSet<Rc<Style>>,
}

/// The value that wins so far for each property.
#[derive(Default)]
struct Winners(Vec<(Property, Rank, Rc<str>)>);

impl Winners {
    fn offer(&mut self, property: Property, rank: Rank, value: Rc<str>) {
        match self.0.iter_mut().find(|(known, ..)| *known == property) {
            Some(winner) if winner.1 <= rank => *winner = (property, rank, value),
            Some(_) => {}
            None => self.0.push((property, rank, value)),
        }
    }
}

impl Cascade<'_> {
    fn visit(&mut self, place: ElementPlace<'_>) -> Result<(), ContentError> {
        let element = place.element();
        let keys = self.sheet.keys_of(element);
        self.effort.0 += EFFORT_PER_ELEMENT;
        self.style(place, &keys);
        if !self.effort.spend(0) || self.styles.len() > MAX_STYLES {
            return Err(ContentError::TooManyStyles);
        }
        // Highlighters fill code with styles that mean nothing.
        let siblings: Vec<&Element> = element.elements().take_while(|_| element.tag() != "pre").collect();
        keys.iter().for_each(|key| *self.ancestors.entry(*key).or_default() += 1);
        (0..siblings.len())
            .try_for_each(|index| self.visit(ElementPlace { siblings: &siblings, index, parent: Some(&place) }))?;
        for key in keys {
            if *self.ancestors.entry(key).and_modify(|count| *count -= 1).or_default() == 0 {
                self.ancestors.remove(&key);
            }
        }
        Ok(())
    }

    fn style(&mut self, place: ElementPlace<'_>, keys: &[KeyHash]) {
        let element = place.element();
        let mut winners = Winners::default();
        for (property, value) in hints(element) {
            winners.offer(property, Rank::default(), value.trim().to_ascii_lowercase().into());
        }
        self.sheet.matching(place, keys, &self.ancestors, &mut self.effort, |rank, declaration| {
            winners.offer(declaration.property, rank, declaration.value.clone());
        });
        let parse = |css| declarations::parse(css, CascadeOrigin::Attribute, &self.sheet.variables);
        for own in element.attr("style").into_iter().flat_map(parse) {
            winners.offer(own.property, (own.important, u32::MAX, 0), own.value);
        }
        if let Some(parent) = place.parent.map(ElementPlace::element) {
            let inherited = parent.style.get().into_iter().flat_map(|style| &style.0);
            for (property, value) in inherited.filter(|(property, _)| passes_on(parent, *property)) {
                winners.0.retain(|(own, _, value)| own != property || **value != *"inherit");
                if winners.0.iter().all(|(own, ..)| own != property) {
                    winners.0.push((*property, Rank::default(), value.clone()));
                }
            }
        }
        if !winners.0.is_empty() {
            let style = Style(winners.0.into_iter().map(|(property, _, value)| (property, value)).collect());
            let shared = self.styles.get(&style).cloned().unwrap_or_else(|| Rc::new(style));
            self.styles.insert(element.style.get_or_init(|| shared).clone());
        }
    }
}

fn passes_on(parent: &Element, property: Property) -> bool {
    use Property::*;
    match property {
        Direction | FontFamily | FontSize | FontVariant | TextTransform | Visibility | WhiteSpace => true,
        // These become nodes with an alignment of their own, which their children do not take.
        TextAlign => {
            let is_node = is_table_part(&parent.tag) || matches!(parent.tag(), "li" | "blockquote" | "details");
            !is_node && parent.attr("data-type").or(parent.attr("data-content-type")).is_none()
        }
        _ => false,
    }
}

/// What a tag and its attributes say in the place of CSS, which any rule overrides.
fn hints(element: &Element) -> impl Iterator<Item = (Property, &str)> {
    let tag = element.tag();
    let of_tag = match tag {
        "center" => Some((Property::TextAlign, "center")),
        "big" | "small" => Some((Property::FontSize, tag)),
        _ => None,
    };
    let of_attrs = element.attrs.iter().filter(|(_, value)| value.len() < 100).filter_map(move |(name, value)| {
        let property = match (&**name, tag) {
            ("align", _) if !matches!(tag, "table" | "hr") => Property::TextAlign,
            ("bgcolor", _) if !is_ordinary_color(Property::Background, value) => Property::Background,
            ("color", "font") if is_ordinary_color(Property::Color, value) => {
                return Some((Property::Color, "initial"));
            }
            ("color", "font") => Property::Color,
            ("dir", _) => Property::Direction,
            ("face", "font") => Property::FontFamily,
            ("hidden", _) => return Some((Property::Display, "none")),
            ("size", "font") => Property::FontSize,
            ("width", "col" | "colgroup" | "td" | "th") => Property::Width,
            _ => return None,
        };
        Some((property, &**value))
    });
    of_tag.into_iter().chain(of_attrs)
}
