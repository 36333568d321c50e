//! A lifted block as a script leaves it. What stays keeps its id, and the rest has [`NEW`].

use crate::items::{ItemId, ItemToken, SlotParent, TextRun, TextStep, YChild, YElement, YText, with_changes};
use crate::layout::script::{Embedding, Insertion, Script};
use crate::layout::stored_type::NEW;
use rustc_hash::{FxHashMap, FxHashSet};
use yfork_content::{Attrs, Marks};

/// A script, by the item that each part of it concerns.
pub struct ScriptByItem<'a> {
    texts: FxHashMap<ItemId, &'a [TextStep]>,
    attrs: FxHashMap<ItemId, &'a Attrs>,
    inserts: FxHashMap<ItemId, Vec<&'a Insertion>>,
    embeds: FxHashMap<ItemId, &'a Embedding>,
    deletes: FxHashSet<ItemId>,
}

impl<'a> ScriptByItem<'a> {
    pub fn of(script: &'a Script) -> Self {
        let mut inserts: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for insertion in &script.inserts {
            if let SlotParent::Item(parent) = insertion.parent {
                inserts.entry(parent).or_default().push(insertion);
            }
        }
        Self {
            texts: script.texts.iter().map(|(id, steps)| (*id, &steps[..])).collect(),
            attrs: script.attrs.iter().map(|(id, attrs)| (*id, attrs)).collect(),
            inserts,
            embeds: script.embeds.iter().map(|embedding| (embedding.text, embedding)).collect(),
            deletes: script.deletes.iter().copied().collect(),
        }
    }

    pub fn apply(&self, mut element: YElement) -> YElement {
        if let Some(changes) = self.attrs.get(&element.id) {
            element.attrs = with_changes(&element.attrs, changes);
        }
        let mut inserts = self.inserts.get(&element.id).into_iter().flatten().peekable();
        let old = std::mem::take(&mut element.children).into_iter().map(Some).chain([None]);
        for (child, index) in old.zip(0..) {
            while let Some(insertion) = inserts.next_if(|it| it.index <= index) {
                element.children.extend(insertion.tokens.iter().map(new_child));
            }
            if let Some(YChild::Text(text)) = &child
                && let Some(embedding) = self.embeds.get(&text.id)
            {
                element.children.extend(split(text, embedding));
                continue;
            }
            element.children.extend(child.filter(|it| !self.deletes.contains(&it.id())).map(|child| match child {
                YChild::Element(inner) => YChild::Element(self.apply(inner)),
                YChild::Text(text) => YChild::Text(match self.texts.get(&text.id) {
                    Some(steps) => YText { runs: steps.iter().filter_map(run_after).collect(), ..text },
                    None => text,
                }),
            }));
        }
        element
    }
}

fn split(text: &YText, Embedding { tail, tokens, .. }: &Embedding) -> Vec<YChild> {
    let pieces = text.runs.iter().flat_map(|run| run.cut_by(|id| (*tail..=run.last()).contains(&id)));
    let mut head = Vec::from_iter(pieces.map(|(run, _)| run));
    let rest = head.split_off(head.iter().position(|run| run.start == *tail).unwrap_or(head.len()));
    let [head, rest] = [head, rest].map(|runs| (!runs.is_empty()).then_some(YChild::Text(YText { id: text.id, runs })));
    head.into_iter().chain(tokens.iter().map(new_child)).chain(rest).collect()
}

fn run_after(step: &TextStep) -> Option<TextRun> {
    let (text, marks) = step.outcome()?;
    Some(TextRun { start: step.old_run().map_or(NEW, |run| run.start), text: text.to_owned(), marks: marks.clone() })
}

pub fn new_child(token: &ItemToken) -> YChild {
    if let ItemToken::Element { name, attrs, children } = token {
        let children = children.iter().map(new_child).collect();
        return YChild::Element(YElement { id: NEW, name: name.clone(), attrs: attrs.clone(), children });
    }
    let mut marks = Marks::new();
    let runs = token.children().iter().filter_map(|token| match token {
        ItemToken::Chars(text) => Some(TextRun { start: NEW, text: text.clone(), marks: marks.clone() }),
        ItemToken::Format(key, value) => {
            marks = with_changes(&marks, &Attrs::from_iter([(key.clone(), value.clone())]));
            None
        }
        ItemToken::Text(_) | ItemToken::Element { .. } => None,
    });
    YChild::Text(YText { id: NEW, runs: runs.collect() })
}
