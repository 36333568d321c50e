//! The OpenAPI file, made from the handlers' annotations, and its reference page.

mod conventions;
mod reference;

use std::sync::LazyLock;

use axum::http::header;
use axum::response::{Html, IntoResponse};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::Json;
use crate::AppState;
use crate::error::Failure;

#[derive(OpenApi)]
#[openapi(
    info(description = "A Yjs sync server with private AI drafts. Requests carry `Authorization: Bearer TOKEN`."),
    security(("token" = [])),
    components(schemas(Failure)),
    tags(
        (name = "Documents", description = "Shared content, in the editors' formats or as Yjs updates."),
        (name = "Versions", description = "Earlier states of a document."),
        (name = "Forks", description = "Private drafts. A fork answers 404 to everyone but its owner."),
        (name = "Review", description = "Settling suggestions, and the history of accepted ones."),
        (name = "Assistant", description = "The server's model, and tools for agents."),
        (name = "Sockets", description = "WebSockets. The token is checked after the upgrade."),
        (name = "Administration", description = "These need an admin token."),
        (name = "Monitoring", description = "These need no token."),
        (name = "Pages", description = "These need no token."),
    ),
)]
struct Outline;

static SPEC: LazyLock<Value> = LazyLock::new(|| conventions::apply(json!(super::routes().into_openapi())));

/// The outline of the file, for the other routes to join.
pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::with_openapi(Outline::openapi()).routes(routes!(file)).routes(routes!(page))
}

/// Read the OpenAPI file
#[utoipa::path(
    get, path = "/openapi.json", operation_id = "readOpenApi", tag = "Pages",
    security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object)),
)]
async fn file() -> Json<&'static Value> {
    Json(&SPEC)
}

/// Read the API reference
#[utoipa::path(
    get, path = "/docs", operation_id = "readReference", tag = "Pages",
    security(()),
    responses((status = 200, description = "The OpenAPI file as a page", body = String, content_type = "text/html")),
)]
async fn page() -> impl IntoResponse {
    static PAGE: LazyLock<String> = LazyLock::new(|| reference::render(&SPEC));
    let headers =
        [(header::CONTENT_SECURITY_POLICY, reference::policy()), (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into())];
    (headers, Html(PAGE.as_str()))
}
