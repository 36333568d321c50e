//! The CommonMark parser, with the additions that it reads itself.

use pulldown_cmark::{OffsetIter, Options, Parser};

pub(super) fn events(source: &str) -> OffsetIter<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS | Options::ENABLE_FOOTNOTES;
    Parser::new_ext(source, options).into_offset_iter()
}
