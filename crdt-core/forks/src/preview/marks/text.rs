//! The marks of plain text: formats and new characters in the gaps between shared ones.

use super::label::{DELETION, Label};
use crate::fork::Suggestion;
use crate::items::{ItemSlot, ItemToken, SlotParent};
use crate::shared::{LAST_LINE, Lines};
use std::collections::BTreeMap;
use std::ops::Range;
use yfork_content::Marks;
use yfork_yjs::sequence::UnitPlace;

/// What a suggestion strikes at one place, and what it inserts after that.
pub struct TextMark<'a> {
    pub suggestion: &'a Suggestion,
    pub struck: Range<UnitPlace>,
    pub text: String,
}

#[derive(Default)]
struct TextGap {
    /// The marks of the shared characters on either side.
    left: Marks,
    right: Marks,
    inserted: Vec<(Marks, String)>,
}

/// What stands in each gap. The marks must be in the order of the text.
pub fn chains(marks: Vec<TextMark>, root: &str, lines: Lines) -> Vec<(ItemSlot, Vec<ItemToken>)> {
    let mut gaps: BTreeMap<UnitPlace, TextGap> = BTreeMap::new();
    for TextMark { suggestion, struck, text } in marks {
        let label = Label::new(&suggestion.id, suggestion.first().id);
        if !struck.is_empty() {
            gaps.entry(struck.start).or_default().right.insert(DELETION.to_owned(), label.mark());
            gaps.entry(struck.end).or_default().left.insert(DELETION.to_owned(), label.mark());
        }
        if !text.is_empty() {
            gaps.entry(struck.end).or_default().inserted.push((label.inserted(&Marks::new()), text));
        }
    }
    let chain = |(at, gap): (UnitPlace, TextGap)| {
        let (mut tokens, mut open) = (Vec::new(), gap.left);
        for (marks, text) in gap.inserted {
            tokens.extend(ItemToken::transition(&open, &marks).chain([ItemToken::Chars(text)]));
            open = marks;
        }
        tokens.extend(ItemToken::transition(&open, &gap.right));
        let (left, right) = (lines.before(at).map(|at| lines.id(at)), Some(lines.id(at)).filter(|id| *id != LAST_LINE));
        (ItemSlot { parent: SlotParent::Root(root.into()), left, right }, tokens)
    };
    gaps.into_iter().map(chain).collect()
}
