//! WebSockets: the y-websocket and Hocuspocus protocols, over one small transport.

mod connection;
mod entry;
mod hocuspocus;
mod recheck;
mod upgrade;
mod y_websocket;

pub use self::upgrade::{Credentials, Upgrade};
pub use self::y_websocket::{SocketTarget, serve_target};
use crate::api::route::{Route, route};
use axum::routing::get;

pub fn routes() -> Vec<Route> {
    vec![
        route!(y_websocket::open_document),
        route!(hocuspocus::open),
        // Other spellings of the same two.
        Route::unlisted("/sync/", get(y_websocket::open_document)),
        Route::unlisted("/hocuspocus/", get(hocuspocus::open)),
    ]
}
