//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::provider::{DEFAULT_OUTPUT_TOKENS, Provider, RequestSettings, count, text};
use crate::assistant::model::error::ModelError;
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

    fn decode(&self, event: &Value, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        let (item, response) = (&event["item"], &event["response"]);
        match text(&event["type"]) {
            "response.output_text.delta" => answer.push_text(text(&event["delta"])),
            "response.refusal.delta" => {
                answer.push_text(text(&event["delta"]));
                answer.stop_for(StopReason::Refused);
            }
            "response.output_item.added" | "response.output_item.done" if item["type"] == "function_call" => {
                catch_up(item, answer);
            }
            "response.output_item.done" if item["encrypted_content"].is_string() => answer.push_reasoning(item),
            "response.function_call_arguments.delta" => {
                let at = answer.calls.iter().rposition(|call| call.slot == event["item_id"]);
                if let Some(at) = at.or(answer.calls.len().checked_sub(1)) {
                    answer.calls[at].input += text(&event["delta"]);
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
fn catch_up(item: &Value, answer: &mut ModelAnswer) {
    // llama.cpp gives an item no id, and its deltas name the call id.
    let slot = item.get("id").unwrap_or(&item["call_id"]);
    let whole = text(&item["arguments"]);
    match answer.calls.iter_mut().rfind(|call| call.slot == *slot || call.id == item["call_id"]) {
        Some(call) => call.input += whole.strip_prefix(&call.input).unwrap_or_default(),
        None => answer.open_call_in(slot, text(&item["call_id"]), text(&item["name"])).input += whole,
    }
}

fn close(event: &Value, answer: &mut ModelAnswer) {
    let response = &event["response"];
    answer.stop_for(match text(&response["incomplete_details"]["reason"]) {
        "content_filter" => StopReason::Refused,
        "" if event["type"] == "response.completed" => StopReason::Finished,
        _ => StopReason::Length,
    });
    let usage = &response["usage"];
    answer.usage = TokenUsage {
        input_tokens: count(&usage["input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        cached_input_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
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
