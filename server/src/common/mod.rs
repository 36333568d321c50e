//! What every layer uses.

mod access;
pub mod advice;
pub mod allocator;
pub mod blocking;
pub mod clock;
pub mod default_schema;
pub mod deltas;
pub mod editor_version;
pub mod embedded;
pub mod error;
pub mod ids;
pub mod limits;
pub mod maps;
pub mod memory;
pub mod metrics;
pub mod name;
pub mod outbound;
pub mod title;
pub mod units;
mod user;
pub mod wire;

pub use self::access::Access;
pub use self::error::ApiError;
pub use self::name::DocName;
pub use self::user::User;
