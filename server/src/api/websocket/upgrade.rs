//! From an HTTP request to a socket.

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

use super::connection::Connection;
use super::entry::EditorQuery;
use crate::api::backoff::Attempt;
use crate::api::extract::{Query, bearer_token};
use crate::api::listener::HttpStream;
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::document::Close;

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
    /// Answers the request, and gives the socket to `serve` on a task of its own.
    pub(super) fn accept<F>(self, serve: impl FnOnce(Box<Connection>) -> F + Send + 'static) -> Response
    where
        F: Future<Output = Box<Connection>> + Send,
    {
        let Self { state, pending, accept_key, subprotocol, origin_allowed, attempt, .. } = self;
        tokio::spawn(async move {
            let Some(mut connection) = connect(state.clone(), pending).await else { return };
            let slot = state.socket_slots.try_acquire();
            if slot.is_err() {
                let limit = state.limits.max_connections;
                connection.outbox.close(&Close::try_later(format!("over {limit} sockets (--max-connections)")));
            } else if !origin_allowed {
                connection.outbox.close(&ApiError::forbidden("this origin is not allowed (--allow-origin)").into());
            } else {
                connection = serve(connection).await;
            }
            if let Some(attempt) = attempt.filter(|_| connection.outbox.was_refused()) {
                state.backoff.note_refusal(attempt, Instant::now());
            }
            Box::pin(connection.finish()).await;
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

async fn connect(state: AppState, pending: OnUpgrade) -> Option<Box<Connection>> {
    let parts = pending.await.ok()?.downcast::<TokioIo<HttpStream>>().ok()?;
    Some(Box::new(Connection::new(state, parts.io.into_inner().tcp, &parts.read_buf)))
}
