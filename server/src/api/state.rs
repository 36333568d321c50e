//! What every route is given.

use std::ops::Deref;
use std::sync::Arc;

use axum::http::HeaderValue;

use super::backoff::Backoff;
use crate::assistant::Assistant;
use crate::service::Services;

/// Cheap to clone.
#[derive(Clone)]
pub struct AppState {
    services: Services,
    pub assistant: Arc<Assistant>,
    pub backoff: Arc<Backoff>,
    /// `None` when any origin is allowed.
    pub allowed_origins: Option<Arc<[HeaderValue]>>,
}

impl AppState {
    pub fn new(services: Services, assistant: Assistant, allowed_origins: Option<Vec<HeaderValue>>) -> Self {
        Self {
            services,
            backoff: Arc::default(),
            assistant: Arc::new(assistant),
            allowed_origins: allowed_origins.map(Arc::from),
        }
    }
}

impl Deref for AppState {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}
