//! Refuses the query parameters and JSON fields that a route's description lacks, so that a typo is never ignored.
//!
//! It reads the OpenAPI file, so it covers every route under `/v1`, however the route's types are put together.
//! Sockets are left alone, since providers and apps put parameters of their own in a socket's URL.

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, MatchedPath, Request, State};
use axum::http::Method;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Describe, spec};
use crate::api::extract::Json;
use crate::api::shape::{BodyShape, unknown};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::service::auth::Caller;

pub async fn refuse_unknown(
    State((state, describe)): State<(AppState, Describe)>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let Some(operation) = operation_of(&parts, describe) else {
        return Ok(next.run(Request::from_parts(parts, body)).await);
    };
    // A missing token is the first thing to say, and no body is read without one.
    Caller::from_request_parts(&mut parts, &state).await?;
    check_query(parts.uri.query().unwrap_or_default(), operation)?;
    let body = match operation.get("requestBody") {
        Some(described) => {
            parts
                .extensions
                .insert(BodyShape::new(spec(describe), &described["content"]["application/json"]["schema"]));
            body
        }
        None if parts.method == Method::GET || body.is_end_stream() => body,
        None => {
            parts.extensions.insert(BodyShape::without_fields());
            Json::<IgnoredAny>::from_request(Request::from_parts(parts.clone(), body), &state).await?;
            Body::empty()
        }
    };
    Ok(next.run(Request::from_parts(parts, body)).await)
}

fn operation_of(parts: &Parts, describe: Describe) -> Option<&'static Value> {
    let path = parts.extensions.get::<MatchedPath>()?.as_str();
    let method = if parts.method == Method::HEAD { "get".to_owned() } else { parts.method.as_str().to_lowercase() };
    let operation = path.starts_with("/v1/").then(|| spec(describe)["paths"][path].get(method))??;
    operation["responses"].get("101").is_none().then_some(operation)
}

fn check_query(query: &str, operation: &Value) -> Result<(), ApiError> {
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let known = parameters.filter(|parameter| parameter["in"] == "query").filter_map(|it| it["name"].as_str());
    let mut given = form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
    let stranger = given.find(|name| !known.clone().any(|known| known == name));
    stranger.map_or(Ok(()), |name| Err(unknown("parameter", &name, known)))
}
