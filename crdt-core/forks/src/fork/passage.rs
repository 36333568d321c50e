//! Words in a block, with the item of each character.

use super::focus::parse_position;
use crate::api::TextSelection;
use crate::error::ForkError;
use crate::items::{Atom, ItemId, TextRun, YElement, YText};
use crate::shared::Blocks;
use serde_json::Value;
use std::ops::Range;

/// The text of one block, and a stretch of that.
pub struct Passage {
    pub block: ItemId,
    /// A newline with no item stands between two Y.XmlTexts, such as two cells of a table.
    pub characters: Vec<(Option<ItemId>, char)>,
    pub chosen: Range<usize>,
}

fn characters_of(runs: &[TextRun]) -> impl Iterator<Item = (Option<ItemId>, char)> {
    let character = |atom| if let Atom::Char { id, value, .. } = atom { Some((Some(id), value)) } else { None };
    runs.iter().flat_map(TextRun::atoms).filter_map(character)
}

impl Passage {
    /// All of a block's own text.
    pub fn whole(block: &YElement) -> Self {
        let texts =
            block.texts().into_iter().flat_map(|text| [(None, '\n')].into_iter().chain(characters_of(&text.runs)));
        let characters = Vec::from_iter(texts.skip(1));
        Self { block: block.id, chosen: 0..characters.len(), characters }
    }

    /// All of some plain text.
    pub fn of_runs(block: ItemId, runs: &[TextRun]) -> Self {
        let characters = Vec::from_iter(characters_of(runs));
        Self { block, chosen: 0..characters.len(), characters }
    }

    /// The selected part of each block, in reading order. There is at least one, and none is empty.
    pub fn selected(selection: &TextSelection, blocks: &Blocks) -> Result<Vec<Self>, ForkError> {
        let mut ends = [Self::end_at(&selection.anchor, blocks)?, Self::end_at(&selection.head, blocks)?];
        let all = if ends[0].0 == ends[1].0 { vec![ends[0].0] } else { blocks.descendants(None) };
        let index = |block: ItemId| all.iter().position(|it| *it == block).unwrap_or(0);
        ends.sort_by_key(|(block, at)| (index(*block), *at));
        let [(first, from), (last, to)] = ends;
        let mut passages = Vec::new();
        for &block in all[index(first)..=index(last)].iter().filter(|block| !blocks.is_wrapper(**block)) {
            let mut passage = Self::whole(&blocks.read_items(block)?);
            passage.chosen = if block == first { from } else { 0 }..if block == last { to } else { passage.chosen.end };
            passages.extend(Some(passage).filter(|it| it.items().next().is_some()));
        }
        if passages.is_empty() { Err(ForkError::InvalidSelection("it holds no text".into())) } else { Ok(passages) }
    }

    /// The block of a position, and how many of its characters come before that.
    fn end_at(position: &Value, blocks: &Blocks) -> Result<(ItemId, usize), ForkError> {
        let missing = || ForkError::InvalidSelection("its text was deleted or has not reached the server yet".into());
        let caret = blocks.caret(&parse_position(position)?).ok_or_else(missing)?;
        let block = blocks.read_items(caret.block)?;
        // A position between elements comes after the texts of those that are before it, at every depth.
        let way = block.way_to(caret.holder);
        let is_before = |text: &&YText| match (&way, block.way_to(text.id)) {
            (None, _) | (_, None) => caret.index > 0,
            (Some(way), Some(theirs)) => {
                let own =
                    way.iter().map(|(_, index)| *index).chain((!caret.is_in_text).then_some(caret.index as usize));
                theirs.iter().map(|(_, index)| *index).lt(own)
            }
        };
        let texts = block.texts();
        let (before, rest) = texts.split_at(texts.partition_point(is_before));
        let mut at: usize = before.iter().map(|text| characters_of(&text.runs).count() + 1).sum();
        let mut units = 0;
        match rest.first() {
            None => at = at.saturating_sub(1),
            Some(text) if text.id == caret.holder => {
                let is_passed = |(_, value): &(_, char)| {
                    units += value.len_utf16() as u32;
                    units <= caret.index
                };
                at += characters_of(&text.runs).take_while(is_passed).count();
            }
            Some(_) => {}
        }
        Ok((caret.block, at))
    }

    /// Narrows it to the place where its block has `phrase`. Of several, a single whole-word one is meant. Otherwise
    /// it gives how many there are.
    pub fn at_phrase(mut self, phrase: &str) -> Result<Self, usize> {
        let text = self.text(0..self.characters.len());
        let found = Vec::from_iter(text.match_indices(phrase).map(|(at, _)| at));
        let is_whole = |at: &&usize| {
            !text[..**at].ends_with(char::is_alphanumeric)
                && !text[*at + phrase.len()..].starts_with(char::is_alphanumeric)
        };
        let whole = Vec::from_iter(found.iter().filter(is_whole).copied());
        let ((&[at], _) | (_, &[at])) = (&found[..], &whole[..]) else { return Err(found.len()) };
        let start = text[..at].chars().count();
        self.chosen = start..start + phrase.chars().count();
        Ok(self)
    }

    pub fn text(&self, range: Range<usize>) -> String {
        self.characters.get(range).unwrap_or_default().iter().map(|(_, value)| value).collect()
    }

    pub fn items(&self) -> impl Iterator<Item = ItemId> {
        self.characters.get(self.chosen.clone()).unwrap_or_default().iter().filter_map(|(item, _)| *item)
    }
}
