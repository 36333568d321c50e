//! The sending half of WebSockets, which documents write to.

mod close;
pub mod frames;
mod outbox;
pub mod peer;

pub use self::close::Close;
pub use self::outbox::{Lane, Outbox};
pub use self::peer::{Broadcast, Peer, PeerId};
