//! Where documents run: a task and a mailbox for each, on this node or on another of the cluster.

pub mod cluster;
pub mod documents;
pub mod inbox;
mod loading;
pub mod notices;
mod relay;
pub mod runtime;
pub mod socket;
mod supervisor;
