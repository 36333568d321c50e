//! Makes a root read as a whole other document does, in one edit that keeps the items of all that is unchanged.

use crate::accept::add_edits;
use crate::change::{Differ, ElementPlan, LineEdit, Patch, all_edits, with_line_feeds};
use crate::items::{ItemId, YElement, units};
use crate::layout::{
    BlockTree, Detail, Gap, ID_ATTR, Layout, LayoutError, Rearrangement, Root, Script, complete, editor_id, layout_of,
};
use rand::Rng;
use std::collections::{HashMap, VecDeque};
use std::iter::successors;
use yfork_content::{Attrs, Editor, Format, Node, Schema, plain, write_block, write_document};
use yfork_yjs::guard::Replica;
use yrs::types::Delta;
use yrs::{Any, Text, WriteTxn};

/// How many old blocks that begin alike are tried for one row, which keeps the work linear.
const MAX_ALIKE: usize = 8;

/// What a root is to read as.
pub struct Replacement<'a> {
    /// The top-level blocks, which pass `schema`.
    pub blocks: Vec<Node>,
    /// It has the types of the old content too.
    pub schema: &'a Schema,
    /// What the blocks were read from. What HTML or Markdown cannot say, such as a comment, stays where its words do.
    pub format: Format,
}

/// Writes the replacement, and gives the update. None if the root reads that way already.
pub fn replace_blocks(
    replica: &mut Replica,
    root: &Root,
    Replacement { blocks, schema, format }: Replacement,
    rng: &mut impl Rng,
) -> Result<Option<Vec<u8>>, LayoutError> {
    if root.editor == Editor::Text {
        return replace_text(replica, root, &plain::of(&Node::with("doc", blocks)));
    }
    let (layout, doc) = (layout_of(root.editor), replica.doc().clone());
    let tree = layout.open(&doc, &root.fragment);
    // Plain text has no formatting, so unlike the other formats it leaves none unsaid.
    let format = if format == Format::Text { Format::Json } else { format };
    let (script, rearrangements) = (Script::default(), Vec::new());
    let mut replacer = Replacer { tree: &*tree, layout, schema, format, rng, script, rearrangements, edits: 0 };
    replacer.replace_children(None, blocks)?;
    let Replacer { mut script, rearrangements, edits, .. } = replacer;
    if edits == 0 && rearrangements.is_empty() {
        return Ok(None);
    }
    tree.rearrange(rearrangements, &mut script);
    drop(tree);
    Ok(Some(replica.edit(|txn| layout.write(txn, script, schema)).1))
}

/// A text keeps the line ending that it has.
fn replace_text(replica: &mut Replica, root: &Root, new: &str) -> Result<Option<Vec<u8>>, LayoutError> {
    let old = plain::of(&crate::layout::read(replica.doc(), root)?);
    let ending = if (if old.contains('\n') { &old } else { new }).contains("\r\n") { "\r\n" } else { "\n" };
    let (mut delta, mut done) = (Vec::<Delta<Any>>::new(), 0);
    for LineEdit { bytes, text } in all_edits(&old, &with_line_feeds(new)) {
        delta.push(Delta::Retain(units(&old[std::mem::replace(&mut done, bytes.end)..bytes.start]), None));
        delta.push(Delta::Deleted(units(&old[bytes])));
        delta.extend((!text.is_empty()).then(|| Delta::Inserted(text.replace('\n', ending).into(), None)));
    }
    let write = |delta| replica.edit(|txn| txn.get_or_insert_text(root.fragment.as_str()).apply_delta(txn, delta)).1;
    Ok(Some(delta).filter(|delta| !delta.is_empty()).map(write))
}

struct Replacer<'a, R> {
    tree: &'a dyn BlockTree,
    layout: &'static dyn Layout,
    schema: &'a Schema,
    format: Format,
    rng: &'a mut R,
    script: Script,
    rearrangements: Vec<Rearrangement>,
    /// How many blocks the script edits in place.
    edits: usize,
}

impl<R: Rng> Replacer<'_, R> {
    fn replace_children(&mut self, parent: Option<ItemId>, wanted: Vec<Node>) -> Result<(), LayoutError> {
        let ids = Vec::from_iter(successors(self.tree.first_child(parent), |block| self.tree.next(*block)));
        let old: Vec<Node> = ids.iter().map(|id| self.tree.read(*id, Detail::Subtree)).collect::<Result<_, _>>()?;
        let wanted = if self.format == Format::Markdown { self.regroup(&old, wanted) } else { wanted };
        let mut pairs = Differ::exact(self.schema).pair(&old, &wanted).into_iter().peekable();
        let (mut gap, mut first_leaving, mut arriving) = (Gap { parent, left: None, right: None }, 0, Vec::new());
        for (position, block) in wanted.into_iter().enumerate() {
            let Some((index, _)) = pairs.next_if(|(_, written)| *written == position) else {
                arriving.push(block);
                continue;
            };
            if let Some(copy) = self.replace_block(ids[index], &old[index], block)? {
                arriving.push(copy);
                continue;
            }
            let leaving = ids[first_leaving..index].iter().zip(&old[first_leaving..index]);
            self.rearrange(Gap { right: Some(ids[index]), ..gap }, leaving, std::mem::take(&mut arriving));
            (gap.left, first_leaving) = (Some(ids[index]), index + 1);
        }
        self.rearrange(gap, ids[first_leaving..].iter().zip(&old[first_leaving..]), arriving);
        Ok(())
    }

    /// Edits a block in place. Yjs cannot rename an element, so for a new type it gives the block to write instead.
    fn replace_block(&mut self, id: ItemId, old: &Node, new: Node) -> Result<Option<Node>, LayoutError> {
        if *old == new {
            return Ok(None);
        }
        if old.name != new.name && [old, &new].iter().any(|block| self.layout.is_wrapper(&block.name)) {
            return Ok(Some(new));
        }
        let (element, (own, nested)) = (self.tree.read_items(id)?, self.layout.split(new));
        let patch = self.diff(&element, &own);
        let plan = ElementPlan::new(&element, &patch);
        let stated_id = editor_id(&own.attrs).filter(|id| editor_id(&element.attrs) != Some(id));
        let stated_id = Attrs::from_iter(stated_id.map(|id| (ID_ATTR.to_owned(), id.into())));
        if patch.retype().is_some() {
            let mut copy = plan.result();
            copy.attrs.extend(stated_id);
            return Ok(Some(self.layout.join(copy, nested)));
        }
        if !patch.is_empty() || !stated_id.is_empty() {
            self.edits += 1;
            add_edits(&mut self.script, plan, self.schema, self.rng);
            self.script.attrs.extend((!stated_id.is_empty()).then_some((id, stated_id)));
        }
        self.replace_children(Some(id), nested).map(|()| None)
    }

    /// The patch that leaves the most alone, of those after which the block is written as `new` is.
    fn diff(&self, element: &YElement, new: &Node) -> Patch {
        let (old, mut filled) = (element.to_node(), new.clone());
        self.schema.fill_defaults(&mut filled);
        if self.format != Format::Json {
            let wanted = self.write(&filled);
            if self.write(&old) == wanted {
                return Patch::default();
            }
            let differ = Differ::new(self.schema, self.format, false);
            let mut patches = [new, &filled].into_iter().map(|new| differ.diff(&old, new));
            if let Some(patch) = patches.find(|it| self.write(&ElementPlan::new(element, it).result()) == wanted) {
                return patch;
            }
        }
        Differ::exact(self.schema).diff(&old, &filled)
    }

    fn rearrange<'n>(
        &mut self,
        gap: Gap,
        leaving: impl Iterator<Item = (&'n ItemId, &'n Node)> + Clone,
        mut arriving: Vec<Node>,
    ) {
        if !arriving.is_empty() || !leaving.clone().all(|(_, block)| self.is_unsaid(block)) {
            arriving.iter_mut().for_each(|block| complete(block, self.schema, self.rng));
            self.rearrangements.push(Rearrangement { gap, leaving: leaving.map(|(id, _)| *id).collect(), arriving });
        }
    }

    /// Markdown has no empty paragraphs, so a body that lacks one does not ask for its removal.
    fn is_unsaid(&self, block: &Node) -> bool {
        self.format == Format::Markdown && self.export(block).is_empty()
    }

    /// Markdown writes a toggle, say, as a row of plain blocks. Where that row is unchanged, it stands for the toggle.
    fn regroup(&self, old: &[Node], wanted: Vec<Node>) -> Vec<Node> {
        let exports = Vec::from_iter(old.iter().map(|block| self.export(block)));
        let mut groups = HashMap::<&str, VecDeque<usize>>::new();
        for (index, text) in exports.iter().enumerate().filter(|(_, text)| text.contains("\n\n")) {
            groups.entry(text.lines().next().unwrap_or_default()).or_default().push_back(index);
        }
        if groups.is_empty() {
            return wanted;
        }
        let texts = Vec::from_iter(wanted.iter().map(|block| self.export(block)));
        let (mut regrouped, mut wanted) = (Vec::new(), wanted.into_iter().enumerate());
        while let Some((position, block)) = wanted.next() {
            let group = groups.get_mut(texts[position].lines().next().unwrap_or_default()).and_then(|alike| {
                let length_of =
                    |(place, index): (usize, &usize)| Some((place, row_length(&exports[*index], &texts[position..])?));
                let (place, length) = alike.iter().take(MAX_ALIKE).enumerate().find_map(length_of)?;
                Some((alike.remove(place)?, length)).filter(|_| length > 1)
            });
            regrouped.push(group.map_or(block, |(index, length)| {
                wanted.nth(length - 2);
                old[index].clone()
            }));
        }
        regrouped
    }

    /// A block with those nested in it, as a read of the whole document gives it.
    fn export(&self, block: &Node) -> String {
        write_document(&self.schema.document(vec![block.clone()]), self.schema, self.format).trim().to_owned()
    }

    fn write(&self, block: &Node) -> String {
        write_block(block, self.schema, self.format)
    }
}

/// How many of the first `texts` make up `whole`, if any do.
fn row_length(whole: &str, texts: &[String]) -> Option<usize> {
    let mut rest = whole;
    for (index, text) in texts.iter().enumerate() {
        rest = rest.strip_prefix(text.as_str())?.trim_start();
        if rest.is_empty() {
            return Some(index + 1);
        }
    }
    None
}
