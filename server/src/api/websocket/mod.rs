//! WebSockets: the y-websocket and Hocuspocus protocols, over one small transport.

mod connection;
mod entry;
mod hocuspocus;
mod recheck;
mod upgrade;
mod y_websocket;

pub use self::upgrade::{Credentials, Upgrade};
pub use self::y_websocket::{SocketTarget, serve_target};
use crate::api::state::AppState;
use axum::routing::get;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::default()
        .routes(routes!(y_websocket::open_document))
        .routes(routes!(hocuspocus::open))
        // Other spellings of the same two.
        .route("/sync/", get(y_websocket::open_document))
        .route("/hocuspocus/", get(hocuspocus::open))
}
