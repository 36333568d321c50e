//! Suggests a person's own words in place of the text that they have selected.

use super::call::{CallProgress, Operator};
use super::input::Operation;
use super::splice::FlatText;
use super::writer::WriteOptions;
use crate::change::apply;
use crate::error::OperationError;
use crate::fork::{BlockRead, OpenFork, Passage, public_id};
use crate::items::{Atom, ItemId, YElement};
use crate::preview::Preview;
use crate::shared::Blocks;
use rustc_hash::FxHashSet;
use yfork_content::{Child, Format, Node, Schema, write_block};

/// A mark that no schema has. It keeps track of the selected characters while earlier changes are laid over them.
const CHOSEN: &str = "\0chosen";

/// The new text goes where the selection begins. Later blocks that are selected whole are deleted.
pub fn replace_passages(
    passages: &[Passage],
    mut text: &str,
    fork: &mut OpenFork,
    blocks: &Blocks,
    options: WriteOptions,
) -> Result<(), OperationError> {
    let options = WriteOptions { base: Some(blocks.now()), format: Format::Json, ..options };
    for (passage, number) in passages.iter().zip(0..) {
        let (id, now) = (blocks.id_of(passage.block), blocks.now());
        // The person sees the block as it is now, whatever earlier reads showed.
        let states = fork.reads.states(&id).len();
        if states > 0 {
            fork.reads.note_state(&id, states, BlockRead { since: now, at: Some(now), block: passage.block });
        }
        let (id, text) = (public_id(&id), std::mem::take(&mut text));
        let is_whole = passage.chosen.len() == passage.characters.len();
        let operation = if number > 0 && is_whole && blocks.first_child(Some(passage.block)).is_none() {
            Operation::Delete { id }
        } else {
            let content = rewritten(passage, text, Preview { blocks, fork })?;
            Operation::Update { id, block: write_block(&content, fork.schema.get(), Format::Json) }
        };
        let options = WriteOptions { seed: options.seed.wrapping_add(number << 32), ..options };
        blocks.apply(operation, fork, options, &mut CallProgress::default())?;
    }
    Ok(())
}

/// The passage's block as the fork reads it, with `text` in place of the chosen characters.
fn rewritten(passage: &Passage, text: &str, preview: Preview) -> Result<Node, OperationError> {
    let chosen = FxHashSet::from_iter(passage.items());
    let mut node = with_chosen_marked(&preview.blocks.read_items(passage.block)?, &chosen);
    let earlier = preview.fork.suggestions.targeting(passage.block).map(|it| preview.planned(it));
    if let Some(rewrite) = earlier.as_ref().and_then(|planned| planned.plan.rewrite.as_ref()) {
        node = apply(&node, &rewrite.patch);
    }
    if replace_marked(&mut node, &mut Some(text), preview.schema()) < chosen.len() {
        return Err(OperationError::already_changed());
    }
    Ok(node)
}

fn with_chosen_marked(element: &YElement, chosen: &FxHashSet<ItemId>) -> Node {
    let mut node = element.shell();
    for atom in element.atoms() {
        match atom {
            Atom::Element(inner) => node.push(Child::Element(with_chosen_marked(inner, chosen))),
            Atom::Char { id, value, marks } if chosen.contains(&id) => {
                let mut marks = marks.clone();
                marks.insert(CHOSEN.into(), true.into());
                node.push_text(value.encode_utf8(&mut [0; 4]), &marks);
            }
            Atom::Char { .. } => atom.copy_to(&mut node),
        }
    }
    node
}

/// Puts `text` in place of the first marked stretch, and removes the others. Gives how many characters were marked.
fn replace_marked(node: &mut Node, text: &mut Option<&str>, schema: &Schema) -> usize {
    let is_marked = |child: &Child| matches!(child, Child::Text(span) if span.marks.get(CHOSEN).is_some());
    let (mut children, mut count) = (std::mem::take(&mut node.children).into_iter().peekable(), 0);
    while children.peek().is_some() {
        let mut stretch = Node { name: node.name.clone(), ..Node::default() };
        while let Some(Child::Text(mut span)) = children.next_if(is_marked) {
            span.marks.remove(CHOSEN);
            count += span.text.chars().count();
            stretch.push(Child::Text(span));
        }
        if !stretch.children.is_empty() {
            let flat = FlatText::searchable(&stretch, schema);
            flat.splice(&mut stretch, [(0..flat.text.len(), text.take().unwrap_or_default())], schema);
        }
        for mut child in stretch.children.into_iter().chain(children.next()) {
            if let Child::Element(inner) = &mut child {
                count += replace_marked(inner, text, schema);
            }
            node.push(child);
        }
    }
    count
}
