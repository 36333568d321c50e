//! Keeps the edits of one block inside the selection.

use super::fragment::find_rewrite;
use super::splice::FlatText;
use crate::change::{Differ, Hunk, Patch, apply};
use crate::fork::Bounds;
use crate::items::{ItemId, YElement};
use crate::layout::{layout_of, set_ids};
use crate::parts::{PartIndex, PartTree, ROOT};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use yfork_content::{Child, Node, Schema, plain_text};

/// A selection's bounds in one block.
#[derive(Default)]
pub struct Fence {
    outside: FxHashSet<ItemId>,
    /// For each partly selected text: what it has before the selection, and after it.
    ends: FxHashMap<Leaf, [String; 2]>,
    /// Nothing in the block may change.
    is_shut: bool,
    /// Some of the blocks that are nested in it are outside.
    has_nested_outside: bool,
}

/// A leaf of the shared document, or one that is only suggested.
#[derive(PartialEq, Eq, Hash)]
enum Leaf {
    Shared(ItemId),
    New(PartIndex),
}

impl Leaf {
    fn of(tree: &PartTree, leaf: PartIndex) -> Self {
        tree.origin(leaf).map_or(Self::New(leaf), Self::Shared)
    }
}

/// How much of a part is selected.
#[derive(Clone, Copy, PartialEq)]
pub enum SelectedShare {
    Nothing,
    Some,
    All,
}

impl Fence {
    pub fn new(bounds: &Bounds, block: &YElement, has_nested_outside: bool, schema: &Schema) -> Self {
        let mut fence = Self { has_nested_outside, ..Self::default() };
        for leaf in if bounds.is_empty() { Vec::new() } else { block.leaves(schema) } {
            let inside = bounds.inside(leaf);
            // A copy of a text that was outside has all its characters before the selection or after it.
            let is_copy =
                inside.as_ref().is_some_and(|it| it.is_empty() && (it.end == 0 || it.start == leaf.atoms().len()));
            if bounds.leaves.contains(&leaf.id) || is_copy {
                fence.outside.insert(leaf.id);
            } else if let Some(inside) = inside {
                let text = FlatText::searchable(&leaf.to_node(), schema).text;
                fence.ends.insert(
                    Leaf::Shared(leaf.id),
                    [text.chars().take(inside.start).collect(), text.chars().skip(inside.end).collect()],
                );
            }
        }
        fence
    }

    /// For a copy of the block, in which what is selected can no longer be told from what is not.
    pub fn for_copy(&self) -> Self {
        Self { is_shut: !self.is_all_selected(), ..Self::default() }
    }

    /// For a block that is added beside this one, which has become `rest`. A split hands it words that are outside.
    pub fn for_split(&self, rest: &Node, added: &PartTree) -> Self {
        let (mut fence, schema) = (Self::default(), added.schema());
        let rest = squeezed(&plain_text(rest, schema));
        for [before, after] in self.ends.values().filter(|_| self.outside.is_empty()) {
            let before = if rest.starts_with(&squeezed(before)) { "" } else { before.as_str() };
            let after = if rest.ends_with(&squeezed(after)) { "" } else { after.as_str() };
            for (leaf, node) in added.leaves(ROOT).into_iter().filter_map(|leaf| Some((leaf, added.leaf(leaf)?))) {
                let text = FlatText::searchable(node, schema).text;
                let selected = between(&text, before, after);
                let ends = [&text[..selected.start], &text[selected.end..]];
                if ends.into_iter().any(has_text) {
                    fence.ends.insert(Leaf::New(leaf), ends.map(str::to_owned));
                }
            }
        }
        fence
    }

    pub fn is_open(&self) -> bool {
        !self.is_shut && self.outside.is_empty() && self.ends.is_empty()
    }

    pub fn is_shut(&self) -> bool {
        self.is_shut
    }

    /// Whether the block is selected with all that is nested in it.
    pub fn is_all_selected(&self) -> bool {
        self.is_open() && !self.has_nested_outside
    }

    pub fn reach(&self, tree: &PartTree, part: PartIndex) -> SelectedShare {
        if self.is_open() {
            return SelectedShare::All;
        }
        if self.is_shut {
            return SelectedShare::Nothing;
        }
        let reaches = tree.leaves(part).into_iter().map(|leaf| match tree.origin(leaf) {
            Some(id) if self.outside.contains(&id) => SelectedShare::Nothing,
            _ if self.ends.contains_key(&Leaf::of(tree, leaf)) => SelectedShare::Some,
            _ => SelectedShare::All,
        });
        reaches.reduce(|all, next| if all == next { all } else { SelectedShare::Some }).unwrap_or(SelectedShare::All)
    }

    /// The selected bytes of a leaf that reads as `text`. None if it is outside.
    pub fn selected(&self, tree: &PartTree, leaf: PartIndex, text: &str) -> Option<Range<usize>> {
        let Some([before, after]) = self.ends.get(&Leaf::of(tree, leaf)) else {
            return tree.origin(leaf).is_none_or(|id| !self.outside.contains(&id)).then_some(0..text.len());
        };
        Some(between(text, before, after))
    }

    /// Whether these blocks together hold all that is outside, as they do when the selection is split or wrapped.
    pub fn is_kept_by(&self, nodes: &[Node], schema: &Schema) -> bool {
        let text = || squeezed(&String::from_iter(nodes.iter().map(|node| plain_text(node, schema))));
        let is_kept =
            |[before, after]: &[String; 2]| text().starts_with(&squeezed(before)) && text().ends_with(&squeezed(after));
        !self.is_shut && self.outside.is_empty() && self.ends.values().all(is_kept)
    }

    /// Makes a whole part of an answer that holds only its selected items, cells or words.
    pub fn complete(&self, tree: &PartTree, part: PartIndex, answer: &[Node]) -> Option<Node> {
        if self.is_open() || tree.leaf(part).is_some() {
            return None;
        }
        let (schema, mut given) = (tree.schema(), Vec::new());
        let (outside, inside): (Vec<_>, Vec<_>) =
            tree.leaves(part).into_iter().partition(|leaf| self.reach(tree, *leaf) == SelectedShare::Nothing);
        answer.iter().for_each(|node| leaves_of(node, schema, &mut given));
        let texts =
            |leaves: &[PartIndex]| FxHashSet::from_iter(leaves.iter().map(|it| plain_text(&tree.node(*it), schema)));
        let (others, own) = (texts(&outside), texts(&inside));
        let is_other = |text: String| !text.is_empty() && others.contains(&text) && !own.contains(&text);
        let is_as_long = given.len() >= outside.len() + inside.len();
        if outside.is_empty() || is_as_long || given.iter().any(|leaf| is_other(plain_text(leaf, schema))) {
            return None;
        }
        if given.len() == inside.len() {
            return Some(with_leaves(tree, part, &inside.into_iter().zip(given).collect()));
        }
        let [holder] = answer else { return None };
        let children = Vec::from_iter(tree.children(part));
        let is_selected = |child: &PartIndex| self.reach(tree, *child) != SelectedShare::Nothing;
        let (first, last) = (children.iter().position(is_selected)?, children.iter().rposition(is_selected)?);
        let kept = |children: &[PartIndex]| Vec::from_iter(children.iter().map(|it| Child::Element(tree.node(*it))));
        let children = [kept(&children[..first]), holder.children.clone(), kept(&children[last + 1..])].concat();
        Some(Node { children, ..holder.clone() })
            .filter(|whole| whole.name == tree.name(part) && schema.check(whole).is_ok())
    }

    /// Puts the rest of a text block around an answer that turns its selected words into several blocks, or a list.
    pub fn surround(&self, tree: &PartTree, answer: &[Node]) -> Option<Vec<Node>> {
        let (schema, part) = (tree.schema(), tree.content());
        let old = tree.leaf(part).filter(|_| self.reach(tree, part) == SelectedShare::Some)?;
        if answer.len() < 2 && answer.iter().all(|only| schema.holds_inline(only.content())) {
            return None;
        }
        let was = FlatText::searchable(old, schema);
        let text = Vec::from_iter(answer.iter().map(|node| plain_text(node, schema))).join(" ");
        let found = find_rewrite(&was.text, self.selected(tree, part, &was.text)?, &text);
        if found.repeats != [false; 2] {
            return None;
        }
        // The answer may repeat a little of what is around the selection.
        let (before, after) = (&was.text[..found.old.start], &was.text[found.old.end..]);
        let before = before.strip_suffix(&text[..found.new.start]).unwrap_or(before);
        let after = after.strip_prefix(&text[found.new.end..]).unwrap_or(after);
        let head = |rest: &str| was.slice(old, 0..rest.len());
        let tail = |rest: &str| was.slice(old, was.text.len() - rest.len()..was.text.len());
        let block_of = |pieces: &[&[Child]]| {
            let mut content = tree.shell(part);
            pieces.concat().into_iter().for_each(|child| content.push(child));
            set_ids(&mut content, schema, &mut |_| None);
            schema.block(content)
        };
        // A block of the old type goes on with the old text, and any other stands by itself.
        let continues = |node: &&Node| {
            node.content().name == old.name && layout_of(schema.editor()).split((*node).clone()).1.is_empty()
        };
        let (first, last) = (answer.first().filter(continues), answer.last().filter(continues));
        let opening = match first {
            Some(first) => Some(block_of(&[&head(before), &first.content().children])),
            None => has_text(before).then(|| block_of(&[&head(before.trim_end())])),
        };
        let closing = match last {
            Some(last) => Some(block_of(&[&last.content().children, &tail(after)])),
            None => has_text(after).then(|| block_of(&[&tail(after.trim_start())])),
        };
        let between = answer.get(usize::from(first.is_some())..answer.len() - usize::from(last.is_some()))?;
        Some(opening.into_iter().chain(between.iter().cloned()).chain(closing).collect())
    }

    /// What a patch of a part does inside the selection. `left_out` counts its other edits.
    pub fn clip(&self, tree: &PartTree, part: PartIndex, patch: Patch, partial: bool, left_out: &mut usize) -> Patch {
        match self.reach(tree, part) {
            _ if patch.is_empty() => return patch,
            SelectedShare::All => return patch,
            SelectedShare::Nothing => {
                *left_out += 1;
                return Patch::default();
            }
            SelectedShare::Some => {}
        }
        if let Some(leaf) = tree.leaf(part) {
            return self.clip_text(tree, part, leaf, patch, partial, left_out);
        }
        let children = Vec::from_iter(tree.children(part));
        let reach = |at: usize| children.get(at).map_or(SelectedShare::Nothing, |child| self.reach(tree, *child));
        if patch.retype().is_some_and(|name| tree.schema().is_textblock(name)) {
            *left_out += 1;
            return Patch::default();
        }
        // Whole columns have been dealt with, and a row alone cannot gain or lose a cell.
        let is_row = tree.schema().is_table_row(tree.name(part));
        let mut hunks = Vec::new();
        for hunk in patch.hunks {
            match hunk {
                Hunk::Descend { index, patch } => {
                    let patch = self.clip(tree, children[index], patch, partial, left_out);
                    hunks.extend((!patch.is_empty()).then_some(Hunk::Descend { index, patch }));
                }
                Hunk::Splice { range, insert, .. } if !is_row => {
                    let removed = Vec::from_iter(range.clone().filter(|at| reach(*at) == SelectedShare::All));
                    let is_beside =
                        [range.start.wrapping_sub(1), range.start].map(reach) != [SelectedShare::Nothing; 2];
                    let at =
                        removed.last().map(|last| last + 1).or((range.is_empty() && is_beside).then_some(range.start));
                    *left_out += usize::from(removed.len() < range.len() || at.is_none());
                    hunks.extend(removed.into_iter().map(|at| Hunk::splice(at..at + 1, Vec::new())));
                    hunks.extend(at.filter(|_| !insert.is_empty()).map(|at| Hunk::splice(at..at, insert)));
                }
                Hunk::Splice { .. } | Hunk::Restyle { .. } => *left_out += 1,
            }
        }
        Patch { reshape: patch.reshape, hunks }
    }

    fn clip_text(
        &self,
        tree: &PartTree,
        part: PartIndex,
        old: &Node,
        patch: Patch,
        partial: bool,
        left_out: &mut usize,
    ) -> Patch {
        let (schema, new) = (tree.schema(), apply(old, &patch));
        if !schema.is_textblock(&new.name) {
            let is_kept = self.is_kept_by(&[new], schema);
            *left_out += usize::from(!is_kept);
            return if is_kept { patch } else { Patch::default() };
        }
        let (was, is) = (FlatText::searchable(old, schema), FlatText::searchable(&new, schema));
        let selected = self.selected(tree, part, &was.text).unwrap_or_default();
        // Until all of it has arrived, a fragment cannot be told from the start of the whole text.
        if partial && !is.text.starts_with(&was.text[..selected.start]) {
            return Patch::default();
        }
        let found = find_rewrite(&was.text, selected, &is.text);
        let around =
            [(0..found.old.start, 0..found.new.start), (found.old.end..was.text.len(), found.new.end..is.text.len())];
        let [before, after] = around.map(|(then, now)| (was.slice(old, then), is.slice(&new, now)));
        *left_out += [&before, &after]
            .iter()
            .zip(found.repeats)
            .filter(|((then, now), repeats)| *repeats && then != now)
            .count();
        // A fragment's tag and its lack of marks say nothing about the text around it.
        let is_fragment = found.repeats == [false; 2];
        let (words, mut bounded) =
            (is.slice(&new, found.new.clone()), if is_fragment { old.clone() } else { new.clone() });
        let is_plain = words.iter().all(|child| matches!(child, Child::Text(span) if span.marks.is_empty()));
        if is_fragment && is_plain && was.text[found.old.clone()] != is.text[found.new.clone()] {
            was.splice(&mut bounded, [(found.old, &is.text[found.new])], schema);
        } else {
            bounded.children.clear();
            [before.0, words, after.0].into_iter().flatten().for_each(|child| bounded.push(child));
        }
        if bounded == new { patch } else { Differ::exact(schema).diff(old, &bounded) }
    }
}

/// The bytes of a text that are between the words before the selection and those after it.
///
/// An earlier edit may have taken the spaces beside the selection, and a split may have left only some of the words.
fn between(text: &str, before: &str, after: &str) -> Range<usize> {
    let head = [before, before.trim_end()].into_iter().find(|it| text.starts_with(it));
    let tail = |rest: &str| [after, after.trim_start()].into_iter().find(|it| rest.ends_with(it));
    if head.is_none() && before.contains(text) {
        return text.len()..text.len();
    } else if tail(text).is_none() && after.contains(text) {
        return 0..0;
    }
    let is_gap = |it: char| !it.is_alphanumeric();
    let mut last_words = before.match_indices(is_gap).map(|(at, gap)| &before[at + gap.len()..]);
    let mut first_words = after.rmatch_indices(is_gap).flat_map(|(at, gap)| [&after[..at + gap.len()], &after[..at]]);
    let start = head.or_else(|| last_words.find(|it| text.starts_with(it))).map_or(0, str::len);
    let rest = &text[start..];
    start..text.len() - tail(rest).or_else(|| first_words.find(|it| rest.ends_with(it))).map_or(0, str::len)
}

fn squeezed(text: &str) -> String {
    text.replace(|it: char| it.is_whitespace() || it == '\u{fffc}', "")
}

fn has_text(text: &str) -> bool {
    !text.trim().is_empty()
}

fn leaves_of<'a>(node: &'a Node, schema: &Schema, leaves: &mut Vec<&'a Node>) {
    if schema.holds_inline(node) || node.children.is_empty() {
        leaves.push(node);
    } else {
        node.elements().for_each(|child| leaves_of(child, schema, leaves));
    }
}

/// A part in which some leaves hold the text of others.
fn with_leaves(tree: &PartTree, part: PartIndex, texts: &FxHashMap<PartIndex, &Node>) -> Node {
    let children = match texts.get(&part).copied().or(tree.leaf(part)) {
        Some(leaf) => leaf.children.clone(),
        None => tree.children(part).map(|child| Child::Element(with_leaves(tree, child, texts))).collect(),
    };
    Node { children, ..tree.shell(part) }
}
