//! From an HTTP request to a socket.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tungstenite::handshake::derive_accept_key;
use utoipa::IntoParams;

use super::connection::{Connection, Session};
use super::entry::EditorQuery;
use crate::api::backoff::Attempt;
use crate::api::extract::{Query, bearer_token};
use crate::api::listener::HttpStream;
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::document::Close;
use crate::host::socket::Outbox;

/// A request for a WebSocket. It is always granted, and a refusal follows as a close code, because y-websocket would
/// retry a refused upgrade forever.
pub struct Upgrade {
    state: AppState,
    pending: OnUpgrade,
    accept_key: String,
    /// The client's first subprotocol. Browsers fail a socket unless one that they offered is chosen.
    subprotocol: Option<String>,
    origin_allowed: bool,
    /// From `?token=`, or else from the `Authorization` header.
    pub(super) token: Option<String>,
    pub(super) editor: EditorQuery,
    /// What a refusal is counted under.
    pub(super) attempt: Option<Attempt>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Credentials {
    /// The token, for clients that cannot set `Authorization`.
    token: Option<String>,
}

impl FromRequestParts<AppState> for Upgrade {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        let in_query = Query::<Credentials>::from_request_parts(parts, state).await.ok();
        let editor = Query::from_request_parts(parts, state).await.map(|query| query.0).unwrap_or_default();
        let headers = &parts.headers;
        let has = |name, value: &str| {
            headers.get(name).is_some_and(|found| found.as_bytes().eq_ignore_ascii_case(value.as_bytes()))
        };
        let is_websocket = has(header::UPGRADE, "websocket") && has(header::SEC_WEBSOCKET_VERSION, "13");
        let key = headers.get(header::SEC_WEBSOCKET_KEY).filter(|_| is_websocket);
        let (Some(key), Some(pending)) = (key, parts.extensions.remove()) else {
            let message = "this path takes a WebSocket; behind a proxy, forward the Upgrade and Connection headers";
            return Err(ApiError::new(StatusCode::UPGRADE_REQUIRED, "upgrade_required", message));
        };
        let offered = headers.get(header::SEC_WEBSOCKET_PROTOCOL).and_then(|offered| offered.to_str().ok());
        let token = in_query.and_then(|query| query.0.token).or_else(|| bearer_token(headers).map(String::from));
        let attempt = state.backoff.attempt((parts.uri.path(), &token, headers.get(header::ORIGIN)));
        let delay = state.backoff.delay(attempt, Instant::now());
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        Ok(Self {
            state: state.clone(),
            pending,
            accept_key: derive_accept_key(key.as_bytes()),
            subprotocol: offered.and_then(|offered| offered.split(',').next()).map(|first| first.trim().into()),
            // Browsers apply no CORS to sockets, so the list of origins is checked here.
            origin_allowed: state.allowed_origins.is_none() || state.knows_origin(headers),
            token,
            editor,
            attempt: Some(attempt),
        })
    }
}

impl Upgrade {
    /// Answers the request. The socket then serves the session that `admit` makes, or is closed with its error.
    pub(super) fn accept<F, S>(self, admit: impl FnOnce(AppState, Arc<Outbox>) -> F + Send + 'static) -> Response
    where
        F: Future<Output = Result<S, ApiError>> + Send,
        S: Session,
    {
        let Self { state, pending, accept_key, subprotocol, origin_allowed, attempt, .. } = self;
        tokio::spawn(async move {
            let Some(connection) = connect(state.clone(), pending, attempt).await else { return };
            let admitted = match connection.take_slot() {
                Err(close) => Err(close),
                Ok(()) if origin_allowed => admit(state, connection.outbox.clone()).await.map_err(Close::from),
                Ok(()) => Err(ApiError::forbidden("this origin is not allowed (--allow-origin)").into()),
            };
            match admitted {
                Ok(session) => return connection.serve(session),
                Err(close) => connection.outbox.close(&close),
            }
            connection.finish().await;
        });
        let headers = [
            (header::CONNECTION, "upgrade"),
            (header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_ACCEPT, &accept_key),
        ];
        let subprotocol = subprotocol.map(|chosen| [(header::SEC_WEBSOCKET_PROTOCOL, chosen)]);
        (StatusCode::SWITCHING_PROTOCOLS, headers, subprotocol, Body::empty()).into_response()
    }
}

async fn connect(state: AppState, pending: OnUpgrade, attempt: Option<Attempt>) -> Option<Connection> {
    let parts = pending.await.ok()?.downcast::<TokioIo<HttpStream>>().ok()?;
    Some(Connection::new(state, parts.io.into_inner().tcp, &parts.read_buf, attempt))
}
