//! The kinds of HTML tags.

/// Tags that end the line before them, and start a new one.
pub(super) fn is_block(tag: &str) -> bool {
    is_heading(tag)
        || is_table_part(tag)
        || is_list(tag)
        || matches!(
            tag,
            "p" | "div"
                | "li"
                | "blockquote"
                | "pre"
                | "hr"
                | "details"
                | "summary"
                | "figure"
                | "figcaption"
                | "dl"
                | "dt"
                | "dd"
                | "section"
                | "article"
                | "aside"
                | "header"
                | "footer"
                | "main"
                | "nav"
                | "address"
                | "center"
                | "hgroup"
                | "form"
                | "fieldset"
                | "legend"
                | "dialog"
                | "html"
                | "head"
                | "body"
        )
}

pub(super) fn is_heading(tag: &str) -> bool {
    matches!(tag.as_bytes(), [b'h', b'1'..=b'6'])
}

pub(super) fn is_list(tag: &str) -> bool {
    matches!(tag, "ul" | "ol" | "menu")
}

pub(super) fn is_cell(tag: &str) -> bool {
    matches!(tag, "td" | "th")
}

pub(super) fn is_table_part(tag: &str) -> bool {
    is_cell(tag) || matches!(tag, "table" | "caption" | "colgroup" | "thead" | "tbody" | "tfoot" | "tr")
}

/// Tags that have no content and no end tag.
pub(super) fn is_void(tag: &str) -> bool {
    matches!(
        tag,
        "br" | "hr"
            | "img"
            | "input"
            | "col"
            | "wbr"
            | "meta"
            | "link"
            | "base"
            | "area"
            | "source"
            | "track"
            | "embed"
            | "param"
    )
}

/// Tags that carry on past an end tag that cuts through them.
pub(super) fn is_formatting(tag: &str) -> bool {
    matches!(
        tag,
        "a" | "b" | "strong" | "i" | "em" | "u" | "s" | "strike" | "del" | "code" | "mark" | "sub" | "sup" | "font"
    )
}

/// Tags that are surely markup, even with no attributes and no end tag.
pub(super) fn is_common(tag: &str) -> bool {
    is_block(tag) || is_void(tag) || is_formatting(tag) || matches!(tag, "span" | "script" | "style" | "iframe" | "svg")
}
