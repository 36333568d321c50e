//! Every route: HTTP, WebSockets, MCP and the page.

mod admission;
mod backoff;
mod extract;
mod http;
mod listener;
mod mcp;
mod metering;
mod oauth;
mod open_sockets;
#[cfg(feature = "page")]
mod page;
mod shape;
mod state;
mod websocket;

use std::time::Duration;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};
use utoipa_axum::router::OpenApiRouter;

use self::http::{idempotency, monitoring, openapi};
pub use self::listener::accept_connections;
pub use self::state::AppState;
use crate::common::ApiError;

/// Each route is added together with its description, so the OpenAPI file cannot miss one.
fn routes() -> OpenApiRouter<AppState> {
    let router = openapi::routes(describe);
    #[cfg(feature = "page")]
    let router = router.merge(page::routes());
    router.merge(http::routes()).merge(mcp::routes()).merge(oauth::routes()).merge(websocket::routes())
}

fn describe() -> utoipa::openapi::OpenApi {
    routes().into_openapi()
}

pub fn router(state: &AppState) -> Router {
    Router::from(routes())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state((state.clone(), describe as openapi::Describe), openapi::refuse_unknown))
        .layer(from_fn_with_state(state.clone(), idempotency::once))
        .layer(from_fn_with_state(state.clone(), metering::meter))
        .layer(from_fn_with_state(state.clone(), admission::admit))
        .layer(from_fn(monitoring::observe))
        .layer(cors(state))
        .with_state(state.clone())
}

/// What `--metrics-listen` serves.
pub fn metrics_router(state: &AppState) -> Router {
    Router::new().route("/metrics", get(monitoring::scrape)).with_state(state.clone())
}

/// Tokens travel in a header and never in a cookie, so any origin is safe by default.
fn cors(state: &AppState) -> CorsLayer {
    let origins = state.allowed_origins.as_deref();
    CorsLayer::new()
        .allow_origin(origins.map_or_else(AllowOrigin::any, |origins| origins.to_vec().into()))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any)
        .max_age(Duration::from_secs(7200))
}

async fn no_route(uri: Uri) -> ApiError {
    let message = match uri.path() {
        "/" => "this server was built without its page; build it again without --no-default-features",
        _ => "there is no such route; percent-encode document names",
    };
    ApiError::not_found("not_found", message)
}

async fn wrong_method(method: Method) -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", format!("this route does not take {method}"))
}
