//! The assistant's HTTP routes, and the tool definitions for a loop of your own.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};

use super::provider::{Anthropic, Chat, Provider, Responses};
use super::request::{PRESETS, SPELLING};
use super::{RunRequest, prompt, tools};
use crate::auth::Caller;
use crate::forks::{Fork, ForkHandle};
use crate::http::extract::{Json, Query};
use crate::{ApiError, AppState};

pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/v1/assistant", get(capabilities))
        .route("/v1/tools", get(tool_definitions))
        .route("/v1/forks/{id}/runs", post(start))
        .route("/v1/forks/{id}/retry", post(retry))
}

type Started = Result<(StatusCode, Json<Fork>), ApiError>;

async fn start(
    State(state): State<AppState>,
    caller: Caller,
    fork: ForkHandle,
    Json(run): Json<RunRequest>,
) -> Started {
    super::admit(&state, &caller, run).await?.start(&fork).await?;
    Ok((StatusCode::ACCEPTED, Json(fork.get().await?)))
}

async fn retry(State(state): State<AppState>, caller: Caller, fork: ForkHandle) -> Started {
    super::retry(&state, &caller, &fork).await?;
    Ok((StatusCode::ACCEPTED, Json(fork.get().await?)))
}

async fn capabilities(State(state): State<AppState>, caller: Caller) -> Json<Value> {
    Json(match state.assistant.model_for(&caller) {
        Ok(model) => json!({"model": model.name(), "presets": PRESETS.map(|preset| preset.name)}),
        Err(_) => json!({"model": null, "presets": [SPELLING.name]}),
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolsQuery {
    format: ToolFormat,
    blocks: tools::Markup,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ToolFormat {
    Openai,
    OpenaiChat,
    Anthropic,
    #[default]
    JsonSchema,
}

async fn tool_definitions(_: Caller, Query(query): Query<ToolsQuery>) -> Json<Value> {
    let tool = tools::edit(query.blocks);
    let definition = match query.format {
        ToolFormat::Openai => Responses.tool(&tool),
        ToolFormat::OpenaiChat => Chat.tool(&tool),
        ToolFormat::Anthropic => Anthropic.tool(&tool),
        ToolFormat::JsonSchema => {
            json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema})
        }
    };
    Json(json!({"tools": [definition], "guidance": prompt::guidance(query.blocks)}))
}
