//! Levels of access to a document.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a token may do with a document. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    None,
    Read,
    /// May fork and run AI, but not edit or accept.
    Suggest,
    Write,
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
