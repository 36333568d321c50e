//! Extractors that keep the request limits and refuse with an [`ApiError`].

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use bytes::Bytes;
use futures_util::StreamExt;
use hyper::body::Body;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::admission::Allowance;
use super::shape::BodyShape;
use crate::api::state::AppState;
use crate::common::{Access, ApiError, DocName};
use crate::service::auth::Caller;

/// An update is held as it came, as it was checked, and in the store's queue.
pub const UPDATE_COPIES: usize = 3;
/// Parsed JSON takes up to this many times its text.
const JSON_COPIES: usize = 16;
const MAX_JSON_BYTES: usize = 16 << 20;

/// The token in an `Authorization: Bearer` header.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The server's address as the caller knows it. It goes only into links for that caller.
pub fn own_origin(headers: &HeaderMap) -> String {
    let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let host = first("x-forwarded-host").or_else(|| first(header::HOST.as_str()));
    format!("{}://{}", first("x-forwarded-proto").unwrap_or("http"), host.unwrap_or("localhost"))
}

impl FromRequestParts<AppState> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        match parts.extensions.get::<Self>() {
            Some(caller) => Ok(caller.clone()),
            None => sign_in(state.auth.verify(required_token(&parts.headers)?).await?, parts).await,
        }
    }
}

pub fn required_token(headers: &HeaderMap) -> Result<&str, ApiError> {
    let missing = || ApiError::unauthorized("send a token as `Authorization: Bearer`; `yfork token` makes one");
    bearer_token(headers).ok_or_else(missing)
}

/// Makes this the request's caller, for later extractors and for the memory budget.
pub async fn sign_in(caller: Caller, parts: &mut Parts) -> Result<Caller, ApiError> {
    Allowance::from_request_parts(parts, &()).await?.charge_to(&caller.user).await;
    parts.extensions.insert(caller.clone());
    Ok(caller)
}

/// Refuses all but an admin, before the body is read.
pub struct Admin;

impl FromRequestParts<AppState> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        Caller::from_request_parts(parts, state).await?.require_admin().map(|()| Self)
    }
}

/// The document in the path, which the caller may write. Others are refused before the body is read.
pub struct Writable(pub DocName);

impl FromRequestParts<AppState> for Writable {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct DocumentPath {
            doc: DocName,
        }
        let caller = Caller::from_request_parts(parts, state).await?;
        let Path(DocumentPath { doc }) = Path::from_request_parts(parts, state).await?;
        caller.require(&doc, Access::Write).await.map(|_| Self(doc))
    }
}

/// Percent-decoded path parameters.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|error| ApiError::invalid_request(error.body_text()))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| ApiError::invalid_request(error.body_text()))
    }
}

/// A whole request body, such as a document or an update.
pub struct Upload(pub Bytes);

impl FromRequest<AppState> for Upload {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, ApiError> {
        read_body(request, state, state.limits.max_message_size(), UPDATE_COPIES).await.map(Self)
    }
}

/// The body of a request in JSON, before it is parsed.
pub async fn read_json_body(request: Request, state: &AppState) -> Result<Bytes, ApiError> {
    read_body(request, state, MAX_JSON_BYTES.min(state.limits.max_message_size()), JSON_COPIES).await
}

/// Reads nothing until the budget has room for `copies` times the body's size.
async fn read_body(request: Request, state: &AppState, limit: usize, copies: usize) -> Result<Bytes, ApiError> {
    let patience = state.limits.request_timeout;
    let too_large = || match limit < state.limits.max_message_size() {
        true => ApiError::too_large(format!("the body is over {limit} bytes")),
        false => ApiError::over_limit("the body's size", limit, "max-message-size"),
    };
    let too_slow = |_| {
        let message = format!("the body paused for over {patience:?} (--request-timeout)");
        ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", message)
    };
    let (mut parts, body) = request.into_parts();
    let allowance = Allowance::from_request_parts(&mut parts, state).await?;
    let mut needed = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let (mut chunks, mut body, mut chunk) = (body.into_data_stream(), Vec::new(), Bytes::new());
    loop {
        if needed > limit {
            return Err(too_large());
        }
        // A body of unknown length doubles its room as it grows.
        if needed > body.capacity() {
            let capacity = needed.max(2 * body.capacity()).min(limit);
            allowance.hold(capacity * copies).await?;
            body.reserve_exact(capacity - body.len());
        }
        body.extend_from_slice(&chunk);
        let Some(next) = tokio::time::timeout(patience, chunks.next()).await.map_err(too_slow)? else {
            return Ok(body.into());
        };
        chunk = next.map_err(|_| ApiError::invalid_request("the body was cut off"))?;
        needed = body.len() + chunk.len();
    }
}

/// A body that is a JSON object, whatever its content type. An empty body reads as `{}`. Also a JSON answer.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<AppState> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, ApiError> {
        let shape = request.extensions().get::<&BodyShape>().copied();
        let body = read_json_body(request, state).await?;
        let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        let text = if text.trim_ascii().is_empty() { b"{}" } else { text };
        // serde would fill a struct from an array, so `[null]` would accept or reject a whole fork.
        if text.trim_ascii_start().starts_with(b"[") {
            return Err(ApiError::invalid_request("the body must be a JSON object, and not an array"));
        }
        if let (Some(shape), Ok(value)) = (shape, serde_json::from_slice(text)) {
            shape.check(&value)?;
        }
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

/// An empty query parameter counts as left out.
pub fn given(parameter: String) -> Option<String> {
    (!parameter.is_empty()).then_some(parameter)
}
