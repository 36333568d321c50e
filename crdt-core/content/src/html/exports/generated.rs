//! Text that a style sheet puts before or after an element, with `::before` and `::after`.

use crate::html::dom::{Dom, Element};
use crate::html::style::Property;
use crate::html::tags::is_void;
use crate::tally::Tally;

/// Makes words into text of `element`, and lists counters, icons and the like.
pub(super) fn insert(element: &mut Element, tally: &mut Tally) {
    for side in [Property::Before, Property::After] {
        let Some(content) = element.style(side).filter(|_| !is_void(&element.tag)) else { continue };
        let quoted = ['"', '\''].into_iter().find_map(|quote| {
            content.strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains([quote, '\\']))
        });
        match quoted {
            Some(text) if text.trim().is_empty() => {}
            Some(text) if text.contains(char::is_alphanumeric) && tally.spend(text.len()) => {
                let (at, text) = (if side == Property::Before { 0 } else { element.children.len() }, text.to_owned());
                element.children.insert(at, Dom::Text(text));
            }
            // An item's bullet or number is the editor's to draw.
            _ if matches!(content, "none" | "normal") || (element.tag() == "li" && side == Property::Before) => {}
            _ => tally.lose("sign or counter that a style adds"),
        }
    }
}
