//! What one exchange has shown the model, and what the model has done to it.

use std::collections::{HashMap, HashSet};

use yfork_forks::operations::Operation;

use crate::assistant::reading::{BlockItem, Excerpt, Line, LineTarget, TargetSet};

/// An excerpt of fewer lines may still be one place in the document, even if no more lines fitted the prompt.
const FEWEST_TO_FILL: usize = 10;

#[derive(Default)]
pub struct Shown {
    lines: HashMap<String, Line>,
    /// The latest read, which edits are made from.
    pub base: Option<String>,
    /// These lines are one part of a job, and the model may edit no others.
    pub is_part: bool,
    /// They are of a JSON document, whose operations name paths inside and beside them.
    pub is_data: bool,
    /// The ids in each stretch of lines that ended before the document did.
    cut_stretches: Vec<Vec<String>>,
    /// Items whose text the model has changed, as they read now.
    rewritten_items: HashMap<String, BlockItem>,
    outdated: HashSet<String>,
    /// The ids that applied operations named.
    touched: HashSet<String>,
    /// The line of the last operation, if that was a `replace` or a comment, which others on the same line often follow.
    in_progress: Option<String>,
    /// Whether an applied operation did more than add.
    pub has_rewritten: bool,
    /// The model's own blocks, whose ids it has been told.
    added: HashSet<String>,
    /// The provider took back an answer, so none of the lines counts as finished.
    pub was_withdrawn: bool,
}

/// The block that an operation changes, or adds beside.
pub fn subject_of(operation: &Operation) -> &str {
    match operation {
        Operation::Update { id, .. }
        | Operation::Delete { id }
        | Operation::Comment { id, .. }
        | Operation::Replace { id, .. }
        | Operation::Move { id, .. } => id,
        Operation::Add { reference_id, .. } => reference_id,
        Operation::Set { path, .. } | Operation::Insert { path, .. } | Operation::Remove { path } => path,
    }
}

impl Shown {
    pub fn of_excerpt(Excerpt { window, others, base, lacks_subject, .. }: Excerpt) -> Self {
        let mut shown = Self { base: Some(base), ..Self::default() };
        shown.add(others, false);
        shown.add(window, lacks_subject);
        shown
    }

    pub fn of_part(lines: Vec<Line>, base: Option<String>) -> Self {
        let mut shown = Self { base, is_part: true, ..Self::default() };
        shown.add(lines, false);
        shown
    }

    pub fn add(&mut self, lines: Vec<Line>, is_cut: bool) {
        self.cut_stretches.extend(is_cut.then(|| lines.iter().map(|line| line.id.clone()).collect()));
        for line in lines {
            self.rewritten_items.remove(&line.id);
            self.lines.insert(line.id.clone(), line);
        }
    }

    /// Models drop the final `$` now and then.
    pub fn line(&self, id: &str) -> Option<&Line> {
        self.lines.get(id).or_else(|| self.lines.get(&format!("{}$", id.trim().trim_end_matches('$'))))
    }

    pub fn has_items(&self) -> bool {
        self.lines.values().any(|line| line.target.item.is_some())
    }

    /// Whether the model has seen some items of this block, and not all.
    pub fn is_partly_shown(&self, block: &str) -> bool {
        let is_of_block = |line: &&Line| line.target.block.trim_end_matches('$') == block.trim().trim_end_matches('$');
        let parents = Vec::from_iter(self.lines.values().filter(is_of_block).filter_map(|line| line.item_of.as_ref()));
        parents.first().is_some_and(|parent| parents.len() < parent.item_count)
    }

    /// A line's item, as it reads after the model's edits so far.
    pub fn item(&self, line: &Line) -> Option<BlockItem> {
        let as_shown = |item: &BlockItem| if line.is_cut { item.clone() } else { item.rewritten(&line.html) };
        self.rewritten_items.get(&line.id).cloned().or_else(|| line.target.item.as_ref().map(as_shown))
    }

    /// Someone has typed in an item since the model read it, so its edit was not made.
    pub fn note_outdated(&mut self, id: &str) {
        self.outdated.extend(self.line(id).map(|line| line.id.clone()));
    }

    pub fn is_outdated(&self, target: &LineTarget) -> bool {
        self.outdated.contains(&target.id())
    }

    pub fn note_rewritten_item(&mut self, id: String, item: BlockItem) {
        self.rewritten_items.insert(id, item);
    }

    pub fn note_applied(&mut self, operation: &Operation) {
        let id = self.line(subject_of(operation)).map(|line| line.id.clone());
        self.has_rewritten |= !matches!(operation, Operation::Add { .. });
        self.in_progress =
            id.clone().filter(|_| matches!(operation, Operation::Replace { .. } | Operation::Comment { .. }));
        self.touched.extend(id);
    }

    /// The answer has ended by itself, so no more operations follow its last.
    pub fn note_complete(&mut self) {
        self.in_progress = None;
    }

    pub fn note_withdrawn(&mut self) {
        self.touched.clear();
        self.was_withdrawn = true;
    }

    pub fn note_added(&mut self, id: String) {
        self.added.insert(id);
    }

    pub fn is_own_addition(&self, id: &str) -> bool {
        self.added.contains(id)
    }

    pub fn has_edits(&self) -> bool {
        self.has_rewritten || !self.touched.is_empty()
    }

    /// What the model has finished with.
    pub fn finished(&self) -> impl Iterator<Item = &LineTarget> {
        let ids =
            self.touched.iter().filter(|id| self.in_progress.as_ref() != Some(id) && !self.outdated.contains(*id));
        ids.filter_map(|id| self.lines.get(id)).map(|line| &line.target)
    }

    /// What an answer about one place may still have been going to edit when it was cut off. In a long document, that
    /// is what follows its first edit.
    pub fn unreached(&self) -> TargetSet {
        let from_first_edit =
            self.cut_stretches.iter().flat_map(|ids| ids.iter().skip_while(|id| !self.touched.contains(*id)));
        let mut lines = Vec::from_iter(from_first_edit.filter_map(|id| self.lines.get(id)));
        if lines.is_empty() {
            lines.extend(self.lines.values());
        }
        let mut unreached = TargetSet::from_iter(lines.into_iter().map(|line| &line.target));
        self.finished().for_each(|target| unreached.remove(target));
        unreached
    }

    /// Whether nearly every line of a stretch that was cut has been edited, up to its last.
    pub fn edits_fill_a_stretch(&self) -> bool {
        self.cut_stretches.iter().any(|ids| {
            let edited = ids.iter().filter(|id| self.touched.contains(*id)).count();
            edited >= FEWEST_TO_FILL.max(ids.len() * 9 / 10)
                && ids.last().is_some_and(|last| self.touched.contains(last))
        })
    }

    /// Whether the edits span most of a stretch that was cut. They would then have gone on, had the model seen more.
    pub fn edits_run_on(&self) -> bool {
        self.cut_stretches.iter().any(|ids| {
            let is_touched = |id: &String| self.touched.contains(id);
            let span = ids.iter().position(is_touched).zip(ids.iter().rposition(is_touched));
            span.is_some_and(|(first, last)| first < last && 2 * (last - first + 1) > ids.len())
        })
    }
}
