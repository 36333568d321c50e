//! Reads Slate's stored elements as nodes.

use super::properties::{TYPE, lift_attrs, lift_marks, link_mark, node_of};
use crate::items::{YElement, units};
use crate::layout::embedded::{Derived, Lifting, in_paragraphs};
use crate::layout::error::LayoutError;
use crate::layout::stored_type::{StoredChild, StoredType};
use yfork_content::Marks;
use yfork_content::editor::slate::{CODE_LINE, known_type};

pub fn element(stored: &StoredType) -> Result<YElement, LayoutError> {
    let (name, mut lifting) = (node_of(stored), Lifting::new(stored.id));
    if name == "codeBlock" && has_lines(stored) {
        lines(stored, &mut lifting)?;
    } else {
        content(stored, &Marks::new(), name == "codeBlock", &mut lifting)?;
    }
    let mut children = lifting.finish();
    if is_container(name) && is_bare(stored) {
        children = in_paragraphs(stored.id, children, |_| false);
    }
    Ok(YElement { id: stored.id, name: name.to_owned(), attrs: lift_attrs(stored), children })
}

/// Whether a node holds blocks, though some apps put text straight into its element.
pub fn is_container(node: &str) -> bool {
    matches!(node, "listItem" | "tableCell" | "tableHeader" | "blockquote")
}

/// Whether an element holds text and inline elements, or nothing.
pub fn is_bare(stored: &StoredType) -> bool {
    let is_inline = |child: &StoredChild| match child {
        StoredChild::Letters(_) => true,
        StoredChild::Type(inner) => node_of(inner) == "link" || inner.string(TYPE) == "mention",
    };
    stored.children.is_empty() || stored.children.iter().any(is_inline)
}

/// Whether a code block holds an element for each line.
pub fn has_lines(code: &StoredType) -> bool {
    let is_line = |line: &StoredType| known_type(line.string(TYPE)).is_some_and(|it| it.node == CODE_LINE);
    !code.children.is_empty() && code.children.iter().all(|it| matches!(it, StoredChild::Type(line) if is_line(line)))
}

/// Each line's element stands for the line break after it.
fn lines(code: &StoredType, lifting: &mut Lifting) -> Result<(), LayoutError> {
    for (index, line) in code.types().enumerate() {
        lifting.begin_text(Derived::TextIn.of(line.id));
        content(line, &Marks::new(), true, lifting)?;
        if index + 1 < code.children.len() {
            lifting.begin_text(Derived::LineEnd.of(line.id));
            lifting.letters(line.id, "\n", &Marks::new())?;
        }
    }
    Ok(())
}

fn content(stored: &StoredType, around: &Marks, is_code: bool, lifting: &mut Lifting) -> Result<(), LayoutError> {
    for child in &stored.children {
        match child {
            StoredChild::Letters(run) if is_code => lifting.letters(run.start, &run.text, &Marks::new())?,
            StoredChild::Letters(run) => {
                let (mut at, marks) = (run.start, lift_marks(&run.marks).into_iter().chain(around.clone()).collect());
                for (index, line) in run.text.split('\n').enumerate() {
                    if index > 0 {
                        lifting.line_break(at);
                        at = at.plus(1);
                    }
                    lifting.letters(at, line, &marks)?;
                    at = at.plus(units(line));
                }
            }
            StoredChild::Type(inner) => match link_mark(inner) {
                Some(link) => {
                    lifting.begin_text(Derived::TextIn.of(inner.id));
                    content(inner, &Marks::from_iter([("link".to_owned(), link)]), is_code, lifting)?;
                    lifting.begin_text(Derived::TextAfter.of(inner.id));
                }
                None => lifting.element(element(inner)?),
            },
        }
    }
    Ok(())
}
