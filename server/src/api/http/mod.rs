//! The HTTP routes. A new one goes in the file of its subject, with its description.

mod assistant;
mod authors;
mod batches;
mod connections;
mod document_actions;
mod documents;
mod forks;
pub mod idempotency;
mod info;
mod listing;
pub mod monitoring;
pub mod openapi;
mod revocations;
mod usage;
mod versions;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::state::AppState;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::default()
        .routes(routes!(revocations::revoke))
        .routes(routes!(info::read))
        .merge(documents::routes())
        .merge(document_actions::routes())
        .merge(connections::routes())
        .merge(authors::routes())
        .merge(versions::routes())
        .merge(assistant::routes())
        .merge(usage::routes())
        .merge(listing::routes())
        .merge(forks::routes())
        .merge(batches::routes())
        .merge(monitoring::routes())
}
