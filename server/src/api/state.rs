//! What every route is given.

use std::ops::Deref;
use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue, header};

use super::backoff::Backoff;
use super::open_sockets::OpenSockets;
use crate::assistant::Assistant;
use crate::service::Services;

/// Cheap to clone.
#[derive(Clone)]
pub struct AppState(Arc<AppParts>);

pub struct AppParts {
    services: Services,
    pub assistant: Arc<Assistant>,
    pub backoff: Backoff,
    pub sockets: OpenSockets,
    /// `None` when any origin is allowed.
    pub allowed_origins: Option<Arc<[HeaderValue]>>,
}

impl AppState {
    pub fn new(services: Services, assistant: Assistant, allowed_origins: Option<Vec<HeaderValue>>) -> Self {
        Self(Arc::new(AppParts {
            services,
            backoff: Backoff::default(),
            sockets: OpenSockets::default(),
            assistant: Arc::new(assistant),
            allowed_origins: allowed_origins.map(Arc::from),
        }))
    }

    /// Whether a request comes from no web page, from the server's own, or from one that `--allow-origin` lists.
    pub fn knows_origin(&self, headers: &HeaderMap) -> bool {
        let Some(origin) = headers.get(header::ORIGIN) else { return true };
        let host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
        host.zip(headers.get(header::HOST)).is_some_and(|(host, own)| own == host)
            || self.allowed_origins.as_ref().is_some_and(|listed| listed.contains(origin))
    }
}

impl Deref for AppState {
    type Target = AppParts;

    fn deref(&self) -> &AppParts {
        &self.0
    }
}

impl Deref for AppParts {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}
