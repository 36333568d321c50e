//! Several nodes as one server. Each document has one home node, by a lease in Redis, and the others relay to it.
//!
//! Safety never rests on Redis: the store refuses the writes of every home but the latest.

mod dispatch;
mod link;
mod local;
mod membership;
mod node;
mod outgoing;
mod packet;
mod roster;

pub use self::link::{Asker, Link, moving};
pub use self::local::{ClusterHost, LocalNode, stored_access_news};
pub use self::node::{Cluster, Home, Lease};
pub use self::packet::{AccessNews, Notice, Packet};
pub use self::roster::POLL;
