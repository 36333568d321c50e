//! The one error that reaches clients, as an HTTP answer or as a socket's close code.

use std::borrow::Cow;
use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_yjs::guard::Refusal;

use super::metrics::METRICS;

/// A refusal or a failure, as the caller should read it.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct ApiError {
    #[serde(with = "status_number")]
    pub status: StatusCode,
    /// A stable name for the cause, in snake case.
    pub code: Cow<'static, str>,
    /// What happened and what to do. It never holds a token, a prompt or draft text.
    pub message: String,
}

/// The body of a refusal or a failure.
#[derive(Serialize, ToSchema)]
pub struct Failure {
    error: Cause,
}

#[derive(Serialize, ToSchema)]
pub struct Cause {
    /// A stable name for the cause, in snake case.
    code: String,
    /// What happened and what to do.
    message: String,
}

impl From<ApiError> for Cause {
    fn from(error: ApiError) -> Self {
        Self { code: error.code.into(), message: error.message }
    }
}

impl ApiError {
    pub fn new(status: StatusCode, code: impl Into<Cow<'static, str>>, message: impl Display) -> Self {
        Self { status, code: code.into(), message: message.to_string() }
    }

    pub fn bad_request(code: &'static str, message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    /// A field or a parameter is missing, unknown or malformed.
    pub fn invalid_request(message: impl Display) -> Self {
        Self::bad_request("invalid_request", message)
    }

    pub fn unauthorized(message: impl Display) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub fn not_found(code: &'static str, message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, message)
    }

    pub fn conflict(code: &'static str, message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub fn too_large(message: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub fn too_many(code: &'static str, message: impl Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, code, message)
    }

    /// `what` is over the limit that the flag `--{flag}` sets.
    pub fn over_limit(what: &str, limit: usize, flag: &str) -> Self {
        Self::too_large(format!("{what} is over the limit of {limit} (--{flag})"))
    }

    /// A passing condition: the same request may succeed later.
    pub fn unavailable(code: &'static str, message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, message)
    }

    /// A fault in the server itself.
    pub fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }

    pub fn shutting_down() -> Self {
        Self::unavailable("shutting_down", "the server is shutting down; try again")
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let flag = match refusal {
            Refusal::TooDeep { .. } => "max-depth",
            Refusal::DocumentTooLarge { .. } | Refusal::TooManyItems { .. } => "max-document-size",
            Refusal::TooMuchHeld { .. } => "max-held-size",
            _ => return Self::bad_request("invalid_update", refusal),
        };
        Self::too_large(format!("{refusal} (--{flag})"))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        METRICS.refusals.with_label_values(&["http", &self.code]).inc();
        let status = self.status;
        let mut response = (status, axum::Json(Failure { error: self.into() })).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

mod status_number {
    use serde::de::Error;

    use super::*;

    pub fn serialize<S: serde::Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
        status.as_u16().serialize(serializer)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<StatusCode, D::Error> {
        StatusCode::from_u16(u16::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
