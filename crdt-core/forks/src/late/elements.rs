//! Plans the writes that put late elements back: an image, a mention, a line break or a new item, and the text that came with them.

use super::gather::LateText;
use super::rewrite::as_own_blocks;
use super::rewritten::Rewritten;
use crate::items::{Atom, ItemId, ItemToken, SlotParent, TextRun, YChild};
use crate::layout::{Embedding, Insertion, Script, StoredChild, is_xml};
use crate::shared::Blocks;
use rand::Rng;
use yfork_content::{Child, Node, Schema};
use yrs::{Assoc, BranchID, StickyIndex};

/// As [`rewrite`](super::rewrite()) does for text. None if the editor would not keep them.
pub fn rewrite_elements(
    late: &LateText,
    after: Option<ItemId>,
    blocks: &Blocks,
    schema: &Schema,
    rng: &mut impl Rng,
) -> Option<Rewritten> {
    let (children, mut schema) = (nodes(&late.children), schema.clone());
    let beside = [(late.left, true), (late.right, false)];
    let beside =
        beside.into_iter().find_map(|(id, is_left)| beside_copy(late, &children, (id?, is_left), blocks, &mut schema));
    beside.or_else(|| {
        let (mut own, full) = (Vec::new(), Schema::full(schema.editor()));
        add_blocks(&children, &mut schema, &full, &mut own)?;
        (!own.is_empty()).then(|| as_own_blocks(late, own, after, blocks, &schema, rng))
    })
}

/// Late content in Lexical or Slate as the layout reads it, where a link is a mark and a line break an element.
///
/// None if its plain text says all, or if its elements are still in the document.
pub fn lifted(late: &LateText, blocks: &Blocks, schema: &Schema) -> Option<LateText> {
    let types = late.embedded.iter().filter(|child| matches!(child, StoredChild::Type(_)));
    let mut types = types.map(|child| BranchID::Nested(child.first().into())).peekable();
    let follows_element = late.left.is_some_and(|left| {
        let caret = blocks.caret(&StickyIndex::from_id(left.into(), Assoc::After));
        caret.and_then(|caret| blocks.read_items(caret.block).ok()).is_some_and(|block| block.element(left).is_some())
    });
    if (types.peek().is_none() && !follows_element) || types.any(|branch| blocks.touch(&branch).is_some()) {
        return None;
    }
    let paragraph = blocks.layout.lift_inline(late.embedded.clone())?;
    if !blocks.allows(None, &paragraph.to_node(), schema) {
        return None;
    }
    Some(if follows_element || paragraph.elements().next().is_some() {
        LateText { runs: Vec::new(), children: paragraph.children, ..late.clone() }
    } else {
        let runs = paragraph.texts().into_iter().flat_map(|text| text.runs.clone()).collect();
        LateText { runs, children: Vec::new(), ..late.clone() }
    })
}

fn nodes(children: &[YChild]) -> Vec<Child> {
    let mut holder = Node::default();
    children.iter().for_each(|child| child.copy_to(&mut holder));
    holder.children
}

/// Puts inline content beside the text or the inline element that a copy is, or is in.
fn beside_copy(
    late: &LateText,
    children: &[Child],
    (id, is_left): (ItemId, bool),
    blocks: &Blocks,
    schema: &mut Schema,
) -> Option<Rewritten> {
    let caret = blocks.caret(&StickyIndex::from_id(id.into(), Assoc::After))?;
    let block = blocks.read_items(caret.block).ok()?;
    let neighbour = if caret.is_in_text && block.element(id).is_none() { caret.holder } else { id };
    let (parent, index) = block.way_to(neighbour)?.pop()?;
    let is_embedded = !is_xml(schema.editor());
    // Between the letters of a text, which only XML has to end for an element.
    let letters = match &parent.children[index] {
        YChild::Text(text) if is_embedded => Vec::from_iter(text.runs.iter().flat_map(TextRun::atoms)),
        _ => Vec::new(),
    };
    let at = letters.iter().position(|atom| atom.has_unit(id));
    let tail = at.and_then(|at| letters.get(at + usize::from(is_left))).map(Atom::id);
    let index = index + usize::from(is_left);
    paragraph(children, schema)?;
    let (before, after) = parent.children.split_at(index);
    schema
        .check(&Node { children: [nodes(before), children.to_vec(), nodes(after)].concat(), ..parent.shell() })
        .ok()?;
    let tokens = ItemToken::sequence(children);
    let (stores_texts, mut script) = (!is_embedded && tokens.len() == late.children.len(), Script::default());
    match tail {
        Some(tail) => script.embeds.push(Embedding { text: neighbour, tail, tokens }),
        None => script.inserts.push(Insertion { parent: SlotParent::Item(parent.id), index: index as u32, tokens }),
    }
    Some(Rewritten { script, parent: Some(parent.id), stores_texts, ..Rewritten::default() })
}

/// A block that holds inline content. The schema learns from it, since a person's editor has written it.
fn paragraph(children: &[Child], schema: &mut Schema) -> Option<Node> {
    let block = schema.block(Node { children: children.to_vec(), ..schema.empty_block().content().clone() });
    schema.learn(&block);
    schema.check(&block).is_ok().then_some(block)
}

/// What cannot stand by itself, such as an item without its list, gives the blocks inside it.
fn add_blocks(children: &[Child], schema: &mut Schema, full: &Schema, blocks: &mut Vec<Node>) -> Option<()> {
    let known = schema.clone();
    let judge = |node: &Node| if known.has(&node.name) { &known } else { full };
    let is_inline = |child: &Child| match child {
        Child::Element(node) if judge(node).has(&node.name) => judge(node).is_inline(&node.name),
        Child::Element(node) => node.children.is_empty(),
        Child::Text(_) => true,
    };
    for stretch in children.chunk_by(|a, b| is_inline(a) && is_inline(b)) {
        match &stretch[0] {
            Child::Element(node) if !is_inline(&stretch[0]) => {
                let is_blank = node.children.is_empty() && judge(node).is_textblock(&node.name);
                let block = (!is_blank && judge(node).is_block_content(&node.name)).then(|| schema.block(node.clone()));
                block.iter().for_each(|block| schema.learn(block));
                match block.filter(|block| schema.check(block).is_ok()) {
                    Some(block) => blocks.push(block),
                    None => add_blocks(&node.children, schema, full, blocks)?,
                }
            }
            _ => blocks.push(paragraph(stretch, schema)?),
        }
    }
    Some(())
}
