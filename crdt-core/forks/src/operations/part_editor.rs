//! Reads what an operation writes for a part of a block, and applies it there.

use super::edited_block::{EditedBlock, Wording};
use super::input::Position;
use super::replace;
use crate::error::OperationError;
use crate::parts::{PartIndex, ROOT};
use yfork_content::{Dropped, Node, PartPlace, fit_parts, read_parts, write_part};

pub struct PartEditor<'a> {
    /// Of several sources, only the last can be partial.
    pub wording: Wording,
    /// Gets what the whole sources lose.
    pub dropped: &'a mut Vec<Dropped>,
}

fn parent_name(block: &EditedBlock, part: PartIndex) -> &str {
    block.tree.name(block.tree.parent(part).unwrap_or(ROOT))
}

impl PartEditor<'_> {
    pub fn update(&mut self, block: &mut EditedBlock, part: PartIndex, source: &str) -> Result<(), OperationError> {
        block.named.require_read()?;
        let nodes = self.parse(block, part, source, true, self.wording.partial)?;
        block.rewrite_as(part, nodes, self.wording)
    }

    pub fn add(
        &mut self,
        block: &mut EditedBlock,
        beside: PartIndex,
        side: Position,
        sources: &[String],
    ) -> Result<(), OperationError> {
        let mut nodes = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            nodes.extend(self.parse(
                block,
                beside,
                source,
                false,
                self.wording.partial && index + 1 == sources.len(),
            )?);
        }
        block.add(beside, side, nodes)
    }

    /// What a block or a part becomes when it is moved beside a part.
    pub fn fit(&mut self, block: &EditedBlock, beside: PartIndex, node: Node) -> Result<Vec<Node>, OperationError> {
        let (schema, parent) = (block.tree.schema(), parent_name(block, beside));
        if schema.may_hold(parent, &node.name) {
            return Ok(vec![node]);
        }
        let place = PartPlace { parent, like: &block.tree.node(beside), is_rewrite: false };
        let (nodes, dropped) = fit_parts(vec![node], schema, place)?;
        self.dropped.extend(dropped);
        Ok(nodes)
    }

    /// Says whether the phrase is there. The markup of a whole block is not searched, since that may become several.
    pub fn replace(
        &mut self,
        block: &mut EditedBlock,
        part: PartIndex,
        [find, with]: [&str; 2],
        all: bool,
    ) -> Result<bool, OperationError> {
        let (matches, outside) = block.search(part, find);
        if !matches.is_empty() || outside > 0 {
            let matches = replace::choose(matches, all, "block")?;
            block.left_out += if all { outside } else { usize::from(matches.is_empty()) };
            block.replace(&matches, find, with);
            return Ok(true);
        }
        if part == ROOT {
            return Ok(false);
        }
        let markup =
            write_part(&block.tree.node(part), parent_name(block, part), block.tree.schema(), self.wording.format);
        let Some(markup) = replace::in_markup(markup, find, with, all)? else { return Ok(false) };
        let nodes = self.parse(block, part, &markup, true, false)?;
        block.rewrite_as(part, nodes, self.wording).map(|()| true)
    }

    fn parse(
        &mut self,
        block: &EditedBlock,
        like: PartIndex,
        source: &str,
        is_rewrite: bool,
        partial: bool,
    ) -> Result<Vec<Node>, OperationError> {
        let place = PartPlace { parent: parent_name(block, like), like: &block.tree.node(like), is_rewrite };
        let (nodes, dropped) = read_parts(source, self.wording.format, block.tree.schema(), place, partial)?;
        self.dropped.extend(dropped.into_iter().filter(|_| !partial));
        Ok(nodes)
    }
}
