//! This node, as the cluster sees it.

use std::sync::Arc;

use crate::host::documents::Documents;
use crate::store::{Revocation, Storage};

/// What other nodes' packets act on. Cheap to clone.
#[derive(Clone)]
pub struct LocalNode {
    pub documents: Documents,
    pub storage: Storage,
    pub revoke: Arc<dyn Fn(Revocation) + Send + Sync>,
}
