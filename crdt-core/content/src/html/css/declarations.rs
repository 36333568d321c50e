//! From declarations as they are written, shorthands too, to the properties that matter.

use super::syntax::{self, TokenKind};
use super::variables::Variables;
use crate::html::style::{Property, is_color, is_ordinary_color};
use std::rc::Rc;

/// No value that means something here is longer.
const MAX_VALUE_BYTES: usize = 400;

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub property: Property,
    pub value: Rc<str>,
    pub important: bool,
}

impl Declaration {
    /// What stands for formatting that cannot be worked out.
    pub fn uncertain() -> Self {
        Self { property: Property::Uncertain, value: "".into(), important: false }
    }
}

/// The text that the body of a `::before` or `::after` rule adds.
pub(super) fn content(css: &str) -> Option<Rc<str>> {
    let (_, value) = syntax::declarations(css).filter(|(name, _)| name.eq_ignore_ascii_case("content")).last()?;
    Some(if value.len() <= MAX_VALUE_BYTES { value } else { "too-long" }.into())
}

/// Where declarations were written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CascadeOrigin {
    Sheet,
    Attribute,
}

/// The declaration that wins for each property in a rule's body or a `style` attribute.
pub(super) fn parse(css: &str, origin: CascadeOrigin, variables: &Variables<'_>) -> Vec<Declaration> {
    // Exports state black on white everywhere. Only a style that says nothing else means it.
    let means_colors = origin == CascadeOrigin::Attribute && !css.trim_end_matches([';', ' ']).contains(';');
    let mut winners: Vec<Declaration> = Vec::new();
    for (name, value) in syntax::declarations(css).filter(|(_, value)| (1..=MAX_VALUE_BYTES).contains(&value.len())) {
        let flagged = value.rsplit_once('!').filter(|(_, flag)| flag.trim().eq_ignore_ascii_case("important"));
        let (value, important) = flagged.map_or((value, false), |(value, _)| (value.trim_end(), true));
        let filled = value.contains("--").then(|| variables.fill_in(value, MAX_VALUE_BYTES));
        let is_uncertain = filled == Some(None);
        let value = filled.as_ref().and_then(Option::as_deref).unwrap_or(value);
        expand(&name.to_ascii_lowercase(), value, &mut |property, value| {
            let property = if is_uncertain && property.is_formatting() { Property::Uncertain } else { property };
            let value = match property {
                Property::Color | Property::Background if !means_colors && is_ordinary_color(property, value) => {
                    "initial".into()
                }
                Property::Color | Property::Background if !value.contains('(') => value.into(),
                Property::FontFamily => value.into(),
                _ => value.to_ascii_lowercase().into(),
            };
            if !winners.iter().any(|earlier| earlier.property == property && earlier.important && !important) {
                winners.retain(|earlier| earlier.property != property);
                winners.push(Declaration { property, value, important });
            }
        });
    }
    winners
}

fn expand(name: &str, value: &str, set: &mut impl FnMut(Property, &str)) {
    let words = || syntax::split(value, TokenKind::WhiteSpace);
    let property = match name {
        "font" => return expand_font(value, set),
        "background" if value.contains("url(") => return,
        "background" => return set(Property::Background, words().find(|word| is_color(word)).unwrap_or("initial")),
        "margin" => {
            let sides: Vec<&str> = words().collect();
            return [3, 1, 0]
                .iter()
                .find_map(|at| sides.get(*at))
                .into_iter()
                .for_each(|left| set(Property::MarginLeft, left));
        }
        "background-color" => Property::Background,
        "color" => Property::Color,
        "direction" => Property::Direction,
        "display" => Property::Display,
        "font-family" => Property::FontFamily,
        "font-size" => Property::FontSize,
        "font-style" => Property::FontStyle,
        "font-variant" | "font-variant-caps" => Property::FontVariant,
        "font-weight" => Property::FontWeight,
        "list-style" | "list-style-type" => Property::ListStyle,
        "margin-left" => Property::MarginLeft,
        "mso-list" => Property::MsoList,
        "padding-left" => Property::PaddingLeft,
        "text-align" => Property::TextAlign,
        "text-decoration" | "text-decoration-line" => Property::TextDecoration,
        "text-indent" => Property::TextIndent,
        "text-transform" => Property::TextTransform,
        "vertical-align" => Property::VerticalAlign,
        "visibility" => Property::Visibility,
        "white-space" => Property::WhiteSpace,
        "width" => Property::Width,
        _ => return,
    };
    set(property, value);
}

/// Expands `italic bold 12pt/1.5 Arial`. What it leaves out is reset.
fn expand_font(value: &str, set: &mut impl FnMut(Property, &str)) {
    let reset = if value.eq_ignore_ascii_case("inherit") { "inherit" } else { "normal" };
    [Property::FontStyle, Property::FontVariant, Property::FontWeight]
        .into_iter()
        .for_each(|property| set(property, reset));
    let mut words = syntax::split(value, TokenKind::WhiteSpace);
    while let Some(word) = words.next() {
        match word.to_ascii_lowercase().as_str() {
            "normal" | "inherit" => {}
            "italic" | "oblique" => set(Property::FontStyle, word),
            "small-caps" => set(Property::FontVariant, word),
            "bold" | "bolder" | "lighter" => set(Property::FontWeight, word),
            _ if word.parse::<u16>().is_ok() => set(Property::FontWeight, word),
            _ => {
                set(Property::FontSize, word.split('/').next().unwrap_or(word));
                return set(Property::FontFamily, &words.collect::<Vec<_>>().join(" "));
            }
        }
    }
}
