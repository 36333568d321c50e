//! Turns the plan of a block's own content into the writes that carry it out.

use crate::change::{ChildPlan, ElementPlan};
use crate::items::{ItemToken, SlotParent, YElement};
use crate::layout::{Insertion, Script, give_ids, renew_ids};
use rand::Rng;
use yfork_content::{Child, Node, Schema};

/// Adds what a plan changes inside its element, which keeps its type.
pub fn add_edits(script: &mut Script, plan: ElementPlan, schema: &Schema, rng: &mut impl Rng) {
    let parent = SlotParent::Item(plan.element.id);
    script.attrs.extend(plan.patch.reshape.as_ref().map(|(reshape, _)| (plan.element.id, reshape.attrs.clone())));
    let mut index = 0;
    for child in plan.children {
        let is_old = !matches!(child, ChildPlan::Insert(..));
        match child {
            ChildPlan::Keep(_) => {}
            ChildPlan::Strike(element, _) => delete(script, element),
            ChildPlan::EditText(text, steps) => script.texts.push((text, steps.into_iter().map(|it| it.0).collect())),
            ChildPlan::Insert(mut children, _) => {
                for child in &mut children {
                    if let Child::Element(node) = child {
                        renew_ids(node, schema, rng);
                    }
                }
                script.inserts.push(Insertion {
                    parent: parent.clone(),
                    index,
                    tokens: ItemToken::sequence(&children),
                });
            }
            // Yjs cannot rename an element.
            ChildPlan::Edit(inner) if inner.patch.retype().is_some() => {
                let mut copy = inner.result();
                give_ids(&mut copy, schema, rng);
                delete(script, inner.element);
                script.inserts.push(Insertion {
                    parent: parent.clone(),
                    index,
                    tokens: vec![ItemToken::element(&copy)],
                });
            }
            ChildPlan::Edit(inner) => add_edits(script, inner, schema, rng),
        }
        index += u32::from(is_old);
    }
}

fn delete(script: &mut Script, element: &YElement) {
    script.deletes.push(element.id);
    script.deleted_text += text_bytes(element);
}

pub fn text_bytes(element: &YElement) -> usize {
    element.texts().iter().flat_map(|text| &text.runs).map(|run| run.text.len()).sum()
}

pub fn node_text_bytes(node: &Node) -> usize {
    let bytes = |child: &Child| match child {
        Child::Element(inner) => node_text_bytes(inner),
        Child::Text(span) => span.text.len(),
    };
    node.children.iter().map(bytes).sum()
}
