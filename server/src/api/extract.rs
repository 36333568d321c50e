//! Extractors that keep the request limits and refuse with an [`ApiError`].

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use bytes::Bytes;
use futures_util::StreamExt;
use hyper::body::Body;
use serde::de::DeserializeOwned;

use crate::api::state::AppState;
use crate::common::ApiError;
use crate::service::auth::Caller;

/// The token in an `Authorization: Bearer` header.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl FromRequestParts<AppState> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        let missing = || ApiError::unauthorized("send a token as `Authorization: Bearer`; `yfork token` makes one");
        state.auth.verify(bearer_token(&parts.headers).ok_or_else(missing)?)
    }
}

/// Percent-decoded path parameters.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|error| ApiError::bad_request("invalid_request", error.body_text()))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| ApiError::bad_request("invalid_request", error.body_text()))
    }
}

/// A whole request body.
pub struct Upload(pub Bytes);

impl FromRequest<AppState> for Upload {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, ApiError> {
        let (limit, patience) = (state.limits.max_message_size, state.limits.request_timeout);
        let too_large = || ApiError::too_large("the body's size", limit, "max-message-size");
        let too_slow = |_| {
            let message = format!("the body paused for over {patience:?} (--request-timeout)");
            ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", message)
        };
        if request.body().size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let mut chunks = request.into_body().into_data_stream();
        let mut body = Vec::new();
        while let Some(chunk) = tokio::time::timeout(patience, chunks.next()).await.map_err(too_slow)? {
            let chunk = chunk.map_err(|_| ApiError::bad_request("invalid_request", "the body was cut off"))?;
            if body.len() + chunk.len() > limit {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self(body.into()))
    }
}

/// A JSON body, whatever its content type. An empty body reads as `{}`. Also a JSON answer.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<AppState> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, ApiError> {
        let Upload(body) = Upload::from_request(request, state).await?;
        let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        let text = if text.trim_ascii().is_empty() { b"{}" } else { text };
        serde_json::from_slice(text).map(Self).map_err(|error| {
            let code = if error.is_data() { "invalid_request" } else { "invalid_json" };
            ApiError::bad_request(code, format!("cannot read the JSON body: {}", without_quote(&error)))
        })
    }
}

/// serde quotes a string that is in the wrong place, and that may be a prompt or a draft.
fn without_quote(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let parts =
        message.split_once(": string \"").and_then(|(head, rest)| Some((head, rest.rsplit_once("\", expected")?.1)));
    parts.map_or_else(|| message.clone(), |(head, tail)| format!("{head}: a string, expected{tail}"))
}

impl<T: serde::Serialize> axum::response::IntoResponse for Json<T> {
    fn into_response(self) -> axum::response::Response {
        axum::Json(self.0).into_response()
    }
}
