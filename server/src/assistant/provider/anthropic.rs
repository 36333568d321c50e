//! Anthropic's Messages API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{
    DEFAULT_OUTPUT_TOKENS, Message, ModelError, Options, Provider, Request, Stop, Thinking, Tool, Turn, Usage, count,
    text,
};

pub struct Anthropic;

impl Provider for Anthropic {
    fn path(&self) -> &'static [&'static str] {
        &["messages"]
    }

    fn sign(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let request = request.header("anthropic-version", "2026-10-21");
        match key {
            Some(key) => request.header("x-api-key", key),
            None => request,
        }
    }

    fn tool(&self, tool: &Tool) -> Value {
        json!({
            "name": tool.name, "description": tool.description, "input_schema": tool.schema, "strict": true,
            // Otherwise the API holds each parameter back until it is whole, and an edit has only one.
            "eager_input_streaming": true,
        })
    }

    fn body(&self, request: &Request, options: &Options) -> Value {
        let cached = json!({"type": "ephemeral"});
        let mut body = json!({
            "model": options.model,
            "system": [{"type": "text", "text": request.system, "cache_control": cached}],
            "messages": request.messages.iter().flat_map(messages).collect::<Value>(),
            "tools": request.tools.iter().map(|tool| self.tool(tool)).collect::<Value>(),
            "tool_choice": {"type": if request.force { "any" } else { "auto" }, "disable_parallel_tool_use": true},
            "max_tokens": options.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
            "stream": true,
        });
        // A cache write costs extra, so the document is cached only when reading tools make more steps likely.
        if request.tools.len() > 1 {
            body["cache_control"] = cached;
        }
        match options.thinking {
            None => {}
            Some(Thinking::None) => body["thinking"] = json!({"type": "disabled"}),
            Some(effort) => {
                body["thinking"] = json!({"type": "adaptive"});
                body["output_config"] = json!({"effort": effort});
            }
        }
        body
    }

    fn decode(&self, event: &Value, turn: &mut Turn) -> Result<(), ModelError> {
        match text(&event["type"]) {
            "message_start" => read_usage(&event["message"]["usage"], &mut turn.usage),
            "content_block_start" => open_block(&event["index"], &event["content_block"], turn),
            "content_block_delta" => extend_block(&event["index"], &event["delta"], turn),
            "message_delta" => {
                read_usage(&event["usage"], &mut turn.usage);
                match text(&event["delta"]["stop_reason"]) {
                    "" => {}
                    "max_tokens" | "model_context_window_exceeded" => turn.stop_for(Stop::Length),
                    "refusal" => turn.stop_for(Stop::Refused),
                    "schema_enforcement_failed" => turn.stop_for(Stop::Disowned),
                    _ => turn.stop_for(Stop::Finished),
                }
            }
            "message_stop" => turn.closed = true,
            _ if event["error"].is_object() => return Err(ModelError::in_stream(&event["error"])),
            _ => {}
        }
        Ok(())
    }
}

fn open_block(index: &Value, block: &Value, turn: &mut Turn) {
    match text(&block["type"]) {
        "text" => turn.text += text(&block["text"]),
        "thinking" | "redacted_thinking" => turn.reasoning.push(block.clone()),
        "tool_use" => {
            let call = turn.open_call(index, text(&block["id"]), text(&block["name"]));
            // Gateways that cannot stream a call put all of it here.
            if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                call.input = block["input"].to_string();
            }
        }
        _ => {}
    }
}

fn extend_block(index: &Value, delta: &Value, turn: &mut Turn) {
    match text(&delta["type"]) {
        "text_delta" => turn.text += text(&delta["text"]),
        "thinking_delta" => extend_thinking("thinking", delta, turn),
        "signature_delta" => extend_thinking("signature", delta, turn),
        "input_json_delta" => {
            if let Some(call) = turn.call_in(index) {
                call.input += text(&delta["partial_json"]);
            }
        }
        _ => {}
    }
}

fn extend_thinking(field: &str, delta: &Value, turn: &mut Turn) {
    let Some(Value::Object(block)) = turn.reasoning.last_mut() else { return };
    if let Value::String(so_far) = block.entry(field).or_insert_with(|| "".into()) {
        *so_far += text(&delta[field]);
    }
}

/// Counts are cumulative, a later event may leave some out, and `input_tokens` excludes the cache.
fn read_usage(reported: &Value, usage: &mut Usage) {
    let parts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input = parts.iter().map(|part| count(&reported[part])).fold(0, u64::saturating_add);
    usage.input_tokens = usage.input_tokens.max(input);
    usage.output_tokens = usage.output_tokens.max(count(&reported["output_tokens"]));
    usage.cached_input_tokens = usage.cached_input_tokens.max(count(&reported["cache_read_input_tokens"]));
}

fn messages(message: &Message) -> Vec<Value> {
    let turn = match message {
        Message::User(text) => return vec![json!({"role": "user", "content": text})],
        Message::Model(turn) => turn,
    };
    let said = (!turn.text.trim().is_empty()).then(|| json!({"type": "text", "text": turn.text}));
    let calls = turn.calls.iter().map(|call| {
        let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
        json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
    });
    let results =
        turn.calls.iter().map(|call| json!({"type": "tool_result", "tool_use_id": call.id, "content": call.result}));
    let content: Vec<_> = turn.reasoning.iter().cloned().chain(said).chain(calls).collect();
    [("assistant", content), ("user", results.collect())]
        .into_iter()
        .filter(|(_, content)| !content.is_empty())
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}
