//! What an edit wrote again under new ids.

use serde::{Deserialize, Serialize};
use yrs::ID;

/// `len` consecutive items that stand for as many others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemCopy {
    pub from: ID,
    pub to: ID,
    pub len: u32,
    /// False if it only reads like the text that it replaced, or like text that an earlier edit deleted.
    pub has_moved: bool,
}

/// The items of one edit that bring back earlier text.
#[derive(Clone, Debug)]
pub struct ReturnedText {
    pub copies: Vec<ItemCopy>,
    /// The earlier text may be a copy too. So many updates at the start of the log can have made it one.
    pub log_length: usize,
}
