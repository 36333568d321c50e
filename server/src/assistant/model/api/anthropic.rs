//! Anthropic's Messages API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::provider::{DEFAULT_OUTPUT_TOKENS, Provider, RequestSettings};
use crate::assistant::model::error::ModelError;
use crate::assistant::model::event::EventJson;
use crate::assistant::model::message::{ModelAnswer, ModelMessage, Segment, StopReason, TokenUsage};
use crate::assistant::model::request::{ModelRequest, Thinking, Tool};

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
            "name": tool.name, "description": tool.description, "input_schema": tool.schema, "strict": tool.strict,
            // Otherwise the API holds each parameter back until it is whole, and an edit has only one.
            "eager_input_streaming": true,
        })
    }

    fn body(&self, request: &ModelRequest, wording: &RequestSettings) -> Value {
        let cached = json!({"type": "ephemeral"});
        let mut body = json!({
            "model": wording.model,
            "system": [{"type": "text", "text": request.system, "cache_control": cached}],
            "messages": request.messages.iter().flat_map(messages).collect::<Value>(),
            "metadata": {"user_id": request.user_hash},
            "max_tokens": wording.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
            "stream": true,
        });
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| self.tool(tool)).collect();
            let choice = if request.force { "any" } else { "auto" };
            body["tool_choice"] = json!({"type": choice, "disable_parallel_tool_use": true});
        }
        // A cache write costs extra, so the document is cached only when other tools make more steps likely.
        if request.tools.len() > 1 {
            body["cache_control"] = cached;
        }
        match wording.shape.thinking {
            None => {}
            Some(Thinking::None) => body["thinking"] = json!({"type": "disabled"}),
            Some(effort) => {
                body["thinking"] = json!({"type": "adaptive"});
                body["output_config"] = json!({"effort": effort});
            }
        }
        body
    }

    fn decode(&self, event: &EventJson, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        match event["type"].text() {
            "message_start" => read_usage(&event["message"]["usage"], &mut answer.usage),
            "content_block_start" => open_block(&event["index"], &event["content_block"], answer),
            "content_block_delta" => extend_block(&event["index"], &event["delta"], answer),
            "message_delta" => {
                read_usage(&event["usage"], &mut answer.usage);
                match event["delta"]["stop_reason"].text() {
                    "" => {}
                    "max_tokens" | "model_context_window_exceeded" => answer.stop_for(StopReason::Length),
                    "refusal" => answer.stop_for(StopReason::Refused),
                    "schema_enforcement_failed" => answer.stop_for(StopReason::Disowned),
                    "end_turn" | "tool_use" | "stop_sequence" => answer.stop_for(StopReason::Finished),
                    reason => return Err(ModelError::ended_for(reason)),
                }
            }
            "message_stop" => answer.closed = true,
            _ if event["error"].is_object() => return Err(ModelError::in_stream(&event["error"])),
            _ => {}
        }
        Ok(())
    }
}

fn open_block(index: &EventJson, block: &EventJson, answer: &mut ModelAnswer) {
    match block["type"].text() {
        "text" => answer.push_text(block["text"].text()),
        "thinking" | "redacted_thinking" => answer.push_reasoning(block),
        "tool_use" => {
            let call = answer.open_call_in(index, block["id"].text(), block["name"].text());
            // Gateways that cannot stream a call put all of it here.
            if matches!(&block["input"], EventJson::Object(fields) if !fields.is_empty()) {
                call.input = block["input"].to_value().to_string();
            }
        }
        _ => {}
    }
}

fn extend_block(index: &EventJson, delta: &EventJson, answer: &mut ModelAnswer) {
    match delta["type"].text() {
        "text_delta" => answer.push_text(delta["text"].text()),
        "thinking_delta" => answer.extend_reasoning("thinking", delta["thinking"].text()),
        "signature_delta" => answer.extend_reasoning("signature", delta["signature"].text()),
        "input_json_delta" => {
            if let Some(call) = answer.calls.iter_mut().rfind(|call| index.equals(&call.slot)) {
                call.input += delta["partial_json"].text();
            }
        }
        _ => {}
    }
}

/// Counts are cumulative, a later event may leave some out, and `input_tokens` excludes the cache.
fn read_usage(reported: &EventJson, usage: &mut TokenUsage) {
    let parts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input = parts.iter().map(|&part| reported[part].count()).fold(0, u64::saturating_add);
    usage.input_tokens = usage.input_tokens.max(input);
    usage.output_tokens = usage.output_tokens.max(reported["output_tokens"].count());
    usage.cached_input_tokens = usage.cached_input_tokens.max(reported["cache_read_input_tokens"].count());
}

fn messages(message: &ModelMessage) -> Vec<Value> {
    let answer = match message {
        ModelMessage::User { shared, text } if shared.is_empty() => {
            return vec![json!({"role": "user", "content": text})];
        }
        ModelMessage::User { shared, text } => {
            let shared = json!({"type": "text", "text": shared, "cache_control": {"type": "ephemeral"}});
            return vec![json!({"role": "user", "content": [shared, {"type": "text", "text": text}]})];
        }
        ModelMessage::Model(answer) => answer,
    };
    let content = answer.segments().into_iter().filter_map(|segment| match segment {
        Segment::Text(text) => (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text})),
        Segment::Reasoning(block) => Some(block.clone()),
        Segment::Call(call) => {
            let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
            Some(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input}))
        }
    });
    let results =
        answer.calls.iter().map(|call| json!({"type": "tool_result", "tool_use_id": call.id, "content": call.result}));
    [("assistant", Vec::from_iter(content)), ("user", results.collect())]
        .into_iter()
        .filter(|(_, content)| !content.is_empty())
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}
