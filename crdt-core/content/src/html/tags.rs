//! The kinds of HTML tags.

/// The element that the parser puts around what Word's `[if !supportLists]` comments enclose.
pub(super) const WORD_LIST_MARKER: &str = "mso-list-marker";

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
    is_cell(tag) || matches!(tag, "table" | "caption" | "thead" | "tbody" | "tfoot" | "tr")
}

/// Tags that have no content and no end tag. A `<colgroup>` counts, so that one left open swallows no cells.
pub(super) fn is_void(tag: &str) -> bool {
    matches!(
        tag,
        "br" | "hr"
            | "img"
            | "input"
            | "col"
            | "colgroup"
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

/// Tags whose content is not the document's text.
pub(super) fn has_no_text(tag: &str) -> bool {
    matches!(
        tag,
        "title"
            | "style"
            | "template"
            | "xml"
            | "rp"
            | "noembed"
            | "script"
            | "svg"
            | "canvas"
            | "object"
            | "select"
            | "iframe"
    )
}

/// The `type` of an `<ol>` that counts in the way that HTML, CSS or Word calls `name`.
pub(super) fn list_type(name: &str) -> Option<&'static str> {
    name.split_ascii_whitespace().find_map(|word| match word {
        "1" | "decimal" => Some("1"),
        "a" | "lower-alpha" | "lower-latin" | "alpha-lower" => Some("a"),
        "A" | "upper-alpha" | "upper-latin" | "alpha-upper" => Some("A"),
        "i" | "lower-roman" | "roman-lower" => Some("i"),
        "I" | "upper-roman" | "roman-upper" => Some("I"),
        _ => None,
    })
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
