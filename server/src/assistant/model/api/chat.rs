//! OpenAI's Chat Completions, as the servers that imitate it speak it.

use serde_json::{Value, json};

use super::provider::{Provider, RequestSettings};
use crate::assistant::model::error::ModelError;
use crate::assistant::model::event::EventJson;
use crate::assistant::model::message::{
    ModelAnswer, ModelMessage, RequestedCall, StopReason, TokenUsage, extend_field,
};
use crate::assistant::model::request::{ModelRequest, Tool};

const REASONING_TEXT: &str = "reasoning_content";
const REASONING_DETAILS: &str = "reasoning_details";

pub struct Chat;

impl Provider for Chat {
    fn path(&self) -> &'static [&'static str] {
        &["chat", "completions"]
    }

    fn tool(&self, tool: &Tool) -> Value {
        json!({"type": "function", "function": {
            "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": tool.strict,
        }})
    }

    fn body(&self, request: &ModelRequest, wording: &RequestSettings) -> Value {
        let mut all = vec![json!({"role": "system", "content": request.system})];
        all.extend(request.messages.iter().flat_map(messages));
        // DeepSeek wants the field on every message of the model's, also on those that the server wrote for it.
        if all.iter().any(|message| message.get(REASONING_TEXT).is_some()) {
            let without = |message: &&mut Value| message["role"] == "assistant" && message[REASONING_TEXT].is_null();
            all.iter_mut().filter(without).for_each(|message| message[REASONING_TEXT] = "".into());
        }
        let mut body = json!({
            "model": wording.model,
            "messages": all,
            "user": request.user_hash,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| self.tool(tool)).collect();
            // llama.cpp ignores the form that names a tool.
            body["tool_choice"] = if request.force { "required" } else { "auto" }.into();
            body["parallel_tool_calls"] = false.into();
        }
        // No default: vLLM and Groq refuse a limit above the model's own.
        if let Some(limit) = wording.max_output_tokens {
            body[wording.shape.limit_field] = limit.into();
        }
        if let Some(thinking) = wording.shape.thinking {
            body["reasoning_effort"] = json!(thinking);
        }
        body
    }

    fn decode(&self, event: &EventJson, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        if let Some(usage) = [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object()) {
            answer.usage = read_usage(usage);
        }
        let choice = &event["choices"][0];
        let errors = [&event["error"], &event["x_groq"]["error"], &choice["error"]];
        if let Some(error) = errors.into_iter().find(|error| !error.is_null() && error.as_str() != Some("")) {
            return Err(ModelError::in_stream(error));
        }
        let delta = &choice["delta"];
        add_reasoning(delta, answer);
        answer.push_text(delta["content"].text());
        // Mistral's reasoning models send chunks, of which the others hold thoughts.
        for chunk in delta["content"].items().iter().filter(|chunk| chunk["type"].text() == "text") {
            answer.push_text(chunk["text"].text());
        }
        if !delta["refusal"].text().is_empty() {
            answer.push_text(delta["refusal"].text());
            answer.stop_for(StopReason::Refused);
        }
        for fragment in delta["tool_calls"].items() {
            add_fragment(fragment, answer);
        }
        match choice["finish_reason"].text() {
            "" => {}
            reason => answer.stop_for(stop_of(reason).ok_or_else(|| ModelError::ended_for(reason))?),
        }
        Ok(())
    }
}

/// Gemini adds its own reason after a colon, or gives that alone.
fn stop_of(reason: &str) -> Option<StopReason> {
    Some(match reason.split(':').next()?.to_lowercase().as_str() {
        "stop" | "tool_calls" | "function_call" | "tool_use" | "end_turn" | "stop_sequence" | "eos" | "eos_token"
        | "complete" => StopReason::Finished,
        "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => StopReason::Length,
        "content_filter" | "refusal" | "safety" | "recitation" | "blocklist" | "prohibited_content" | "spii" => {
            StopReason::Refused
        }
        "function_call_filter" | "malformed_function_call" | "unexpected_tool_call" => StopReason::MalformedCall,
        _ => return None,
    })
}

fn read_usage(usage: &EventJson) -> TokenUsage {
    let input_tokens = usage["prompt_tokens"].count();
    let cached = [&usage["prompt_tokens_details"]["cached_tokens"], &usage["prompt_cache_hit_tokens"]];
    TokenUsage {
        input_tokens,
        // Gemini counts its thinking only in the total.
        output_tokens: usage["completion_tokens"]
            .count()
            .max(usage["total_tokens"].count().saturating_sub(input_tokens)),
        cached_input_tokens: cached.into_iter().map(EventJson::count).max().unwrap_or(0),
    }
}

/// Keeps DeepSeek's text and OpenRouter's list, which each wants back with the calls that followed them.
fn add_reasoning(delta: &EventJson, answer: &mut ModelAnswer) {
    if let Some(thought) = delta[REASONING_TEXT].as_str() {
        answer.reasoning_bytes += thought.len();
        extend_field(&mut answer.echo, REASONING_TEXT, thought);
    }
    for detail in delta[REASONING_DETAILS].items() {
        let Value::Array(details) = answer.echo.entry(REASONING_DETAILS).or_insert_with(|| json!([])) else { return };
        let continues = |last: &&mut Value| {
            last["type"] == "reasoning.text"
                && detail["type"].equals(&last["type"])
                && detail["index"].equals(&last["index"])
        };
        // A signature holds only for the whole text, so the fragments of one text are joined.
        if let Some(Value::Object(last)) = details.last_mut().filter(continues) {
            for field in ["text", "signature"].into_iter().filter(|&field| !detail[field].text().is_empty()) {
                answer.reasoning_bytes += detail[field].text().len();
                extend_field(last, field, detail[field].text());
            }
        } else {
            let detail = detail.to_value();
            answer.reasoning_bytes += detail.to_string().len();
            details.push(detail);
        }
    }
}

fn add_fragment(fragment: &EventJson, answer: &mut ModelAnswer) {
    let name = fragment["function"]["name"].text();
    let call = match continued_call(fragment, &answer.calls) {
        Some(at) => &mut answer.calls[at],
        None => answer.open_call_in(&fragment["index"], fragment["id"].text(), name),
    };
    if call.name.is_empty() {
        call.name = name.to_owned();
    }
    match &fragment["function"]["arguments"] {
        whole @ EventJson::Object(_) => call.input += &whole.to_value().to_string(),
        part => call.input += part.text(),
    }
    if let Some(extra) = fragment.get("extra_content") {
        call.echo = extra.to_value();
    }
}

/// Servers leave out the index, reuse it, repeat the id or send the name late, so no one field tells calls apart.
fn continued_call(fragment: &EventJson, calls: &[RequestedCall]) -> Option<usize> {
    let (index, id) = (&fragment["index"], fragment["id"].text());
    let mut in_slot = calls.iter().enumerate().rev().filter(|(_, call)| index.is_null() || index.equals(&call.slot));
    let named = !fragment["function"]["name"].text().is_empty();
    let found = match id {
        _ if !named => in_slot.clone().find(|(_, call)| call.id == id).or_else(|| in_slot.next()),
        "" => in_slot.next().filter(|(_, call)| !index.is_null() || call.name.is_empty()),
        _ => in_slot.find(|(_, call)| call.id == id),
    };
    found.map(|(at, _)| at)
}

fn messages(message: &ModelMessage) -> Vec<Value> {
    let answer = match message {
        ModelMessage::User { shared, text } => {
            return vec![json!({"role": "user", "content": format!("{shared}{text}")})];
        }
        ModelMessage::Model(answer) => answer,
    };
    let mut said = json!({"role": "assistant", "content": answer.text});
    answer.echo.iter().for_each(|(field, value)| said[field] = value.clone());
    if !answer.calls.is_empty() {
        said["tool_calls"] = answer.calls.iter().map(tool_call).collect();
    }
    let results =
        answer.calls.iter().map(|call| json!({"role": "tool", "tool_call_id": call.id, "content": call.result}));
    [said].into_iter().chain(results).collect()
}

fn tool_call(call: &RequestedCall) -> Value {
    let mut value =
        json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.input}});
    if !call.echo.is_null() {
        value["extra_content"] = call.echo.clone();
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(event: Value, answer: &mut ModelAnswer) {
        Chat.decode(&serde_json::from_str(&event.to_string()).unwrap(), answer).unwrap();
    }

    /// The name and input of each call that these fragments make.
    fn calls(fragments: Value) -> Vec<String> {
        let mut answer = ModelAnswer::default();
        decode(json!({"choices": [{"delta": {"tool_calls": fragments}}]}), &mut answer);
        answer.calls.iter().map(|call| format!("{}({})", call.name, call.input)).collect()
    }

    fn fragment(index: Option<u32>, id: &str, name: &str, input: &str) -> Value {
        json!({"index": index, "id": id, "function": {"name": name, "arguments": input}})
    }

    #[test]
    fn tells_calls_apart_however_a_server_labels_them() {
        let (zero, one) = (Some(0), Some(1));
        let habits = [
            ("interleaved", [(zero, "x", "a", "1"), (one, "y", "b", "3"), (zero, "", "", "2"), (one, "", "", "4")]),
            ("one index", [(zero, "x", "a", "1"), (zero, "", "", "2"), (zero, "y", "b", "3"), (zero, "", "", "4")]),
            ("no index", [(None, "x", "a", "1"), (None, "y", "b", "3"), (None, "x", "", "2"), (None, "y", "", "4")]),
            ("no labels", [(None, "", "a", "1"), (None, "", "", "2"), (None, "", "b", "3"), (None, "", "", "4")]),
            ("late name", [(zero, "x", "", "1"), (zero, "", "a", "2"), (one, "y", "", "3"), (one, "y", "b", "4")]),
            ("repeats", [(zero, "x", "a", "1"), (zero, "x", "a", "2"), (one, "x", "b", "3"), (one, "x", "b", "4")]),
            ("fresh ids", [(zero, "w", "a", "1"), (zero, "x", "", "2"), (one, "y", "b", "3"), (one, "z", "", "4")]),
        ];
        for (habit, fragments) in habits {
            let fragments = fragments.map(|(index, id, name, input)| fragment(index, id, name, input));
            assert_eq!(calls(json!(fragments)), ["a(12)", "b(34)"], "{habit}");
        }
    }

    #[test]
    fn reads_arguments_that_come_as_an_object() {
        assert_eq!(calls(json!([{"function": {"name": "a", "arguments": {"k": 1}}}])), [r#"a({"k":1})"#]);
    }

    #[test]
    fn a_refusal_outlasts_the_ordinary_stop_after_it() {
        let mut answer = ModelAnswer::default();
        decode(json!({"choices": [{"delta": {"refusal": "No."}}]}), &mut answer);
        decode(json!({"choices": [{"finish_reason": "stop"}]}), &mut answer);
        assert_eq!((answer.text.as_str(), answer.stop), ("No.", Some(StopReason::Refused)));
    }
}
