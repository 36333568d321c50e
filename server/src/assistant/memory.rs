//! What a fork remembers between runs, for follow-ups, retries and resumes. These types are its stored form, which is
//! erased when the fork closes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::model::{ModelAnswer, ModelMessage};
use super::prompt::tools::EDIT;
use super::reading::{Line, LineReader, LineTarget, TargetSet};
use super::request::RunRequest;
use crate::common::ApiError;
use crate::service::forks::ForkHandle;

/// How much is kept of an instruction, and of its reply, once they are condensed.
const CONDENSED_BYTES: usize = 400;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ForkMemory {
    /// The latest run's request.
    pub request: RunRequest,
    /// The app's addition to the system prompt, which lasts until a run brings another.
    pub instructions: Option<String>,
    /// The conversation before the latest run, oldest first.
    earlier: Vec<PastRun>,
    latest: Option<PastRun>,
    /// How many runs after the first are left out of `earlier`.
    left_out: usize,
    /// A retry has begun, and has not yet replaced the latest run's suggestions.
    pub is_retrying: bool,
    pub unfinished: Option<UnfinishedJob>,
}

/// What is left of a job that is done in parts.
#[derive(Clone, Serialize, Deserialize)]
pub struct UnfinishedJob {
    pub instruction: String,
    pub targets: TargetSet,
    pub parts_done: usize,
    /// Whether it is the latest run's job.
    pub is_latest: bool,
    /// Stored ahead of each write, since a crash can come between that and the note that its lines are done.
    #[serde(default)]
    pub in_doubt: Vec<LineInDoubt>,
}

/// A line as it read before an update that may or may not have been stored.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineInDoubt {
    target: LineTarget,
    checksum: u32,
}

/// One run, without the document: every run gets that afresh.
#[derive(Serialize, Deserialize)]
struct PastRun {
    instruction: String,
    #[serde(alias = "turns")]
    answers: Vec<PastAnswer>,
    /// The model and server that answered.
    #[serde(default)]
    origin: u32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct PastAnswer {
    text: String,
    calls: Vec<PastEdit>,
    echo: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct PastEdit {
    id: String,
    input: String,
    result: String,
    echo: Value,
}

/// How much of the conversation a request gets.
#[derive(Clone, Copy)]
pub enum Recall {
    /// Also the edits. The model with this origin gets its own reasoning back.
    All {
        origin: u32,
    },
    Words,
}

impl LineInDoubt {
    pub fn of(line: &Line) -> Self {
        Self { target: line.target.clone(), checksum: crc32fast::hash(line.html.as_bytes()) }
    }
}

impl UnfinishedJob {
    /// Checks off the lines in doubt that no longer read as they did.
    pub async fn settle_doubts(&mut self, reader: &LineReader<'_>) -> Result<(), ApiError> {
        let targets: Vec<LineTarget> = self.in_doubt.iter().map(|line| line.target.clone()).collect();
        let (lines, _) = reader.targets(&targets).await?;
        let now: Vec<LineInDoubt> = lines.iter().map(LineInDoubt::of).collect();
        for line in std::mem::take(&mut self.in_doubt) {
            if !now.contains(&line) {
                self.targets.remove(&line.target);
            }
        }
        Ok(())
    }
}

impl ForkMemory {
    pub async fn of(fork: &ForkHandle) -> Result<Self, ApiError> {
        let unreadable = |_| ApiError::internal("the fork's conversation cannot be read");
        fork.memory()
            .await?
            .map_or_else(|| Ok(Self::default()), |stored| serde_json::from_value(stored).map_err(unreadable))
    }

    /// Moves on to a new request, whose instruction is kept even if its run never ends.
    pub fn follow_up(&mut self, request: RunRequest, instruction: &str, max_bytes: usize) {
        if let Some(instructions) = &request.instructions {
            self.instructions = Some(instructions.trim().to_owned()).filter(|text| !text.is_empty());
        }
        self.request = request;
        let next = (!instruction.is_empty()).then(|| PastRun {
            instruction: instruction.into(),
            answers: Vec::new(),
            origin: 0,
        });
        self.earlier.extend(std::mem::replace(&mut self.latest, next));
        if std::mem::take(&mut self.is_retrying) {
            self.unfinished = None;
        }
        self.unfinished.iter_mut().for_each(|unfinished| unfinished.is_latest = false);
        if self.size() > max_bytes {
            self.trim(max_bytes / 2);
        }
    }

    /// Trimming changes the start of the prompt, so it makes room for several more runs at once. What old edits did
    /// shows in the document, so they go before any instruction does. The first instruction often sets the terms.
    fn trim(&mut self, max_bytes: usize) {
        let passes: [fn(&mut PastRun); 2] = [PastRun::forget_edits, PastRun::condense];
        for shorten in passes {
            for at in 0..self.earlier.len() {
                if self.size() > max_bytes {
                    shorten(&mut self.earlier[at]);
                }
            }
        }
        while self.size() > max_bytes && self.earlier.len() > 2 {
            self.earlier.remove(1);
            self.left_out += 1;
        }
    }

    fn size(&self) -> usize {
        self.earlier.iter().map(PastRun::size).sum()
    }

    /// Keeps what the model said and edited in the latest run, but not what it read.
    pub fn record(&mut self, instruction: &str, answers: Vec<ModelAnswer>, origin: u32) {
        let answers =
            answers.into_iter().map(PastAnswer::of).filter(|it| !it.text.trim().is_empty() || !it.calls.is_empty());
        self.latest = Some(PastRun { instruction: instruction.to_owned(), answers: answers.collect(), origin });
    }

    /// The conversation before the latest run.
    pub fn messages(&self, recall: Recall) -> Vec<ModelMessage> {
        let mut messages = Vec::new();
        for (at, run) in self.earlier.iter().enumerate() {
            let gap =
                (at == 1 && self.left_out > 0).then(|| format!("({} requests are left out here.)\n", self.left_out));
            messages.push(ModelMessage::user(gap.unwrap_or_default() + &run.instruction));
            messages.extend(run.answers(recall).into_iter().map(ModelMessage::Model));
        }
        messages
    }
}

impl PastRun {
    fn size(&self) -> usize {
        let answers = self.answers.iter().map(|answer| serde_json::to_string(answer).map_or(0, |json| json.len()));
        self.instruction.len() + answers.sum::<usize>()
    }

    fn words(&self) -> String {
        let texts =
            Vec::from_iter(self.answers.iter().map(|answer| answer.text.trim()).filter(|text| !text.is_empty()));
        match texts.join("\n\n") {
            _ if self.answers.is_empty() => "(Interrupted.)".into(),
            words if words.is_empty() => "Done.".into(),
            words => words,
        }
    }

    fn forget_edits(&mut self) {
        self.answers = vec![PastAnswer { text: self.words(), ..PastAnswer::default() }];
    }

    fn condense(&mut self) {
        for text in [&mut self.instruction].into_iter().chain(self.answers.iter_mut().map(|answer| &mut answer.text)) {
            if text.len() > CONDENSED_BYTES {
                text.replace_range(text.floor_char_boundary(CONDENSED_BYTES - 10).., " (cut)");
            }
        }
    }

    fn answers(&self, recall: Recall) -> Vec<ModelAnswer> {
        let (Recall::All { origin }, Some(last)) = (recall, self.answers.last()) else {
            return vec![ModelAnswer::saying(&self.words())];
        };
        let answers = self.answers.iter().map(|answer| answer.replay(origin == self.origin));
        // Some servers refuse a user's message that does not follow one of the model's in words.
        answers.chain((!last.calls.is_empty()).then(|| ModelAnswer::saying("Done."))).collect()
    }
}

impl PastAnswer {
    fn of(answer: ModelAnswer) -> Self {
        let edits = answer.calls.into_iter().filter(|call| call.name == EDIT && !call.result.is_empty());
        let calls = edits.map(|call| PastEdit { id: call.id, input: call.input, result: call.result, echo: call.echo });
        Self { text: answer.text, calls: calls.collect(), echo: answer.echo }
    }

    /// Another server gets no reasoning, and ids in a form that all take.
    fn replay(&self, to_same_server: bool) -> ModelAnswer {
        let mut answer = ModelAnswer::saying(&self.text);
        for edit in &self.calls {
            let id =
                if to_same_server { edit.id.clone() } else { format!("c{:08x}", crc32fast::hash(edit.id.as_bytes())) };
            let call = answer.open_call(&id, EDIT);
            (call.input, call.result) = (edit.input.clone(), edit.result.clone());
            call.echo = if to_same_server { edit.echo.clone() } else { Value::Null };
        }
        if to_same_server {
            answer.echo = self.echo.clone();
        }
        answer
    }
}
