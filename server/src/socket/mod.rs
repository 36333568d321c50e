//! WebSockets: the y-websocket and Hocuspocus protocols, over one small transport.

mod close;
mod connection;
mod frames;
mod hocuspocus;
mod outbox;
mod peer;
mod upgrade;
mod y_websocket;

use axum::Router;
use axum::routing::get;

pub use self::close::Close;
pub use self::connection::linger;
pub use self::outbox::Lane;
use self::outbox::Outbox;
pub use self::peer::{Broadcast, Peer, PeerId};
pub use self::upgrade::Upgrade;
pub use self::y_websocket::Target;
use crate::AppState;

pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/sync/{*doc}", get(y_websocket::open_document))
        .route("/sync/", get(y_websocket::open_document))
        .route("/hocuspocus", get(hocuspocus::open))
        .route("/hocuspocus/", get(hocuspocus::open))
}
