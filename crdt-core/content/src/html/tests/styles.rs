//! Formatting by CSS.

use super::*;

#[test]
#[rustfmt::skip]
fn the_cascade_decides() {
    assert_imports(&Schema::full(Tiptap), &[
        ("<style>.a{font-weight:700}.b{font-weight:400}</style><i class='b a'>x</i>", "<p><em>x</em></p>", &[]),
        ("<style>p .a{font-weight:bold}.a{font-weight:400}</style><p><span class=a>x", "<p><strong>x</strong></p>", &[]),
        ("<style>#n{font-style:normal}p.a.b{font-style:italic}</style><p id=n class='a b'>x<p class='a b'>y", "<p>x</p><p><em>y</em></p>", &[]),
        ("<style>.a{font-weight:bold !important;font-weight:400}</style><p class=a style='font-weight:400'>x", "<p><strong>x</strong></p>", &[]),
        ("<p class=a style='font-weight:400'>x</p><p class=a>y</p><style>.a{font-weight:bold}</style>", "<p>x</p><p><strong>y</strong></p>", &[]),
        ("<style><!-- /* } */ @import 'fonts;b'; @font-face{src:url(a;b)} .a,.b{x:'}';TEXT-DECORATION:Line-Through} --></style><p class=b>x", "<p><s>x</s></p>", &[]),
        ("<style>@media print{p{font-weight:bold}}@media screen{p{font-style:italic}}p:hover,p::before{font-weight:bold}</style><p>x", "<p><em>x</em></p>", &[]),
        ("<style>div>p+p,[data-k^=a]{font-weight:bold}p:not(:first-child):nth-child(2n+1){font-style:italic}</style><div><p>a<p>b<p>c</div><p data-k=ab>d", "<p>a</p><p><strong>b</strong></p><p><strong><em>c</em></strong></p><p><strong><em>d</em></strong></p>", &[]),
        ("<p style='font:italic 700 12px/1.5 Arial'>x", "<p><strong><em>x</em></strong></p>", &[]),
        ("<style>td.old,li.old{text-decoration:line-through}</style><ul><li class=old>a</ul><table><tr style='font-weight:bold'><td class=old>b</table>", "<ul><li><s>a</s></li></ul><table><tr><td><strong><s>b</s></strong></td></tr></table>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn variables_and_nested_rules_apply() {
    assert_imports(&Schema::full(Tiptap), &[
        ("<style>.a{font-weight:var(--w);text-decoration:var(--no, var(--d))}:root{--w:700;--d:line-through}</style><p class=a>x", "<p><strong><s>x</s></strong></p>", &[]),
        ("<style>@media print{*{--s:normal}}</style><div style='--s:italic'><p style='font-style:var(--s)'>x", "<p><em>x</em></p>", &[]),
        ("<style>.a{.b,&.c{font-weight:bold} font-style:italic}</style><p class=a>x<span class=b>y</span><p class='a c'>z<p class=b>w", "<p><em>x<strong>y</strong></em></p><p><strong><em>z</em></strong></p><p>w</p>", &[]),
        ("<style>@supports (color:red){p{font-weight:bold}}p{@media (min-width:9em){font-style:italic}}@media (max-width:9em){p{font-style:normal}}</style><p>x", "<p><strong><em>x</em></strong></p>", &[]),
    ]);
    assert_imports(&Schema::stock(BlockNote), &[
        ("<span style='color:oklch(60% .2 30deg)'>a</span>", "<p><span style=\"color:oklch(60% .2 30deg)\">a</span></p>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_style_that_cannot_be_worked_out_is_listed() {
    assert_imports(&Schema::full(Tiptap), &[
        ("<style>.a{--w:700}.b{--w:400}p{font-weight:var(--w)}</style><p class=a>x", "<p>x</p>", &["formatting by a style"]),
        ("<style>*{--a:var(--a)}p{color:var(--a)}</style><p>x", "<p>x</p>", &["formatting by a style"]),
        ("<style>p:not(:first-of-type){font-weight:bold}</style><p>x<p>y", "<p>x</p><p>y</p>", &["formatting by a style"]),
        ("<style>li:has(b){font-weight:bold}p:has(b){width:9px}</style><p>x", "<p>x</p>", &[]),
        ("<style>@import url(site.css);</style><p class=a>x", "<p>x</p>", &["linked style sheet"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn words_that_a_style_adds_arrive() {
    assert_imports(&Schema::full(Tiptap), &[
        ("<style>.a::before{content:'Note: '}.b:after{content:\" (old)\"}p:after{content:''}</style><p class=a>x <b class=b>y</b>", "<p>Note: x <strong>y (old)</strong></p>", &[]),
        ("<style>h2::before{content:counter(h) '. '}i:before{content:'$'}</style><h2>x</h2><i>5</i>", "<h2>x</h2><p><em>5</em></p>", &["sign or counter"]),
        ("<style>li:before{content:'\\25cf '}</style><ul><li>x</ul>", "<ul><li>x</li></ul>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_style_takes_formatting_off() {
    assert_imports(&Schema::full(Tiptap), &[
        ("<b>a<span style='font-weight:300'>b<strong>c</strong></span></b>", "<p><strong>a</strong>b<strong>c</strong></p>", &[]),
        ("<style>em em{font-style:normal}</style><em>a<em>b</em></em>", "<p><em>a</em>b</p>", &[]),
        ("<s>a<span style='text-decoration:none'>b</span></s><u style='text-decoration:none'>c</u>", "<p><s>ab</s>c</p>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_ordinary_look_is_no_formatting() {
    for editor in [Tiptap, BlockNote] {
        assert_imports(&Schema::full(editor), &[
            ("<style>h1{font-weight:bold;font-size:2em}body{color:navy;font-family:Arial}a{color:blue;text-decoration:underline}</style><body><h1>a</h1><p>b<a href=u>c</a>", "<h1>a</h1><p>b<a href=\"u\">c</a></p>", &[]),
            ("<span style='color:#000000;background-color:#fff'>a</span><span style='color:#15c;text-decoration:underline'><a href=u style='color:inherit'>b</a></span>", "<p>a<a href=\"u\">b</a></p>", &[]),
        ]);
    }
}

#[test]
#[rustfmt::skip]
fn what_the_editor_cannot_hold_is_listed() {
    assert_imports(&Schema::full(Tiptap), &[
        ("<div dir=rtl><ul><li>a</ul></div>", "<ul><li>a</li></ul>", &["right-to-left"]),
        ("<style>.a{text-align:center;color:red}</style><div class=a>a</div>", "<p>a</p>", &["text alignment", "textColor"]),
        ("<p>plain <span style='font-size:30px;font-family:Impact'>a</span>", "<p>plain a</p>", &["font", "font size"]),
        ("<p hidden>a<p style='text-transform:uppercase;margin-left:1in'>b", "<p>a</p><p>b</p>", &["capitals", "hidden text", "indentation"]),
        ("<p style='padding-left:40px'>a", "<p>a</p>", &["indentation"]),
        ("<p style='text-indent:.5in'>a<hr style='page-break-before:always;display:none'>b", "<p>a</p><p>b</p>", &["indentation", "page break"]),
        ("<div class=column-list><div class=column>a</div><div class=column>b</div></div>", "<p>a</p><p>b</p>", &["columns"]),
        ("<link rel=stylesheet href=a.css><p class=a>a", "<p>a</p>", &["linked style sheet"]),
        ("<details><summary>a</summary>b</details><p><input type=checkbox checked> c", "<p>a</p><p>b</p><p>☑ c</p>", &["checkbox", "toggle"]),
        ("<table><col width=20%><col width=80%><td>a<td>b", "<table><tr><td>a</td><td>b</td></tr></table>", &["relative column widths"]),
    ]);
    assert_imports(&Schema::stock(BlockNote), &[
        ("<ol type=a><li><h2>a</h2></ol>", "<ol><li>a</li></ol>", &["heading", "list of letters"]),
        ("<blockquote><ul><li>a</ul></blockquote>", "<ul><li>a</li></ul>", &["quote around"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_the_editor_can_hold_is_kept() {
    assert_imports(&extended_tiptap(), &[
        ("<body dir=rtl><p>a</p><center>b</center><p dir=ltr>c", "<p dir=\"rtl\">a</p><p dir=\"rtl\" style=\"text-align:center\">b</p><p dir=\"ltr\">c</p>", &[]),
        ("<style>.a{vertical-align:super}</style>10<span class=a>2</span>", "<p>10<sup>2</sup></p>", &[]),
        ("<p style='color:red'><span style='font-size:9px'>a</span>", "<p><span data-mark=\"textStyle\" data-color=\"red\" data-font-size=\"9px\">a</span></p>", &[]),
        ("<span style='background:yellow'>a</span>", "<p><mark data-color=\"yellow\">a</mark></p>", &[]),
        ("<details><summary>a</summary>b</details>", "<div data-type=\"details\"><div data-type=\"detailsSummary\">a</div><div data-type=\"detailsContent\"><p>b</p></div></div>", &[]),
        ("<table><colgroup><col span=2 style='width:75pt'><tr><td colspan=2>a<td width=50>b<tr><td>c<td>d<td>e", "<table><tr><td colspan=\"2\" colwidth=\"100,100\">a</td><td colwidth=\"50\">b</td></tr><tr><td colwidth=\"100\">c</td><td colwidth=\"100\">d</td><td colwidth=\"50\">e</td></tr></table>", &[]),
    ]);
    assert_imports(&Schema::stock(BlockNote), &[
        ("<style>.a{color:#f00}</style><p class=a>a</p><div class=a>b<span style='color:#000;font-style:normal'>c</span></div>", "<p data-text-color=\"#f00\">a</p><p><span style=\"color:#f00\">b</span>c</p>", &[]),
        ("<table><td><p align=right>a</table>", "<table><tr><td style=\"text-align:right\">a</td></tr></table>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn words_stay_apart_as_in_a_browser() {
    assert_imports(&Schema::full(Tiptap), &[
        ("a</br>b</p>c<span style='display:block'>d</span>", "<p>a<br>b</p><p>c</p><p>d</p>", &[]),
        ("<body style='white-space:pre-wrap'>\n<p>a\nb  <b>c\n</b>d</p>\n<p>\n  e\n</p>", "<p>a<br>b  <strong>c</strong><br>d</p><p>e</p>", &[]),
        ("<p>a&#13;\nb <![CDATA[<c>]]> <q>d</q></p>", "<p>a b &lt;c&gt; “d”</p>", &[]),
        ("<p>if a<b and c>d, or e<i and f</p><a href='g>h &amp; i", "<p>if a&lt;b and c&gt;d, or e&lt;i and f</p><p>&lt;a href='g&gt;h &amp; i</p>", &[]),
    ]);
}
