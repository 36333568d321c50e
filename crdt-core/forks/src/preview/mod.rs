//! The preview: the shared document as it would read with every pending change accepted.
//!
//! `judge` says which suggestions are pending and where their blocks stand among the shared ones. Reads, the list of
//! suggestions and the marks are three ways to show that, and an accept goes by the same order.

mod comments;
pub mod data;
mod describe;
mod judge;
mod marks;
mod needle;
mod page;
mod reading_order;
mod trailing;

pub use comments::WordFinder;
pub use describe::{describe_all, with_settled};
pub use judge::{Preview, Sibling};
pub use marks::{Drawing, TextMark};
pub use page::{OUT_OF_SCOPE, SHORT_ID_BYTES, finish_page, read_page};
pub use reading_order::ReadingOrder;
pub use trailing::{needs_trailing_paragraph, orders_blocks};
