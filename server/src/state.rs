//! What all requests share.

use std::ops::Deref;
use std::sync::Arc;

use tokio::sync::{Semaphore, watch};

use crate::assistant::Assistant;
use crate::auth::{Auth, Keys};
use crate::cluster::Cluster;
use crate::config::Config;
use crate::document::Documents;
use crate::limits::Limits;
use crate::store::{Storage, Store};
use crate::turns::Turns;

/// The running server. Cheap to clone.
#[derive(Clone)]
pub struct AppState(Arc<Services>);

pub struct Services {
    pub config: Config,
    pub limits: Arc<Limits>,
    pub assistant: Assistant,
    pub auth: Auth,
    pub storage: Storage,
    pub documents: Documents,
    pub turns: Turns,
    /// `None` on a server that runs alone.
    pub cluster: Option<Cluster>,
    /// Each open socket holds one.
    pub socket_slots: Semaphore,
    stop: watch::Sender<bool>,
}

impl AppState {
    pub fn new(config: Config, keys: Keys, store: Arc<dyn Store>) -> anyhow::Result<Self> {
        let limits = Arc::new(config.limits.clone());
        let auth = Auth::new(keys, store.revocations()?);
        let assistant = Assistant::new(&config.assistant)?;
        let cluster = config.redis.as_deref().map(Cluster::new).transpose()?;
        let storage = Storage::start(store)?;
        Ok(Self(Arc::new(Services {
            documents: Documents::new(storage.clone(), limits.clone(), cluster.clone()),
            socket_slots: Semaphore::new(limits.max_connections as usize),
            turns: Turns::new(cluster.clone()),
            cluster,
            stop: watch::Sender::new(false),
            config,
            limits,
            assistant,
            auth,
            storage,
        })))
    }

    /// Resolves when the server begins to shut down. Long answers and runs should then end.
    pub async fn stopping(&self) {
        let _ = self.stop.subscribe().wait_for(|stop| *stop).await;
    }

    pub fn is_stopping(&self) -> bool {
        *self.stop.borrow()
    }

    pub fn begin_stopping(&self) {
        self.stop.send_replace(true);
    }
}

impl Deref for AppState {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.0
    }
}
