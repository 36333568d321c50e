//! The yfork server. Each layer uses only those below it.
//!
//! | Layer | Holds |
//! |---|---|
//! | `cli` | The commands, their settings, and start-up |
//! | `api` | Every route: HTTP, WebSockets and MCP |
//! | `assistant` | The model loop, its context and its providers |
//! | `service` | Who may do what, quotas, and handles to documents and forks |
//! | `host` | Mailboxes and supervision, on this node or across a cluster |
//! | `document` | One loaded document with its clients and forks |
//! | `store` | SQLite and PostgreSQL |
//! | `common` | Errors, names, limits, the clock and metrics |

mod api;
mod assistant;
pub mod cli;
mod common;
mod document;
mod host;
mod service;
mod store;
