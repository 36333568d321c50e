//! The yfork server. Transports (`http`, `socket`) call the task of a `document`, which calls the `store`.

mod advice;
pub mod assistant;
pub mod auth;
pub mod cli;
pub mod clock;
pub mod cluster;
pub mod config;
pub mod document;
mod error;
pub mod forks;
pub mod http;
pub mod limits;
mod mcp;
pub mod monitoring;
mod name;
mod outbound;
#[cfg(feature = "page")]
mod page;
mod runtime;
pub mod serve;
pub mod socket;
mod state;
pub mod store;
mod transfer;
mod turns;
mod versions;
pub mod webhooks;
mod welcome;

pub use error::ApiError;
pub use name::DocName;
pub use state::AppState;
