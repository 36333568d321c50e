//! A run that answers a question in words, in one model call.

use std::collections::HashSet;

use super::job::{Halt, RunJob};
use super::step::Step;
use crate::assistant::memory::Recall;
use crate::assistant::model::{ModelAnswer, ModelError, StopReason};
use crate::assistant::prompt::system;
use crate::assistant::reading::{Excerpt, ExcerptFocus};
use crate::service::forks::{BlockReference, Outcome, RunNews};

const HOW_TO_ANSWER: &str = "Answer the question briefly, in Markdown with no HTML or images, and in the question's language. \
                             After each claim, cite the blocks that it rests on by their ids in square brackets, as in \
                             [r7$]. If what you are shown does not hold the answer, say so.";

pub async fn answer(job: &RunJob<'_>, question: &str) -> Result<Outcome, Halt> {
    let excerpt = Excerpt::read(&job.reader, ExcerptFocus::Question(question)).await?;
    let messages =
        job.conversation(Recall::Words, "", format!("{}\n\n{HOW_TO_ANSWER}\n\nQuestion: {question}", excerpt.text));
    let mut step = Step::begin(job, &system::to_answer(job.brief.additions), &messages, &[], false).await?;
    let mut citations = Citations::default();
    let relayed = citations.relay(job, &mut step).await;
    let answer = step.end();
    // The labels mean nothing to a later run, which reads the document afresh.
    let words =
        citations.labels.iter().fold(answer.text.clone(), |text, label| text.replace(&format!("[{label}]"), ""));
    let mut memory = job.memory.lock();
    memory.is_retrying = false;
    memory.record(question, vec![ModelAnswer::saying(&words)], job.brief.model.client.origin());
    relayed?;
    match answer.stop {
        Some(StopReason::Refused) => Ok(Outcome::Refused),
        Some(StopReason::Length) => Ok(Outcome::Truncated),
        _ if answer.text.trim().is_empty() => Err(job.failure(&ModelError::Empty)),
        _ => Ok(Outcome::Done),
    }
}

#[derive(Default)]
struct Citations {
    labels: HashSet<String>,
    /// How much of the answer has been searched for them.
    searched: usize,
}

impl Citations {
    /// Streams the answer to the fork's owner. A reference goes ahead of the text that cites it.
    async fn relay(&mut self, job: &RunJob<'_>, step: &mut Step<'_>) -> Result<(), Halt> {
        loop {
            for label in self.new_in(&step.answer.text) {
                if let Some(block) = job.reader.block_with_label(&label) {
                    job.run.report(RunNews::Cited(BlockReference { label, block })).await;
                }
            }
            step.relay_words().await;
            if !step.advance().await? {
                return Ok(());
            }
        }
    }

    /// The labels, such as `r7$`, that end in the new part of `text` and are cited for the first time.
    fn new_in(&mut self, text: &str) -> Vec<String> {
        let from = std::mem::replace(&mut self.searched, text.len());
        let labels = text[from..].match_indices('$').filter_map(|(at, _)| {
            let before = text[..from + at].trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('r')?;
            Some(text[before.len()..=from + at].to_owned())
        });
        labels.filter(|label| self.labels.insert(label.clone())).collect()
    }
}
