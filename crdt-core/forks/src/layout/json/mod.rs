//! Data in Y.Maps and Y.Arrays. It has no blocks, so it is read as one immutable tree, whose top is an object of roots.

mod datum;
mod document;
mod kinds;
mod live;
mod notebook;
mod stored;
mod write;

pub use datum::{DataList, Datum, HeldAs, MAX_DATA_DEPTH, RESERVED_KEY};
pub use document::encode_data;
pub use kinds::Kinds;
pub use live::DataReader;
pub use notebook::{from_notebook_file, is_fixed_field, notebook_schema};
pub use stored::read_stored_data;
pub use write::{insert_entries, root_branch, set_field};
