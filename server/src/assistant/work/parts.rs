//! Works through a long job, several parts at a time.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::exchange::{Ending, Exchange, ExchangeSetup};
use super::job::{Halt, RunJob};
use super::plan::{JobPart, PartPlan, Subject};
use super::shown::Shown;
use super::step::Step;
use crate::assistant::memory::{Recall, UnfinishedJob};
use crate::assistant::model::StopReason;
use crate::assistant::prompt::system;
use crate::assistant::prompt::tools::{self, Markup};
use crate::assistant::reading::{LineTarget, TargetSet, quote, section};
use crate::service::forks::{Outcome, RunNews, RunProgress};

/// A part is given up after this many answers in a row that were cut off before they finished a block.
const MAX_FRUITLESS_ANSWERS: u32 = 3;
const BYTES_PER_WORD: usize = 8;

/// Carries out `instruction` on all of the subject. `parts_done` counts those of an earlier run that this one resumes.
pub async fn rewrite(
    setup: ExchangeSetup<'_>,
    instruction: &str,
    subject: Subject,
    parts_done: usize,
) -> Result<Outcome, Halt> {
    let job = setup.job;
    let plan = PartPlan::make(&job.reader, &subject, job.brief.model.part_bytes()).await?;
    let targets = plan.parts.iter().flat_map(|part| &part.targets).collect();
    job.memory.lock().unfinished = Some(UnfinishedJob {
        instruction: instruction.into(),
        targets,
        parts_done,
        is_latest: true,
        in_doubt: Vec::new(),
    });
    job.save().await;
    let total = parts_done + plan.parts.len();
    job.run.report(RunNews::Progress(RunProgress { done: parts_done, total })).await;
    let rewriting = Rewriting { setup, instruction, outline: &plan.outline, total, has_spoken: false.into() };
    let parts = plan.parts.iter().zip(parts_done + 1..).map(|(part, number)| rewriting.finish(part, number));
    let outcomes = several_at_a_time(job, parts.collect()).await?;
    let short = outcomes.into_iter().find(|outcome| *outcome != Outcome::Done);
    if short.is_none() {
        job.memory.lock().unfinished = None;
    }
    Ok(short.unwrap_or(Outcome::Done))
}

/// Has the model read all of the subject for the sake of `instruction`, and gives its notes as a section of the prompt.
/// The progress leaves one part for the writing that follows.
pub async fn take_notes(job: &RunJob<'_>, instruction: &str) -> Result<(String, RunProgress), Halt> {
    let plan = PartPlan::make(&job.reader, &Subject::AllToRead, job.reader.budget).await?;
    let progress = parking_lot::Mutex::new(RunProgress { done: 0, total: plan.parts.len() + 1 });
    job.run.report(RunNews::Progress(RunProgress { done: 0, total: plan.parts.len() + 1 })).await;
    let note_bytes = job.reader.budget / plan.parts.len().max(4);
    let note = async |part| {
        let note = note_on(job, instruction, part, note_bytes).await?;
        progress.lock().done += 1;
        let now = *progress.lock();
        job.run.report(RunNews::Progress(now)).await;
        Ok(note)
    };
    let notes = several_at_a_time(job, plan.parts.iter().map(&note).collect()).await?;
    let notes = Vec::from_iter(notes.iter().map(|note| quote(note))).join("\n");
    let section = format!("Your notes on all of the text, part by part:\n<notes>\n{notes}\n</notes>\n\n");
    Ok((section, *progress.lock()))
}

async fn note_on(job: &RunJob<'_>, instruction: &str, part: &JobPart, max_bytes: usize) -> Result<String, Halt> {
    let (lines, _) = job.reader.targets(&part.targets).await?;
    let text = format!(
        "{}\n\nThis is one part of a long text. Do not carry out the instruction yet. In up to {} words, note what you \
         will need from this part when you do.\n\nInstruction: {instruction}",
        section("document", &lines),
        max_bytes / BYTES_PER_WORD,
    );
    let messages = job.conversation(Recall::Words, "", text);
    let mut step = Step::begin(job, &system::to_answer(job.brief.additions), &messages, &[], false).await?;
    let read = async {
        while step.advance().await? {}
        Ok::<_, Halt>(())
    };
    let read = read.await;
    let answer = step.end();
    read?;
    let note =
        if answer.stop == Some(StopReason::Refused) { "(You declined to read this part.)" } else { answer.text.trim() };
    Ok(note[..note.floor_char_boundary(max_bytes)].to_owned())
}

/// Gives the results in order. After a failure no more work begins, and what has begun is finished.
async fn several_at_a_time<T>(
    job: &RunJob<'_>,
    work: Vec<impl Future<Output = Result<T, Halt>>>,
) -> Result<Vec<T>, Halt> {
    let (mut waiting, mut going) = (work.into_iter().enumerate(), FuturesUnordered::new());
    let (mut results, mut halt) = (Vec::new(), None);
    loop {
        while halt.is_none()
            && going.len() < job.brief.model.parallel_parts
            && let Some((at, part)) = waiting.next()
        {
            going.push(async move { (at, part.await) });
        }
        match going.next().await {
            Some((at, Ok(result))) => results.push((at, result)),
            Some((_, Err(error))) => halt = halt.or(Some(error)),
            None => break,
        }
    }
    results.sort_unstable_by_key(|(at, _)| *at);
    halt.map_or_else(|| Ok(results.into_iter().map(|(_, result)| result).collect()), Err)
}

/// What the parts of one rewriting job share.
struct Rewriting<'a> {
    setup: ExchangeSetup<'a>,
    instruction: &'a str,
    outline: &'a str,
    total: usize,
    has_spoken: AtomicBool,
}

impl Rewriting<'_> {
    /// Sees one part through, and counts it if it is done.
    async fn finish(&self, part: &JobPart, number: usize) -> Result<Outcome, Halt> {
        let job = self.setup.job;
        // Parts that wait take no more room than a pointer.
        let outcome = Box::pin(self.work_on(part, number)).await?;
        let _writing = job.writing.lock().await;
        if outcome == Outcome::Done {
            job.check_off(&part.targets);
        }
        let done = job.memory.lock().unfinished.as_mut().map_or(0, |unfinished| {
            unfinished.parts_done += usize::from(outcome == Outcome::Done);
            unfinished.parts_done
        });
        job.save().await;
        job.run.report(RunNews::Progress(RunProgress { done, total: self.total })).await;
        Ok(outcome)
    }

    /// An answer that is cut off is followed by a request for the blocks that it did not reach.
    async fn work_on(&self, part: &JobPart, number: usize) -> Result<Outcome, Halt> {
        let mut left = VecDeque::from(part.targets.clone());
        let (mut at_once, mut fruitless) = (left.len(), 0);
        while !left.is_empty() {
            let asked = Vec::from_iter(left.drain(..at_once.min(left.len())));
            let (ending, unreached) = self.ask(part, number, &asked).await?;
            match ending {
                Ending::Finished | Ending::EmptyEdit => {
                    self.setup.job.check_off(asked.iter().filter(|it| !unreached.contains(it)))
                }
                Ending::Short(outcome) => return Ok(outcome),
                Ending::CutOff => {}
            }
            fruitless = if unreached.len() < asked.len() { 0 } else { fruitless + 1 };
            if fruitless == MAX_FRUITLESS_ANSWERS {
                return Ok(Outcome::Truncated);
            }
            unreached.into_iter().rev().for_each(|target| left.push_front(target));
            // Either the first block is too long for one answer, or thinking about so many takes all of it.
            if fruitless > 0 {
                left.rotate_left(1);
                at_once = at_once.div_ceil(2);
            }
        }
        Ok(Outcome::Done)
    }

    /// Gives the targets to ask for again: those that a cut-off left, and items that someone has typed in meanwhile.
    async fn ask(
        &self,
        part: &JobPart,
        number: usize,
        targets: &[LineTarget],
    ) -> Result<(Ending, Vec<LineTarget>), Halt> {
        let job = self.setup.job;
        let (lines, base) = job.reader.targets(targets).await?;
        if lines.is_empty() {
            return Ok((Ending::Finished, Vec::new()));
        }
        let is_in_part = |block: &str| lines.iter().any(|line| line.target.block == block);
        let comments = self.setup.comments.section(is_in_part, job.reader.budget / 4);
        let text = format!(
            "The text is long, so you get it in parts, and this is part {number} of {}.\n{}\n{}\n\n{comments}\
             Carry out the instruction on each of these blocks that it applies to, consistently with the rest. \
             The other blocks are seen to separately, so add nothing that belongs elsewhere. If none of these needs a \
             change, send no operations.\n\nInstruction: {}",
            self.total,
            part.surroundings(),
            section("document", &lines),
            self.instruction,
        );
        let mut unreached = Vec::from_iter(lines.iter().map(|line| line.target.clone()));
        let messages = job.conversation(Recall::Words, self.outline, text);
        let mut exchange =
            Exchange::new(self.setup, messages, vec![tools::edit(Markup::Html)], Shown::of_part(lines, base));
        let ending = exchange.run().await;
        if let Some(unfinished) = job.memory.lock().unfinished.as_mut().filter(|_| exchange.shown.was_withdrawn) {
            unfinished.targets.extend(targets);
        }
        // Forty parts could say "nothing to change" forty times. After the first, only trouble is worth telling of.
        let is_explanation = exchange.shown.was_withdrawn || exchange.has_failed_edit;
        let words = exchange.answers().next_back().filter(|answer| answer.calls.is_empty());
        if let Some(answer) = words.filter(|_| !self.has_spoken.swap(true, Relaxed) || is_explanation) {
            job.say(&format!("Part {number}: {}", answer.text.trim())).await;
        }
        let (ending, finished) = (ending?, TargetSet::from_iter(exchange.shown.finished()));
        unreached.retain(|target| {
            exchange.shown.is_outdated(target) || (ending == Ending::CutOff && !finished.contains(target))
        });
        Ok((ending, unreached))
    }
}
