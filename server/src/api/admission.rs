//! Counts each request's body and answer against the memory budget.

use std::sync::Arc;

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{FromRequestParts, Request};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use tokio::sync::Mutex;

use super::state::AppState;
use crate::common::ApiError;
use crate::common::memory::{Pool, Reservation, SMALL_BYTES};

/// One request's part of the budget. A request with no valid token has none: its body is never read.
#[derive(Clone)]
pub struct Allowance(Arc<(Pool, Mutex<Option<Holding>>)>);

struct Holding {
    user: String,
    reservation: Reservation,
}

impl Allowance {
    /// Names the user whose share the request counts against.
    pub async fn charge_to(&self, user: &str) {
        let (pool, holding) = &*self.0;
        holding.lock().await.get_or_insert_with(|| Holding { user: user.to_owned(), reservation: pool.open(user) });
    }

    /// Waits until the request may hold this many bytes in all, which it keeps until it is answered.
    pub async fn hold(&self, bytes: usize) -> Result<(), ApiError> {
        let mut holding = self.0.1.lock().await;
        let holding = holding.as_mut().ok_or_else(|| ApiError::internal("a route took memory before a token"))?;
        holding.reservation.resize(bytes).await
    }

    async fn take(&self) -> Option<Holding> {
        self.0.1.lock().await.take()
    }
}

impl<S: Sync> FromRequestParts<S> for Allowance {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(|| ApiError::internal("a route is outside the memory budget"))
    }
}

/// A large answer stays reserved until its last byte is sent.
pub async fn admit<F>(state: &AppState, mut request: Request, next: impl Fn(Request) -> F) -> Result<Response, ApiError>
where
    F: Future<Output: IntoResponse>,
{
    let pool = &state.memory.transfers;
    let allowance = Allowance(Arc::new((pool.clone(), Mutex::default())));
    request.extensions_mut().insert(allowance.clone());
    let (parts, body) = request.into_parts();
    let mut repeat = (parts.method == Method::GET).then(|| parts.clone());
    let mut request = Request::from_parts(parts, body);
    loop {
        let response = next(request).await.into_response();
        let Some(Holding { user, mut reservation }) = allowance.take().await else { return Ok(response) };
        let Some(size) = response.body().size_hint().exact().map(|size| size as usize) else {
            return Ok(response.map(|stream| reserve_each_chunk(stream, pool.clone(), user)));
        };
        if size <= SMALL_BYTES {
            return Ok(response);
        }
        // A read can be done again, so it waits for room without its answer.
        if reservation.is_empty()
            && !reservation.try_resize(size)
            && let Some(parts) = repeat.take()
        {
            drop(response);
            allowance.charge_to(&user).await;
            allowance.hold(size).await?;
            request = Request::from_parts(parts, Body::empty());
            continue;
        }
        reservation.force_resize(size);
        let (parts, body) = response.into_parts();
        let bytes = to_bytes(body, size).await.map_err(ApiError::internal)?;
        return Ok(Response::from_parts(parts, reservation.attach(bytes).into()));
    }
}

/// A stream breaks off at a chunk for which there is no room, and its client connects again.
fn reserve_each_chunk(stream: Body, pool: Pool, user: String) -> Body {
    Body::from_stream(stream.into_data_stream().and_then(move |chunk| {
        let reserved = pool.try_reserve(&user, chunk.len()).map(|reservation| reservation.attach(chunk));
        std::future::ready(reserved.ok_or_else(|| axum::Error::new("the memory budget is spent")))
    }))
}
