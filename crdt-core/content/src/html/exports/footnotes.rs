//! Footnotes as Word, Google Docs, LibreOffice, GitHub and Pandoc write them.
//!
//! Their links lead nowhere in an editor, so they become the text that Markdown has: `[^1]`, and `[^1]: The note`.

use crate::html::dom::{Dom, Element};
use crate::tally::Tally;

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
        let Some(anchor) = anchor(element) else { continue };
        let text = element.text();
        let label = text.trim().trim_matches(['[', ']']);
        *child = match anchor {
            // A link in words is no note's number.
            _ if label.is_empty() || label.contains(char::is_whitespace) => continue,
            Anchor::Label => Dom::Text(format!("[^{label}]: ")),
            Anchor::Reference => {
                tally.lose("footnote (kept as text)");
                Dom::Text(format!("[^{label}]"))
            }
        };
    }
}

enum Anchor {
    /// Leads from the text to its note.
    Reference,
    /// Starts a note with its number.
    Label,
}

/// What a link, or a `<sup>` around one, is to a footnote.
fn anchor(element: &Element) -> Option<Anchor> {
    let link = if element.tag() == "sup" { element.only()? } else { element };
    let (_, target) = link.attr("href").filter(|_| link.tag() == "a")?.rsplit_once('#')?;
    if link.attr("data-footnote-ref").is_some() || link.attr("role") == Some("doc-noteref") {
        return Some(Anchor::Reference);
    }
    // Exports name both ends. A link that is already in a document has no name, and must read back as a link.
    link.attr("name").or(link.attr("id")).or(element.attr("id"))?;
    match target.replace(|c: char| c.is_ascii_digit(), "").as_str() {
        "_ftn" | "_edn" | "ftnt" | "sdfootnotesym" | "sdendnotesym" => Some(Anchor::Reference),
        "_ftnref" | "_ednref" | "ftnt_ref" | "sdfootnoteanc" | "sdendnoteanc" => Some(Anchor::Label),
        _ => link
            .classes()
            .chain(element.classes())
            .any(|class| matches!(class, "footnote-ref" | "footnote"))
            .then_some(Anchor::Reference),
    }
}

/// Removes the arrows that lead from a note back to the text.
fn remove_return_links(note: &mut Element) {
    let leads_back = |link: &Element| {
        let is_named = link.attr("data-footnote-backref").is_some()
            || link.attr("role") == Some("doc-backlink")
            || link.classes().any(|class| matches!(class, "footnote-back" | "footnote-backref" | "reversefootnote"));
        is_named && !link.text().contains(char::is_alphabetic)
    };
    note.children.retain(|child| !child.element().is_some_and(leads_back));
    note.elements_mut().for_each(remove_return_links);
}

/// Makes paragraphs of a list of notes.
fn label_notes(list: &mut Element) {
    let start = list.attr("start").and_then(super::markers::decimal).unwrap_or(1);
    list.tag = "div".into();
    remove_return_links(list);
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
