//! What an operator sees of the running server: probes and metrics.

use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use tokio::time::timeout;

use crate::api::extract::Admin;
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::common::error::Failure;
use crate::common::metrics::METRICS;
use crate::store::StoreError;

/// A store that takes longer than this to answer, or to save, counts as down.
const STORE_PATIENCE: Duration = Duration::from_secs(2);

pub fn routes() -> Vec<Route> {
    vec![route!(alive), route!(ready), route!(scrape_as_admin)]
}

/// Times and logs each request by its route's pattern, since its path and query hold names and tokens.
pub struct Observation {
    started: Instant,
    method: &'static str,
    route: Option<MatchedPath>,
}

impl Observation {
    pub fn begin(request: &Request) -> Self {
        // A client can make up methods, and each label value costs memory for good.
        let known = ["GET", "POST", "PUT", "PATCH", "DELETE"].into_iter().find(|known| *known == request.method());
        Self { started: Instant::now(), method: known.unwrap_or("other"), route: request.extensions().get().cloned() }
    }

    pub fn end(self, status: StatusCode) {
        let (method, elapsed) = (self.method, self.started.elapsed());
        let route = self.route.as_ref().map_or("other", MatchedPath::as_str);
        METRICS.http_seconds.with_label_values(&[method, route]).observe(elapsed.as_secs_f64());
        METRICS.http_requests.with_label_values(&[method, route, status.as_str()]).inc();
        let (status, millis) = (status.as_u16(), elapsed.as_millis() as u64);
        match status {
            500 => tracing::warn!(method, route, status, millis, "a request failed"),
            _ => tracing::debug!(method, route, status, millis, "request"),
        }
    }
}

/// Check that the process answers
#[utoipa::path(
    get, path = "/healthz", operation_id = "checkHealth", tag = "Monitoring",
    security(()),
    responses((status = 200, description = "It does", body = String, content_type = "text/plain")),
)]
async fn alive() -> &'static str {
    "ok\n"
}

/// Check that the server can take work
#[utoipa::path(
    get, path = "/readyz", operation_id = "checkReadiness", tag = "Monitoring",
    security(()),
    responses(
        (status = 200, description = "It can", body = String, content_type = "text/plain"),
        (status = 503, description = "It is stopping, or its store or cluster is down", body = Failure),
    ),
)]
async fn ready(State(state): State<AppState>) -> Result<&'static str, ApiError> {
    if state.is_stopping() {
        return Err(ApiError::shutting_down());
    }
    check_store(&state).await?;
    state.cluster.iter().try_for_each(|cluster| cluster.health())?;
    Ok("ok\n")
}

/// Also reads from the store, since an idle server would not otherwise learn that it is gone.
async fn check_store(state: &AppState) -> Result<(), StoreError> {
    let stalled = || StoreError::Unavailable("it is stalled".into());
    state.storage.health()?;
    if Instant::now().checked_sub(STORE_PATIENCE).is_some_and(|earlier| state.storage.is_behind(earlier)) {
        return Err(stalled());
    }
    let read = state.storage.read(|store| store.existence(""));
    timeout(STORE_PATIENCE, read).await.map_err(|_| stalled())?.map(drop)
}

/// Read the metrics
///
/// The counts show when people draft, so this needs an admin token. `--metrics-listen` serves them with none.
#[utoipa::path(
    get, path = "/metrics", operation_id = "readMetrics", tag = "Monitoring",
    responses(
        (status = 200, description = "Prometheus's text format", body = String, content_type = "text/plain"),
        (status = 403, description = "The token is not an admin's", body = Failure),
    ),
)]
async fn scrape_as_admin(state: State<AppState>, _: Admin) -> Result<impl IntoResponse, ApiError> {
    scrape(state).await
}

pub async fn scrape(State(state): State<AppState>) -> Result<impl IntoResponse, ApiError> {
    let is_up = check_store(&state).await.is_ok();
    METRICS.store_up.set(is_up.into());
    // While the store is down these keep their last values, and the others are needed all the more.
    if is_up && let Ok((forks, webhooks)) = state.storage.read(|store| store.counts()).await {
        METRICS.open_forks.set(forks);
        METRICS.pending_webhooks.set(webhooks);
    }
    let connections = state.limits.max_connections as usize - state.socket_slots.available_permits();
    METRICS.connections.set(connections as i64);
    METRICS.loaded_documents.set(state.documents.loaded() as i64);
    METRICS.mailbox_bytes.set(state.documents.queued_bytes() as i64);
    METRICS.request_memory.set((state.memory.transfers.held() + state.memory.work.held()) as i64);
    METRICS.store_queue.set(state.storage.unsaved() as i64);
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], METRICS.render().map_err(ApiError::internal)?))
}
