use super::*;
use serde_json::{Value, json};

#[test]
#[rustfmt::skip]
fn blocks_are_written_plainly() {
    for (editor, html, markdown) in [
        (Tiptap, "<p>a <strong>b <em>c</em></strong>  <a href=\"u?a&amp;b\">d_e</a><br>1. f</p>", "a **b _c_**  [d_e](u?a&b)\\\n1\\. f"),
        (Tiptap, "<p>&#32;a<strong>b </strong>c&#32;</p>", "&#32;a<strong>b </strong>c&#32;"),
        (Tiptap, "<ol start=\"9\"><li>a</li><li><p>b</p><ul><li>c</li></ul></li></ol>", "9. a\n10. b\n    - c"),
        (Tiptap, "<ul data-type=\"taskList\"><li data-checked=\"true\">a</li></ul>", "- [x] a"),
        (Tiptap, "<blockquote><p>a</p><pre><code class=\"language-c\">b\n\nc</code></pre></blockquote>", "> a\n>\n> ```c\n> b\n>\n> c\n> ```"),
        (Tiptap, "<table><tr><th>a|b</th></tr><tr><td>c</td></tr></table>", "| a\\|b |\n| --- |\n| c |"),
        (Tiptap, "<img src=\"u\" width=\"143.23960272831727\">", "![](u)"),
        (BlockNote, "<ul><li><input type=\"checkbox\">a</li></ul>", "- [ ] a"),
        (BlockNote, "<h2 style=\"text-align:center\"><span style=\"color:red\">a</span></h2>", "## a"),
        (BlockNote, "<img data-caption=\"c\" alt=\"a\" src=\"u\">", "![a](u \"c\")"),
    ] {
        let schema = Schema::full(editor);
        let mut block = read(html, Format::Html, &schema).remove(0);
        schema.fill_defaults(&mut block);
        assert_eq!(write_block(&block, &schema, Format::Html), html);
        assert_eq!(write_block(&block, &schema, Format::Markdown), markdown);
    }
}

#[test]
fn json_is_the_editors_own() {
    for (editor, name) in [(Tiptap, "tiptap"), (BlockNote, "blocknote")] {
        let source = fixture(&format!("documents/{name}-rich.json"));
        let Imported { doc, schema, dropped } = rich(editor);
        let written: Value = serde_json::from_str(&write_document(&doc, &schema, Format::Json)).unwrap();
        assert!(written == serde_json::from_str::<Value>(&source).unwrap(), "{written}");
        assert_eq!(dropped, []);
    }
}

#[test]
fn text_keeps_lines_cells_and_names() {
    let schema = Schema::full(Tiptap);
    let html = "<p>a<br><span data-type=mention data-label=b></span></p><ul><li>c<li>d</ul><table><tr><td>e<td><p>f<p>g<tr><td>h<td>i";
    let doc = read_document(html.as_bytes(), Format::Html, &schema).unwrap().doc;
    assert_eq!(write_document(&doc, &schema, Format::Text), "a\n@b\n\nc\nd\n\ne\tf g\nh\ti");
}

#[test]
fn what_a_client_names_never_becomes_markup() {
    let mut node = Node::new("\"><script>");
    node.attrs.insert("x onload".to_owned(), "\"".into());
    let marks = [("link", json!({"href": "javascript:x"})), ("textColor", json!({"stringValue": "red;a:url(b)"}))];
    node.push_text("<i>", &marks.into_iter().map(|(key, value)| (key.to_owned(), value)).collect());
    assert_eq!(
        write_block(&node, &Schema::stock(BlockNote), Format::Html),
        "<div data-type=\"&quot;&gt;&lt;script&gt;\" data-attrs=\"{&quot;x onload&quot;:&quot;\\&quot;&quot;}\">\
         <span data-mark=\"textColor\" data-string-value=\"red;a:url(b)\">&lt;i&gt;</span></div>"
    );
}
