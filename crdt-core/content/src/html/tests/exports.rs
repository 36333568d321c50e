//! HTML in the shapes that other programs save it in.

use super::*;

/// A list paragraph of Word's, in the list and at the level that `place` names.
fn word(place: &str, marker: &str, text: &str) -> String {
    let padding = "<span style='font:7.0pt \"Times New Roman\"'>&nbsp;&nbsp; </span>";
    let marker =
        format!("<![if !supportLists]><span><span style='mso-list:Ignore'>{marker}{padding}</span></span><![endif]>");
    format!("<p class=MsoListParagraph style='text-indent:-.25in;mso-list:\n{place}'>{marker}{text}<o:p></o:p></p>\r\n")
}

fn words(items: &[(&str, &str, &str)]) -> String {
    items.iter().map(|(place, marker, text)| word(place, marker, text)).collect()
}

#[test]
#[rustfmt::skip]
fn word_lists() {
    let (one, two, three) = ("l0 level1 lfo1", "l0 level2 lfo1", "l0 level3 lfo1");
    let roman = "<style>@list l0:level1{mso-level-number-format:roman-upper}</style>";
    let filtered = |margin, marker| format!("<p class=MsoListParagraph style='margin-left:{margin}'>{marker}<span style='font:7.0pt Times'>&nbsp; </span>x</p>");
    assert_imports(&Schema::full(Tiptap), &[
        (&words(&[(one, "3.", "a"), (two, "a)", "b"), (three, "i.", "c"), (two, "b)", "d"), (one, "4.", "e")]),
            "<ol start=\"3\"><li><p>a</p><ol type=\"a\"><li><p>b</p><ol type=\"i\"><li>c</li></ol></li><li>d</li></ol></li><li>e</li></ol>", &[]),
        (&words(&[(one, "·", "a"), (three, "§", "b"), (two, "o", "c")]), "<ul><li><p>a</p><ul><li>b</li><li>c</li></ul></li></ul>", &[]),
        (&words(&[(one, "1.", "a"), ("l1 level1 lfo2", "1.", "b"), ("l2 level1 lfo3", "Ø", "c")]), "<ol><li>a</li></ol><ol><li>b</li></ol><ul><li>c</li></ul>", &[]),
        (&(word(one, "1.", "a") + "<p><o:p>&nbsp;</o:p></p>" + &word(one, "2.", "b")), "<ol><li>a</li></ol><p></p><ol start=\"2\"><li>b</li></ol>", &[]),
        (&words(&[(one, "h.", "a"), (one, "i.", "b")]), "<ol start=\"8\" type=\"a\"><li>a</li><li>b</li></ol>", &[]),
        (&(roman.to_owned() + &word(one, "V.", "a")), "<ol start=\"5\" type=\"I\"><li>a</li></ol>", &[]),
        (&words(&[(one, "1.", "a"), ("l1 level1 lfo2;margin-left:1in", "-", "b")]).replacen("lfo1", "lfo1;margin-left:.5in", 1), "<ol><li><p>a</p><ul><li>b</li></ul></li></ol>", &[]),
        (&words(&[(one, "2.", "a"), (two, "2.1", "b")]), "<ol start=\"2\"><li><p>a</p><ol><li>b</li></ol></li></ol>", &["list marker"]),
        (&format!("<div class=WordSection1>{}</div>", word(one, "·", "a")), "<ul><li>a</li></ul>", &[]),
        (&format!("<ol><li>{}</ol>", word(one, "1.", "a")), "<ol><li>a</li></ol>", &[]),
        (&word(one, "Article IV.", "a"), "<p>Article IV. a</p>", &[]),
        (&word(two, "2.1", "a").replace("<p ", "<h2 ").replace("</p>", "</h2>"), "<h2>2.1 a</h2>", &[]),
        ("<style>p.B{mso-list:l0 level1 lfo1}</style><p class=B><a name=x></a><!--[if !supportLists]-->·&nbsp;<!--[endif]--><b>a</b>", "<ul><li><strong>a</strong></li></ul>", &[]),
        (&(filtered(".5in", "1.") + &filtered("1in", "o")), "<ol><li><p>x</p><ul><li>x</li></ul></li></ol>", &[]),
    ]);
    assert_imports(&Schema::stock(BlockNote), &[
        (&words(&[(one, "3.", "a"), (two, "o", "b"), (one, "4.", "c")]), "<ol start=\"3\"><li><p>a</p><ul><li>b</li></ul></li><li>c</li></ol>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn lists_in_pieces() {
    assert_imports(&Schema::full(Tiptap), &[
        ("<style>.lst-kix_a-1>li:before{content:\"\" counter(lst-ctn-kix_a-1,lower-latin) \". \"}</style><ol class='lst-kix_a-0 start' start=1><li>a</ol>\
          <ol class='lst-kix_a-1 start' start=1><li>b</ol><ol class=lst-kix_a-0 start=2><li>c</ol><ol class='lst-kix_b-0 start' start=1><li>d</ol>",
            "<ol><li><p>a</p><ol type=\"a\"><li>b</li></ol></li><li>c</li></ol><ol><li>d</li></ol>", &[]),
        ("<div style='display:contents'><ol class=numbered-list start=1 type=1><li>a<ul class=bulleted-list><li>b</ul><ul class=bulleted-list><li>c</ul></ol></div>\
          <div style='display:contents'><ol class=numbered-list start=2 type=1><li>d</ol></div>",
            "<ol><li><p>a</p><ul><li>b</li><li>c</li></ul></li><li>d</li></ol>", &[]),
        ("<div class=ListContainerWrapper><ul><li data-aria-level=1>a</ul></div><div class=ListContainerWrapper><ul><li data-aria-level=2>b</ul></div>",
            "<ul><li><p>a</p><ul><li>b</li></ul></li></ul>", &[]),
        ("<ul><li>a</ul><ol><ol><li>b</ol></ol>", "<ul><li><p>a</p><ol><li>b</li></ol></li></ul>", &[]),
        ("<ol style='list-style:upper-roman'><li>a<li value=7>b<li>c</ol>", "<ol type=\"I\"><li>a</li></ol><ol start=\"7\" type=\"I\"><li>b</li><li>c</li></ol>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn items_in_a_cell_that_holds_only_text_keep_their_numbers() {
    let cell = "<table><td><ol start=3><li>a<li>b</ol><ul><li><input type=checkbox checked>c</ul></table>";
    assert_imports(&Schema::stock(BlockNote), &[
        (cell, "<table><tr><td><p>3. a</p><p>4. b</p><p>☑ c</p></td></tr></table>", &["checkListItem", "numberedListItem"]),
    ]);
    assert_imports(&Schema::stock(Tiptap), &[(cell, "<p>3. a 4. b c</p>", &["table", "task"])]);
}

#[test]
#[rustfmt::skip]
fn attributes_that_an_editor_also_uses_cost_no_words() {
    assert_imports(&Schema::stock(BlockNote), &[("<a href=u data-url=v>a</a><div data-type=video>b</div>", "<p><a href=\"u\">a</a></p><p>b</p>", &[])]);
}

#[test]
#[rustfmt::skip]
fn to_dos() {
    let tasks = "<ul data-type=\"taskList\"><li data-checked=\"true\">a</li><li data-checked=\"false\">b</li></ul>";
    assert_imports(&Schema::full(Tiptap), &[
        ("<style>.to-do-children-checked{text-decoration:line-through}</style>\
          <ul class=to-do-list><li><div class='checkbox checkbox-on'></div> <span class=to-do-children-checked>a</span></ul>\
          <ul class=to-do-list><li><div class='checkbox checkbox-off'></div> <span>b</span><div class=indented></div></ul>", tasks, &[]),
        ("<ul class=inline-task-list><li class=checked>a<li>b</ul>", tasks, &[]),
        ("<ul><li role=checkbox aria-checked=true><img src=u aria-roledescription=checkbox><p>a<li role=checkbox aria-checked=false><p>b</ul>", tasks, &[]),
        ("<ul><li class=task-list-item><p><input type=checkbox disabled checked> a<li><label><input type=checkbox> b</label></ul>", tasks, &[]),
    ]);
}

const KATEX: &str = "<span class=katex><span class=katex-mathml><math><semantics><msup><mi>r</mi><mn>2</mn></msup>\
    <annotation encoding=application/x-tex>r^2</annotation></semantics></math></span><span class=katex-html aria-hidden=true>r2</span></span>";

#[test]
#[rustfmt::skip]
fn formulas() {
    let (inline, lost) = ("<p>a $r^2$ b</p>", &["formula"][..]);
    let mathml = "<math><msup><mi>r</mi><mn>2</mn></msup></math>";
    assert_imports(&Schema::full(Tiptap), &[
        (&format!("a {KATEX} b"), inline, lost),
        (&format!("a <mjx-container><svg></svg><mjx-assistive-mml>{mathml}</mjx-assistive-mml></mjx-container> b"), inline, lost),
        (&format!("a <span class=MathJax_Preview>r2</span><span class=MathJax>r2{mathml}</span><script type=math/tex>r^2</script> b"), inline, lost),
        ("a <span class=mwe-math-element><span style='display:none'><math alttext=r^2></math></span><img src=u></span> b", inline, lost),
        ("a <span class='math inline'>\\(r^2\\)</span> b", inline, lost),
        ("a <math-renderer class=js-inline-math>$r^2$</math-renderer> b", inline, lost),
        ("<math display=block><mfrac><mrow><mi>sin</mi><mi>x</mi></mrow><msqrt><msub><mi>a</mi><mn>10</mn></msub></msqrt></mfrac></math>", "<p>$$\\frac{\\operatorname{sin}x}{\\sqrt{a_{10}}}$$</p>", lost),
    ]);
    assert_imports(&extended_tiptap(), &[
        (&format!("a{KATEX}<span class=katex-display>{KATEX}</span>"), "<p>a<span data-type=\"inlineMath\" data-latex=\"r^2\">r^2</span></p><div data-type=\"blockMath\" data-latex=\"r^2\">r^2</div>", &[]),
        ("<div data-type=block-math data-latex=x></div>", "<div data-type=\"blockMath\" data-latex=\"x\">x</div>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn footnotes() {
    let (noted, lost) = ("<p>a[^1]</p><p>[^1]: b</p>", &["footnote"][..]);
    assert_imports(&Schema::full(Tiptap), &[
        ("<p>a<a href=#_ftn1 name=_ftnref1><span style='vertical-align:super'>[1]</span></a><div id=ftn1><p><a href=#_ftnref1 name=_ftn1>[1]</a> b</div>", noted, lost),
        ("<p>a<sup><a href=#ftnt1 id=ftnt_ref1>[1]</a></sup><div><p><a href=#ftnt_ref1 id=ftnt1>[1]</a><span> b</span></div>", noted, lost),
        ("<p>a<a href=#sdfootnote1sym name=a><sup>1</sup></a><div><p><a href=#sdfootnote1anc name=b>1</a>b</div>", noted, lost),
        ("<p>a<sup><a href=#fn-x data-footnote-ref>1</a></sup><section class=footnotes><ol><li><p>b <a href=#r data-footnote-backref>↩</a></ol></section>", noted, lost),
        ("<p><a href=#_ftn1>[1]</a>", "<p><a href=\"#_ftn1\">[1]</a></p>", &[]),
    ]);
}

#[test]
#[rustfmt::skip]
fn code_callouts_and_headings() {
    let code = "<pre><code class=\"language-js\">a</code></pre>";
    assert_imports(&Schema::full(Tiptap), &[
        ("<div class='highlight highlight-source-js'><pre><span style='color:red'>a</span></pre></div>", code, &[]),
        ("<pre data-syntaxhighlighter-params='brush: js; gutter: false'>a</pre>", code, &[]),
        ("<div class='markdown-alert markdown-alert-note'><p>Note<p>a</div>", "<blockquote><p>Note</p><p>a</p></blockquote>", &["callout"]),
        ("<p role=heading aria-level=3>a", "<h3>a</h3>", &[]),
    ]);
}

#[test]
fn an_operation_reads_the_same_and_shows_no_scaffolding_while_it_streams() {
    let schema = Schema::full(Tiptap);
    let source =
        format!("<style>.a{{font-weight:700}}</style><p class=a>x {KATEX}</p>{}", word("l0 level1", "1.", "y"));
    let whole = "<p><strong>x $r^2$</strong></p><ol><li>y</li></ol>";
    assert_eq!(written(&source, &schema, false), whole);
    assert_eq!(written(&source, &schema, true), whole);
    let text =
        |html: &str| html.split('<').filter_map(|part| part.split_once('>')).map(|(_, text)| text).collect::<String>();
    for end in 0..source.len() {
        let so_far = text(&written(&source[..end], &schema, true));
        assert!("x $r^2$y".starts_with(&so_far), "{:?} shows {so_far:?}", &source[..end]);
    }
}
