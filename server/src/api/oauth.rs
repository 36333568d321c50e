//! What an MCP client needs to find the identity provider: protected-resource metadata (RFC 9728).

use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{Json, own_origin};
use super::route::{Route, route};
use super::state::AppState;
use crate::common::ApiError;
use crate::common::error::Failure;

pub fn routes() -> Vec<Route> {
    vec![route!(metadata), Route::unlisted("/.well-known/oauth-protected-resource", get(metadata))]
}

#[derive(Serialize, ToSchema)]
struct ProtectedResource {
    resource: String,
    resource_name: &'static str,
    authorization_servers: Vec<String>,
    bearer_methods_supported: Vec<&'static str>,
}

/// Find where MCP clients sign in
#[utoipa::path(
    get, path = "/.well-known/oauth-protected-resource/mcp", operation_id = "readResourceMetadata", tag = "Assistant",
    security(()),
    responses(
        (status = 200, description = "The metadata of RFC 9728", body = ProtectedResource),
        (status = 404, description = "The server has no `--jwks-url`", body = Failure),
    ),
)]
async fn metadata(State(state): State<AppState>, headers: HeaderMap) -> Result<Json<ProtectedResource>, ApiError> {
    let no_provider = || ApiError::not_found("not_found", "this server has no identity provider (--jwks-url)");
    let issuer = state.auth.provider_issuer().ok_or_else(no_provider)?;
    Ok(Json(ProtectedResource {
        resource: resource(&state, &headers),
        resource_name: "yfork",
        authorization_servers: vec![issuer.to_owned()],
        bearer_methods_supported: vec!["header"],
    }))
}

/// A client refuses a resource other than the address that it used, so of several audiences that one goes first.
fn resource(state: &AppState, headers: &HeaderMap) -> String {
    let own = format!("{}/mcp", own_origin(headers));
    let audience = state.auth.keys.parties.mcp_audiences().min_by_key(|audience| audience.trim_end_matches('/') != own);
    audience.map_or(own, String::from)
}

/// The refusal as an answer. A 401 points at the metadata, which starts a client's sign-in.
pub fn challenge(state: &AppState, headers: &HeaderMap, refusal: ApiError) -> Response {
    let mut response = refusal.into_response();
    let origin = own_origin(headers).replace(['"', '\\'], "");
    let challenge = format!("Bearer resource_metadata=\"{origin}/.well-known/oauth-protected-resource/mcp\"");
    if response.status() == StatusCode::UNAUTHORIZED
        && state.auth.provider_issuer().is_some()
        && let Ok(challenge) = HeaderValue::try_from(challenge)
    {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}
