//! OpenAI's Chat Completions, as the servers that imitate it speak it.

use serde_json::{Value, json};

use super::{Call, Message, ModelError, Options, Provider, Request, Stop, Tool, Turn, Usage, count, text};

pub struct Chat;

impl Provider for Chat {
    fn path(&self) -> &'static [&'static str] {
        &["chat", "completions"]
    }

    fn tool(&self, tool: &Tool) -> Value {
        json!({"type": "function", "function": {
            "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": true,
        }})
    }

    fn body(&self, request: &Request, options: &Options) -> Value {
        let system = json!({"role": "system", "content": request.system});
        let messages: Value = [system].into_iter().chain(request.messages.iter().flat_map(messages)).collect();
        let mut body = json!({
            "model": options.model,
            "messages": messages,
            "tools": request.tools.iter().map(|tool| self.tool(tool)).collect::<Value>(),
            // llama.cpp ignores the form that names a tool.
            "tool_choice": if request.force { "required" } else { "auto" },
            "parallel_tool_calls": false,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        // No default: vLLM and Groq refuse a limit above the model's own. Ollama knows only this older name.
        if let Some(limit) = options.max_output_tokens {
            body["max_tokens"] = limit.into();
        }
        if let Some(thinking) = options.thinking {
            body["reasoning_effort"] = json!(thinking);
        }
        body
    }

    fn decode(&self, event: &Value, turn: &mut Turn) -> Result<(), ModelError> {
        if !event["error"].is_null() {
            return Err(ModelError::in_stream(&event["error"]));
        }
        if let Some(usage) = [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object()) {
            turn.usage = Usage {
                input_tokens: count(&usage["prompt_tokens"]),
                output_tokens: count(&usage["completion_tokens"]),
                cached_input_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
            };
        }
        let choice = &event["choices"][0];
        let delta = &choice["delta"];
        turn.text += text(&delta["content"]);
        if !text(&delta["refusal"]).is_empty() {
            turn.text += text(&delta["refusal"]);
            turn.stop_for(Stop::Refused);
        }
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            add_fragment(fragment, turn);
        }
        match text(&choice["finish_reason"]) {
            "" => {}
            "error" => return Err(ModelError::in_stream(&choice["error"])),
            "length" => turn.stop_for(Stop::Length),
            "content_filter" => turn.stop_for(Stop::Refused),
            _ => turn.stop_for(Stop::Finished),
        }
        Ok(())
    }
}

fn add_fragment(fragment: &Value, turn: &mut Turn) {
    let name = text(&fragment["function"]["name"]);
    let call = match continued_call(fragment, &turn.calls) {
        Some(at) => &mut turn.calls[at],
        None => turn.open_call(&fragment["index"], text(&fragment["id"]), name),
    };
    if call.name.is_empty() {
        call.name = name.to_owned();
    }
    match &fragment["function"]["arguments"] {
        whole @ Value::Object(_) => call.input += &whole.to_string(),
        part => call.input += text(part),
    }
    if let Some(extra) = fragment.get("extra_content") {
        call.extra = extra.clone();
    }
}

/// Servers leave out the index, reuse it, repeat the id or send the name late, so no one field tells calls apart.
fn continued_call(fragment: &Value, calls: &[Call]) -> Option<usize> {
    let (index, id) = (&fragment["index"], text(&fragment["id"]));
    let mut in_slot = calls.iter().enumerate().rev().filter(|(_, call)| index.is_null() || call.slot == *index);
    let named = !text(&fragment["function"]["name"]).is_empty();
    let found = match id {
        _ if !named => in_slot.clone().find(|(_, call)| call.id == id).or_else(|| in_slot.next()),
        "" => in_slot.next().filter(|(_, call)| !index.is_null() || call.name.is_empty()),
        _ => in_slot.find(|(_, call)| call.id == id),
    };
    found.map(|(at, _)| at)
}

fn messages(message: &Message) -> Vec<Value> {
    let turn = match message {
        Message::User(text) => return vec![json!({"role": "user", "content": text})],
        Message::Model(turn) => turn,
    };
    let mut said = json!({"role": "assistant", "content": turn.text});
    if !turn.calls.is_empty() {
        said["tool_calls"] = turn.calls.iter().map(tool_call).collect();
    }
    let results =
        turn.calls.iter().map(|call| json!({"role": "tool", "tool_call_id": call.id, "content": call.result}));
    [said].into_iter().chain(results).collect()
}

fn tool_call(call: &Call) -> Value {
    let mut value =
        json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.input}});
    if !call.extra.is_null() {
        value["extra_content"] = call.extra.clone();
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The name and input of each call that these fragments make.
    fn calls(fragments: Value) -> Vec<String> {
        let mut turn = Turn::default();
        Chat.decode(&json!({"choices": [{"delta": {"tool_calls": fragments}}]}), &mut turn).unwrap();
        turn.calls.iter().map(|call| format!("{}({})", call.name, call.input)).collect()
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
        let mut turn = Turn::default();
        Chat.decode(&json!({"choices": [{"delta": {"refusal": "No."}}]}), &mut turn).unwrap();
        Chat.decode(&json!({"choices": [{"finish_reason": "stop"}]}), &mut turn).unwrap();
        assert_eq!((turn.text.as_str(), turn.stop), ("No.", Some(Stop::Refused)));
    }
}
