//! Talking to a model. Nothing here knows of documents or forks.

pub mod api;
mod client;
mod download;
mod error;
mod event;
mod message;
mod request;
mod shape;
mod stream;

pub use self::client::{Endpoint, Model};
pub use self::error::ModelError;
pub use self::message::{ModelAnswer, ModelMessage, RequestedCall, StopReason, TokenUsage};
pub use self::request::{ModelRequest, Thinking, Tool};
pub use self::stream::AnswerStream;
