//! A run that edits. It is one exchange, unless the instruction turns out to be about more than that can hold.

use yfork_content::Editor;

use super::exchange::{Ending, Exchange, ExchangeSetup};
use super::job::{Halt, RunJob};
use super::parts;
use super::plan::Subject;
use super::shown::Shown;
use crate::assistant::app::{ToolServer, Toolbox};
use crate::assistant::memory::{Recall, UnfinishedJob};
use crate::assistant::model::{ModelAnswer, Tool};
use crate::assistant::prompt::tools::{self, Markup};
use crate::assistant::prompt::{data, system};
use crate::assistant::reach::{Reach, hints_at_everything};
use crate::assistant::reading::{DraftComments, Excerpt, ExcerptFocus, TargetSet, quote};
use crate::service::forks::{Outcome, RunNews, RunProgress};

const PARTLY_READ: &str = "This is more text than the assistant reads at once, so it saw only a part. \
                           Select another part to work on that.";
const NO_TOOLS: &str = "The app's tools could not be reached, so the assistant works without them.";
const RESUMED: &str = "You were interrupted in carrying out this instruction. What you had finished is in the document, so \
                       do only what is still missing.\n\n";

/// `reach` is given if it is known without asking the model.
pub async fn edit(
    job: &RunJob<'_>,
    tool_server: Option<&ToolServer>,
    instruction: &str,
    reach: Option<Reach>,
    is_resumed: bool,
) -> Result<Outcome, Halt> {
    let schema = job.run.fork().schema().await?;
    let system = system::to_edit(job.brief.additions, &schema);
    let toolbox = open_toolbox(job, tool_server).await?;
    let comments = DraftComments(job.run.fork().comments_for_model().await?);
    let setup = ExchangeSetup { job, system: &system, toolbox: toolbox.as_ref(), comments: &comments };
    let mut editing = Editing { setup, instruction, is_resumed, answers: Vec::new() };
    let result =
        if schema.editor() == Editor::Json { editing.edit_data().await } else { editing.carry_out(reach).await };
    let mut memory = job.memory.lock();
    let is_done = matches!(result, Ok(Outcome::Done));
    // A retry that came to nothing leaves the last run's answer in the conversation, as it does its suggestions.
    if is_done || !memory.is_retrying {
        memory.is_retrying = false;
        editing.answers.extend((is_done && editing.answers.is_empty()).then(|| ModelAnswer::saying("Done.")));
        memory.record(instruction, editing.answers, job.brief.model.client.origin());
    }
    result
}

/// `asks_reach` says whether the model may answer `rest`, if it is asked at all.
fn edit_tool(asks_reach: Option<bool>) -> Tool {
    asks_reach.map_or_else(|| tools::edit(Markup::Html), tools::edit_with_reach)
}

async fn open_toolbox(job: &RunJob<'_>, server: Option<&ToolServer>) -> Result<Option<Toolbox>, Halt> {
    let Some(server) = server else { return Ok(None) };
    let opened = job.unless_stopped(Toolbox::open(server, job.brief.services, job.brief.caller)).await?;
    if let Err(error) = &opened {
        tracing::warn!(%error, "cannot list the tools of --tool-server");
        job.say(NO_TOOLS).await;
    }
    Ok(opened.ok())
}

struct Editing<'a> {
    setup: ExchangeSetup<'a>,
    instruction: &'a str,
    is_resumed: bool,
    /// What the model said outside of parts, for later runs.
    answers: Vec<ModelAnswer>,
}

/// What is still to do after the first exchange.
enum NextWork {
    Ends(Outcome),
    Rewrite(Subject),
    Overview,
    Rest(UnfinishedJob),
}

/// How much of the text that the run is about was shown in the first exchange.
#[derive(Clone, Copy)]
struct Coverage {
    has_selection: bool,
    lacks_subject: bool,
}

impl<'a> Editing<'a> {
    async fn carry_out(&mut self, reach: Option<Reach>) -> Result<Outcome, Halt> {
        let (setup, job) = (self.setup, self.setup.job);
        let unfinished = job.memory.lock().unfinished.clone();
        let next_work = match unfinished {
            Some(unfinished) if unfinished.is_latest => NextWork::Rest(unfinished),
            unfinished => self.begin(reach, unfinished).await?,
        };
        match next_work {
            NextWork::Ends(outcome) => Ok(outcome),
            NextWork::Rewrite(subject) => parts::rewrite(setup, self.instruction, subject, 0).await,
            NextWork::Rest(mut unfinished) => {
                unfinished.settle_doubts(&job.reader).await?;
                let UnfinishedJob { instruction, targets, parts_done, .. } = unfinished;
                parts::rewrite(setup, &instruction, Subject::Only(targets), parts_done).await
            }
            NextWork::Overview => self.write_from_notes().await,
        }
    }

    /// The values of JSON refer to each other, so it is never cut into parts. The model looks up what is not shown.
    async fn edit_data(&mut self) -> Result<Outcome, Halt> {
        let excerpt = Excerpt::read(&self.setup.job.reader, ExcerptFocus::Instruction(self.instruction)).await?;
        let lacks_subject = excerpt.lacks_subject;
        let mut exchange = self.exchange(excerpt, "", data::tool());
        exchange.shown.is_data = true;
        let mut ending = exchange.run().await;
        if matches!(ending, Ok(Ending::EmptyEdit)) && exchange.answers().all(|answer| answer.text.trim().is_empty()) {
            ending = exchange.run().await;
        }
        self.answers.extend(exchange.answers().cloned());
        match ending? {
            Ending::Short(outcome) => return Ok(outcome),
            Ending::CutOff => return Ok(Outcome::Truncated),
            _ if lacks_subject && !exchange.has_looked_up => self.setup.job.say(PARTLY_READ).await,
            _ => {}
        }
        Ok(Outcome::Done)
    }

    /// Goes straight to the parts if the reach calls for them, and otherwise holds the first exchange.
    async fn begin(&mut self, reach: Option<Reach>, unfinished: Option<UnfinishedJob>) -> Result<NextWork, Halt> {
        let job = self.setup.job;
        let reach = reach.filter(|reach| *reach != Reach::Rest);
        let focus = match reach {
            None => ExcerptFocus::Instruction(self.instruction),
            Some(Reach::Here) => ExcerptFocus::End,
            Some(_) => ExcerptFocus::Top,
        };
        let excerpt = Excerpt::read(&job.reader, focus).await?;
        let coverage = Coverage { has_selection: excerpt.has_selection, lacks_subject: excerpt.lacks_subject };
        let is_long = excerpt.lacks_subject || excerpt.subject_bytes > job.brief.model.part_bytes();
        match reach {
            Some(Reach::Everywhere) if is_long => return Ok(NextWork::Rewrite(Subject::AllBut(TargetSet::default()))),
            Some(Reach::Commented) if is_long && self.setup.comments.0.iter().any(|it| it.block.is_some()) => {
                return Ok(NextWork::Rewrite(Subject::Only(self.setup.comments.blocks())));
            }
            Some(Reach::Overview) if excerpt.lacks_subject => return Ok(NextWork::Overview),
            _ => {}
        }
        let note = unfinished
            .as_ref()
            .map(|it| format!("This earlier instruction is unfinished: {}\n\n", quote(&it.instruction)));
        let asks_reach = reach.is_none() && (is_long || unfinished.is_some());
        let mut exchange =
            self.exchange(excerpt, &note.unwrap_or_default(), edit_tool(asks_reach.then_some(unfinished.is_some())));
        // A subject that is short enough to come here is shown whole, whatever the reach.
        exchange.reach = reach.map(|_| Reach::Here);
        let next_work = self.hold(&mut exchange, coverage, unfinished).await;
        self.answers.extend(exchange.answers().cloned());
        next_work
    }

    fn exchange(&self, excerpt: Excerpt, note: &str, edit: Tool) -> Exchange<'a> {
        let (job, resumed) = (self.setup.job, if self.is_resumed { RESUMED } else { "" });
        let mut tools = vec![edit];
        if excerpt.is_cut {
            tools.extend([tools::read(), tools::find()]);
        }
        let comments = self.setup.comments.section(|_| true, job.reader.budget / 4);
        let text = format!("{}\n\n{comments}{note}{resumed}Instruction: {}", excerpt.text, self.instruction);
        let messages = job.conversation(Recall::All { origin: job.brief.model.client.origin() }, "", text);
        Exchange::new(self.setup, messages, tools, Shown::of_excerpt(excerpt))
    }

    async fn hold(
        &self,
        exchange: &mut Exchange<'_>,
        coverage: Coverage,
        unfinished: Option<UnfinishedJob>,
    ) -> Result<NextWork, Halt> {
        let mut ending = exchange.run().await?;
        if let (Ending::EmptyEdit, Some(Reach::Rest), Some(unfinished)) = (ending, exchange.reach, unfinished) {
            return Ok(NextWork::Rest(unfinished));
        }
        // A forced model says "nothing to change" with an empty edit, and then gets a step to say why.
        let has_spoken = exchange.answers().any(|answer| !answer.text.trim().is_empty());
        let mut next_work = self.next_work(exchange, ending, coverage);
        if ending == Ending::EmptyEdit
            && matches!(next_work, NextWork::Ends(_))
            && !has_spoken
            && !exchange.shown.has_edits()
        {
            ending = exchange.run().await?;
            next_work = self.next_work(exchange, ending, coverage);
        }
        let saw_too_little = coverage.lacks_subject && !exchange.has_looked_up && exchange.reach.is_none();
        if matches!(next_work, NextWork::Ends(Outcome::Done)) && saw_too_little && !exchange.shown.has_edits() {
            self.setup.job.say(PARTLY_READ).await;
        }
        Ok(next_work)
    }

    fn next_work(
        &self,
        exchange: &Exchange,
        ending: Ending,
        Coverage { has_selection, lacks_subject }: Coverage,
    ) -> NextWork {
        let shown = &exchange.shown;
        let the_rest = || NextWork::Rewrite(Subject::AllBut(shown.finished().collect()));
        // A model that does not say how far the instruction reaches shows it, as may the selection and the prompt.
        let seems_everywhere = || {
            let is_asked_of_all = has_selection || hints_at_everything(self.instruction);
            shown.edits_run_on() || (is_asked_of_all && (shown.has_rewritten || ending == Ending::EmptyEdit))
        };
        match (ending, exchange.reach) {
            (Ending::Short(outcome), _) => NextWork::Ends(outcome),
            (_, Some(Reach::Everywhere)) => the_rest(),
            (Ending::CutOff, _) if !shown.has_edits() => NextWork::Ends(Outcome::Truncated),
            // A model that says "here" and rewrites all that it was shown has mistaken that for the whole.
            (Ending::Finished, Some(Reach::Here)) if lacks_subject && shown.edits_fill_a_stretch() => the_rest(),
            (Ending::CutOff, Some(Reach::Here | Reach::Overview)) => {
                NextWork::Rewrite(Subject::Only(shown.unreached()))
            }
            (Ending::CutOff, _) => the_rest(),
            (Ending::EmptyEdit, Some(Reach::Overview)) if lacks_subject => NextWork::Overview,
            (_, None) if lacks_subject && seems_everywhere() => the_rest(),
            _ => NextWork::Ends(Outcome::Done),
        }
    }

    async fn write_from_notes(&mut self) -> Result<Outcome, Halt> {
        let job = self.setup.job;
        let (notes, RunProgress { total, .. }) = parts::take_notes(job, self.instruction).await?;
        let mut exchange = self.exchange(Excerpt::read(&job.reader, ExcerptFocus::End).await?, &notes, edit_tool(None));
        let mut ending = exchange.run().await;
        if matches!(ending, Ok(Ending::EmptyEdit)) {
            ending = exchange.run().await;
        }
        self.answers.extend(exchange.answers().cloned());
        match ending? {
            Ending::Short(outcome) if outcome != Outcome::Done => return Ok(outcome),
            Ending::CutOff => return Ok(Outcome::Truncated),
            _ => job.run.report(RunNews::Progress(RunProgress { done: total, total })).await,
        }
        Ok(Outcome::Done)
    }
}
