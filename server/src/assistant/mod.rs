//! The server's assistant. A run asks a model, or the proofreader, and streams its operations into a fork.
//!
//! Each module uses only those below it.
//!
//! | Module | Holds |
//! |---|---|
//! | `runs` | Admitting, starting, retrying and resuming a run |
//! | `work`, `proofreader` | What a run does |
//! | `memory`, `request`, `presets`, `reach`, `quota` | What it is asked, remembers and may spend |
//! | `app` | The app's context and tools |
//! | `catalog`, `settings` | The models that are configured |
//! | `prompt`, `reading` | What a model is told, and what it is shown of the document |
//! | `model` | The providers' APIs |

mod app;
mod catalog;
mod memory;
pub mod model;
pub mod presets;
pub mod prompt;
mod proofreader;
mod quota;
mod reach;
mod reading;
mod request;
mod runs;
mod settings;
mod work;

pub use self::request::RunRequest;
pub use self::runs::Assistant;
pub use self::settings::AssistantSettings;
