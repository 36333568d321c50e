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

use super::route::{Route, route};

pub fn routes() -> Vec<Route> {
    let subjects = [
        vec![route!(revocations::revoke), route!(info::read)],
        documents::routes(),
        document_actions::routes(),
        connections::routes(),
        authors::routes(),
        versions::routes(),
        assistant::routes(),
        usage::routes(),
        listing::routes(),
        forks::routes(),
        batches::routes(),
        monitoring::routes(),
    ];
    subjects.into_iter().flatten().collect()
}
