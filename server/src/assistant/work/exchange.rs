//! The loop about one stretch of the document: ask, apply the edits, and hand back what failed until all is applied.

use bytes::Bytes;
use futures_util::future::join;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use yfork_forks::operations::Operation;

use super::job::{Halt, RunJob};
use super::shown::Shown;
use super::step::Step;
use super::writer::EditCall;
use crate::assistant::app::Toolbox;
use crate::assistant::model::{ModelAnswer, ModelError, ModelMessage, RequestedCall, StopReason, Tool};
use crate::assistant::prompt::text;
use crate::assistant::prompt::tools::{EDIT, FIND, READ};
use crate::assistant::reach::Reach;
use crate::assistant::reading::{DraftComments, LineTarget, markup, section};
use crate::service::forks::{Outcome, RunError};

const MAX_OTHER_CALLS_PER_STEP: usize = 8;
const MAX_REPORTED_FAILURES: usize = 50;
/// A longer answer to a part is no remark such as "nothing to change", but the work itself in the wrong form.
const MAX_REMARK_BYTES: usize = 1000;
const WROTE_WORDS: &str = "The model wrote its result as text, and made no edit. Resume, or run `yfork check-model` to see \
                           whether it can call tools.";
const MALFORMED: &str =
    "Your tool call could not be read, so it was not made. Send it again, as valid JSON that fits the schema.";
const ATTRIBUTES_STAY: &str = "Nothing was changed, since an attribute that you leave out stays as it is. If you meant to \
                               clear one, write its default value.";

/// The prompt, the tools and the comments that all the exchanges of a run share.
#[derive(Clone, Copy)]
pub struct ExchangeSetup<'a> {
    pub job: &'a RunJob<'a>,
    pub system: &'a str,
    pub toolbox: Option<&'a Toolbox>,
    /// As they were when the run began.
    pub comments: &'a DraftComments,
}

pub struct Exchange<'a> {
    setup: ExchangeSetup<'a>,
    messages: Vec<ModelMessage>,
    /// How many of those it began with.
    opening_len: usize,
    tools: Vec<Tool>,
    pub shown: Shown,
    /// What the model said of the instruction's reach, or else what was known of it.
    pub reach: Option<Reach>,
    pub has_looked_up: bool,
    pub has_failed_edit: bool,
    steps: u32,
    /// Once it has called the edit tool, the model may also answer in words, or give up.
    has_called_edit: bool,
    /// All is well so far, so an empty answer means that the model has nothing to add.
    may_be_silent: bool,
    was_silent: bool,
    was_told_of_attributes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The edits applied, or the model answered in words.
    Finished,
    /// The model sent an edit with no operations. Going on gives it the chance to say why.
    EmptyEdit,
    /// The output limit ended its rewriting. What it has not reached can be asked for afresh.
    CutOff,
    /// The exchange can do no more.
    Short(Outcome),
}

/// What one step came to.
enum StepVerdict {
    Ends(Ending),
    /// With the ending for the case that no step is left.
    GoesOn(Result<Outcome, RunError>),
}

/// The input of the reading tools.
#[derive(Deserialize)]
struct Lookup {
    text: Option<String>,
    after: Option<String>,
}

impl<'a> Exchange<'a> {
    pub fn new(setup: ExchangeSetup<'a>, messages: Vec<ModelMessage>, mut tools: Vec<Tool>, shown: Shown) -> Self {
        tools.iter_mut().filter(|_| setup.job.reader.is_plain()).for_each(text::adapt);
        // The user would be asked to approve the same call for every part.
        tools.extend(setup.toolbox.into_iter().flat_map(|toolbox| toolbox.offered(shown.is_part)));
        Self {
            setup,
            opening_len: messages.len(),
            messages,
            tools,
            shown,
            reach: None,
            has_looked_up: false,
            has_failed_edit: false,
            steps: 0,
            has_called_edit: false,
            may_be_silent: false,
            was_silent: false,
            was_told_of_attributes: false,
        }
    }

    pub async fn run(&mut self) -> Result<Ending, Halt> {
        let mut out_of_steps = Ok(Outcome::Done);
        while self.steps < self.setup.job.brief.max_steps {
            self.steps += 1;
            match self.step().await? {
                StepVerdict::Ends(ending) => return Ok(ending),
                StepVerdict::GoesOn(ending) => out_of_steps = ending,
            }
        }
        out_of_steps.map(Ending::Short).map_err(Halt::Failed)
    }

    pub fn answers(&self) -> impl DoubleEndedIterator<Item = &ModelAnswer> {
        self.messages[self.opening_len..].iter().filter_map(|message| match message {
            ModelMessage::Model(answer) => Some(answer),
            ModelMessage::User { .. } => None,
        })
    }

    /// One model call. Its first edit is applied while it arrives, and its other calls follow when it ends.
    async fn step(&mut self) -> Result<StepVerdict, Halt> {
        let ExchangeSetup { job, system, .. } = self.setup;
        let mut step = Step::begin(job, system, &self.messages, &self.tools, !self.has_called_edit).await?;
        let (input, chunks) = unbounded_channel();
        let following = follow(&mut step, input, !self.shown.is_part);
        let (followed, first_edit) = join(following, EditCall::apply(job, &mut self.shown, chunks)).await;
        let mut answer = step.end();
        let verdict = match (followed, first_edit) {
            (Ok(()), Ok(first_edit)) => self.take_answer(&mut answer, first_edit).await,
            (Err(halt), _) => Err(halt),
            (_, Err(error)) => Err(error.into()),
        };
        // Providers refuse a conversation that holds an empty message, or a call whose input is not an object.
        for call in &mut answer.calls {
            if !call.input.trim_start().starts_with('{') || serde_json::from_str::<IgnoredAny>(&call.input).is_err() {
                call.input = "{}".into();
            }
        }
        if answer.stop == Some(StopReason::MalformedCall) && answer.calls.is_empty() {
            let said =
                if answer.is_empty() { ModelAnswer::saying("(A tool call that could not be read.)") } else { answer };
            self.messages.extend([ModelMessage::Model(said), ModelMessage::user(MALFORMED)]);
        } else if !answer.is_empty() {
            self.messages.push(ModelMessage::Model(answer));
        }
        verdict
    }

    /// Gives each call its result. Edits come first, since they were made from the reads before this step.
    async fn take_answer(
        &mut self,
        answer: &mut ModelAnswer,
        mut streamed: Option<EditCall>,
    ) -> Result<StepVerdict, Halt> {
        let (job, mut edits) = (self.setup.job, Vec::new());
        if matches!(answer.stop, Some(StopReason::Refused | StopReason::Disowned)) {
            let suggestions = streamed.iter().flat_map(EditCall::applied).flat_map(|(_, made)| made.clone());
            job.run.withdraw(suggestions.collect()).await?;
            let disowned = RunError::new("parse_error", "The model's edit did not fit the tool's schema. Retry.");
            let refused = (answer.stop == Some(StopReason::Refused))
                .then_some(StepVerdict::Ends(Ending::Short(Outcome::Refused)));
            self.shown.note_withdrawn();
            return refused.ok_or(Halt::Failed(disowned));
        }
        for call in answer.calls.iter_mut().filter(|call| call.name == EDIT) {
            let edit = match streamed.take() {
                Some(edit) => edit,
                None => self.apply_whole(&call.input).await?,
            };
            self.reach = Reach::declared_in(&call.input).or(self.reach);
            self.has_called_edit = true;
            call.result = report(&edit);
            edits.push(edit);
        }
        // llama.cpp reports a call that it cut off as complete.
        let is_cut = edits.iter().filter_map(EditCall::error).any(|error| error.is_truncation());
        if answer.stop == Some(StopReason::Length) || (is_cut && answer.stop != Some(StopReason::MalformedCall)) {
            return self.carry_on(answer, edits.pop()).await;
        }
        self.shown.note_complete();
        for (index, call) in answer.calls.iter_mut().filter(|call| call.name != EDIT).enumerate() {
            call.result = self.call_other_tool(call, index).await?;
        }
        self.judge(answer, &edits)
    }

    async fn apply_whole(&mut self, whole: &str) -> Result<EditCall, Halt> {
        let (input, chunks) = unbounded_channel();
        let _ = input.send(Bytes::copy_from_slice(whole.as_bytes()));
        drop(input);
        Ok(EditCall::apply(self.setup.job, &mut self.shown, chunks).await?.unwrap_or_default())
    }

    fn judge(&mut self, answer: &mut ModelAnswer, edits: &[EditCall]) -> Result<StepVerdict, Halt> {
        let unreadable = |why: &str| {
            let message = format!("The model's edit could not be read: {why}. Retry, or use another model.");
            StepVerdict::GoesOn(Err(RunError::new("parse_error", message)))
        };
        let may_be_silent = std::mem::take(&mut self.may_be_silent);
        if answer.stop == Some(StopReason::MalformedCall) {
            return Ok(unreadable("its provider found the tool call malformed"));
        }
        if answer.is_empty() && !may_be_silent {
            let is_second = std::mem::replace(&mut self.was_silent, true);
            let empty = RunError::new(ModelError::Empty.code(), ModelError::Empty);
            return if is_second {
                Err(self.setup.job.failure(&ModelError::Empty))
            } else {
                Ok(StepVerdict::GoesOn(Err(empty)))
            };
        }
        if self.shown.is_part
            && !self.has_called_edit
            && answer.calls.is_empty()
            && answer.text.len() > MAX_REMARK_BYTES
        {
            return Err(Halt::Failed(RunError::new("provider_error", WROTE_WORDS)));
        }
        if let Some(error) = edits.iter().find_map(EditCall::error) {
            return Ok(unreadable(&error.message));
        }
        if edits.iter().flat_map(|edit| &edit.effects).any(Result::is_err) {
            self.has_failed_edit = true;
            return Ok(StepVerdict::GoesOn(Ok(Outcome::StepLimit)));
        }
        self.may_be_silent = !edits.is_empty();
        if answer.calls.len() > edits.len() {
            return Ok(StepVerdict::GoesOn(Ok(Outcome::StepLimit)));
        }
        if self.only_left_out_attributes(edits) && !std::mem::replace(&mut self.was_told_of_attributes, true) {
            answer.calls.iter_mut().for_each(|call| call.result = ATTRIBUTES_STAY.into());
            return Ok(StepVerdict::GoesOn(Ok(Outcome::Done)));
        }
        let is_empty_edit = !edits.is_empty() && edits.iter().all(|edit| edit.operations.is_empty());
        Ok(StepVerdict::Ends(if is_empty_edit { Ending::EmptyEdit } else { Ending::Finished }))
    }

    /// Whether an update changed nothing, though it lacks attributes that its block has.
    fn only_left_out_attributes(&self, edits: &[EditCall]) -> bool {
        edits.iter().flat_map(EditCall::applied).any(|(operation, made)| {
            let Operation::Update { id, block } = operation else { return false };
            let Some(line) = self.shown.line(id).filter(|line| made.is_empty() && line.target.item.is_none()) else {
                return false;
            };
            line.html.matches("=\"").count() > block.matches("=\"").count()
                && markup::text(&line.html) == markup::text(block)
        })
    }

    /// New writing goes on in this conversation, since the model must see what it wrote. Rewriting starts afresh.
    async fn carry_on(&mut self, answer: &mut ModelAnswer, last_edit: Option<EditCall>) -> Result<StepVerdict, Halt> {
        let job = self.setup.job;
        let (Some(mut edit), Some(call)) = (last_edit, answer.calls.last_mut().filter(|call| call.name == EDIT)) else {
            return Ok(StepVerdict::Ends(Ending::CutOff));
        };
        edit.rescue_cut_add(job, &mut self.shown).await?;
        call.input = json!({"operations": Vec::from_iter(edit.operations.iter().flatten())}).to_string();
        call.result = "Your answer reached the output limit after these operations.".into();
        call.result.extend(failures(&edit).map(|failure| format!("\n{failure}")));
        let Some((Operation::Add { .. }, made)) = edit.applied().next_back() else {
            return Ok(StepVerdict::Ends(Ending::CutOff));
        };
        call.result += "\nCarry on from exactly there, and repeat nothing.";
        let suggestions = job.run.fork().get().await?.suggestions;
        if let Some(last) = suggestions.into_iter().rfind(|suggestion| made.contains(&suggestion.id)) {
            call.result += &format!(" The last block that you added is {}, so add after that.", last.block);
            self.shown.note_added(last.block.clone());
        }
        for other in answer.calls.iter_mut().filter(|call| call.result.is_empty()) {
            other.result = "It was not made. Ask again.".into();
        }
        Ok(StepVerdict::GoesOn(Ok(Outcome::Truncated)))
    }

    async fn call_other_tool(&mut self, call: &RequestedCall, calls_so_far: usize) -> Result<String, Halt> {
        let ExchangeSetup { job, toolbox, .. } = self.setup;
        if calls_so_far >= MAX_OTHER_CALLS_PER_STEP {
            return Ok("Too many calls at once. Ask again.".into());
        }
        if !self.shown.is_part && [READ, FIND].contains(&call.name.as_str()) {
            return self.look_up(&call.input).await;
        }
        let Some(toolbox) = toolbox.filter(|_| self.tools.iter().any(|tool| tool.name == call.name)) else {
            return Ok(format!("No such tool. Edit with {EDIT}."));
        };
        let mut result = job.unless_stopped(toolbox.call(job.run, call)).await??;
        if result.len() > job.reader.budget / 2 {
            result.replace_range(result.floor_char_boundary(job.reader.budget / 2).., "\n(The rest was cut to fit.)");
        }
        Ok(result)
    }

    async fn look_up(&mut self, input: &str) -> Result<String, Halt> {
        let Lookup { text, after } = match serde_json::from_str(input) {
            Ok(lookup) => lookup,
            Err(error) => return Ok(format!("The input cannot be read: {error}")),
        };
        self.has_looked_up = true;
        let after = after.filter(|id| !id.is_empty());
        let after = after
            .map(|id| self.shown.line(&id).map_or(LineTarget { block: id, item: None }, |line| line.target.clone()));
        let page = match self.setup.job.reader.look_up(text, after).await {
            Err(error) if error.code == "unknown_block" => return Ok(error.message),
            page => page?,
        };
        let ending =
            page.next.as_ref().map_or("There is no more.".into(), |next| format!("There is more after {next}."));
        let result = format!("{}\n{ending}", section("document", &page.lines));
        self.shown.base = Some(page.base);
        self.shown.add(page.lines, page.next.is_some());
        Ok(result)
    }
}

/// Reads the answer to its end, and sends the input of its first edit on as it arrives.
async fn follow(step: &mut Step<'_>, input: UnboundedSender<Bytes>, relays_words: bool) -> Result<(), Halt> {
    let (mut edit_at, mut sent, mut going) = (None, None, Ok(true));
    loop {
        if relays_words {
            step.relay_words().await;
        }
        edit_at = edit_at.or_else(|| step.answer.calls.iter().position(|call| call.name == EDIT));
        if let Some(whole) =
            edit_at.map(|at| step.answer.calls[at].input.as_bytes()).filter(|it| sent != Some(it.len()))
        {
            let _ = input.send(Bytes::copy_from_slice(&whole[sent.replace(whole.len()).unwrap_or(0)..]));
        }
        // What came before a failure still counts, so that is passed on first.
        if !going? {
            return Ok(());
        }
        going = step.advance().await;
    }
}

fn failures(edit: &EditCall) -> impl Iterator<Item = String> {
    let failed = edit.effects.iter().zip(1..).filter_map(|(effect, number)| Some((number, effect.as_ref().err()?)));
    failed
        .map(|(number, error)| format!("Operation {number} failed ({}): {}", error.code, error.message))
        .take(MAX_REPORTED_FAILURES)
}

/// An edit's result, for the model.
fn report(edit: &EditCall) -> String {
    let unread = edit.error().map(|error| format!("The rest was not read ({}): {}", error.code, error.message));
    let failures = Vec::from_iter(failures(edit).chain(unread));
    match (edit.applied().count(), failures.is_empty()) {
        (0, true) => "Nothing was changed. Answer the user in plain text.".into(),
        (_, true) => "Applied.".into(),
        (applied, false) => {
            format!("{}\nOperations applied: {applied}. Send again only what failed, corrected.", failures.join("\n"))
        }
    }
}
