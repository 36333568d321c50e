//! Sources that could take long. The work is counted, so one that is read at all was read in linear time.

use super::*;
use crate::MAX_NODES;

fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[test]
fn many_rules_and_many_elements_are_not_multiplied() {
    let count = 4000;
    let body = repeat(count, |n| format!("<p class='all p{n}'><span class='all s{n}'>x</span></p>"));
    for rule in [".s#", ".p# span", "span.all.s#", ".all.p#>*", "span"] {
        let sheet = repeat(count, |n| rule.replace('#', &n.to_string()) + "{font-weight:bold}");
        let imported = import(&format!("<style>{sheet}</style>{body}"), &Schema::stock(Tiptap)).unwrap();
        assert!(shown(&imported) == "<p><strong>x</strong></p>".repeat(count), "{rule}");
    }
}

#[test]
fn a_source_past_a_limit_is_refused() {
    let unindexed = repeat(3000, |n| format!(":nth-child({n}){{color:red}}"));
    let nested_levels = "<p></p>".to_owned()
        + &repeat(9, |n| format!("<div style='mso-list:l0 level{n}'>x</div>"))
        + "<div style='mso-list:l0 level9'>";
    for (source, error) in [
        ("<br>".repeat(MAX_NODES + 1), ContentError::TooManyNodes(MAX_NODES)),
        (format!("<p style='white-space:pre'>{}", "a\n".repeat(MAX_NODES)), ContentError::TooManyNodes(MAX_NODES)),
        (format!("<style>{unindexed}</style>{}", "<p>x".repeat(3000)), ContentError::TooManyStyles),
        (
            format!("<style>:root:not(*) {}{{color:red}}</style>{}", "div ".repeat(40), "<div>".repeat(100)),
            ContentError::TooManyStyles,
        ),
        (nested_levels.repeat(100), ContentError::TooDeep),
        (
            format!("<p data-attrs='{{\"a\":[{}0]}}'>x<td colwidth='{0}0'>", "0,".repeat(100_000)),
            ContentError::TooLarge,
        ),
    ] {
        assert_eq!(import(&source, &Schema::full(Tiptap)).err(), Some(error), "{source:.60}");
    }
}

#[test]
fn less_than_signs_that_open_no_tag_are_read_once() {
    for part in ["<a", "<y z ", "<T>", "<a@ b='"] {
        let source = part.repeat(30_000);
        let imported = import(&source, &Schema::stock(Tiptap)).unwrap();
        assert!(crate::plain_text(&imported.doc, &imported.schema).trim() == source.trim(), "{part}");
    }
}
