//! Writes late typing back into the document.

use crate::forks::Forks;
use crate::items::ItemId;
use crate::late::{
    Crowded, Erasure, LateAttribute, LateText, LostFormats, PlainValues, Removal, Rewritten, contested, crowded,
    doubled, drop_second_copy, erase, erasures, gather, late_attributes, lifted, note_late_marks, renew, restyle,
    rewrite, rewrite_elements, set_attributes, unsettings,
};
use crate::layout::{Root, Script, is_xml, layout_of, locate};
use crate::shared::Blocks;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use yfork_content::Schema;
use yfork_yjs::guard::{BatchOutcome, Replica};
use yrs::{BranchID, ID};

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
    let has_removals = removals.clone().next().is_some();
    let crowded = crowded(outcome, replica, has_removals);
    let may_be_late = has_removals && !(outcome.orphans.is_empty() && outcome.repeated.is_empty());
    if !may_be_late && crowded.is_empty() {
        return (Vec::new(), None);
    }
    let erasures = erasures(&outcome.repeated, removals.clone());
    let orphans = std::mem::take(&mut outcome.orphans);
    let (texts, mut removal) = gather(&orphans, removals.clone());
    note_late_marks(&mut removal, &orphans, &texts, replica);
    let lost = unsettings(&outcome.repeated, removals.clone(), &mut removal);
    let attributes = late_attributes(&orphans, &lost.values, replica, removals.clone());
    let mut rescuer = Rescuer { forks, replica, progress: Progress { removal, ..Progress::default() } };

    let mut contested = contested(&outcome.repeated, removals.clone());
    for Crowded { sender, root, elements } in &crowded {
        contested.entry((*sender, root)).or_default().extend(elements);
    }
    let doubled = Vec::from_iter(contested.iter().filter_map(|(key, it)| Some((*key, rescuer.doubled(key.1, it)?))));

    attributes.iter().for_each(|((sender, root), late)| _ = rescuer.set_attributes(*sender, root, late));
    // Marks come first, so that text which was typed inside them takes them on.
    let mut marked: BTreeMap<_, Vec<&LateText>> = lost.marks.keys().map(|key| (*key, Vec::new())).collect();
    for text in texts.iter().filter(|text| text.has_edges()) {
        marked.entry((text.sender, text.root())).or_default().push(text);
    }
    for (key @ (sender, root), texts) in &marked {
        rescuer.restyle(*sender, root, texts, lost.marks.get(key).unwrap_or(&LostFormats::default()));
    }
    texts.iter().for_each(|text| _ = rescuer.rewrite(text));
    // What was deleted may live on in the text that found no room.
    if !rescuer.progress.is_full {
        erasures.iter().for_each(|(&(sender, root), it)| _ = rescuer.erase(sender, root, it, removals.clone()));
    }
    doubled.iter().for_each(|((sender, root), blocks)| _ = rescuer.renew(*sender, root, blocks));
    let Progress { rescued, removal, .. } = rescuer.progress;
    (rescued, (!removal.is_empty()).then_some(removal))
}

/// Merges those of a batch's plain JSON values whose writers had missed an accept. It needs no yrs document.
pub fn merge_values(
    forks: &mut Forks,
    replica: &mut Replica,
    outcome: &BatchOutcome,
    values: &mut PlainValues,
) -> Vec<Rescued> {
    let merged = values.merge(replica, outcome, |doc, touched| forks.before_change(doc, touched));
    let rescued = |(late, item, update)| Rescued { sender: outcome.sender_of(late), first_item: Some(item), update };
    merged.into_iter().map(rescued).collect()
}

/// Each of its steps gives none if it had nothing to write, or could not write it.
struct Rescuer<'a> {
    forks: &'a mut Forks,
    replica: &'a mut Replica,
    progress: Progress,
}

#[derive(Default)]
struct Progress {
    rescued: Vec<Rescued>,
    removal: Removal,
    /// By name. None for a root that holds no editor's blocks.
    roots: FxHashMap<String, Option<(Root, Schema)>>,
    /// By deleted type: the last block that its late text was given.
    own_blocks: FxHashMap<ItemId, ItemId>,
    /// The late characters that have been written. Those in an element are also listed by themselves.
    written: FxHashSet<ItemId>,
    /// Whether the document's size limit has kept something out.
    is_full: bool,
}

impl Rescuer<'_> {
    fn set_attributes(&mut self, sender: u64, root: &str, late: &[LateAttribute]) -> Option<()> {
        let (root, schema) = self.root(root).filter(|(root, _)| is_xml(root.editor))?;
        let script = self.with_blocks(&root, |blocks| set_attributes(late, blocks, &schema))?;
        self.write(sender, &root, &schema, script).map(drop)
    }

    fn restyle(&mut self, sender: u64, root: &str, texts: &[&LateText], lost: &LostFormats) -> Option<()> {
        let (root, schema) = self.root(root).filter(|(root, _)| is_xml(root.editor))?;
        let script = self.with_blocks(&root, |blocks| restyle(texts, lost, blocks, &schema))?;
        self.write(sender, &root, &schema, script).map(drop)
    }

    fn rewrite(&mut self, text: &LateText) -> Option<()> {
        if text.first_character().is_some_and(|id| self.progress.written.contains(&id)) {
            return None;
        }
        let (root, schema) = self.root(text.root())?;
        if is_xml(root.editor) {
            return self.write_again(text, &root, &schema);
        }
        let lifted = self.with_blocks(&root, |blocks| lifted(text, blocks, &schema))?;
        let whole = lifted.and_then(|lifted| self.write_again(&lifted, &root, &schema));
        whole.or_else(|| text.first_character().and_then(|_| self.write_again(text, &root, &schema)))
    }

    fn write_again(&mut self, text: &LateText, root: &Root, schema: &Schema) -> Option<()> {
        let (after, mut rng) = (self.progress.own_blocks.get(&text.former_type()).copied(), self.forks.new_rng());
        let mut how: Rewritten = self.with_blocks(root, |blocks| match text.first_character() {
            Some(_) => rewrite(text, after, blocks, schema, &mut rng),
            None if text.has_elements() => rewrite_elements(text, after, blocks, schema, &mut rng),
            None => None,
        })??;
        let first_item = self.replica.next_own_item().into();
        let touched = self.write(text.sender, root, schema, std::mem::take(&mut how.script))?;
        let seal = text.open_end(&how).map(|end| self.replica.seal_end(end.into()));
        self.progress.rescued.extend(seal.map(|update| Rescued { sender: text.sender, first_item: None, update }));
        let (own, written) = self.with_blocks(root, |blocks| how.written_blocks(touched, blocks))?;
        text.note_copies(&how, &written, first_item, &mut self.progress.removal);
        self.progress.own_blocks.extend(own.map(|block| (text.former_type(), block)));
        self.progress.written.extend(text.characters().map(|atom| atom.id()));
        Some(())
    }

    fn erase<'r>(
        &mut self,
        sender: u64,
        root: &str,
        erasure: &Erasure,
        removals: impl Iterator<Item = &'r Removal>,
    ) -> Option<()> {
        let (root, schema) = self.root(root)?;
        let script = self.with_blocks(&root, |blocks| erase(&erasure.inside, blocks, &schema))?;
        self.write(sender, &root, &schema, script);
        if erasure.with_type.is_empty() {
            return None;
        }
        let script = self.with_blocks(&root, |blocks| drop_second_copy(erasure, removals, blocks, &schema))?;
        self.write(sender, &root, &schema, script)?;
        // Someone else may be typing in the copy that has just gone.
        self.progress.removal.append(Removal::of(self.replica, &self.progress.rescued.last()?.update)?);
        Some(())
    }

    fn doubled(&mut self, root: &str, contested: &BTreeSet<ItemId>) -> Option<BTreeMap<ItemId, ItemId>> {
        let (root, schema) = self.root(root)?;
        self.with_blocks(&root, |blocks| doubled(contested, blocks, &schema)).filter(|blocks| !blocks.is_empty())
    }

    fn renew(&mut self, sender: u64, root: &str, doubled: &BTreeMap<ItemId, ItemId>) -> Option<()> {
        let ((root, schema), mut rng) = (self.root(root)?, self.forks.new_rng());
        let script = self.with_blocks(&root, |blocks| renew(doubled, &root.fragment, blocks, &schema, &mut rng))?;
        let touched = self.with_blocks(&root, |blocks| blocks.touched_by(&script))?;
        let before = self.forks.before_own(self.replica.doc(), &root, &touched);
        self.write(sender, &root, &schema, script)?;
        let update = &mut self.progress.rescued.last_mut()?.update;
        let mut removal = self.forks.follow_own(self.replica, &root, &before, update)?;
        removal.name_causes(doubled);
        self.progress.removal.append(removal);
        Some(())
    }

    /// Gives the types that it changed.
    fn write(&mut self, sender: u64, root: &Root, schema: &Schema, script: Script) -> Option<Vec<BranchID>> {
        if script.is_empty() {
            return None;
        }
        if self.replica.require_room(script.growth()).is_err() {
            self.progress.is_full = true;
            return None;
        }
        let touched = self.with_blocks(root, |blocks| blocks.touched_by(&script))?;
        self.forks.before_change(self.replica.doc(), &touched);
        let first = self.replica.next_own_item();
        let ((), update) = self.replica.edit(|txn| layout_of(root.editor).write(txn, script, schema));
        let first_item = Some(first).filter(|first| *first != self.replica.next_own_item());
        self.progress.rescued.push(Rescued { sender, first_item, update });
        Some(touched)
    }

    fn with_blocks<T>(&self, root: &Root, ask: impl FnOnce(&Blocks) -> T) -> Option<T> {
        self.forks.with_blocks(self.replica.doc(), root, ask)
    }

    fn root(&mut self, name: &str) -> Option<(Root, Schema)> {
        if !self.progress.roots.contains_key(name) {
            let found = self.locate(name);
            self.progress.roots.insert(name.to_owned(), found);
        }
        self.progress.roots[name].clone()
    }

    fn locate(&self, name: &str) -> Option<(Root, Schema)> {
        let root = locate(self.replica.doc(), Some(name), None).ok()?;
        let guess = || {
            self.with_blocks(&root, |blocks| {
                let mut schema = Schema::stock(root.editor);
                blocks.samples().into_iter().flatten().for_each(|sample| schema.learn(&sample));
                schema
            })
        };
        let schema = self.forks.ceiling_for(root.editor).cloned().or_else(guess)?;
        Some((root, schema))
    }
}
