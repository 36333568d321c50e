//! What the app brings to a run: context to read, and tools to call.

mod context;
mod mcp_client;
mod toolbox;

pub use self::context::{AppContext, ContextEntry};
pub use self::mcp_client::ToolServer;
pub use self::toolbox::Toolbox;
