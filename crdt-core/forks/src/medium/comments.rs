//! The steps of commenting, and of suggesting by hand, that depend on what a root holds.

use crate::api::TextSelection;
use crate::change::value::{segments, value_named};
use crate::error::{ForkError, OperationError};
use crate::fork::{CommentPlace, CommentSubject, OpenFork, Passage, public_id};
use crate::operations::{WriteOptions, replace_passages};
use crate::preview::WordFinder;
use crate::preview::data::DataPlan;
use crate::shared::{Blocks, SharedData};
use std::cell::LazyCell;

/// The defaults suit content that has no text to select.
pub trait Commentable {
    fn about_selection(&self, _selection: &TextSelection, _fork: &OpenFork) -> Result<CommentSubject, ForkError> {
        Err(no_text())
    }

    /// Provisionally suggests `text` in place of the selected words.
    fn replace_selection(
        &self,
        _selection: &TextSelection,
        _text: &str,
        _fork: &mut OpenFork,
        _options: WriteOptions,
    ) -> Result<(), ForkError> {
        Err(no_text())
    }

    /// Where each of these is now.
    fn places(&self, subjects: &[&CommentSubject], fork: &OpenFork) -> Vec<CommentPlace>;

    /// Ties comments to the words that an accept has written.
    fn anchor_comments(&self, _fork: &mut OpenFork) {}

    /// Rids the comments' quotes of the text that the document no longer shows.
    fn forget_removed_quotes(&self, fork: &mut OpenFork) {
        fork.comments.revise_subjects(|subject| subject.quote = None);
    }
}

fn no_text() -> ForkError {
    ForkError::InvalidSelection("this kind of document has no text to select".into())
}

impl Commentable for SharedData<'_> {
    fn places(&self, subjects: &[&CommentSubject], fork: &OpenFork) -> Vec<CommentPlace> {
        let (today, shown) = (self.today(), LazyCell::new(|| DataPlan::new(self.today(), fork).shown()));
        let is_gone = |path: &str| {
            let names = segments(path);
            value_named(&today, &names).is_none() && value_named(&shown, &names).is_none()
        };
        let place = |path: Option<&str>| CommentPlace {
            block: path.map(public_id),
            range: None,
            is_outdated: path.is_some_and(is_gone),
        };
        subjects.iter().map(|subject| place(subject.block.as_deref())).collect()
    }
}

impl Commentable for Blocks<'_> {
    fn about_selection(&self, selection: &TextSelection, _: &OpenFork) -> Result<CommentSubject, ForkError> {
        let passages = Passage::selected(selection, self)?;
        Ok(CommentSubject::of_words(self.id_of(passages[0].block), &passages))
    }

    fn replace_selection(
        &self,
        selection: &TextSelection,
        text: &str,
        fork: &mut OpenFork,
        options: WriteOptions,
    ) -> Result<(), ForkError> {
        let replaced = replace_passages(&Passage::selected(selection, self)?, text, fork, self, options);
        replaced.map_err(OperationError::into)
    }

    fn places(&self, subjects: &[&CommentSubject], fork: &OpenFork) -> Vec<CommentPlace> {
        let mut finder = WordFinder::new(self);
        subjects.iter().map(|subject| finder.place(subject, fork)).collect()
    }

    fn anchor_comments(&self, fork: &mut OpenFork) {
        let (mut finder, mut comments) = (WordFinder::new(self), std::mem::take(&mut fork.comments));
        comments.revise_subjects(|subject| finder.anchor_again(subject, fork));
        fork.comments = comments;
    }

    fn forget_removed_quotes(&self, fork: &mut OpenFork) {
        let mut finder = WordFinder::new(self);
        fork.comments.revise_subjects(|subject| finder.forget_removed_text(subject));
    }
}
