//! Reads the input of the tool `applyDocumentOperations` while it is still arriving.
//!
//! Each byte is read once, and the result does not depend on where the input is cut.

mod fields;
mod json;
mod operation;
mod parser;
#[cfg(test)]
mod tests;
mod value;

pub use operation::*;
pub use parser::OperationParser;
