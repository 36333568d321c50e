//! What each operation suggests, how that reads, and what a read shows.

use crate::world::{World, fixture};
use serde_json::json;
use yfork_content::{Editor, Format, Schema};
use yfork_forks::operations::ParseError;
use yfork_forks::{Budget, ForkOptions, ReadQuery, Selection, Start, Status};

/// Updates the first block, and gives the marks that this shows.
fn marked(world: &mut World, block: &str) -> String {
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": block}]))[0].as_ref().unwrap();
    world.marked()
}

#[test]
fn word_diffs_read_well() {
    for (old, new, expected) in [
        ("Teh last boat retruns.", "The last boat returns.", "[-Teh-][+The+] last boat [-retruns-][+returns+]."),
        ("the quick brown fox", "the slow red fox", "the [-quick brown-][+slow red+] fox"),
        ("quick brown fox", "slow brown dog", "[-quick-][+slow+] brown [-fox-][+dog+]"),
        ("Remember a jacket", "Everyone needs a blanket", "[-Remember a jacket-][+Everyone needs a blanket+]"),
        ("灯台は午前六時に消えます。", "灯台は午後六時に消えます。", "灯台は午[-前-][+後+]六時に消えます。"),
        ("Crew 👩‍🔬 👍🏽 ready", "Crew 👩‍🚀 👍🏽 ready", "Crew [-👩‍🔬-][+👩‍🚀+] 👍🏽 ready"),
        ("at seven today", "at <b>seven</b> today", "at [-seven-][+seven+] today"),
    ] {
        let mut world = World::tiptap(&format!("<p>{old}</p>"));
        assert_eq!(marked(&mut world, &format!("<p>{new}</p>")), expected);
        assert_eq!(world.accept_all(), format!("<p>{}</p>", new.replace("b>", "strong>")));
    }
}

#[test]
fn the_diff_descends_into_lists_and_tables() {
    let mut world = World::tiptap("<ul><li>warm coat</li><li>coins for lockers</li><li>map</li></ul><p></p>");
    let list = "<ul><li>boots</li><li>warm coat</li><li>coins for the lockers</li></ul>";
    assert_eq!(marked(&mut world, list), "[+boots+]|warm coat|coins for [+the +]lockers|[-map-]|");

    let mut world = World::tiptap("<table><tr><td>a</td><td>b</td></tr><tr><td>c</td><td>d</td></tr></table><p></p>");
    let table = "<table><tr><td>a</td><td>x</td><td>b</td></tr><tr><td>c</td><td>y</td><td>e</td></tr></table>";
    assert_eq!(marked(&mut world, table), "a|[+x+]|b|c|[+y+]|[-d-][+e+]|");
}

#[test]
fn a_new_row_takes_the_widths_of_its_columns() {
    let mut world = World::tiptap(r#"<table><tr><td colwidth="120">a</td></tr></table><p></p>"#);
    marked(&mut world, "<table><tr><td>a</td></tr><tr><td>b</td></tr></table>");
    assert_eq!(world.accept_all().matches("120").count(), 2);
}

#[test]
fn writing_a_block_back_as_read_suggests_nothing() {
    for name in ["tiptap-rich", "blocknote-rich"] {
        for format in [Format::Html, Format::Markdown, Format::Json] {
            let mut world = World::new(&fixture(&format!("documents/{name}.ydoc")), ForkOptions::default(), 1 << 30);
            let page = world.fork().read(&ReadQuery { format, ..ReadQuery::default() }).unwrap();
            for block in page.blocks {
                let source = block.block.as_str().map_or_else(|| block.block.to_string(), str::to_owned);
                let results =
                    world.call_from(None, format, json!([{"type": "update", "id": block.id, "block": source}]));
                assert_eq!(results, [Ok(vec![])], "{name} {format:?} {source}");
            }
        }
    }
}

#[test]
fn comments_and_unstated_attributes_survive_a_rewrite() {
    let mut world = World::new(&fixture("documents/blocknote-rich.ydoc"), ForkOptions::default(), 1 << 30);
    world.call(json!([
        {"type": "update", "id": "b38$", "block": "<p>Two notes overlap right here.</p>"},
        {"type": "update", "id": "b3$", "block": "<h2>First line</h2>"},
    ]));
    world.accept_all();
    let shared = format!("{:?}", world.shared());
    assert!(shared.contains(r#"text: "Two notes ", marks: {"comment--ocC4ydZQ""#), "{shared}");
    assert!(shared.contains(r#"text: " right here.", marks: {"comment--1ehM0Ub7""#));
    let heading = world.read().blocks.remove(2).block.to_string();
    assert!(heading.starts_with("\"<h2") && heading.contains("center") && heading.contains("blue"), "{heading}");
}

#[test]
fn a_preview_only_grows_while_its_block_arrives() {
    let mut world = World::tiptap("<p>The ferry leaves at seven and it is always on time.</p>");
    let id = world.ids().remove(0);
    let block = "<p>The old boat leaves at seven and it is <b>never</b> late &amp; slow.</p>";
    let input = json!({"operations": [{"type": "update", "id": id, "block": block}]}).to_string();
    world.fork().begin(None, Format::Html).unwrap();
    let mut frames: Vec<String> = Vec::new();
    for byte in input[..input.find("</p>").unwrap()].bytes() {
        world.fork().write(&[byte]);
        world.frame(None);
        frames.push(world.marked());
    }
    let inserted =
        |frame: &String| frame.split("[+").skip(1).map(|part| part.split("+]").next().unwrap()).collect::<String>();
    assert!(frames.windows(2).all(|pair| inserted(&pair[1]).starts_with(&inserted(&pair[0]))), "{frames:#?}");
    let last = "The [-ferry-][+old boat+] leaves at seven and it is [+never late & slow+]always on time.";
    assert_eq!(frames.last().unwrap(), last);
    assert_eq!(world.statuses(), [Status::Writing]);
}

#[test]
fn a_cut_operation_is_withdrawn_and_the_one_it_replaced_returns() {
    let mut world = World::tiptap("<p>one</p>");
    marked(&mut world, "<p>two</p>");
    let (id, before) = (world.ids().remove(0), world.suggestions());
    let input = format!(r#"{{"operations": [{{"type": "update", "id": "{id}", "block": "<p>three and mo"#);
    let report = world.stream(&input, None, Format::Html, std::iter::repeat(3));
    assert_eq!(report.error, Some(ParseError::Truncated));
    assert_eq!((world.suggestions(), world.marked()), (before, "[-one-][+two+]".to_owned()));
}

#[test]
fn added_blocks_keep_their_order_and_can_be_followed_up() {
    for mut world in [World::tiptap("<p>a</p><p>z</p>"), World::blocknote("<p>a</p><p>z</p>")] {
        let ids = world.ids();
        world.call(json!([
            {"type": "add", "referenceId": ids[0], "position": "after", "blocks": ["<p>b</p><p>c</p>", "d"]},
            {"type": "add", "referenceId": ids[0], "position": "after", "blocks": ["<p>e</p>"]},
            {"type": "add", "referenceId": ids[1], "position": "before", "blocks": ["<p>y</p>"]},
        ]));
        assert_eq!(world.marked(), "a|[+b+]|[+c+]|[+d+]|[+e+]|[+y+]|z");
        let ids = world.ids();
        world.call(json!([
            {"type": "update", "id": ids[1], "block": "<h2>B</h2>"},
            {"type": "delete", "id": ids[2]},
            {"type": "move", "id": ids[5], "referenceId": ids[3], "position": "before"},
            {"type": "add", "referenceId": ids[1], "position": "after", "blocks": ["<p>x</p>"]},
        ]));
        assert_eq!(world.accept_all(), "<p>a</p><h2>B</h2><p>x</p><p>y</p><p>d</p><p>e</p><p>z</p>");
    }
}

#[test]
fn replace_changes_one_place_and_keeps_marks() {
    let mut world = World::tiptap("<p>The other <b>kiosk</b> sells fish &amp; chips at the pier, at noon.</p>");
    let id = world.ids().remove(0);
    let replace = |find, with| json!({"type": "replace", "id": id, "find": find, "with": with});
    let results = world.call(json!([
        replace("other kiosk sells", "other shop sells"),
        replace("the", "<a>"),
        replace("fish &amp; chips", "<i>tea</i>"),
        replace("at", "by"),
        replace("absent", ""),
    ]));
    assert_eq!(results[3..], [Err("invalid_operation"), Err("invalid_operation")]);
    let expected = "<p>The other <strong>shop</strong> sells <em>tea</em> at &lt;a&gt; pier, at noon.</p>";
    assert_eq!(world.accept_all(), expected);
}

#[test]
fn a_delete_or_a_move_covers_what_is_nested_and_overlaps_nothing() {
    let html = "<ul><li>a<ul><li>b</li></ul></li><li>c<ul><li>d</li></ul></li></ul><p>e</p>";
    let mut world = World::blocknote(html);
    let ids = world.ids();
    let results = world.call(json!([
        {"type": "update", "id": ids[1], "block": "B"},
        {"type": "delete", "id": ids[0]},
        {"type": "move", "id": ids[2], "referenceId": ids[3], "position": "after"},
        {"type": "move", "id": ids[2], "referenceId": ids[4], "position": "after"},
        {"type": "update", "id": ids[3], "block": "D"},
    ]));
    assert_eq!(results.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, false, true, false]);
    assert_eq!(world.marked(), "a|[-b-][+B+]|[-c-]|[-d-]|e|[+c+]|[+d+]");
    world.accept_all();
    assert_eq!(world.ids(), [0, 1, 4, 2, 3].map(|index| ids[index].clone()));
}

#[test]
fn a_document_with_no_blocks_reads_as_one_empty_paragraph() {
    for editor in [Editor::Tiptap, Editor::BlockNote] {
        let mut world = World::new(&[0, 0], ForkOptions { editor: Some(editor), ..ForkOptions::default() }, 1 << 30);
        assert_eq!(world.preview(), "<p></p>");
        assert_eq!(marked(&mut world, "<h1>Title</h1><p>Body</p>"), "[+Title+]|[+Body+]");
        assert_eq!(world.accept_all(), "<h1>Title</h1><p>Body</p>");
    }
}

#[test]
fn a_schema_that_orders_its_blocks_is_obeyed() {
    let mut schema: serde_json::Value = serde_json::from_slice(&fixture("schemas/tiptap-starter.json")).unwrap();
    schema["nodes"]["doc"]["content"] = "heading block*".into();
    let mut world = World::of(serde_json::from_value::<Schema>(schema).unwrap(), "<h1>Title</h1><p>Body</p>");
    let ids = world.ids();
    let results = world.call(json!([
        {"type": "delete", "id": ids[0]},
        {"type": "add", "referenceId": ids[0], "position": "before", "blocks": ["<p>x</p>"]},
        {"type": "add", "referenceId": ids[0], "position": "after", "blocks": ["<p>x</p>"]},
    ]));
    assert_eq!(results[..2], [Err("unsupported"), Err("unsupported")]);
    assert_eq!(world.accept_all(), "<h1>Title</h1><p>x</p><p>Body</p>");
}

#[test]
fn a_selection_is_frozen() {
    let selection = Some(Selection::Blocks { blocks: vec!["b2$".to_owned()] });
    let options = ForkOptions { selection, ..ForkOptions::default() };
    let mut world = World::new(&fixture("documents/blocknote-basic.ydoc"), options, 1 << 30);
    let results = world.call(json!([
        {"type": "delete", "id": "b3$"},
        {"type": "move", "id": "b2$", "referenceId": "b4$", "position": "after"},
        {"type": "delete", "id": "nope$"},
        {"type": "add", "referenceId": "b2$", "position": "after", "blocks": ["<p>x</p>"]},
    ]));
    assert_eq!(results[..3], [Err("out_of_scope"), Err("out_of_scope"), Err("unknown_block")]);
    world.accept_all();
    let editable: Vec<bool> = world.read().blocks.iter().map(|block| block.editable).take(4).collect();
    assert_eq!(editable, [false, true, true, false]);
}

#[test]
fn reads_are_paged_and_searchable_under_short_ids() {
    let mut world = World::blocknote(&(0..9).map(|n| format!("<p>Line {n}</p>")).collect::<String>());
    let last = world.ids().remove(3);
    world.call(json!([{"type": "add", "referenceId": last, "position": "after", "blocks": ["<p>New line</p>", "<p>More</p>"]}]));
    let (mut pages, mut start) = (Vec::new(), Start::Top);
    loop {
        let page = world.fork().read(&ReadQuery { start, limit: 5, short_ids: true, ..ReadQuery::default() }).unwrap();
        pages.push(page.blocks.iter().map(|block| block.id.as_str()).collect::<String>());
        let Some(next) = page.next else { break };
        start = Start::After(next);
    }
    assert_eq!(pages, ["b1$b2$b3$b4$b5$", "b6$b7$b8$b9$b10$", "b11$"]);
    world.reload();
    world.call(json!([{"type": "update", "id": "b11$", "block": "<p>The new end</p>"}]));
    let found = world.fork().read(&ReadQuery { find: Some("NEW".to_owned()), ..ReadQuery::default() }).unwrap();
    assert_eq!(
        found.blocks.iter().map(|block| &block.block).collect::<Vec<_>>(),
        ["<p>New line</p>", "<p>The new end</p>"]
    );
}

#[test]
fn a_full_fork_takes_no_more_until_it_is_reviewed() {
    let mut world = World::tiptap("<p>a</p>");
    let id = world.ids().remove(0);
    let add = |text: &str| json!([{"type": "add", "referenceId": id, "position": "after", "blocks": [text]}]);
    let made = world.call(add(&"long ".repeat(10_000))).remove(0).unwrap();
    world.forks.set_budget(Budget { forks: 25_000, each_fork: 0, ..Budget::default() });
    assert_eq!(world.call(add("b")), [Err("too_large")]);
    world.fork().reject(Some(&made)).unwrap();
    assert!(world.call(add("b"))[0].is_ok());
}

#[test]
fn the_blocks_of_an_add_are_writing_until_all_have_arrived() {
    let mut world = World::tiptap("<p>a</p>");
    let add = json!({"type": "add", "referenceId": world.ids()[0], "position": "after", "blocks": ["b", "c", "d e"]});
    let input = json!({"operations": [add]}).to_string();
    let (head, tail) = input.split_at(input.find(" e").unwrap());
    world.fork().begin(None, Format::Html).unwrap();
    world.fork().write(head.as_bytes());
    let drafted = world.suggestions();
    assert_eq!(world.statuses(), [Status::Writing; 3]);
    world.fork().write(tail.as_bytes());
    let made = world.fork().end().results.remove(0).unwrap().suggestions;
    assert_eq!(made, Vec::from_iter(drafted.into_iter().map(|suggestion| suggestion.id)));
    assert_eq!(world.statuses(), [Status::Pending; 3]);
}
