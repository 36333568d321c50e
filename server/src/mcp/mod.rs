//! The MCP endpoint. It keeps no sessions: each request brings its token, so any node can answer it.

mod inputs;
mod tools;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use self::tools::Tools;
use crate::AppState;
use crate::auth::Caller;

pub fn routes() -> Router<AppState> {
    Router::new().route("/mcp", any(serve))
}

async fn serve(State(state): State<AppState>, caller: Caller, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(state.limits.max_message_size)
        // The host check guards servers that have no tokens, and would refuse every name but localhost.
        .disable_allowed_hosts();
    let tools = Tools { origin: origin(request.headers()), state, caller };
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.into_response()
}

/// The server's address as the caller knows it. It goes only into links for that caller.
fn origin(headers: &HeaderMap) -> String {
    let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let host = first("x-forwarded-host").or_else(|| first(header::HOST.as_str()));
    format!("{}://{}", first("x-forwarded-proto").unwrap_or("http"), host.unwrap_or("localhost"))
}
