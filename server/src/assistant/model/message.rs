//! A conversation, apart from any provider's spelling of it.

use serde::Serialize;
use serde_json::{Map, Value};

use super::event::EventJson;

#[derive(Clone, Debug)]
pub enum ModelMessage {
    User {
        /// What other requests begin with too, and a provider may therefore cache.
        shared: String,
        text: String,
    },
    /// Each of its calls carries its result.
    Model(ModelAnswer),
}

/// What a model said to one request. It only grows while it streams, so a reader can follow it by offsets.
#[derive(Clone, Debug, Default)]
pub struct ModelAnswer {
    pub text: String,
    pub calls: Vec<RequestedCall>,
    /// Fields of a Chat Completions message that its server wants back, such as `reasoning_content`.
    pub echo: Map<String, Value>,
    pub stop: Option<StopReason>,
    pub usage: TokenUsage,
    /// The API's last event has arrived.
    pub closed: bool,
    /// How much reasoning has arrived, in whichever form.
    pub(super) reasoning_bytes: usize,
    order: Vec<SegmentPlace>,
}

/// Where one stretch of an answer is kept.
#[derive(Clone, Debug)]
enum SegmentPlace {
    TextFrom(usize),
    Call(usize),
    Reasoning(Value),
}

/// One stretch of an answer.
pub enum Segment<'a> {
    Text(&'a str),
    Call(&'a RequestedCall),
    /// The provider's own item, which it wants back unchanged and in its place.
    Reasoning(&'a Value),
}

#[derive(Clone, Debug, Default)]
pub struct RequestedCall {
    pub id: String,
    pub name: String,
    /// JSON text, as far as it has arrived.
    pub input: String,
    pub result: String,
    /// Gemini's thought signature, which it wants back with the call.
    pub echo: Value,
    /// What the provider's later events call it: an index or an item id.
    pub(super) slot: Value,
}

/// Why the model ended its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// It had said everything.
    Finished,
    /// It reached the output limit or the end of its context window.
    Length,
    /// It or a filter declined.
    Refused,
    /// The provider found that the input it had streamed breaks the tool's schema.
    Disowned,
    /// The provider could not read the model's tool call, and held it back.
    MalformedCall,
}

/// Tokens used. The cached ones are part of the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_input_tokens: u64,
}

impl ModelAnswer {
    pub fn saying(text: &str) -> Self {
        let mut answer = Self::default();
        answer.push_text(text);
        answer
    }

    /// Whether it has neither words nor calls.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }

    /// Its bytes of text, reasoning, tool input and results.
    pub fn size(&self) -> usize {
        let calls = self.calls.iter().map(|call| call.input.len() + call.result.len());
        self.text.len() + self.reasoning_bytes + calls.sum::<usize>()
    }

    /// Starts a call. One that comes with no id gets nine letters and digits, a form that every provider takes.
    pub fn open_call(&mut self, id: &str, name: &str) -> &mut RequestedCall {
        let id = if id.is_empty() { format!("c{:08x}", rand::random::<u32>()) } else { id.to_owned() };
        let at = self.calls.len();
        self.order.push(SegmentPlace::Call(at));
        self.calls.push(RequestedCall { id, name: name.to_owned(), ..RequestedCall::default() });
        &mut self.calls[at]
    }

    pub(super) fn open_call_in(&mut self, slot: &EventJson, id: &str, name: &str) -> &mut RequestedCall {
        let call = self.open_call(id, name);
        call.slot = slot.to_value();
        call
    }

    pub(super) fn push_text(&mut self, text: &str) {
        if !text.is_empty() && !matches!(self.order.last(), Some(SegmentPlace::TextFrom(_))) {
            self.order.push(SegmentPlace::TextFrom(self.text.len()));
        }
        self.text.push_str(text);
    }

    pub(super) fn push_reasoning(&mut self, item: &EventJson) {
        let item = item.to_value();
        self.reasoning_bytes += item.to_string().len();
        self.order.push(SegmentPlace::Reasoning(item));
    }

    /// Adds to a field of the reasoning item that is arriving.
    pub(super) fn extend_reasoning(&mut self, field: &str, text: &str) {
        if let Some(SegmentPlace::Reasoning(Value::Object(item))) = self.order.last_mut() {
            self.reasoning_bytes += text.len();
            extend_field(item, field, text);
        }
    }

    /// Its text, calls and reasoning, in the order in which they came.
    pub(super) fn segments(&self) -> Vec<Segment<'_>> {
        let mut text_end = self.text.len();
        let backwards = self.order.iter().rev().filter_map(|position| match position {
            SegmentPlace::TextFrom(start) => {
                Some(Segment::Text(&self.text[*start..std::mem::replace(&mut text_end, *start)]))
            }
            SegmentPlace::Call(at) => self.calls.get(*at).map(Segment::Call),
            SegmentPlace::Reasoning(item) => Some(Segment::Reasoning(item)),
        });
        let mut segments = Vec::from_iter(backwards);
        segments.reverse();
        segments
    }

    /// Keeps the first reason, since a refusal is followed by an ordinary end.
    pub(super) fn stop_for(&mut self, stop: StopReason) {
        self.stop.get_or_insert(stop);
    }
}

/// Adds to a string field, which may be missing or null so far.
pub(super) fn extend_field(object: &mut Map<String, Value>, field: &str, text: &str) {
    match object.entry(field).or_insert(Value::Null) {
        Value::String(so_far) => so_far.push_str(text),
        other => *other = text.into(),
    }
}

impl ModelMessage {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { shared: String::new(), text: text.into() }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::User { shared, text } => shared.len() + text.len(),
            Self::Model(answer) => answer.size(),
        }
    }
}

impl TokenUsage {
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn add(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_input_tokens = self.cached_input_tokens.saturating_add(other.cached_input_tokens);
    }
}
