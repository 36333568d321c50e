//! Tells from an accept's script where it may make copies, so that only those blocks are compared afterwards.
//!
//! An accept keeps an item only for the words that it stood for, which an editor does not. So all that an accept copies
//! is text that it both deletes and writes.

use crate::items::{TextStep, is_letter};
use crate::layout::{Script, is_xml};
use rustc_hash::FxHashSet;
use std::collections::HashSet;
use yfork_content::Editor;
use yrs::BranchID;

/// Those of the types that a script touches which may lose text to a copy, or gain one.
pub fn copying_types(script: &Script, touched: &[BranchID], editor: Editor) -> Vec<BranchID> {
    // The other layouts copy text that the script keeps, as when it becomes a link.
    if !is_xml(editor) {
        return touched.to_vec();
    }
    let deletes_elements = !script.deletes.is_empty();
    let writes_elements = script.inserts.iter().any(|insertion| !insertion.tokens.is_empty());
    let edits = Vec::from_iter(script.texts.iter().map(|(text, steps)| (*text, struck_and_written(steps))));
    let all_struck = HashSet::<&str>::from_iter(edits.iter().flat_map(|(_, (struck, _))| words(struck)));
    let all_written = HashSet::<&str>::from_iter(edits.iter().flat_map(|(_, (_, written))| words(written)));
    let may_copy = |(struck, written): &(String, String)| {
        (writes_elements && !struck.is_empty())
            || (deletes_elements && !written.is_empty())
            || words(struck).any(|word| all_written.contains(word))
            || words(written).any(|word| all_struck.contains(word))
    };
    let idle = FxHashSet::from_iter(edits.iter().filter(|(_, edit)| !may_copy(edit)).map(|(text, _)| *text));
    if idle.len() == edits.len() && !(deletes_elements && writes_elements) {
        return Vec::new();
    }
    let is_idle = |branch: &BranchID| matches!(branch, BranchID::Nested(id) if idle.contains(&(*id).into()));
    touched.iter().filter(|branch| !is_idle(branch)).cloned().collect()
}

/// What the steps of one text delete and what they insert, with a space between two places.
fn struck_and_written(steps: &[TextStep]) -> (String, String) {
    let (mut struck, mut written) = (String::new(), String::new());
    for step in steps {
        match step {
            TextStep::Strike(run) => struck += &run.text,
            TextStep::Insert(span) => written += &span.text,
            TextStep::Keep(_) | TextStep::Restyle(..) => {
                [&mut struck, &mut written].into_iter().filter(|it| !it.is_empty()).for_each(|it| it.push(' '));
            }
        }
    }
    (struck, written)
}

/// A character that is no letter, such as a comma or an ideograph, counts as a word.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let first = text.chars().next()?;
        let letters = text.find(|value| !is_letter(value)).unwrap_or(text.len());
        let word;
        (word, text) = text.split_at(letters.max(first.len_utf8()));
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::items::{ItemId, TextRun};
    use yfork_content::{Marks, Span};

    /// The numbers of the texts that may copy. In each, `|` parts the steps, and `-` and `+` begin those that change.
    fn copying(texts: &[&str], deletes_an_element: bool) -> Vec<usize> {
        let id = |number: usize| ItemId { client: 1, clock: number as u32 };
        let step = |step: &str| {
            let run = |text: &str| TextRun { start: ItemId::default(), text: text.into(), marks: Marks::new() };
            match step.split_at(1) {
                ("-", text) => TextStep::Strike(run(text)),
                ("+", text) => TextStep::Insert(Span { text: text.into(), marks: Marks::new() }),
                _ => TextStep::Keep(run(step)),
            }
        };
        let texts = Vec::from_iter(texts.iter().zip(0..).map(|(it, at)| (id(at), it.split('|').map(step).collect())));
        let touched = Vec::from_iter(texts.iter().map(|(id, _)| BranchID::Nested((*id).into())));
        let script = Script { texts, deletes: Vec::from_iter(deletes_an_element.then(|| id(99))), ..Script::default() };
        let copying = copying_types(&script, &touched, Editor::Tiptap);
        (0..touched.len()).filter(|at| copying.contains(&touched[*at])).collect()
    }

    #[test]
    fn a_text_is_compared_only_if_it_loses_what_is_written_or_gains_what_is_deleted() {
        assert_eq!(copying(&["a |-ferry|+barge| b", "-ferry|+barge"], false), [0; 0]);
        assert_eq!(copying(&["a |-fer|-ry", "-teh|+the", "b |+the ferry"], false), [0, 2]);
        assert_eq!(copying(&["-one|x|-two", "+onetwo"], false), [0; 0]);
        assert_eq!(copying(&["-我们明天", "a|+明天去"], false), [0, 1]);
        assert_eq!(copying(&["a|-b", "c|+d"], true), [1]);
    }
}
