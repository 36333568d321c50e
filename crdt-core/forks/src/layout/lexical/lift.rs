//! Reads Lexical's stored types as nodes.

use super::properties::{TYPE, lift_head, lift_marks, wrapper_mark};
use crate::items::{YChild, YElement};
use crate::layout::embedded::{Derived, Lifting, in_paragraphs};
use crate::layout::error::LayoutError;
use crate::layout::stored_type::{Form, StoredChild, StoredType};
use yfork_content::Marks;

/// `is_task` says that the element is in a list of tasks.
pub fn element(stored: &StoredType, is_task: bool) -> Result<YElement, LayoutError> {
    let (name, attrs) = lift_head(stored, is_task);
    let children = match stored.string(TYPE) {
        "list" => items(stored, name == "taskList")?,
        kind => {
            let mut lifting = Lifting::new(stored.id);
            content(stored, &Marks::new(), kind == "code", &mut lifting)?;
            match kind {
                "listitem" => item_blocks(stored, lifting.finish()),
                "tablecell" if stored.children.is_empty() => in_paragraphs(stored.id, Vec::new(), |_| true),
                _ => lifting.finish(),
            }
        }
    };
    Ok(YElement { id: stored.id, name, attrs, children })
}

pub fn is_list(element: &YElement) -> bool {
    matches!(element.name.as_str(), "bulletList" | "orderedList" | "taskList")
}

/// Whether an item only holds a list, which belongs under the item before it.
pub fn is_sublist_holder(item: &StoredType) -> bool {
    item.string(TYPE) == "listitem"
        && matches!(&item.children[..], [StoredChild::Type(it)] if it.string(TYPE) == "list")
}

fn item_blocks(item: &StoredType, children: Vec<YChild>) -> Vec<YChild> {
    let is_block = |inner: &YElement| is_list(inner) || inner.name == "paragraph";
    let starts_with_list = matches!(children.first(), Some(YChild::Element(first)) if is_list(first));
    let empty_line = if starts_with_list { in_paragraphs(item.id, Vec::new(), is_block) } else { Vec::new() };
    empty_line.into_iter().chain(in_paragraphs(item.id, children, is_block)).collect()
}

fn items(list: &StoredType, are_tasks: bool) -> Result<Vec<YChild>, LayoutError> {
    let mut items: Vec<YElement> = Vec::new();
    for item in list.types() {
        match items.last_mut().zip(item.types().next()).filter(|_| is_sublist_holder(item)) {
            Some((above, sublist)) => above.children.push(YChild::Element(element(sublist, false)?)),
            None => items.push(element(item, are_tasks)?),
        }
    }
    Ok(items.into_iter().map(YChild::Element).collect())
}

/// Code has no marks: its colours are nodes that the editor works out again.
fn content(stored: &StoredType, around: &Marks, is_code: bool, lifting: &mut Lifting) -> Result<(), LayoutError> {
    let mut marks = around.clone();
    for child in &stored.children {
        match child {
            StoredChild::Letters(run) => lifting.letters(run.start, &run.text, &marks)?,
            StoredChild::Type(inner) if inner.form == Form::Map => match inner.string(TYPE) {
                "linebreak" if is_code => lifting.letters(inner.id, "\n", &marks)?,
                "linebreak" => lifting.line_break(inner.id),
                _ if is_code => {}
                _ => marks = lift_marks(inner).into_iter().chain(around.clone()).collect(),
            },
            StoredChild::Type(inner) => match wrapper_mark(inner) {
                Some((key, value)) => {
                    let mut inside = around.clone();
                    inside.extend((!is_code).then(|| (key.to_owned(), value)));
                    lifting.begin_text(Derived::TextIn.of(inner.id));
                    content(inner, &inside, is_code, lifting)?;
                    lifting.begin_text(Derived::TextAfter.of(inner.id));
                }
                None => lifting.element(element(inner, false)?),
            },
        }
    }
    Ok(())
}
