//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::{
    DEFAULT_OUTPUT_TOKENS, Message, ModelError, Options, Provider, Request, Stop, Tool, Turn, Usage, count, text,
};

pub struct Responses;

impl Provider for Responses {
    fn path(&self) -> &'static [&'static str] {
        &["responses"]
    }

    fn tool(&self, tool: &Tool) -> Value {
        json!({
            "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema,
            "strict": true,
        })
    }

    fn body(&self, request: &Request, options: &Options) -> Value {
        let mut body = json!({
            "model": options.model,
            "instructions": request.system,
            "input": request.messages.iter().flat_map(items).collect::<Value>(),
            "tools": request.tools.iter().map(|tool| self.tool(tool)).collect::<Value>(),
            "tool_choice": if request.force { "required" } else { "auto" },
            "parallel_tool_calls": false,
            "max_output_tokens": options.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
            // Otherwise OpenAI keeps the draft for a month.
            "store": false,
            "stream": true,
        });
        if let Some(thinking) = options.thinking {
            body["reasoning"] = json!({"effort": thinking});
        }
        body
    }

    fn decode(&self, event: &Value, turn: &mut Turn) -> Result<(), ModelError> {
        let (item, response) = (&event["item"], &event["response"]);
        match text(&event["type"]) {
            "response.output_text.delta" => turn.text += text(&event["delta"]),
            "response.refusal.delta" => {
                turn.text += text(&event["delta"]);
                turn.stop_for(Stop::Refused);
            }
            "response.output_item.added" | "response.output_item.done" if item["type"] == "function_call" => {
                catch_up(item, turn);
            }
            "response.output_item.done" if item["encrypted_content"].is_string() => turn.reasoning.push(item.clone()),
            "response.function_call_arguments.delta" => {
                let at = turn.calls.iter().rposition(|call| call.slot == event["item_id"]);
                if let Some(at) = at.or(turn.calls.len().checked_sub(1)) {
                    turn.calls[at].input += text(&event["delta"]);
                }
            }
            "response.completed" | "response.incomplete" => close(event, turn),
            "response.failed" => return Err(ModelError::in_stream(&response["error"])),
            "error" | "" if event["error"].is_object() => return Err(ModelError::in_stream(&event["error"])),
            "error" => return Err(ModelError::in_stream(event)),
            _ => {}
        }
        Ok(())
    }
}

/// Opens the item's call if it is new, and takes any input that came in no delta.
fn catch_up(item: &Value, turn: &mut Turn) {
    // llama.cpp gives an item no id, and its deltas name the call id.
    let slot = item.get("id").unwrap_or(&item["call_id"]);
    let whole = text(&item["arguments"]);
    match turn.calls.iter_mut().rfind(|call| call.slot == *slot || call.id == item["call_id"]) {
        Some(call) => call.input += whole.strip_prefix(&call.input).unwrap_or_default(),
        None => turn.open_call(slot, text(&item["call_id"]), text(&item["name"])).input += whole,
    }
}

fn close(event: &Value, turn: &mut Turn) {
    let response = &event["response"];
    turn.stop_for(match text(&response["incomplete_details"]["reason"]) {
        "content_filter" => Stop::Refused,
        "" if event["type"] == "response.completed" => Stop::Finished,
        _ => Stop::Length,
    });
    let usage = &response["usage"];
    turn.usage = Usage {
        input_tokens: count(&usage["input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        cached_input_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
    };
    turn.closed = true;
}

fn items(message: &Message) -> Vec<Value> {
    let turn = match message {
        Message::User(text) => return vec![json!({"type": "message", "role": "user", "content": text})],
        Message::Model(turn) => turn,
    };
    let said = (!turn.text.is_empty()).then(|| json!({"type": "message", "role": "assistant", "content": turn.text}));
    let calls = (turn.calls.iter())
        .map(|call| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.input}));
    let results = turn
        .calls
        .iter()
        .map(|call| json!({"type": "function_call_output", "call_id": call.id, "output": call.result}));
    turn.reasoning.iter().cloned().chain(said).chain(calls).chain(results).collect()
}
