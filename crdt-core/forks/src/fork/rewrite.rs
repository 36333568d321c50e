//! Proposes new content for one block: a shared one, one that a suggestion places, or the filler.

use super::OperationError;
use super::diff::{Differ, Patch};
use super::edit::Writer;
use super::ids::Target;
use super::known::Known;
use super::merge::apply;
use super::nodes::{join, split, text_of};
use super::suggestion::{Anchor, Change, Update};
use crate::ydoc::tree::Element;
use crate::ydoc::{ItemId, complete};
use std::collections::HashSet;
use yfork_content::{Format, Node, Schema};

/// A block's own content as the writer wants it, with what the writer left unstated.
struct Proposal {
    node: Node,
    /// Whether it differs from what the writer saw.
    differs: bool,
    /// What leads to it from there, if that is known.
    patch: Option<Patch>,
}

impl Writer<'_, '_> {
    /// Proposes `own` as a block's own content, and `nested` as blocks under it. Gives what the block's id now names.
    pub fn rewrite(
        &mut self,
        Known { target, seen, base }: Known,
        own: &Node,
        nested: Vec<Node>,
        format: Format,
        partial: bool,
    ) -> Result<Target, OperationError> {
        let proposal = propose(Differ { schema: self.fork.schema(), format, partial }, &seen, own)?;
        match (target, base) {
            (Target::Shared { id, item, mark }, Some(base)) => {
                self.rewrite_shared(&id, base, proposal, partial);
                self.add_nested(item, nested);
                Ok(Target::Shared { id, item, mark })
            }
            (target, _) if !proposal.differs && nested.is_empty() => Ok(target),
            (Target::Placed(suggestion), _) => {
                self.rewrite_placed(&suggestion, proposal.node, nested).map(Target::Placed)
            }
            (Target::Filler(id), _) => {
                let place = self.fork.place_last(Anchor::End(None));
                Ok(Target::Placed(self.suggest_add(Some(id), join(proposal.node, nested), place)))
            }
            (target, _) => Ok(target),
        }
    }

    fn rewrite_shared(&mut self, id: &str, base: Element, proposal: Proposal, partial: bool) {
        let earlier = self.fork.state.ledger.targeting(base.id).map(|it| (it.id.clone(), it.change.origin().is_some()));
        // Under an earlier suggestion, the writer saw something other than the base.
        let update = Update::new(base, proposal.node, proposal.patch.filter(|_| earlier.is_none()));
        if proposal.differs && !update.patch(self.fork.schema()).is_empty() {
            self.suggest(id.to_owned(), Change::Update(update));
        } else if let Some((earlier, takes_away)) = earlier
            && !partial
            && (proposal.differs || takes_away)
        {
            // Writing a block as it is in the shared document takes back what was suggested for it.
            self.fork.state.ledger.remove(&earlier, None);
        }
    }

    /// The block keeps what is nested in it, unless `nested` names other blocks. Gives the new suggestion.
    fn rewrite_placed(&mut self, suggestion: &str, own: Node, nested: Vec<Node>) -> Result<String, OperationError> {
        let (block, mut change) = self.placed(suggestion)?;
        if let Some((node, _)) = change.placed_mut() {
            let nested = if nested.is_empty() { split(std::mem::take(node)).1 } else { nested };
            *node = join(own, nested);
            complete(node, self.fork.schema(), &mut self.rng);
        }
        Ok(self.suggest(block, change))
    }

    /// Adds those blocks that a block does not have as children already.
    fn add_nested(&mut self, parent: ItemId, nested: Vec<Node>) {
        let Some(block) = self.fork.blocks.get(parent).filter(|_| !nested.is_empty()) else { return };
        let own_text = |node: &Node| text_of(&split(node.clone()).0);
        let present: HashSet<String> = self.fork.previewed_children(&block).iter().map(own_text).collect();
        for node in nested.into_iter().filter(|node| !present.contains(&own_text(node))) {
            let place = self.fork.place_last(Anchor::End(Some(parent)));
            self.suggest_add(None, node, place);
        }
    }
}

fn propose(differ: Differ, seen: &Node, written: &Node) -> Result<Proposal, OperationError> {
    let patch = differ.diff(seen, written);
    let mut node = apply(seen, &patch);
    let differs = !patch.is_empty();
    let was_amended = differs && share_column_widths(&mut node, differ.schema);
    differ.schema.check(&node).map_err(|error| OperationError::Unsupported(error.to_string()))?;
    Ok(Proposal { node, differs, patch: (!was_amended).then_some(patch) })
}

/// Gives new cells the width of their column, which the editor would otherwise write. Says whether any changed.
fn share_column_widths(node: &mut Node, schema: &Schema) -> bool {
    if node.name != "table" {
        return node.elements_mut().fold(false, |changed, child| share_column_widths(child, schema) | changed);
    }
    let before = node.clone();
    schema.fill_defaults(node);
    before != *node
}
