//! The commands of a run.

use serde::{Deserialize, Serialize};

use super::command::Command;
use crate::document::effect::RunId;
use crate::document::error::CommandError;
use crate::document::forks::requests::{CallOptions, RunStart, RunStep};
use crate::document::forks::view::{CallEnd, ForkView};
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};

#[derive(Serialize, Deserialize)]
pub struct BeginRun {
    pub fork: String,
    pub run: RunId,
    pub start: RunStart,
    /// If there is one, the run consists of this call, and ends with it.
    pub only_call: Option<CallOptions>,
}

impl Command for BeginRun {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        fork.begin_run(&mut engine, self.run, self.start, self.only_call, transaction)
    }

    /// The caller of a single call hears nothing before that ends.
    fn durability(&self) -> Durability {
        if self.only_call.is_some() { Durability::Background } else { Durability::BeforeReply }
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_in_fork(&self.fork)
    }
}

#[derive(Serialize, Deserialize)]
pub struct TakeStep {
    pub fork: String,
    pub run: RunId,
    pub step: RunStep,
}

impl Command for TakeStep {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        fork.step(&mut engine, self.run, self.step, transaction)
    }

    fn durability(&self) -> Durability {
        match self.step {
            RunStep::EndCall | RunStep::Finish(_) => Durability::BeforeReply,
            _ => Durability::Background,
        }
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        match &self.step {
            // Only a closing brace ends an operation, which may be on any block.
            RunStep::Write(input) if input.contains(&b'}') => {
                shared.log().size() + shared.forks().written(&self.fork) + input.len()
            }
            RunStep::Write(_) | RunStep::Reply(_) | RunStep::Report(_) => self.payload_bytes(),
            RunStep::BeginCall(_) | RunStep::EndCall => shared.work_in_fork(&self.fork),
            _ => usize::MAX,
        }
    }

    fn payload_bytes(&self) -> usize {
        if let RunStep::Write(input) = &self.step { input.len() } else { 0 }
    }
}

/// Ends the run's tool call, and gives its results.
#[derive(Serialize, Deserialize)]
pub struct TakeResults {
    pub fork: String,
    pub run: RunId,
}

impl Command for TakeResults {
    type Reply = CallEnd;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<CallEnd, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        fork.step(&mut engine, self.run, RunStep::EndCall, transaction)?;
        Ok(fork.take_results(self.run))
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_in_fork(&self.fork)
    }
}

/// Ends the run, if one is going, and keeps what it has finished.
#[derive(Serialize, Deserialize)]
pub struct Stop {
    pub fork: String,
}

impl Command for Stop {
    type Reply = ForkView;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<ForkView, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        fork.stop(&mut engine, transaction);
        Ok(fork.view(&mut engine))
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_in_fork(&self.fork)
    }
}

/// Approves or declines a call of the app's tools.
#[derive(Serialize, Deserialize)]
pub struct DecideTool {
    pub fork: String,
    pub call: String,
    pub approve: bool,
}

impl Command for DecideTool {
    type Reply = ForkView;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<ForkView, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        fork.decide_tool(&self.call, self.approve, transaction)?;
        Ok(fork.view(&mut engine))
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_in_fork(&self.fork)
    }
}
