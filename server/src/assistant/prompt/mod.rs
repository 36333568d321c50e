//! What a model is told, apart from the document. It is the same from one request to the next, so providers cache it.

pub mod data;
mod editor;
pub mod system;
pub mod text;
pub mod tools;
