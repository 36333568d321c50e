//! What the tasks of all documents share.

use std::sync::Arc;

use super::cluster::Cluster;
use super::connections::Connections;
use super::mailbox::Mailboxes;
use super::notices::Notices;
use super::open_forks::OpenForks;
use crate::common::limits::Limits;
use crate::common::memory::Memory;
use crate::store::Storage;

pub struct Environment {
    pub storage: Storage,
    pub limits: Arc<Limits>,
    pub memory: Memory,
    pub notices: Notices,
    pub cluster: Option<Cluster>,
    pub mailboxes: Mailboxes,
    pub connections: Connections,
    pub open_forks: OpenForks,
}
