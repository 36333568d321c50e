//! Turns nodes into Lexical's stored types.

use super::lift::{self, is_list, is_sublist_holder};
use super::properties::{DECORATOR, HEADER_STATE, WRAPPERS, lift_head, lower_head, lower_wrapper, wrapper_mark};
use super::runs::Runs;
use crate::items::{YChild, YElement};
use crate::layout::embedded::{Derived, InlinePart, Lowering, Wrapping, inlines, wrapped};
use crate::layout::stored_type::{Form, NEW, StoredType};
use serde_json::Value;
use yfork_content::Attrs;

/// What `__headerState` is for a cell that heads its row. One in the first row heads a column, and has 1.
const HEADS_ROW: u8 = 2;

pub fn element(element: &YElement, lowering: &mut Lowering) -> StoredType {
    // What an edit has not touched stays as it is, however it is stored.
    if let Some(old) = lowering.origins.stored(element.id).filter(|_| holds_text(element))
        && lift::element(old, false).is_ok_and(|lifted| lifted == *element)
    {
        return old.clone();
    }
    let mut stored = head(element, lowering);
    match element.name.as_str() {
        _ if stored.form != Form::Text => {}
        _ if is_list(element) => items(element, &mut stored, lowering),
        "table" => {
            for (index, row) in element.elements().enumerate() {
                let mut row = row.clone();
                for cell in row.children.iter_mut().filter(|_| index > 0) {
                    if let YChild::Element(cell @ YElement { id: NEW, .. }) = cell {
                        cell.attrs.entry(HEADER_STATE.to_owned()).or_insert(HEADS_ROW.into());
                    }
                }
                stored.push(self::element(&row, lowering));
            }
        }
        name => content(&element.children, name == "codeBlock", &mut stored, lowering),
    }
    stored
}

fn holds_text(element: &YElement) -> bool {
    element.children.iter().any(|child| matches!(child, YChild::Text(_)))
}

/// An element without its content.
fn head(element: &YElement, lowering: &Lowering) -> StoredType {
    let Some(old) = lowering.origins.stored(element.id) else {
        let is_described = lowering.schema.element_names().any(|name| name == element.name);
        let is_decorator = element.attrs.contains_key(DECORATOR)
            || (is_described && lowering.schema.is_leaf(&element.name))
            || lowering.schema.node(&element.name).is_some_and(|kind| kind.attrs.contains_key(DECORATOR));
        return lower_head(&element.name, &element.attrs, is_decorator && element.children.is_empty());
    };
    let (name, attrs) = lift_head(old, element.name == "taskItem");
    let is_decorator = old.form == Form::Element;
    old.changed(&lower_head(&name, &attrs, is_decorator), &lower_head(&element.name, &element.attrs, is_decorator))
}

/// A list under an item stands alone in an item of its own. Viewers do not number the items, so this does.
fn items(list: &YElement, stored: &mut StoredType, lowering: &mut Lowering) {
    let mut number = stored.attrs.get("__start").and_then(Value::as_i64).unwrap_or(1);
    let mut push = |mut item: StoredType| {
        item.attrs.insert("__value".to_owned(), number.into());
        number = number.saturating_add(i64::from(!is_sublist_holder(&item)));
        stored.push(item);
    };
    for (index, item) in list.elements().enumerate() {
        let (lists, lines): (Vec<_>, Vec<_>) = item.elements().partition(|inner| is_list(inner));
        let was_holder = lowering.origins.stored(item.id).is_some_and(is_sublist_holder);
        let has_no_line =
            was_holder && index == 0 && !lists.is_empty() && lines.iter().all(|it| it.children.is_empty());
        if !has_no_line {
            let id = if was_holder { NEW } else { item.id };
            let shell = YElement { id, name: item.name.clone(), attrs: item.attrs.clone(), children: Vec::new() };
            let mut own = head(&shell, lowering);
            for line in lines {
                if line.id == NEW || Derived::is_derived(line.id) {
                    // The item stands for its line, so it takes the line's alignment.
                    let format = lower_head(&line.name, &line.attrs, false).attrs.remove("__format");
                    own.attrs.extend(format.filter(|format| *format != 0).map(|it| ("__format".to_owned(), it)));
                    content(&line.children, false, &mut own, lowering);
                } else {
                    own.push(element(line, lowering));
                }
            }
            push(own);
        }
        for sublist in lists {
            let old = lowering.origins.around(sublist.id).next().filter(|holder| is_sublist_holder(holder));
            let mut holder = old.map_or_else(|| lower_head("listItem", &Attrs::new(), false), |it| it.head());
            holder.push(element(sublist, lowering));
            push(holder);
        }
    }
}

fn content(children: &[YChild], is_code: bool, stored: &mut StoredType, lowering: &mut Lowering) {
    wrap(&inlines(children, &lowering.origins), &WRAPPERS, is_code, stored, lowering);
}

/// Adds content to a type, inside an element for each of the marks `keys` that it has.
fn wrap(content: &[InlinePart], keys: &[&str], is_code: bool, stored: &mut StoredType, lowering: &mut Lowering) {
    let mut runs = Runs::new(stored, is_code);
    add(content, keys, &mut runs, lowering);
    runs.finish(&lowering.origins);
}

fn add(content: &[InlinePart], keys: &[&str], runs: &mut Runs, lowering: &mut Lowering) {
    let Some((&key, inner_keys)) = keys.split_first() else {
        for inline in content {
            match inline {
                InlinePart::Letters(run) => runs.letters(run, &lowering.origins),
                InlinePart::Element(inner) => runs.push(element(inner, lowering)),
            }
        }
        return;
    };
    let value_of = |stored: &StoredType| wrapper_mark(stored).filter(|mark| mark.0 == key).map(|mark| mark.1);
    for Wrapping { value, id, content } in wrapped(content, key, &lowering.origins, value_of) {
        let Some(value) = value else {
            add(content, inner_keys, runs, lowering);
            continue;
        };
        let mut wrapper = lower_wrapper(key, &value);
        if let Some((old, was)) = lowering.origins.stored(id).and_then(|old| Some((old, value_of(old)?))) {
            wrapper = old.changed(&lower_wrapper(key, &was), &wrapper);
        }
        wrap(content, inner_keys, false, &mut wrapper, lowering);
        runs.push(wrapper);
    }
}
