//! The providers' APIs. Each says how a request is spelled and what its events mean.

mod anthropic;
mod chat;
mod provider;
mod responses;

pub use self::anthropic::Anthropic;
pub use self::chat::Chat;
pub use self::provider::{DEFAULT_OUTPUT_TOKENS, Provider, RequestSettings};
pub use self::responses::Responses;
