//! Refuses the query parameters and JSON fields that a route's description lacks, so that a typo is never ignored.
//!
//! It reads what the OpenAPI file is made from, so it covers every route under `/v1`, however the route's types are put
//! together. Sockets are left alone, since providers and apps put parameters of their own in a socket's URL.

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, MatchedPath, Request};
use axum::http::Method;
use axum::routing::MethodFilter;
use serde::de::IgnoredAny;
use utoipa_axum::PathItemExt;

use crate::api::extract::Json;
use crate::api::route::Route;
use crate::api::shape::{BodyShape, RequestShape, unknown};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::service::auth::Caller;

/// A body is checked when its handler reads it, by the shape that this leaves in the request.
pub async fn refuse_unknown(state: &AppState, routes: &'static [Route], request: Request) -> Result<Request, ApiError> {
    let Some(shape) = shape_of(&request, routes) else { return Ok(request) };
    let (mut parts, mut body) = request.into_parts();
    // A missing token is the first thing to say, and no body is read without one.
    Caller::from_request_parts(&mut parts, state).await?;
    check_query(parts.uri.query().unwrap_or_default(), &shape.query)?;
    match &shape.body {
        Some(shape) => _ = parts.extensions.insert(shape),
        None if parts.method == Method::GET || body.is_end_stream() => {}
        None => {
            parts.extensions.insert(BodyShape::without_fields());
            let request = Request::from_parts(parts.clone(), std::mem::replace(&mut body, Body::empty()));
            Box::pin(Json::<IgnoredAny>::from_request(request, state)).await?;
        }
    }
    Ok(Request::from_parts(parts, body))
}

fn shape_of(request: &Request, routes: &'static [Route]) -> Option<&'static RequestShape> {
    let path = Some(request.extensions().get::<MatchedPath>()?.as_str()).filter(|path| path.starts_with("/v1/"))?;
    let method = if request.method() == Method::HEAD { Method::GET } else { request.method().clone() };
    let method = MethodFilter::try_from(method).ok()?;
    routes.iter().find(|route| route.path == path && route.method.to_method_filter() == method)?.request()
}

fn check_query(query: &str, known: &[String]) -> Result<(), ApiError> {
    let mut given = form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
    let stranger = given.find(|name| !known.iter().any(|known| known == name));
    stranger.map_or(Ok(()), |name| Err(unknown("parameter", &name, known.iter().map(String::as_str))))
}
