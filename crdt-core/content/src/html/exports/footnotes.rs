//! Footnotes as Word, Google Docs, LibreOffice, GitHub and Pandoc write them.
//!
//! Their links lead nowhere in an editor, so they become the text that Markdown has: `[^1]`, and `[^1]: The note`.

use crate::html::dom::{Dom, Element};
use crate::tally::Tally;

enum Anchor {
    /// Leads from the text to its note.
    Reference,
    /// Starts a note with its number.
    Label,
    /// Ends a note with an arrow that leads back.
    Return,
}

pub(super) fn simplify(parent: &mut Element, tally: &mut Tally) {
    let holds_notes = parent.has_class("footnotes")
        || parent.attr("data-footnotes").is_some()
        || parent.attr("role") == Some("doc-endnotes");
    for child in &mut parent.children {
        let Dom::Element(element) = child else { continue };
        if holds_notes && element.tag() == "ol" {
            label_notes(element);
            continue;
        }
        let link = element.only().filter(|_| element.tag() == "sup").unwrap_or(element);
        let Some(anchor) = anchor(link, element.has_class("footnote-ref")) else { continue };
        let text = link.text();
        let label = text.trim().trim_matches(['[', ']']);
        *child = match anchor {
            Anchor::Return if !label.contains(char::is_alphabetic) => Dom::Text(String::new()),
            // A link in words is no note's number.
            _ if label.is_empty() || label.contains(char::is_whitespace) => continue,
            Anchor::Return => continue,
            Anchor::Label => Dom::Text(format!("[^{label}]: ")),
            Anchor::Reference => {
                tally.lose("footnote (kept as text)");
                Dom::Text(format!("[^{label}]"))
            }
        };
    }
}

fn anchor(link: &Element, in_reference: bool) -> Option<Anchor> {
    let (_, target) = link.attr("href").filter(|_| link.tag() == "a")?.rsplit_once('#')?;
    let is = |attr: &str, role: &str, classes: &[&str]| {
        link.attr(attr).is_some()
            || link.attr("role") == Some(role)
            || link.classes().any(|class| classes.contains(&class))
    };
    let name: String = target.chars().filter(|c| !c.is_ascii_digit()).collect();
    match name.as_str() {
        "_ftn" | "_edn" | "ftnt" | "sdfootnotesym" | "sdendnotesym" => Some(Anchor::Reference),
        "_ftnref" | "_ednref" | "ftnt_ref" | "sdfootnoteanc" | "sdendnoteanc" => Some(Anchor::Label),
        _ if in_reference || is("data-footnote-ref", "doc-noteref", &["footnote-ref", "footnote"]) => {
            Some(Anchor::Reference)
        }
        _ if is("data-footnote-backref", "doc-backlink", &["footnote-back", "footnote-backref", "reversefootnote"]) => {
            Some(Anchor::Return)
        }
        _ => None,
    }
}

/// Makes paragraphs of a list of notes.
fn label_notes(list: &mut Element) {
    let start = list.attr("start").and_then(super::markers::decimal).unwrap_or(1);
    list.tag = "div".into();
    for (note, number) in list.elements_mut().filter(|note| note.tag() == "li").zip(start..) {
        note.tag = "div".into();
        let label = Dom::Text(format!("[^{number}]: "));
        let starts_with_paragraph = note.first().is_some_and(|first| first.tag() == "p");
        match note.children.iter_mut().find_map(Dom::element_mut).filter(|_| starts_with_paragraph) {
            Some(paragraph) => paragraph.children.insert(0, label),
            None => note.children.insert(0, label),
        }
    }
}
