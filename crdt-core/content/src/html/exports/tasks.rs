//! To-dos as Markdown, Notion, Confluence and Google Docs write them. Each becomes an `<li data-checked>`.

use crate::html::dom::Element;

pub(super) fn simplify(parent: &mut Element) {
    let is_confluence = parent.has_class("inline-task-list");
    for item in parent.elements_mut().filter(|item| item.tag() == "li") {
        let checkbox = item.take_leading(&|inner| {
            inner.checkbox().is_some() || inner.attr("aria-roledescription") == Some("checkbox")
        });
        let of_item = || match item.attr("aria-checked") {
            Some(state) => Some(state == "true"),
            None => (is_confluence || item.attr("data-inline-task-id").is_some()).then(|| item.has_class("checked")),
        };
        let Some(checked) = of_item().or(checkbox.and_then(|checkbox| checkbox.checkbox())) else { continue };
        if item.attr("data-checked").is_none() {
            item.set_attr("data-checked", if checked { "true" } else { "false" });
        }
        // Notion strikes the words only to show the state.
        for words in item.elements_mut().filter(|words| words.has_class("to-do-children-checked")) {
            words.style.take();
        }
    }
}
