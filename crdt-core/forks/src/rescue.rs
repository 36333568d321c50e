//! Writes late typing back into the document.

use crate::forks::Forks;
use crate::items::ItemId;
use crate::late::{
    LateText, Removal, Rewritten, erase, erased_copies, gather, rewrite, rewrite_elements, strike_original,
};
use crate::layout::{Root, Script, is_xml, layout_of, locate};
use crate::shared::Blocks;
use rustc_hash::{FxHashMap, FxHashSet};
use yfork_content::Schema;
use yfork_yjs::codec::encode::concat_updates;
use yfork_yjs::guard::{BatchOutcome, Replica};
use yrs::{BranchID, Doc, ID};

/// One edit of the server's that holds someone's late typing.
pub struct Rescued {
    /// Whose typing it is, as in [`yfork_yjs::guard::Incoming`].
    pub sender: u64,
    /// The first of its items. None if it only deletes.
    pub first_item: Option<ID>,
    /// The edit, which must be stored and sent to everyone, the typist included.
    pub update: Vec<u8>,
}

/// Writes again those of a batch's orphans that were typed in what these removals deleted, and deletes the copies of
/// what it deleted there. Only then does it need the yrs document. The removal that it gives must be kept with the others.
pub fn rescue<'a>(
    forks: &mut Forks,
    replica: &mut Replica,
    outcome: &mut BatchOutcome,
    removals: impl Iterator<Item = &'a Removal> + Clone,
) -> (Vec<Rescued>, Option<Removal>) {
    let erased = erased_copies(&outcome.repeated, removals.clone());
    let orphans = std::mem::take(&mut outcome.orphans);
    let (texts, mut removal) = if orphans.is_empty() { Default::default() } else { gather(orphans, removals) };
    let (mut rescued, mut own_blocks, mut roots) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
    // The text that was written with its elements.
    let (mut written, mut has_room) = (FxHashSet::default(), true);
    for text in &texts {
        if text.first_character().is_some_and(|id| written.contains(&id)) {
            continue;
        }
        let doc = replica.doc().clone();
        let known = roots.entry(text.root()).or_insert_with(|| root_and_schema(forks, &doc, text.root()));
        let Some((root, schema)) = known else { continue };
        let after = own_blocks.get(&text.former_type()).copied();
        let mut rng = forks.new_rng();
        let planned = forks.with_blocks(&doc, root, |blocks| match text.first_character() {
            Some(_) => rewrite(text, after, blocks, schema, &mut rng),
            None if is_xml(root.editor) => rewrite_elements(text, after, blocks, schema, &mut rng),
            None => None,
        });
        let Some(mut rewritten) = planned.flatten() else { continue };
        if replica.require_room(rewritten.script.growth()).is_err() {
            has_room = false;
            continue;
        }
        let first_item = replica.next_own_item();
        let (mut update, touched) = write(forks, replica, root, schema, std::mem::take(&mut rewritten.script));
        let own = forks.with_blocks(&doc, root, |blocks| {
            note(text, &rewritten, first_item.into(), &touched, blocks, &mut removal)
        });
        if text.first_character().is_none() {
            written.extend(text.inner_runs().map(|run| run.start));
        } else if let Some(script) =
            forks.with_blocks(&doc, root, |blocks| strike_original(text, blocks, schema)).flatten()
        {
            update = concat_updates(&update, &write(forks, replica, root, schema, script).0);
            text.note_moved(&mut removal);
        }
        own_blocks.extend(own.flatten().map(|block| (text.former_type(), block)));
        rescued.push(Rescued { sender: text.sender, first_item: Some(first_item), update });
    }
    // What was deleted may live on in the text that found no room.
    for ((sender, root), ids) in erased.iter().filter(|_| has_room) {
        let doc = replica.doc().clone();
        let Some((root, schema)) = roots.entry(root).or_insert_with(|| root_and_schema(forks, &doc, root)) else {
            continue;
        };
        if let Some(script) = forks.with_blocks(&doc, root, |blocks| erase(ids, blocks, schema)).flatten() {
            rescued.push(Rescued {
                sender: *sender,
                first_item: None,
                update: write(forks, replica, root, schema, script).0,
            });
        }
    }
    (rescued, (!removal.is_empty()).then_some(removal))
}

/// Gives the update, and the types that it changed.
fn write(
    forks: &mut Forks,
    replica: &mut Replica,
    root: &Root,
    schema: &Schema,
    script: Script,
) -> (Vec<u8>, Vec<BranchID>) {
    let touched = forks.with_blocks(replica.doc(), root, |blocks| blocks.touched_by(&script)).unwrap_or_default();
    forks.before_change(replica.doc(), &touched);
    (replica.edit(|txn| layout_of(root.editor).write(txn, script, schema)).1, touched)
}

/// None unless the root holds an editor's blocks.
fn root_and_schema(forks: &Forks, doc: &Doc, name: &str) -> Option<(Root, Schema)> {
    let root = locate(doc, Some(name), None).ok()?;
    let guess = || {
        forks.with_blocks(doc, &root, |blocks| {
            let mut schema = Schema::stock(root.editor);
            blocks.samples().into_iter().flatten().for_each(|sample| schema.learn(&sample));
            schema
        })
    };
    let schema = forks.ceiling_for(root.editor).cloned().or_else(guess)?;
    Some((root, schema))
}

/// Notes in the removal where the text went, and gives the last of its own blocks if it got any.
fn note(
    text: &LateText,
    how: &Rewritten,
    first: ItemId,
    touched: &[BranchID],
    blocks: &Blocks,
    removal: &mut Removal,
) -> Option<ItemId> {
    let own = how.own_blocks(blocks);
    let written = match own[..] {
        [] => blocks.read_touched(touched.to_vec()),
        _ => own.iter().filter_map(|block| blocks.read_items(*block).ok()).collect(),
    };
    text.note_copies(how, &written, first, removal);
    own.last().copied()
}
