//! Every route: HTTP, WebSockets, MCP and the page.

mod admission;
mod backoff;
mod chunks;
mod extract;
mod http;
mod listener;
mod mcp;
mod metering;
mod oauth;
mod open_sockets;
#[cfg(feature = "page")]
mod page;
mod route;
mod shape;
mod state;
mod websocket;

use std::sync::LazyLock;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};

use self::http::monitoring::{self, Observation};
use self::http::{idempotency, openapi};
pub use self::listener::accept_connections;
use self::route::Route;
pub use self::state::AppState;
use crate::common::ApiError;

fn routes() -> &'static [Route] {
    static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
        let mut all = openapi::routes(routes);
        #[cfg(feature = "page")]
        all.extend(page::routes());
        all.extend([http::routes(), mcp::routes(), oauth::routes(), websocket::routes()].into_iter().flatten());
        all
    });
    &ROUTES
}

pub fn router(state: &AppState) -> Router {
    let router = routes().iter().fold(Router::new(), |router, route| router.route(&route.path, route.handler.clone()));
    router
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer((cors(state), from_fn_with_state(state.clone(), serve)))
        .with_state(state.clone())
}

/// What every request goes through. It is one layer, since each layer copies all those inside it for each request.
async fn serve(State(state): State<AppState>, request: Request, handler: Next) -> Response {
    let observation = Observation::begin(&request);
    let admitted = admission::admit(&state, request, |request| serve_admitted(&state, request, handler.clone()));
    let response = admitted.await.into_response();
    observation.end(response.status());
    response
}

async fn serve_admitted(state: &AppState, request: Request, handler: Next) -> Result<Response, ApiError> {
    let (request, tally) = metering::begin(state, request).await?;
    let response = match idempotency::key_of(&request) {
        Some(key) => {
            let own = state.clone();
            let handle = move |request| async move { handle(&own, request, handler).await };
            Box::pin(idempotency::once(state.clone(), key, request, handle)).await.into_response()
        }
        None => handle(state, request, handler).await,
    };
    tally.into_iter().for_each(|tally| tally.end(&response));
    Ok(response)
}

async fn handle(state: &AppState, request: Request, handler: Next) -> Response {
    match openapi::refuse_unknown(state, routes(), request).await {
        Ok(request) => handler.run(request).await,
        Err(refusal) => refusal.into_response(),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_route_knows_every_type_in_its_body() {
        let bodies = routes().iter().filter_map(|route| route.request()?.body.as_ref());
        // Operations have a parser of their own.
        assert_eq!(
            Vec::from_iter(bodies.flat_map(|body| body.loose_references())),
            ["#/components/schemas/Operations"]
        );
    }
}
