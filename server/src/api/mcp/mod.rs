//! The MCP endpoint. It keeps no sessions: each request brings its token, so any node can answer it.

mod inputs;
mod pages;
mod tools;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use self::tools::Tools;
use crate::api::extract::{own_origin, read_json_body, required_token, sign_in};
use crate::api::oauth;
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::service::access_news::verify_at_mcp;

pub fn routes() -> Vec<Route> {
    // The transport refuses other methods itself, as its clients expect.
    vec![route!(serve).map(|_| any(serve))]
}

/// Send an MCP message
///
/// This is MCP's streamable HTTP with no sessions. Its own refusals are plain text or JSON-RPC errors.
#[utoipa::path(
    post, path = "/mcp", operation_id = "callMcp", tag = "Assistant",
    request_body(content = Object, example = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})),
    responses(
        (status = 200, description = "The JSON-RPC answer",
            content((Object = "application/json"), ("text/event-stream"))),
        (status = 202, description = "A notification was taken"),
        (status = 400, description = "The message or a header is malformed"),
        (status = 403, description = "The request comes from a web page of another origin"),
        (status = 404, description = "There is no such method"),
        (status = 406, description = "`Accept` must list `application/json` and `text/event-stream`"),
        (status = 413, description = "The body is too large"),
        (status = 415, description = "The body is not a JSON-RPC message"),
    ),
)]
async fn serve(State(state): State<AppState>, request: Request) -> Result<Response, ApiError> {
    check_origin(&state, request.headers())?;
    let (mut parts, body) = request.into_parts();
    let caller = match async { verify_at_mcp(&state, required_token(&parts.headers)?).await }.await {
        Ok(caller) => sign_in(caller, &mut parts).await?,
        Err(refusal) => return Ok(oauth::challenge(&state, &parts.headers, refusal)),
    };
    let body = read_json_body(Request::from_parts(parts.clone(), body), &state).await?;
    let request: Request = Request::from_parts(parts, body.into());
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(state.limits.max_message_size())
        // The host check guards servers that have no tokens, and would refuse every name but localhost.
        .disable_allowed_hosts();
    let tools = Tools { origin: own_origin(request.headers()), state, caller };
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    Ok(service.handle(request).await.into_response())
}

/// MCP asks this of every server. Unlike the other routes, the endpoint is closed to web pages unless they are listed.
fn check_origin(state: &AppState, headers: &HeaderMap) -> Result<(), ApiError> {
    if state.knows_origin(headers) {
        return Ok(());
    }
    Err(ApiError::forbidden("a web page of this origin may not use /mcp; list it with --allow-origin"))
}
