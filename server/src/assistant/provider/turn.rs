//! A conversation, apart from any provider's spelling of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    /// What the model said. Each call carries its result.
    Model(Turn),
}

/// One answer. It only grows while it streams, so a reader can follow it by offsets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<Call>,
    /// The provider's own reasoning items, which it wants back unchanged in the next step.
    #[serde(skip)]
    pub reasoning: Vec<Value>,
    #[serde(skip)]
    pub stop: Option<Stop>,
    #[serde(skip)]
    pub usage: Usage,
    /// The API's last event has arrived.
    #[serde(skip)]
    pub closed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// JSON text, as far as it has arrived.
    pub input: String,
    pub result: String,
    /// What the provider's later events call it: an index or an item id.
    #[serde(skip)]
    pub slot: Value,
    /// Gemini's thought signature, which it wants back with the call.
    #[serde(skip)]
    pub extra: Value,
}

/// Why the model ended its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It had said everything.
    Finished,
    /// It reached the output limit or the end of its context window.
    Length,
    /// It or a filter declined.
    Refused,
    /// The provider found that the input it had streamed breaks the tool's schema.
    Disowned,
}

/// Tokens used. The cached ones are part of the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_input_tokens: u64,
}

impl Turn {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.calls.is_empty()
    }

    /// Bytes of text and tool input.
    pub fn size(&self) -> usize {
        self.text.len() + self.calls.iter().map(|call| call.input.len() + call.result.len()).sum::<usize>()
    }

    /// Starts a call, and names it if the provider did not.
    pub(super) fn open_call(&mut self, slot: &Value, id: &str, name: &str) -> &mut Call {
        let id = if id.is_empty() { format!("call_{:08x}", rand::random::<u32>()) } else { id.to_owned() };
        let at = self.calls.len();
        self.calls.push(Call { id, name: name.to_owned(), slot: slot.clone(), ..Call::default() });
        &mut self.calls[at]
    }

    /// The latest call in this slot.
    pub(super) fn call_in(&mut self, slot: &Value) -> Option<&mut Call> {
        self.calls.iter_mut().rfind(|call| call.slot == *slot)
    }

    /// Keeps the first reason, since a refusal is followed by an ordinary end.
    pub(super) fn stop_for(&mut self, stop: Stop) {
        self.stop.get_or_insert(stop);
    }
}

impl Message {
    pub fn into_turn(self) -> Option<Turn> {
        match self {
            Self::User(_) => None,
            Self::Model(turn) => Some(turn),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::User(text) => text.len(),
            Self::Model(turn) => turn.size(),
        }
    }
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn add(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_input_tokens = self.cached_input_tokens.saturating_add(other.cached_input_tokens);
    }
}
