//! The preview of a JSON document.

mod describe;
mod page;
mod plan;
mod rules;

pub use describe::describe_data;
pub use page::{WHOLE_READ, block_path, read_data_page};
pub use plan::{ChangeKey, DataPlan};
pub use rules::DataRules;
