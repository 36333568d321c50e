//! The comments of one fork.

use super::passage::Passage;
use crate::api::{ItemRange, Signature};
use crate::error::ForkError;
use crate::items::ItemId;
use crate::shared::{Blocks, Copies};
use std::collections::{BTreeMap, BTreeSet};

const MAX_COMMENTS: usize = 5000;
/// Of a longer passage, a comment quotes the start and follows both ends.
const MAX_QUOTED_CHARS: usize = 1000;
const MAX_TEXT_BYTES: usize = 16 << 10;
/// About the memory that a comment takes apart from its texts.
const COMMENT_WEIGHT: usize = 400;

#[derive(Clone)]
pub struct Comment {
    pub by: Signature,
    pub text: String,
    /// The number of an earlier comment. A reply has no subject of its own.
    pub reply_to: Option<u64>,
    pub subject: CommentSubject,
    /// A model wrote it since the retry point, so a retry takes it back.
    pub is_retractable: bool,
}

/// What a thread is about. The default is the whole fork.
#[derive(Clone, Default, PartialEq)]
pub struct CommentSubject {
    /// The block's id, without its `$`, and its shared element if it has one.
    pub block: Option<String>,
    pub element: Option<ItemId>,
    pub quote: Option<String>,
    /// The item of each character, in reading order. Words that are only suggested have none.
    pub words: Vec<ItemId>,
    pub change: Option<String>,
}

/// Where a subject is now.
#[derive(Default)]
pub struct CommentPlace {
    /// As reads give it.
    pub block: Option<String>,
    pub range: Option<ItemRange>,
    pub is_outdated: bool,
}

/// The run whose operations comment.
#[derive(Default)]
pub struct Commenter {
    pub signature: Signature,
    /// Whether it may do nothing else.
    pub only_comments: bool,
}

#[derive(Default)]
pub struct Comments {
    pub commenter: Commenter,
    /// By number, oldest first.
    all: BTreeMap<u64, Comment>,
    /// No number is given twice, even once its comment is gone.
    last_number: u64,
    weight: usize,
    unsaved: BTreeSet<u64>,
}

pub fn comment_name(number: u64) -> String {
    format!("comment-{number}")
}

impl CommentSubject {
    /// The words of these passages, under the id of the first one's block.
    pub fn of_words(block: String, passages: &[Passage]) -> Self {
        let quote = Vec::from_iter(passages.iter().map(|it| it.text(it.chosen.clone()))).join("\n");
        let subject = Self { block: Some(block), element: passages.first().map(|it| it.block), ..Self::default() };
        subject.quoting(&quote, passages.iter().flat_map(Passage::items).collect())
    }

    pub fn quoting(self, quote: &str, mut words: Vec<ItemId>) -> Self {
        if words.len() > MAX_QUOTED_CHARS {
            words.drain(MAX_QUOTED_CHARS / 2..words.len() - MAX_QUOTED_CHARS / 2);
        }
        let quote = Some(String::from_iter(quote.chars().take(MAX_QUOTED_CHARS))).filter(|quote| !quote.is_empty());
        Self { quote, words, ..self }
    }
}

impl Comment {
    fn weight(&self) -> usize {
        let CommentSubject { quote, words, .. } = &self.subject;
        COMMENT_WEIGHT + self.text.len() + quote.as_ref().map_or(0, String::len) + size_of_val(&words[..])
    }
}

impl Comments {
    pub fn restore(&mut self, number: u64, comment: Comment) {
        self.weight += comment.weight();
        self.all.insert(number, comment);
    }

    pub fn restore_last_number(&mut self, number: u64) {
        self.last_number = number;
    }

    pub fn last_number(&self) -> u64 {
        self.last_number
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &Comment)> {
        self.all.iter().map(|(number, comment)| (*number, comment))
    }

    /// The number of the comment with this id.
    pub fn find(&self, id: &str) -> Result<u64, ForkError> {
        let number = id.trim().trim_end_matches('$').strip_prefix("comment-").and_then(|digits| digits.parse().ok());
        number.filter(|number| self.all.contains_key(number)).ok_or_else(|| ForkError::UnknownComment(id.to_owned()))
    }

    pub fn get(&self, number: u64) -> Option<&Comment> {
        self.all.get(&number)
    }

    /// Adds a comment that weighs no more than `room`, and gives its id.
    pub fn add(&mut self, mut comment: Comment, room: usize) -> Result<String, ForkError> {
        comment.text = comment.text.trim().replace("\r\n", "\n");
        if !(1..=MAX_TEXT_BYTES).contains(&comment.text.len()) {
            let rule = format!("a comment needs a \"text\" of up to {} KiB", MAX_TEXT_BYTES >> 10);
            return Err(ForkError::InvalidComment(rule));
        }
        if self.all.len() >= MAX_COMMENTS {
            return Err(ForkError::InvalidComment(format!("a fork holds up to {MAX_COMMENTS} comments; resolve some")));
        }
        if comment.weight() > room {
            return Err(ForkError::Full);
        }
        self.last_number += 1;
        self.unsaved.insert(self.last_number);
        self.restore(self.last_number, comment);
        Ok(comment_name(self.last_number))
    }

    /// The id of a comment in which the same writer says the same about the same thing.
    pub fn twin_of(&self, new: &Comment) -> Option<String> {
        let is_twin = |(_, old): &(u64, &Comment)| {
            (old.text.as_str(), old.reply_to, &old.subject) == (new.text.trim(), new.reply_to, &new.subject)
                && (&old.by.user, &old.by.agent, &old.by.model) == (&new.by.user, &new.by.agent, &new.by.model)
        };
        self.iter().find(is_twin).map(|(number, _)| comment_name(number))
    }

    /// Removes a comment with all replies to it.
    pub fn remove_thread(&mut self, number: u64) {
        let mut thread = BTreeSet::from([number]);
        for (number, comment) in self.iter() {
            thread.extend(comment.reply_to.filter(|parent| thread.contains(parent)).map(|_| number));
        }
        self.remove_where(|number, _| thread.contains(&number));
    }

    /// Replies stay. The first to a removed comment takes its place, and the others answer that one.
    pub fn remove_where(&mut self, is_unwanted: impl Fn(u64, &Comment) -> bool) {
        let mut gone = BTreeMap::<u64, Comment>::new();
        for (number, mut comment) in std::mem::take(&mut self.all) {
            self.weight -= comment.weight();
            while let Some(parent) = comment.reply_to.and_then(|parent| gone.get_mut(&parent)) {
                comment.reply_to = parent.reply_to;
                if parent.reply_to.is_none() {
                    comment.subject = std::mem::take(&mut parent.subject);
                    parent.reply_to = Some(number);
                }
                self.unsaved.insert(number);
            }
            if is_unwanted(number, &comment) {
                self.unsaved.insert(number);
                gone.insert(number, comment);
            } else {
                self.restore(number, comment);
            }
        }
    }

    /// Lets `revise` change what each thread is about.
    pub fn revise_subjects(&mut self, mut revise: impl FnMut(&mut CommentSubject)) {
        for (number, comment) in self.all.iter_mut().filter(|(_, comment)| comment.reply_to.is_none()) {
            let (before, weight) = (comment.subject.clone(), comment.weight());
            revise(&mut comment.subject);
            if comment.subject != before {
                self.weight = self.weight - weight + comment.weight();
                self.unsaved.insert(*number);
            }
        }
    }

    pub fn rename_change(&mut self, old: &str, new: &str) {
        self.revise_subjects(|subject| {
            subject.change.iter_mut().filter(|it| *it == old).for_each(|it| *it = new.into())
        });
    }

    /// Takes each subject to where a write has just copied its words or its block.
    pub fn follow(&mut self, copies: &Copies, blocks: &Blocks) {
        self.revise_subjects(|subject| {
            subject.words.iter_mut().for_each(|word| *word = copies.item(*word).unwrap_or(*word));
            if let Some(&holder) = subject.element.and_then(|block| copies.blocks.get(&block)?.first()) {
                (subject.element, subject.block) = (Some(holder), Some(blocks.id_of(holder)));
            }
        });
    }

    pub fn set_retry_point(&mut self) {
        for (number, comment) in &mut self.all {
            self.unsaved.extend(std::mem::take(&mut comment.is_retractable).then_some(number));
        }
    }

    /// Takes back what a model has written since the retry point, unless someone has answered it.
    pub fn return_to_retry_point(&mut self) {
        let answered = BTreeSet::from_iter(self.all.values().filter_map(|comment| comment.reply_to));
        self.remove_where(|number, comment| comment.is_retractable && !answered.contains(&number));
    }

    /// The numbers of those that were added, changed or removed since the last call.
    pub fn take_unsaved(&mut self) -> BTreeSet<u64> {
        std::mem::take(&mut self.unsaved)
    }
}
