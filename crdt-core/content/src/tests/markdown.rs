//! Markdown as GitHub, Obsidian and Notion save it.

use super::*;
use Format::{Html, Markdown};
use serde_json::json;

/// Tiptap with its math and highlight extensions, and a custom callout.
pub fn scientific() -> Schema {
    let mut spec = serde_json::to_value(Schema::full(Tiptap)).unwrap();
    let latex = json!({"latex": {"default": ""}});
    spec["nodes"]["inlineMath"] = json!({"group": "inline", "inline": true, "attrs": latex});
    spec["nodes"]["blockMath"] = json!({"group": "block", "attrs": latex});
    spec["nodes"]["callout"] = json!({"group": "block", "content": "block+", "attrs": {"tone": {"default": "info"}}});
    spec["marks"]["highlight"] = json!({});
    serde_json::from_value(spec).unwrap()
}

fn import(source: &str, schema: &Schema) -> Imported {
    read_document(source.as_bytes(), Markdown, schema).unwrap_or_else(|error| panic!("{source}: {error}"))
}

fn assert_all(cases: impl IntoIterator<Item = (String, String)>) {
    let wrong = cases.into_iter().filter(|(got, want)| got != want);
    let wrong: String = wrong.map(|(got, want)| format!(" got {got:?}\nwant {want:?}\n")).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
#[rustfmt::skip]
fn an_export_gives_the_source_back() {
    let sources = [
        r"The set $\left\{ x\,y \right\}$ has area $a*b*c$, or $$a_1 * b_2$$ and $`\{x\}`$.",
        "$$\n\\begin{matrix} 1 & 2 \\\\\n  3 & 4 \\end{matrix}\n$$",
        "$$\na\n- b *c*\n=\n\n# d\n$$",
        "- item\n\n  $$\n  a \\\\\n  + b\n  $$",
        "$$\n\n$$\n\nAn **empty** one.\n\n$$ \\frac{a}{b}\n\n\\, c $$",
        "So\n$$\na \\\\ b\n$$\nand *then*\n$$c_1$$\n\n:smile:",
        "\\begin{align*}\na_1 &= b \\\\\nc * d * e\n\\end{align*}",
        "> $$\n> a \\, b\n> $$",
        r"Models write \(a_1^2\) and \[\frac{a}{b}\], people $ \alpha \, \beta $.",
        "**$x_1$** and *$y^*$* and H$_2$O",
        "It costs $5, or **$10** with *tax*; 5$/10$. Set **$HOME** and **$PATH**.",
        "| $a \\| b$ | [[Page\\|label]] |\n| --- | --- |\n| $5 | 6$ |",
        "Noon.[^1] Dusk.[^long-name]\n\n[^1]: Almanac\n\n[^long-name]: The **first** part.\n\n    The second.",
        "An inline^[note *here*] note, and a [remark].",
        "> [!WARNING]\n> The slip is wet.",
        "> [!faq]- Why *this* way?\n> Because.\n>\n> And more.",
        "See [[Tide table]], [[a_b_ *c*#Part|this]] and ![[chart.png|300]]. ^block-1",
        "#tag first, %%aside%% and ==marked **text**== but a==b.",
        "See https://example.com/__init__.py, www.example.com or ann@example.com.",
        "[\\[1\\]](https://example.com/$a$) and `$a*b$`, `[[c]]`",
        "1. Rig\n2. Launch\n\n1) Land\n2) Stow",
        "---\ndate created: 2024-05-01\ntags:\n  - tide\n---\n\n# Title",
        "+++\ntitle = \"Tides\"\n+++\n\nText",
    ];
    for schema in [Schema::full(Tiptap), Schema::stock(BlockNote)] {
        assert_all(sources.map(|source| {
            let Imported { doc, dropped, .. } = import(source, &schema);
            assert!(dropped.iter().all(|it| it.what.starts_with("front matter")), "{source}: {dropped:?}");
            (write_document(&doc, &schema, Markdown), format!("{source}\n"))
        }));
    }
}

#[test]
#[rustfmt::skip]
fn what_is_meant_is_read() {
    let schema = Schema::stock(Tiptap);
    assert_all([
        ("**注意：**船は港に。鍵は**「青い箱」**の中。", "<p><strong>注意：</strong>船は港に。鍵は<strong>「青い箱」</strong>の中。</p>"),
        ("**스크립트(script)**는 *「a」*と~~古い。~~次", "<p><strong>스크립트(script)</strong>는 <em>「a」</em>と<s>古い。</s>次</p>"),
        ("是**`a`**的、~~**注意**~~船、2*（3）", "<p>是<code>a</code>的、<strong><s>注意</s></strong>船、2*（3）</p>"),
        ("$5 and *more* for $10, or $20 *each* and 30$", "<p>$5 and <em>more</em> for $10, or $20 <em>each</em> and 30$</p>"),
        ("> $5 *a*\n> or 6$", "<blockquote><p>$5 <em>a</em> or 6$</p></blockquote>"),
        ("wrapped $a *\nb * c$ math", "<p>wrapped $a * b * c$ math</p>"),
        ("- $$\n- $$\n- *a*", "<ul><li><p>$$</p></li><li><p>$$</p></li><li><p><em>a</em></p></li></ul>"),
        ("```\n$$\n```\n*a*\n```\n$$\n```", "<pre><code>$$</code></pre><p><em>a</em></p><pre><code>$$</code></pre>"),
        (r"file\(s\), \[1\] and \$a*b*\$", "<p>file(s), [1] and $a<em>b</em>$</p>"),
        ("[[paper]](u) [[a](v)]", "<p><a href=\"u\">[paper]</a> [<a href=\"v\">a</a>]</p>"),
        ("见https://example.com/a。次 git@example.com:a/b icon@2x.png notes.md end", "<p>见<a href=\"https://example.com/a\">https://example.com/a</a>。次 git@example.com:a/b icon@2x.png notes.md end</p>"),
        ("<aside> \n💡 Mind **this**.\n\nAnd this.\n\n</aside>\n\nAfter", "<blockquote><p>💡 Mind <strong>this</strong>.</p><p>And this.</p></blockquote><p>After</p>"),
        ("---\n\nNote: this is prose.\n\nMore of it.\n\n---\nEnd", "<hr><p>Note: this is prose.</p><p>More of it.</p><hr><p>End</p>"),
    ].map(|(source, html)| (write_document(&import(source, &schema).doc, &schema, Html), html.to_owned())));
}

#[test]
#[rustfmt::skip]
fn the_editors_own_nodes_are_used_and_written_back() {
    let schema = scientific();
    for (source, nodes) in [
        (r"Area $a*b\,c$ for $5", r#"<p>Area <inlineMath latex="a*b\,c"></inlineMath> for $5</p>"#),
        ("$$\na \\\\\nb\n$$", "<blockMath latex=\"a \\\\\nb\"></blockMath>"),
        (r"Not \$a\$ nor \==b\== c", "<p>Not $a$ nor ==b== c</p>"),
        ("A ==bright **day**==", "<p>A <highlight>bright <bold>day</bold></highlight></p>"),
        ("> [!WARNING]\n> Wet.\n>\n> Very.", r#"<callout tone="warning"><p>Wet.</p><p>Very.</p></callout>"#),
        ("> [!TIP]\n>\n> - a", r#"<callout tone="tip"><bulletList><listItem><p>a</p></listItem></bulletList></callout>"#),
        ("> [!tip] Title\n> a", "<blockquote><p>[!tip] Title<hardBreak></hardBreak>a</p></blockquote>"),
    ] {
        let blocks = read(source, Markdown, &schema);
        assert_all([(xml(&blocks, &schema), nodes.to_owned()), (write_block(&blocks[0], &schema, Markdown), source.to_owned())]);
    }
    let doc = import("Area $r^2$.\n\n```math\nE = mc^2\n```", &schema).doc;
    assert_eq!(write_document(&doc, &schema, Format::Text), "Area r^2.\n\nE = mc^2");
}

#[test]
fn what_cannot_stay_is_listed() {
    let source = "<!-- draft -->\n\n```js title=a\nb\n```\n\nc[^1]\n\n[^1]: d\n\n    - e\n\n[unused]: f";
    let dropped: Vec<String> = import(source, &Schema::stock(Tiptap)).dropped.into_iter().map(|it| it.what).collect();
    let expected = ["HTML comment", "blocks in a footnote (kept after it)", "options of a code block"];
    assert_eq!(dropped, [&expected[..], &["unused link definition"]].concat());
}

#[test]
fn an_address_that_a_block_has_as_text_stays_text() {
    let schema = Schema::stock(Tiptap);
    let old = read("<p>See https://a.example</p>", Html, &schema).remove(0);
    let options = ReadOptions { context: Some(&old), partial: false };
    let new = read_blocks("See https://a.example and https://b.example", Markdown, &schema, options).unwrap();
    assert_eq!(
        xml(&new, &schema),
        r#"<p>See https://a.example and <link href="https://b.example">https://b.example</link></p>"#
    );
}

#[test]
fn too_many_nodes_are_refused_before_they_are_built() {
    let wide = format!("{}\n{}\n{}\n", "|a".repeat(1000), "|-".repeat(1000), "a\n".repeat(200));
    for (format, source) in [
        (Markdown, format!("|a|b|\n|-|-|\n{}", "|a|b|\n".repeat(70_000))),
        (Markdown, wide.repeat(3)),
        (Markdown, "- a\n".repeat(200_000)),
        (Markdown, "*a* ".repeat(300_000)),
        (Format::Text, "a\n".repeat(200_000)),
        (Format::Json, format!("[{}", r#"{"type":"paragraph"},"#.repeat(300_000))),
        (Format::Json, format!(r#"{{"type":"paragraph","attrs":{{"a":[{}"#, "0,".repeat(800_000))),
    ] {
        let read = read_blocks(&source, format, &Schema::full(Tiptap), ReadOptions::default());
        assert_eq!(read.err(), Some(ContentError::TooManyNodes(MAX_BLOCK_NODES)), "{source:.40}");
    }
}
