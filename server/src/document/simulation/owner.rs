//! The owner of one fork, and the model that writes for them.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde_json::json;
use yfork_forks::{BlockPage, Status, SuggestionView};

use super::disk::StoredAccept;
use super::words::{WordSet, fork_of, suggested_word, words_in};
use crate::common::DocName;
use crate::document::RunId;
use crate::document::forks::state::is_unsettled;
use crate::store::ForkHeader;

pub struct ForkOwner {
    pub number: usize,
    pub header: ForkHeader,
    /// Its last read.
    pub page: Option<BlockPage>,
    /// The run that is writing, and the rest of its input.
    pub writing: Option<(RunId, VecDeque<Bytes>)>,
    /// How many of its requests have had no answer yet.
    pub unanswered: usize,
    /// Whether it has been told that the fork is closed.
    pub is_done: bool,
    pub is_damaged: bool,
    /// The suggestions as they were shown just before each accept that was sent.
    pub reviews: Vec<Vec<Arc<SuggestionView>>>,
    /// A rebase proposes the model's text over a person's, on purpose.
    pub has_rebased: bool,
    words_written: usize,
    /// The words that the model has asked to replace.
    words_replaced: WordSet,
}

impl ForkOwner {
    pub fn new(number: usize, doc: DocName, is_agent: bool) -> Self {
        let (id, owner, agent) =
            (format!("fork-{number}"), format!("owner-{number}"), is_agent.then(|| "agent".into()));
        Self {
            number,
            header: ForkHeader { id, doc, owner, agent, reviewers: Default::default(), batch: None },
            page: None,
            writing: None,
            unanswered: 0,
            is_done: false,
            is_damaged: false,
            reviews: Vec::new(),
            has_rebased: false,
            words_written: 0,
            words_replaced: WordSet::new(),
        }
    }

    /// The input of a tool call, in pieces. It adds a paragraph, or adds or replaces a word that is not the first.
    pub fn compose(&mut self, rng: &mut SmallRng) -> Option<VecDeque<Bytes>> {
        let block = self.page.as_ref()?.blocks.choose(rng)?;
        let word = suggested_word(self.number, self.words_written);
        self.words_written += 1;
        let html = block.block.as_str().unwrap();
        let later_words = Vec::from_iter(html.chars().filter(|letter| !letter.is_ascii()).skip(1));
        let update = |html: String| json!({"type": "update", "id": block.id, "block": html});
        let operation = match (rng.random_range(0..4), later_words.choose(rng)) {
            (0, _) => {
                json!({"type": "add", "referenceId": block.id, "position": "after", "blocks": [format!("<p>{word}</p>")]})
            }
            (1, _) | (_, None) => update(html.replace("</p>", &format!(" {word}</p>"))),
            (_, Some(old)) => {
                self.words_replaced.insert(*old);
                update(html.replace(*old, &word.to_string()))
            }
        };
        let mut input = Bytes::from(json!({"operations": [operation]}).to_string());
        let first = input.split_to(input.len() - rng.random_range(1..16));
        Some([first, input].into())
    }

    /// Checks an accept against the review that its owner saw, and gives the words that it removed.
    pub fn check_accept(&self, accept: &StoredAccept) -> WordSet {
        let removed = &accept.words_before - &accept.words_after;
        let added = &accept.words_after - &accept.words_before;
        let unasked = removed.difference(&self.words_replaced).find(|word| fork_of(**word) != Some(self.number));
        assert!(self.has_rebased || unasked.is_none(), "people's text wins: the model never touched {unasked:?}");
        let matches = |review: &Vec<Arc<SuggestionView>>| {
            let is_asked =
                |it: &&Arc<SuggestionView>| accept.receipt.asked.as_ref().is_none_or(|ids| ids.contains(&it.id));
            let asked = Vec::from_iter(review.iter().filter(|it| is_unsettled(it)).filter(is_asked));
            let shown =
                |words: fn(&Arc<SuggestionView>) -> WordSet| asked.iter().flat_map(|it| words(it)).collect::<WordSet>();
            let taken =
                asked.iter().filter(|it| it.status == Status::Pending && accept.receipt.accepted.contains(&it.id));
            removed.is_subset(&shown(struck_words))
                && added.is_subset(&shown(new_words))
                && taken.flat_map(|it| new_words(it)).all(|word| accept.words_after.contains(&word))
        };
        let reviews = &self.reviews;
        assert!(
            reviews.iter().any(matches),
            "what you see is what you accept: -{removed:?} +{added:?} in {reviews:#?}"
        );
        removed
    }
}

pub fn new_words(suggestion: &Arc<SuggestionView>) -> WordSet {
    &side(&suggestion.after) - &side(&suggestion.before)
}

fn struck_words(suggestion: &Arc<SuggestionView>) -> WordSet {
    &side(&suggestion.before) - &side(&suggestion.after)
}

fn side(html: &Option<String>) -> WordSet {
    words_in(html.as_deref().unwrap_or_default())
}
