//! Writes late typing back into the document.

use crate::forks::Forks;
use crate::items::ItemId;
use crate::late::{LateText, Removal, Rewritten, gather, rewrite, strike_original};
use crate::layout::{Root, Script, layout_of, locate};
use crate::shared::Blocks;
use rustc_hash::FxHashMap;
use yfork_content::Schema;
use yfork_yjs::codec::encode::concat_updates;
use yfork_yjs::guard::{Orphan, Replica};
use yrs::{BranchID, Doc, ID};

/// One edit of the server's that holds someone's late typing.
pub struct Rescued {
    /// Whose typing it is, as in [`yfork_yjs::guard::Incoming`].
    pub sender: u64,
    /// The first of its items.
    pub first_item: ID,
    /// The edit, which must be stored and sent to everyone, the typist included.
    pub update: Vec<u8>,
}

/// Writes again the text of those orphans that were typed in what these removals deleted. Only then does it need
/// the yrs document. The removal that it gives must be kept with the others.
pub fn rescue<'a>(
    forks: &mut Forks,
    replica: &mut Replica,
    orphans: Vec<Orphan>,
    removals: impl Iterator<Item = &'a Removal> + Clone,
) -> (Vec<Rescued>, Option<Removal>) {
    let (texts, mut removal) = gather(orphans, removals);
    let (mut rescued, mut own_blocks, mut roots) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
    for text in &texts {
        let doc = replica.doc().clone();
        let known = roots.entry(text.root()).or_insert_with(|| root_and_schema(forks, &doc, text.root()));
        let Some((root, schema)) = known else { continue };
        let after = own_blocks.get(&text.former_type()).copied();
        let mut rng = forks.new_rng();
        let planned = forks.with_blocks(&doc, root, |blocks| rewrite(text, after, blocks, schema, &mut rng));
        let Some(mut rewritten) = planned.flatten().filter(|it| replica.require_room(it.script.growth()).is_ok())
        else {
            continue;
        };
        let first_item = replica.next_own_item();
        let (mut update, touched) = write(forks, replica, root, schema, std::mem::take(&mut rewritten.script));
        let own = forks.with_blocks(&doc, root, |blocks| {
            note(text, &rewritten, first_item.into(), &touched, blocks, &mut removal)
        });
        if let Some(script) = forks.with_blocks(&doc, root, |blocks| strike_original(text, blocks)).flatten() {
            update = concat_updates(&update, &write(forks, replica, root, schema, script).0);
            text.note_moved(&mut removal);
        }
        own_blocks.extend(own.flatten().map(|block| (text.former_type(), block)));
        rescued.push(Rescued { sender: text.sender, first_item, update });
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

/// Notes in the removal where the text went, and gives its own block if it got one.
fn note(
    text: &LateText,
    how: &Rewritten,
    first: ItemId,
    touched: &[BranchID],
    blocks: &Blocks,
    removal: &mut Removal,
) -> Option<ItemId> {
    let own = how.own_block(blocks);
    let block = own.map_or_else(|| blocks.read_touched(touched.to_vec()).pop(), |own| blocks.read_items(own).ok());
    block.inspect(|block| text.note_copies(block, first, removal));
    own
}
