//! Who may do what, and the handles through which routes and the assistant reach documents and forks.

pub mod access_news;
pub mod auth;
pub mod authors;
pub mod batches;
pub mod convert;
mod data;
pub mod exports;
pub mod forks;
pub mod jobs;
pub mod listing;
pub mod logged_copies;
pub mod named_locks;
pub mod paging;
pub mod quotas;
mod receiver;
mod recent;
pub mod replace;
pub mod request_key;
pub mod search;
mod services;
pub mod versions;
pub mod webhooks;

pub use self::services::Services;
