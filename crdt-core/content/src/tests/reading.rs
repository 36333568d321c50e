//! Sources as models and people write them.

use super::*;
use Format::{Html, Markdown};

fn assert_reads(schema: &Schema, format: Format, cases: &[(&str, &str)]) {
    let wrong = |(source, expected): &(&str, &str)| {
        let got = xml(&read(source, format, schema), schema);
        (got != *expected).then(|| format!("{source:?}\n got {got:?}\nwant {expected:?}\n"))
    };
    let wrong: String = cases.iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
#[rustfmt::skip]
fn html_as_models_write_it() {
    assert_reads(&Schema::full(Tiptap), Html, &[
        ("plain &amp; &eacute;&#x1F600; text", "<p>plain &amp; é😀 text</p>"),
        ("one\ntwo\n\nthree", "<p>one two</p><p>three</p>"),
        ("", "<p></p>"),
        ("<P CLASS=x data-id=b1><B>a</B><i>b<del>c", "<p><bold>a</bold><italic>b<strike>c</strike></italic></p>"),
        ("<b>a<i>b</b>c</i>", "<p><bold>a<italic>b</italic></bold><italic>c</italic></p>"),
        ("<p>a<p>b<h2>c</h3>d", "<p>a</p><p>b</p><heading level=\"2\">c</heading><p>d</p>"),
        ("\n<p>\n  a\n  <b>b</b>\n  <br>\n  c  d\n</p>\n", "<p>a <bold>b</bold><hardBreak></hardBreak>c  d</p>"),
        ("<h2 data-type=heading data-x=y>a</h2>", "<heading level=\"2\">a</heading>"),
        ("<li>a<li>b", "<bulletList><listItem><p>a</p></listItem><listItem><p>b</p></listItem></bulletList>"),
        ("<p><ul><li><h3>a</h3></li><ol><li>b</ol></ul></p>", "<bulletList><listItem><p>a</p><orderedList><listItem><p>b</p></listItem></orderedList></listItem></bulletList>"),
        ("<ul><li><input type=checkbox checked> a<li>b</ul>", "<taskList><taskItem checked=\"true\"><p>a</p></taskItem></taskList><bulletList><listItem><p>b</p></listItem></bulletList>"),
        ("```html\n<p>a</p>\n```\n", "<p>a</p>"),
        ("```\n<p>a</p>```", "<p>a</p>"),
        ("```js\na < b\n```", "<codeBlock language=\"js\">a &lt; b</codeBlock>"),
        ("<pre>\n <code class=\"hljs lang-c\">\n<b>a</b>\n<i>b</i>\n\n  c<br>d\n</code>\n</pre>", "<codeBlock language=\"c\">a\nb\n\n  c\nd</codeBlock>"),
        ("<p>Vec<String>, <a@b.c>, 1<2, a <y and z</p>", "<p>Vec&lt;String&gt;, &lt;a@b.c&gt;, 1&lt;2, a &lt;y and z</p>"),
        ("if a<b then", "<p>if a&lt;b then</p>"),
        ("<p>a<img src=u>b</p><p><img src=v></p>", "<p>a</p><image src=\"u\"></image><p>b</p><image src=\"v\"></image>"),
        ("<b style='font-weight:normal'><span style='font-weight:700'>a</span>b</b>", "<p><bold>a</bold>b</p>"),
        ("<b><code>a</code></b><a href=u><code>b</code></a>", "<p><code>a</code><link href=\"u\">b</link></p>"),
        ("<td rowspan=9>a<td>b<tr><td colspan=2>c", "<table><tableRow><tableCell rowspan=\"2\"><p>a</p></tableCell><tableCell><p>b</p></tableCell><tableCell><p></p></tableCell></tableRow><tableRow><tableCell colspan=\"2\"><p>c</p></tableCell></tableRow></table>"),
        ("<table><caption>a<tr><td colwidth=9>b<tr><td>c</table>", "<p>a</p><table><tableRow><tableCell colwidth=\"[9]\"><p>b</p></tableCell></tableRow><tableRow><tableCell colwidth=\"[9]\"><p>c</p></tableCell></tableRow></table>"),
    ]);
}

#[test]
#[rustfmt::skip]
fn blocknote_has_flat_items_and_nested_blocks() {
    assert_reads(&Schema::stock(BlockNote), Html, &[
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "<numberedListItem start=\"3\">a</numberedListItem>{<bulletListItem>b</bulletListItem>}<numberedListItem>c</numberedListItem>"),
        ("<blockquote><p>a</p><p>b</p></blockquote>", "<quote>a</quote><quote>b</quote>"),
        ("<p style='text-align:center' data-text-color=red><mark>a</mark></p>", "<paragraph textAlignment=\"center\" textColor=\"red\"><backgroundColor stringValue=\"yellow\">a</backgroundColor></p>"),
        ("<figure><img src=u><figcaption>a</figcaption></figure>", "<image caption=\"a\" url=\"u\"></image>"),
        ("<td><ul><li>a</ul><img src=u alt=b>", "<table><tableRow><tableCell><tableParagraph>a</tableParagraph><tableParagraph><link href=\"u\">b</link></tableParagraph></tableCell></tableRow></table>"),
    ]);
}

#[test]
#[rustfmt::skip]
fn markdown_as_models_write_it() {
    assert_reads(&Schema::full(Tiptap), Markdown, &[
        ("Title\r\n==\r\n*a*\r\nb <u>c</u> Vec<T>", "<heading>Title</heading><p><italic>a</italic> b <underline>c</underline> Vec&lt;T&gt;</p>"),
        ("```markdown\n## a\n\n```js\nb\n```\n```", "<heading level=\"2\">a</heading><codeBlock language=\"js\">b</codeBlock>"),
        ("- [x] a\n\n- [ ] b", "<taskList><taskItem checked=\"true\"><p>a</p></taskItem><taskItem><p>b</p></taskItem></taskList>"),
        ("a|\n-:|\nb", "<table><tableRow><tableHeader align=\"right\"><p>a</p></tableHeader></tableRow><tableRow><tableCell align=\"right\"><p>b</p></tableCell></tableRow></table>"),
        ("> |a|\n> |-|\n> |b|c|\n> ||", "<blockquote><table><tableRow><tableHeader><p>a</p></tableHeader><tableCell><p></p></tableCell></tableRow><tableRow><tableCell><p>b</p></tableCell><tableCell><p>c</p></tableCell></tableRow><tableRow><tableCell><p></p></tableCell><tableCell><p></p></tableCell></tableRow></table></blockquote>"),
        ("<a@b.c> [a][r]\n\n[r]: u", "<p><link href=\"mailto:a@b.c\">a@b.c</link> <link href=\"u\">a</link></p>"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_the_schema_lacks_degrades() {
    assert_reads(&Schema::stock(Tiptap), Html, &[
        ("<p><mark>a</mark><span data-mark=comment>b</span><span data-type=mention>@c</span></p>", "<p>ab@c</p>"),
        ("<table><tr><th>a<th>b<tr><td>c<td><b>d</b></table>", "<p>a | b</p><p>c | <bold>d</bold></p>"),
        ("<ul data-type=taskList><li data-checked=true>a</ul>", "<bulletList><listItem><p>a</p></listItem></bulletList>"),
        ("<img src=u alt=a>", "<p><link href=\"u\">a</link></p>"),
    ]);
    let spare = r#"{"nodes": {"doc": {"content": "line+"}, "line": {"content": "text*"}, "text": {}}}"#;
    assert_reads(&serde_json::from_str(spare).unwrap(), Html, &[
        ("<h1>a<br><b>b</b></h1><hr><blockquote><ol><li>c<pre>d</pre></ol></blockquote>", "<line>a b</line><line>c</line><line>d</line>"),
    ]);
}

#[test]
#[rustfmt::skip]
fn scripts_handlers_and_unsafe_urls_are_dropped() {
    let schema = Schema::full(Tiptap);
    assert_reads(&schema, Html, &[
        ("<p onclick=x()>a<script>if (1<b) '</p>'</script><style>p{}</style><svg><text>x</text></svg>b</p>", "<p>ab</p>"),
        ("<a href=' Java&#9;Script:x'>a</a><a href='data:text/html,x'>b</a><img src=javascript:x onerror=x>", "<p>ab</p>"),
        (r#"<a href=u data-attrs='{"href":["javascript:x"]}'>a</a><iframe src=javascript:x>y</iframe>"#, "<p>a</p>"),
        ("<img src='data:image/png;base64,AA'>", "<image src=\"data:image/png;base64,AA\"></image>"),
    ]);
    assert_reads(&schema, Markdown, &[("[a](javascript:x) <script>y</script>b", "<p>a b</p>")]);
    assert_reads(&schema, Format::Json, &[
        (r#"{"type":"paragraph","content":[{"type":"text","text":"a","marks":[{"type":"link","attrs":{"href":"javascript:x"}}]}]}"#, "<p>a</p>"),
    ]);
    let only_script = read_blocks("<script>x</script>", Html, &schema, ReadOptions::default());
    assert_eq!(only_script, Err(ContentError::Unsupported("<script>".into())));
}

#[test]
#[rustfmt::skip]
fn bare_text_and_items_follow_the_context() {
    for (editor, context, source, expected) in [
        (Tiptap, "<h3>x</h3>", "a\n\nb", "<h3>a</h3><p>b</p>"),
        (Tiptap, "<h3>x</h3>", "<p>a</p>", "<p>a</p>"),
        (Tiptap, "<pre>x</pre>", "  a\n\n&lt;b", "<pre><code>  a\n\n&lt;b</code></pre>"),
        (Tiptap, "<blockquote>x</blockquote>", "a", "<blockquote><p>a</p></blockquote>"),
        (Tiptap, "<ol><li>x</ol>", "<li>a</li>\n<li>b</li>", "<ol><li>a</li><li>b</li></ol>"),
        (Tiptap, "<ol><li>x</ol>", "a", "<ol><li>a</li></ol>"),
        (Tiptap, "<td>x", "a", "<p>a</p>"),
        (BlockNote, "<ol><li>x</ol>", "<li>a</li>", "<ol><li>a</li></ol>"),
        (BlockNote, "<li data-checked=true>x", "<li>a</li>", "<ul><li><input type=\"checkbox\" checked>a</li></ul>"),
        (BlockNote, "<h2>x</h2>", "", "<h2></h2>"),
    ] {
        let schema = Schema::full(editor);
        let options = ReadOptions { context: Some(&read(context, Html, &schema)[0]), partial: false };
        let blocks = read_blocks(source, Html, &schema, options).unwrap();
        assert_eq!(blocks.iter().map(|block| write_block(block, &schema, Html)).collect::<String>(), expected);
    }
}

#[test]
fn text_and_json_as_other_programs_save_them() {
    let schema = Schema::stock(Tiptap);
    assert_reads(&schema, Format::Text, &[("a \r<b>\r \rc\r\n", "<p>a<hardBreak></hardBreak>&lt;b&gt;</p><p>c</p>")]);
    assert_reads(
        &schema,
        Format::Json,
        &[(r#"{"type":"heading","attrs":{"level":2.0}}"#, "<heading level=\"2\"></heading>")],
    );
}

#[test]
fn nodes_carry_only_what_the_source_states() {
    let blocks = read("<h1>a</h1>", Html, &Schema::stock(BlockNote));
    assert_eq!(blocks[0].attrs, Attrs::new());
    assert_eq!(blocks[0].content().attrs, Attrs::from_iter([("level".to_owned(), 1.into())]));
}

#[test]
fn an_import_says_what_it_dropped() {
    let page = "<!doctype html><html><head><title>T</title><style>p{}</style></head><body>a  b<video src=u></video><sub>c</sub><sub>d</sub><script></script>";
    let Imported { doc, schema, dropped } = read_document(page.as_bytes(), Html, &Schema::full(Tiptap)).unwrap();
    assert_eq!(write_document(&doc, &schema, Html), "<p>a b<a href=\"u\">u</a>cd</p>");
    let dropped: Vec<_> = dropped.iter().map(|dropped| (dropped.what.as_str(), dropped.count)).collect();
    assert_eq!(dropped, [("<script>", 1), ("subscript formatting (kept as text)", 2), ("video (kept as a link)", 1)]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let attributes: String = (0..100_000).map(|n| format!(" a{n}")).collect();
    for (format, source, error) in [
        (Html, "<div>".repeat(100_000), ContentError::TooDeep),
        (Html, "<ul><li>".repeat(90), ContentError::TooDeep),
        (Markdown, ">".repeat(100_000), ContentError::TooDeep),
        (Format::Json, r#"{"type":"doc","content":["#.repeat(100_000), ContentError::TooDeep),
        (Html, format!("<p{attributes}>"), ContentError::TooManyAttributes),
        (Html, format!("<!-- <a b=' --><p{attributes}>"), ContentError::TooManyAttributes),
        (
            Markdown,
            format!("{}\n{}\n{}", "|a".repeat(1000), "|-".repeat(1000), "a\n".repeat(200)),
            ContentError::TooLarge,
        ),
        (Html, "<td colspan=1001>".to_owned(), ContentError::TableTooWide),
        (Html, format!("<table><tr><td colspan=1000>{}", "<tr><td>".repeat(1000)), ContentError::TooLarge),
        (Html, format!("<a href={}>{}", "u".repeat(100_000), "a<b>b</b>".repeat(10_000)), ContentError::TooLarge),
        (Html, "<\0p\0>\0".to_owned(), ContentError::NotUtf8(1)),
    ] {
        for editor in [Tiptap, BlockNote] {
            assert_eq!(
                read_document(source.as_bytes(), format, &Schema::full(editor)).err().as_ref(),
                Some(&error),
                "{source:.40}"
            );
        }
    }
}
