//! Finds the words of comments in today's blocks.

use crate::api::ItemRange;
use crate::fork::{CommentPlace, CommentSubject, OpenFork, Passage, public_id};
use crate::items::ItemId;
use crate::shared::Blocks;
use rustc_hash::{FxHashMap, FxHashSet};
use yrs::{Assoc, IndexScope, StickyIndex};

/// It reads each block once, however many comments are about it.
pub struct WordFinder<'a> {
    blocks: &'a Blocks<'a>,
    read: FxHashSet<ItemId>,
    /// The characters of those blocks, each with its block.
    living: FxHashMap<ItemId, (ItemId, char)>,
}

impl<'a> WordFinder<'a> {
    pub fn new(blocks: &'a Blocks<'a>) -> Self {
        Self { blocks, read: FxHashSet::default(), living: FxHashMap::default() }
    }

    /// Those of the characters that are still there, each with its block and its value.
    fn find(&mut self, words: &[ItemId]) -> Vec<(ItemId, ItemId, char)> {
        let (mut found, mut missed) = (Vec::new(), None::<ItemId>);
        for (at, &item) in words.iter().enumerate() {
            // Inside a stretch of deleted characters there is no other block to find.
            let is_inside =
                missed.is_some_and(|missed| missed.plus(1) == item) && words.get(at + 1) == Some(&item.plus(1));
            if !self.living.contains_key(&item) && !is_inside {
                let position = StickyIndex::new(IndexScope::Relative(item.into()), Assoc::After);
                self.blocks.caret(&position).into_iter().for_each(|caret| self.read(caret.block));
            }
            let living = self.living.get(&item);
            missed = living.is_none().then_some(item);
            found.extend(living.map(|&(block, value)| (item, block, value)));
        }
        found
    }

    fn read(&mut self, block: ItemId) {
        if self.read.insert(block)
            && let Ok(element) = self.blocks.read_items(block)
        {
            let characters = Passage::whole(&element).characters.into_iter();
            self.living.extend(characters.filter_map(|(item, value)| Some((item?, (block, value)))));
        }
    }

    /// The shared block of a subject, which an accept may have written since.
    fn block_of(&self, subject: &CommentSubject, fork: &OpenFork) -> Option<ItemId> {
        let id = subject.block.as_deref()?;
        let read = fork.reads.states(id).last().map(|read| read.block);
        read.into_iter().chain(subject.element).find(|it| self.blocks.contains(*it)).or_else(|| self.blocks.by_id(id))
    }

    pub fn place(&mut self, subject: &CommentSubject, fork: &OpenFork) -> CommentPlace {
        let (words, blocks) = (self.find(&subject.words), self.blocks);
        let is_suggested = subject.block.as_ref().is_some_and(|id| fork.suggestions.placing(id).is_some());
        let block = words.first().map(|word| word.1).or_else(|| self.block_of(subject, fork));
        let watched = block.into_iter().chain(words.last().map(|word| word.1));
        watched.for_each(|block| blocks.watchers().watch(&fork.id, block));
        let ends = words.first().zip(words.last()).map(|(first, last)| (first.0, last.0));
        let id = block.filter(|_| !is_suggested).map(|block| blocks.id_of(block)).or_else(|| subject.block.clone());
        CommentPlace {
            is_outdated: words.len() < subject.words.len() || (id.is_some() && block.is_none() && !is_suggested),
            block: id.as_deref().map(public_id),
            range: ends.or(block.map(|block| (block, block))).map(|(first, last)| ItemRange { first, last }),
        }
    }

    /// After an accept, which may have written a subject's words for the first time, or written them again.
    pub fn anchor_again(&mut self, subject: &mut CommentSubject, fork: &OpenFork) {
        if !subject.words.is_empty() && self.find(&subject.words).len() == subject.words.len() {
            return;
        }
        let Some(block) = self.block_of(subject, fork).and_then(|it| self.blocks.read_items(it).ok()) else { return };
        subject.element = Some(block.id);
        if let Some(passage) = subject.quote.as_ref().and_then(|quote| Passage::whole(&block).at_phrase(quote).ok()) {
            subject.words = passage.items().collect();
        }
    }

    /// Cuts a quote down to the words that the document still shows.
    pub fn forget_removed_text(&mut self, subject: &mut CommentSubject) {
        let words = self.find(&subject.words);
        if words.is_empty() || words.len() < subject.words.len() {
            subject.quote = Some(String::from_iter(words.iter().map(|word| word.2))).filter(|it| !it.is_empty());
        }
    }
}
