//! What a fork remembers between runs, for follow-ups and retries. It is erased when the fork closes.

use serde::{Deserialize, Serialize};

use super::RunRequest;
use super::provider::{Message, Turn};
use super::tools::EDIT;
use crate::common::ApiError;
use crate::service::forks::ForkHandle;

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// The latest run's request.
    pub request: RunRequest,
    /// The conversation before the latest run, oldest first.
    earlier: Vec<Exchange>,
    latest: Option<Exchange>,
}

/// One run, without the document: every run gets that afresh.
#[derive(Serialize, Deserialize)]
struct Exchange {
    instruction: String,
    turns: Vec<Turn>,
}

impl Memory {
    pub async fn of(fork: &ForkHandle) -> Result<Self, ApiError> {
        let unreadable = |_| ApiError::internal("the fork's conversation cannot be read");
        fork.memory()
            .await?
            .map_or_else(|| Ok(Self::default()), |stored| serde_json::from_value(stored).map_err(unreadable))
    }

    /// Moves on to a new request, and forgets the oldest runs beyond `max_bytes`.
    pub fn follow_up(&mut self, request: RunRequest, max_bytes: usize) {
        self.request = request;
        if let Some(mut latest) = self.latest.take() {
            // What its edits did shows in the document, so they go before the instruction does.
            if latest.size() > max_bytes {
                latest.turns.retain(|turn| turn.calls.is_empty());
            }
            self.earlier.push(latest);
        }
        let mut size = 0;
        let too_old = self.earlier.iter().rposition(|exchange| {
            size += exchange.size();
            size > max_bytes
        });
        self.earlier.drain(..too_old.map_or(0, |at| at + 1));
    }

    /// Forgets the latest run's answer.
    pub fn retry(&mut self) {
        self.latest = None;
    }

    /// Keeps what the model said and edited in the latest run, but not what it read.
    pub fn record(&mut self, instruction: String, mut turns: Vec<Turn>) {
        for turn in &mut turns {
            turn.calls.retain(|call| call.name == EDIT && !call.result.is_empty());
        }
        turns.retain(|turn| !turn.is_empty());
        // Some servers refuse a user's message that does not follow one of the model's in words.
        if turns.last().is_none_or(|turn| !turn.calls.is_empty()) {
            let text = if turns.is_empty() { "(Interrupted.)" } else { "Done." };
            turns.push(Turn { text: text.into(), ..Turn::default() });
        }
        self.latest = Some(Exchange { instruction, turns });
    }

    pub fn messages(&self) -> Vec<Message> {
        let exchanges = self.earlier.iter().map(|Exchange { instruction, turns }| {
            [Message::User(instruction.clone())].into_iter().chain(turns.iter().cloned().map(Message::Model))
        });
        exchanges.flatten().collect()
    }
}

impl Exchange {
    fn size(&self) -> usize {
        self.instruction.len() + self.turns.iter().map(Turn::size).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assistant::provider::Call;

    fn run(memory: &mut Memory, instruction: &str, input_bytes: usize) {
        let call = Call { name: EDIT.into(), input: "x".repeat(input_bytes), result: "ok".into(), ..Call::default() };
        memory.record(instruction.into(), vec![Turn { calls: vec![call], ..Turn::default() }]);
        memory.follow_up(RunRequest::default(), 100);
    }

    fn summary(memory: &Memory) -> Vec<String> {
        let said = |message| match message {
            Message::User(text) => text,
            Message::Model(turn) if turn.calls.is_empty() => turn.text,
            Message::Model(_) => "call".into(),
        };
        memory.messages().into_iter().map(said).collect()
    }

    #[test]
    fn forgets_the_oldest_runs_first() {
        let mut memory = Memory::default();
        ["a", "b", "c"].into_iter().for_each(|instruction| run(&mut memory, instruction, 40));
        assert_eq!(summary(&memory), ["b", "call", "Done.", "c", "call", "Done."]);
    }

    #[test]
    fn keeps_the_instruction_of_a_large_edit() {
        let mut memory = Memory::default();
        run(&mut memory, "a", 1000);
        assert_eq!(summary(&memory), ["a", "Done."]);
    }
}
