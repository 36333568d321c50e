//! The app's tools in one run. Only those that the app marks read-only run without the user's approval.

use std::time::Duration;

use serde_json::{Value, json};

use super::mcp_client::{McpSession, ToolServer};
use crate::assistant::model::{RequestedCall, Tool};
use crate::assistant::prompt::tools::{EDIT, FIND, READ};
use crate::common::ApiError;
use crate::service::Services;
use crate::service::auth::Caller;
use crate::service::forks::{AppToolCall, Run, RunNews, ToolState};

/// Providers take 128 tools, and the assistant has three of its own.
const MAX_TOOLS: usize = 125;
const MAX_NAME_BYTES: usize = 64;
/// The user must be able to read all that they approve, and every event about the fork carries it.
const MAX_INPUT_BYTES: usize = 32 << 10;
/// A run that waits holds one of its user's places, and keeps its document loaded.
const APPROVAL_TIME: Duration = Duration::from_secs(15 * 60);

pub struct Toolbox {
    session: McpSession,
    tools: Vec<AppTool>,
}

struct AppTool {
    /// As the model sees it, under a name that every provider takes.
    offered: Tool,
    name: String,
    title: String,
    is_read_only: bool,
}

impl Toolbox {
    pub async fn open(server: &ToolServer, services: &Services, caller: &Caller) -> anyhow::Result<Self> {
        let session = server.connect(services, caller).await?;
        let mut listed = session.list_tools().await?;
        // A fixed order keeps the start of the prompt the same.
        listed.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
        let mut tools = Vec::new();
        for definition in listed.iter().take(MAX_TOOLS) {
            tools.extend(AppTool::read(definition, &tools));
        }
        Ok(Self { session, tools })
    }

    pub fn offered(&self, only_read_only: bool) -> impl Iterator<Item = Tool> {
        self.tools.iter().filter(move |tool| tool.is_read_only || !only_read_only).map(|tool| tool.offered.clone())
    }

    /// Runs one of the offered tools, shows its course to the fork's owner, and gives the result for the model.
    pub async fn call(&self, run: &Run, call: &RequestedCall) -> Result<String, ApiError> {
        let Some(tool) = self.tools.iter().find(|tool| tool.offered.name == call.name) else {
            return Ok(String::new());
        };
        let input = match serde_json::from_str(if call.input.trim().is_empty() { "{}" } else { &call.input }) {
            _ if call.input.len() > MAX_INPUT_BYTES => {
                return Ok(format!("The input is over {MAX_INPUT_BYTES} bytes."));
            }
            Ok(input @ Value::Object(_)) => input,
            _ => return Ok("The input must be a JSON object.".into()),
        };
        let id = format!("{:016x}", rand::random::<u64>());
        let report = |state| {
            let (name, title) = (tool.name.clone(), tool.title.clone());
            run.report(RunNews::Tool(AppToolCall { id: id.clone(), name, title, input: input.clone(), state }))
        };
        if !tool.is_read_only {
            report(ToolState::Waiting).await;
            let decision = tokio::time::timeout(APPROVAL_TIME, run.approval(&id)).await;
            if !decision.unwrap_or(Ok(false))? {
                report(ToolState::Declined).await;
                return Ok("The user declined this call, so it was not made. Do not ask for it again.".into());
            }
        }
        report(ToolState::Running).await;
        let (state, result) = match self.session.call_tool(&tool.name, &input).await {
            Ok(result) if result["isError"] == true => {
                (ToolState::Failed, format!("The tool failed: {}", text_of(&result)))
            }
            Ok(result) => (ToolState::Done, text_of(&result)),
            Err(error) => {
                tracing::warn!(%error, tool = tool.name, "a call to the tool server failed");
                (ToolState::Failed, format!("The tool's server failed, so it may or may not have acted: {error}"))
            }
        };
        report(state).await;
        Ok(result)
    }
}

impl AppTool {
    fn read(definition: &Value, earlier: &[Self]) -> Option<Self> {
        let name = definition["name"].as_str()?;
        let titles = [&definition["title"], &definition["annotations"]["title"]];
        let mut offered_name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let is_taken = [EDIT, READ, FIND, ""].contains(&offered_name.as_str())
            || earlier.iter().any(|tool| tool.offered.name == offered_name);
        if is_taken || offered_name.len() > MAX_NAME_BYTES {
            offered_name = format!("app{}_{offered_name}", earlier.len());
            offered_name.truncate(MAX_NAME_BYTES);
        }
        let mut schema = Value::Object(definition["inputSchema"].as_object().cloned().unwrap_or_default());
        schema["type"] = "object".into();
        make_portable(&mut schema);
        let description = definition["description"].as_str().unwrap_or(name).to_owned();
        Some(Self {
            offered: Tool { name: offered_name, description, schema, strict: false },
            name: name.to_owned(),
            title: titles.into_iter().find_map(Value::as_str).unwrap_or(name).to_owned(),
            is_read_only: definition["annotations"]["readOnlyHint"] == true,
        })
    }
}

/// Gemini takes neither `$schema` nor a list of types.
fn make_portable(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(make_portable),
        Value::Object(fields) => {
            fields.shift_remove("$schema");
            if let Some(Value::Array(types)) = fields.get("type") {
                fields["type"] = types.iter().find(|name| *name != "null").cloned().unwrap_or(json!("string"));
            }
            fields.values_mut().for_each(make_portable);
        }
        _ => {}
    }
}

fn text_of(result: &Value) -> String {
    let parts = result["content"].as_array().into_iter().flatten();
    let texts = parts.filter_map(|part| {
        [&part["text"], &part["resource"]["text"], &part["uri"]].into_iter().find_map(Value::as_str)
    });
    match Vec::from_iter(texts).join("\n") {
        text if text.is_empty() => result.get("structuredContent").map_or_else(|| "Done.".into(), Value::to_string),
        text => text,
    }
}
