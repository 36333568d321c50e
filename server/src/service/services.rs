//! What all requests share.

use std::ops::Deref;
use std::sync::Arc;

use tokio::sync::{Semaphore, watch};

use super::auth::{Auth, Caller};
use super::exports::RecentExports;
use super::logged_copies::LoggedCopies;
use super::named_locks::NamedLocks;
use super::quotas::Quotas;
use crate::common::ApiError;
use crate::common::limits::Limits;
use crate::common::memory::Memory;
use crate::host::cluster::{Cluster, LocalNode, stored_access_news};
use crate::host::connections::Registration;
use crate::host::documents::Documents;
use crate::host::this_node::ThisNode;
use crate::store::{Storage, Store};

/// The running server. Cheap to clone.
#[derive(Clone)]
pub struct Services(Arc<Shared>);

pub struct Shared {
    pub limits: Arc<Limits>,
    pub memory: Memory,
    pub auth: Auth,
    pub storage: Storage,
    pub documents: Documents,
    pub exports: RecentExports,
    pub copies: LoggedCopies,
    pub quotas: Quotas,
    pub locks: NamedLocks,
    /// `None` on a server that runs alone.
    pub cluster: Option<Cluster>,
    /// Each open socket holds one.
    pub socket_slots: Semaphore,
    stop: watch::Sender<bool>,
}

impl Services {
    pub fn new(limits: Limits, auth: Auth, store: Arc<dyn Store>, redis: Option<&str>) -> anyhow::Result<Self> {
        let limits = Arc::new(limits);
        stored_access_news(&*store)?.into_iter().for_each(|news| auth.hear(news));
        let cluster = redis.map(Cluster::new).transpose()?;
        let storage = Storage::start(store)?;
        let memory = Memory::new(limits.max_request_memory);
        let documents = Documents::new(storage.clone(), limits.clone(), memory.clone(), cluster.clone());
        Ok(Self(Arc::new(Shared {
            quotas: Quotas::new(&limits, storage.clone(), documents.clone()),
            documents,
            memory,
            exports: RecentExports::default(),
            copies: LoggedCopies::default(),
            socket_slots: Semaphore::new(limits.max_connections as usize),
            locks: NamedLocks::new(cluster.clone()),
            cluster,
            stop: watch::Sender::new(false),
            limits,
            auth,
            storage,
        })))
    }

    /// What the cluster's mail may reach on this node.
    pub fn as_node(&self) -> LocalNode {
        let services = self.clone();
        let hear_access = Box::new(move |news| services.auth.hear(news));
        Arc::new(ThisNode { documents: self.documents.clone(), storage: self.storage.clone(), hear_access })
    }

    /// Counts a socket or an event stream among its user's, unless they have too many. An admin has no such limit.
    pub fn register_connection(&self, caller: &Caller) -> Result<Registration, ApiError> {
        let limit = if caller.admin { usize::MAX } else { self.limits.max_user_connections };
        self.documents.connections().register(&caller.user, limit)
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

impl Deref for Services {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
