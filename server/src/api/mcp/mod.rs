//! The MCP endpoint. It keeps no sessions: each request brings its token, so any node can answer it.

mod inputs;
mod pages;
mod tools;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouterExt};
use utoipa_axum::routes;

use self::tools::Tools;
use crate::api::extract::read_json_body;
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::service::auth::Caller;

pub fn routes() -> OpenApiRouter<AppState> {
    // The transport refuses other methods itself, as its clients expect.
    OpenApiRouter::default().routes(routes!(serve).map(|_| any(serve)))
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
async fn serve(State(state): State<AppState>, caller: Caller, request: Request) -> Result<Response, ApiError> {
    check_origin(&state, request.headers())?;
    let (parts, body) = request.into_parts();
    let body = read_json_body(Request::from_parts(parts.clone(), body), &state).await?;
    let request: Request = Request::from_parts(parts, body.into());
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(state.limits.max_message_size())
        // The host check guards servers that have no tokens, and would refuse every name but localhost.
        .disable_allowed_hosts();
    let tools = Tools { origin: origin(request.headers()), state, caller };
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    Ok(service.handle(request).await.into_response())
}

/// MCP asks this of every server. Unlike the other routes, the endpoint is closed to web pages unless they are listed.
fn check_origin(state: &AppState, headers: &HeaderMap) -> Result<(), ApiError> {
    let Some(page) = headers.get(header::ORIGIN) else { return Ok(()) };
    let host = page.to_str().ok().and_then(|page| page.split_once("://")).map(|(_, host)| host);
    let is_own = host.is_some() && host == headers.get(header::HOST).and_then(|own| own.to_str().ok());
    if is_own || state.allowed_origins.as_deref().is_some_and(|listed| listed.contains(page)) {
        return Ok(());
    }
    Err(ApiError::forbidden("a web page of this origin may not use /mcp; list it with --allow-origin"))
}

/// The server's address as the caller knows it. It goes only into links for that caller.
fn origin(headers: &HeaderMap) -> String {
    let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let host = first("x-forwarded-host").or_else(|| first(header::HOST.as_str()));
    format!("{}://{}", first("x-forwarded-proto").unwrap_or("http"), host.unwrap_or("localhost"))
}
