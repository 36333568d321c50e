//! Formulas as KaTeX, MathJax, Wikipedia, GitHub, Pandoc and Tiptap write them, often two or three times over.
//!
//! Each becomes one empty `<math>` with its TeX in `alttext`.

use super::mathml;
use crate::html::dom::{Dom, Element};
use crate::tally::Tally;

pub(super) fn simplify(parent: &mut Element, tally: &mut Tally) {
    // MathJax 2 keeps the source in a script, after its renderings.
    let mut before_source = false;
    for child in parent.children.iter_mut().rev().filter(|child| !child.is_blank()) {
        let follows = std::mem::take(&mut before_source);
        let Dom::Element(element) = child else { continue };
        if follows && element.classes().any(|class| class.starts_with("MathJax") || class == "MJXc-display") {
            before_source = true;
            *child = Dom::Text(String::new());
        } else if element.tag() == "mjx-c" && element.children.is_empty() {
            // In a formula with no source, MathJax names each character by its code in a class.
            let code = element.classes().find_map(|class| u32::from_str_radix(class.strip_prefix("mjx-c")?, 16).ok());
            *child = Dom::Text(code.and_then(char::from_u32).into_iter().collect());
        } else if let Some((tex, is_block)) = formula(element, tally) {
            before_source = element.tag() == "script";
            *element = Element::new("math", Vec::new());
            element.set_attr("alttext", tex.trim());
            element.set_attr("display", if is_block { "block" } else { "inline" });
        }
    }
}

/// The TeX of the formula that `element` is, and whether it stands on a line of its own.
fn formula(element: &Element, tally: &mut Tally) -> Option<(String, bool)> {
    let is_math = |inner: &Element| matches!(inner.tag(), "math" | "m:math" | "mml:math");
    if element.attrs.is_empty() && !is_math(element) && element.tag() != "mjx-container" {
        return None;
    }
    if element.tag() == "script" {
        let mode = element.attr("type")?.strip_prefix("math/tex")?;
        return Some((element.text(), mode.contains("display")));
    }
    if let Some(kind @ ("inline-math" | "block-math")) = element.attr("data-type") {
        return Some((element.attr("data-latex")?.to_owned(), kind == "block-math"));
    }
    if let Some(tex) = element.attr("data-math").filter(|_| element.classes().any(|class| class.starts_with("math"))) {
        return Some((tex.to_owned(), element.tag() == "div"));
    }
    let holds_source =
        |class: &str| matches!(class, "math" | "math-tex" | "arithmatex" | "js-inline-math" | "js-display-math");
    if element.classes().any(holds_source) && element.elements().next().is_none() {
        return between_delimiters(element.text().trim());
    }
    let is_rendering = |class: &str| {
        matches!(class, "katex" | "katex-display" | "mwe-math-element" | "notion-text-equation-token")
            || class.starts_with("MathJax") && class != "MathJax_Preview"
    };
    if !is_math(element) && element.tag() != "mjx-container" && !element.classes().any(is_rendering) {
        return None;
    }
    let is_block = element.has_class("katex-display") || element.attr("display") == Some("true");
    if let Some(math) = element.find(&is_math) {
        return Some((mathml::tex(math), is_block || math.attr("display") == Some("block")));
    }
    let stated = element.find(&|inner| inner.attr("data-latex").is_some()).and_then(|inner| inner.attr("data-latex"));
    let stated = stated.or_else(|| element.attr("aria-label").filter(|_| element.tag() == "mjx-container"));
    if stated.is_none() && (element.tag() == "mjx-container" || element.has_class("katex")) {
        tally.lose("formula with no source (kept any text)");
    }
    Some((stated?.to_owned(), is_block))
}

fn between_delimiters(text: &str) -> Option<(String, bool)> {
    let delimiters =
        [("$$", "$$", true), ("\\[", "\\]", true), ("$`", "`$", false), ("$", "$", false), ("\\(", "\\)", false)];
    delimiters
        .into_iter()
        .find_map(|(open, close, is_block)| Some((text.strip_prefix(open)?.strip_suffix(close)?.to_owned(), is_block)))
}
