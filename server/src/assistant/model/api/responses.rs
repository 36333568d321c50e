//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::provider::{DEFAULT_OUTPUT_TOKENS, Provider, RequestSettings};
use crate::assistant::model::error::ModelError;
use crate::assistant::model::event::EventJson;
use crate::assistant::model::message::{ModelAnswer, ModelMessage, Segment, StopReason, TokenUsage};
use crate::assistant::model::request::{ModelRequest, Tool};

pub struct Responses;

impl Provider for Responses {
    fn path(&self) -> &'static [&'static str] {
        &["responses"]
    }

    fn tool(&self, tool: &Tool) -> Value {
        json!({
            "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema,
            "strict": tool.strict,
        })
    }

    fn body(&self, request: &ModelRequest, wording: &RequestSettings) -> Value {
        let mut body = json!({
            "model": wording.model,
            "instructions": request.system,
            "input": request.messages.iter().flat_map(items).collect::<Value>(),
            "safety_identifier": request.user_hash,
            "max_output_tokens": wording.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
            // Otherwise OpenAI keeps the draft for a month.
            "store": false,
            "stream": true,
        });
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| self.tool(tool)).collect();
            body["tool_choice"] = if request.force { "required" } else { "auto" }.into();
            body["parallel_tool_calls"] = false.into();
        }
        if let Some(thinking) = wording.shape.thinking {
            body["reasoning"] = json!({"effort": thinking});
        }
        body
    }

    fn decode(&self, event: &EventJson, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        let (item, response) = (&event["item"], &event["response"]);
        match event["type"].text() {
            "response.output_text.delta" => answer.push_text(event["delta"].text()),
            "response.refusal.delta" => {
                answer.push_text(event["delta"].text());
                answer.stop_for(StopReason::Refused);
            }
            "response.output_item.added" | "response.output_item.done" if item["type"].text() == "function_call" => {
                catch_up(item, answer);
            }
            "response.output_item.done" if item["encrypted_content"].as_str().is_some() => answer.push_reasoning(item),
            "response.function_call_arguments.delta" => {
                let at = answer.calls.iter().rposition(|call| event["item_id"].equals(&call.slot));
                if let Some(at) = at.or(answer.calls.len().checked_sub(1)) {
                    answer.calls[at].input += event["delta"].text();
                }
            }
            "response.completed" | "response.incomplete" => close(event, answer),
            "response.failed" => return Err(ModelError::in_stream(&response["error"])),
            "error" | "" if event["error"].is_object() => return Err(ModelError::in_stream(&event["error"])),
            "error" => return Err(ModelError::in_stream(event)),
            _ => {}
        }
        Ok(())
    }
}

/// Opens the item's call if it is new, and takes any input that came in no delta.
fn catch_up(item: &EventJson, answer: &mut ModelAnswer) {
    // llama.cpp gives an item no id, and its deltas name the call id.
    let slot = item.get("id").unwrap_or(&item["call_id"]);
    let whole = item["arguments"].text();
    match answer.calls.iter_mut().rfind(|call| slot.equals(&call.slot) || item["call_id"].as_str() == Some(&call.id)) {
        Some(call) => call.input += whole.strip_prefix(&call.input).unwrap_or_default(),
        None => answer.open_call_in(slot, item["call_id"].text(), item["name"].text()).input += whole,
    }
}

fn close(event: &EventJson, answer: &mut ModelAnswer) {
    let response = &event["response"];
    answer.stop_for(match response["incomplete_details"]["reason"].text() {
        "content_filter" => StopReason::Refused,
        "" if event["type"].text() == "response.completed" => StopReason::Finished,
        _ => StopReason::Length,
    });
    let usage = &response["usage"];
    answer.usage = TokenUsage {
        input_tokens: usage["input_tokens"].count(),
        output_tokens: usage["output_tokens"].count(),
        cached_input_tokens: usage["input_tokens_details"]["cached_tokens"].count(),
    };
    answer.closed = true;
}

fn items(message: &ModelMessage) -> Vec<Value> {
    let answer = match message {
        ModelMessage::User { shared, text } => {
            return vec![json!({"type": "message", "role": "user", "content": format!("{shared}{text}")})];
        }
        ModelMessage::Model(answer) => answer,
    };
    let said = answer.segments().into_iter().map(|segment| match segment {
        Segment::Text(text) => json!({"type": "message", "role": "assistant", "content": text}),
        Segment::Reasoning(item) => item.clone(),
        Segment::Call(call) => {
            json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.input})
        }
    });
    let results = answer.calls.iter();
    let results =
        results.map(|call| json!({"type": "function_call_output", "call_id": call.id, "output": call.result}));
    said.chain(results).collect()
}
