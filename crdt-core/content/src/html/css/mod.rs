//! Style sheets and `style` attributes, down to each element's style.

mod cascade;
mod declarations;
mod selector;
mod sheet;
mod syntax;
mod variables;

pub(super) use cascade::apply;
pub(super) use sheet::ListFormats;
