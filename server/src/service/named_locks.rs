//! Locks by name, for requests that must not overlap.

use std::sync::Arc;

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::common::ApiError;
use crate::common::maps::SharedByName;
use crate::host::cluster::{self, Cluster, Lease};

pub struct NamedLocks(SharedByName<AsyncMutex<()>>, Option<Cluster>);

/// Lasts until it is dropped.
pub struct NamedLock(Option<(OwnedMutexGuard<()>, Option<Lease>)>);

impl Drop for NamedLock {
    fn drop(&mut self) {
        if let Some((here, Some(lease))) = self.0.take() {
            // The next in line on this node would otherwise take over a lease that is about to be released.
            tokio::spawn(async move {
                lease.release().await;
                drop(here);
            });
        }
    }
}

impl NamedLocks {
    pub fn new(cluster: Option<Cluster>) -> Self {
        Self(SharedByName::new(), cluster)
    }

    /// Waits for those who asked for this name earlier, on any node.
    pub async fn take(&self, name: String) -> Result<NamedLock, ApiError> {
        loop {
            let here = self.queue(name.clone()).lock_owned().await;
            match self.claim(name.clone(), here).await? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(cluster::POLL).await,
            }
        }
    }

    /// `None` if someone has this name.
    pub async fn try_take(&self, name: String) -> Result<Option<NamedLock>, ApiError> {
        let Ok(here) = self.queue(name.clone()).try_lock_owned() else { return Ok(None) };
        self.claim(name, here).await
    }

    /// Makes this node's lock the cluster's, unless another node has it.
    async fn claim(&self, name: String, here: OwnedMutexGuard<()>) -> Result<Option<NamedLock>, ApiError> {
        let Some(cluster) = self.1.clone() else { return Ok(Some(NamedLock(Some((here, None))))) };
        // On a task of its own, so that a lease granted to a request that has been dropped is still released.
        let claiming =
            async move { Ok(cluster.try_acquire(&name).await?.map(|lease| NamedLock(Some((here, Some(lease)))))) };
        tokio::spawn(claiming).await.map_err(ApiError::internal)?
    }

    fn queue(&self, name: String) -> Arc<AsyncMutex<()>> {
        self.0.get_or_create(name, AsyncMutex::default)
    }
}
