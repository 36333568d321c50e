//! The sending half of WebSockets, which documents write to.

pub mod frames;
mod outbox;
pub mod peer;

pub use self::outbox::{Lane, Outbox};
pub use self::peer::{BroadcastFrames, Peer, RemoteWay};
