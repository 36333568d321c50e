//! The assistant's HTTP routes, and the tool definitions for a loop of your own.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use yfork_content::Editor;

use crate::api::extract::{Json, Path, Query};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::assistant::RunRequest;
use crate::assistant::model::api::{Anthropic, Chat, Provider, Responses};
use crate::assistant::presets::{PRESETS, SPELLING};
use crate::assistant::prompt::{data, system, tools};
use crate::common::ApiError;
use crate::common::error::Failure;
use crate::document::forks::view::ForkView;
use crate::service::auth::Caller;
use crate::service::forks::{ForkAction, ForkHandle};

pub fn routes() -> Vec<Route> {
    vec![
        route!(capabilities),
        route!(tool_definitions),
        route!(start),
        route!(retry),
        route!(resume),
        route!(decide_tool),
    ]
}

type Started = Result<(StatusCode, Json<ForkView>), ApiError>;

/// Start the server's assistant, or follow up
#[utoipa::path(
    post, path = "/v1/forks/{id}/runs", operation_id = "startRun", tag = "Assistant",
    request_body = RunRequest,
    responses(
        (status = 202, description = "The run has begun", body = ForkView),
        (status = 409, description = "`no_model`, `busy` or `closed`", body = Failure),
        (status = 429, description = "Too many runs at once, or a spent budget", body = Failure),
    ),
)]
async fn start(
    State(state): State<AppState>,
    caller: Caller,
    fork: ForkHandle,
    Json(run): Json<RunRequest>,
) -> Started {
    fork.permit(ForkAction::Direct).await?;
    state.assistant.admit(&caller, run).await?.start(&fork).await?;
    Ok((StatusCode::ACCEPTED, Json(fork.get().await?)))
}

/// Run the last request again, on today's content
#[utoipa::path(
    post, path = "/v1/forks/{id}/retry", operation_id = "retryRun", tag = "Assistant",
    responses(
        (status = 202, description = "The run has begun", body = ForkView),
        (status = 409, description = "`nothing_to_retry`, `no_model` or `busy`", body = Failure),
        (status = 429, description = "Too many runs at once, or a spent budget", body = Failure),
    ),
)]
async fn retry(State(state): State<AppState>, caller: Caller, fork: ForkHandle) -> Started {
    state.assistant.retry(&caller, &fork).await?;
    Ok((StatusCode::ACCEPTED, Json(fork.get().await?)))
}

/// Carry on with what the last run left undone
#[utoipa::path(
    post, path = "/v1/forks/{id}/resume", operation_id = "resumeRun", tag = "Assistant",
    responses(
        (status = 202, description = "The run has begun", body = ForkView),
        (status = 409, description = "`nothing_to_resume`, `no_model` or `busy`", body = Failure),
        (status = 429, description = "Too many runs at once, or a spent budget", body = Failure),
    ),
)]
async fn resume(State(state): State<AppState>, caller: Caller, fork: ForkHandle) -> Started {
    state.assistant.resume(&caller, &fork).await?;
    Ok((StatusCode::ACCEPTED, Json(fork.get().await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ToolDecision {
    approve: bool,
}

/// Approve or decline a call of the app's tools
#[utoipa::path(
    post, path = "/v1/forks/{id}/tools/{call}", operation_id = "decideToolCall", tag = "Assistant",
    request_body = ToolDecision,
    responses(
        (status = 200, description = "The run goes on", body = ForkView),
        (status = 409, description = "`not_waiting`", body = Failure),
    ),
)]
async fn decide_tool(
    State(state): State<AppState>,
    caller: Caller,
    Path((fork, call)): Path<(String, String)>,
    Json(ToolDecision { approve }): Json<ToolDecision>,
) -> Result<Json<ForkView>, ApiError> {
    ForkHandle::find(&state, &caller, &fork).await?.decide_tool(call, approve).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct Capabilities {
    /// The model for a run that names none. Null if the token may use none.
    model: Option<String>,
    /// Those that a run may name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    models: Vec<String>,
    /// Whether a run may be a `question`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    questions: bool,
    presets: Vec<&'static str>,
}

/// See what the caller may run
#[utoipa::path(
    get, path = "/v1/assistant", operation_id = "describeAssistant", tag = "Assistant",
    responses((status = 200, description = "The model and the presets", body = Capabilities)),
)]
async fn capabilities(State(state): State<AppState>, caller: Caller) -> Json<Capabilities> {
    let models = state.assistant.models_of(&caller);
    let presets = if models.is_empty() { vec![SPELLING.name] } else { PRESETS.map(|preset| preset.name).into() };
    Json(Capabilities { model: models.first().cloned(), questions: !models.is_empty(), models, presets })
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct ToolsQuery {
    #[param(inline)]
    format: ToolFormat,
    /// How the model is to write blocks.
    #[param(inline)]
    blocks: tools::Markup,
    /// `json` gives the tool and the guidance for JSON documents.
    #[param(inline)]
    editor: Option<Editor>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum ToolFormat {
    Openai,
    OpenaiChat,
    Anthropic,
    #[default]
    JsonSchema,
}

#[derive(Serialize, ToSchema)]
struct ToolDefinitions {
    /// In the shape that the provider takes.
    tools: Vec<Value>,
    /// For the system prompt.
    guidance: String,
}

/// Get tool definitions for a loop of your own
#[utoipa::path(
    get, path = "/v1/tools", operation_id = "listTools", tag = "Assistant",
    params(ToolsQuery),
    responses((status = 200, description = "The tools and their guidance", body = ToolDefinitions)),
)]
async fn tool_definitions(_: Caller, Query(query): Query<ToolsQuery>) -> Json<ToolDefinitions> {
    let (tool, guidance) = match query.editor {
        Some(Editor::Json) => (data::tool(), data::GUIDANCE.to_owned()),
        _ => (tools::edit(query.blocks), system::guidance(query.blocks)),
    };
    let definition = match query.format {
        ToolFormat::Openai => Responses.tool(&tool),
        ToolFormat::OpenaiChat => Chat.tool(&tool),
        ToolFormat::Anthropic => Anthropic.tool(&tool),
        ToolFormat::JsonSchema => {
            json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema})
        }
    };
    Json(ToolDefinitions { tools: vec![definition], guidance })
}
