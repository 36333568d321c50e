//! Settling the suggestions of a JSON document.

mod merge;
mod replace;
mod review;
mod shift;
mod write;

pub use merge::DataAccept;
pub use replace::replace_data;
pub use review::{amend_data, forget_removed_data, propose_data_inverse, rebase_data};
