//! List items, table rows and columns, `replace` everywhere, and what a selection bounds.

use crate::following::each_seed;
use crate::teammate::{rewrite, texts};
use crate::world::{FORK, World, import};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use yfork_content::{Editor, Format, Schema};
use yfork_forks::*;
use yrs::{Assoc, GetString, IndexedSequence, Transact, Xml, XmlElementPrelim, XmlFragment, XmlOut, XmlTextPrelim};

const LIST: &str = "<ul><li>one</li><li>two<ul><li>inner</li></ul></li><li>three</li></ul><p>End</p>";
const OUTSIDE: &str = "edit outside the selection";

fn table(rows: &str) -> String {
    let row = |row: &str| format!("<tr>{}</tr>", String::from_iter(row.split(',').map(|it| format!("<td>{it}</td>"))));
    format!("<table>{}</table>", String::from_iter(rows.split(';').map(row)))
}

fn both(html: &str) -> [World; 2] {
    [World::tiptap(html), World::blocknote(html)]
}

fn update(id: &str, block: &str) -> Value {
    json!({"type": "update", "id": id, "block": block})
}

impl World {
    fn nested(&mut self) -> Vec<BlockView> {
        self.fork().read(&ReadQuery { nested: true, limit: usize::MAX, ..ReadQuery::default() }).unwrap().blocks
    }

    /// The id of the last block or part that holds a text.
    fn part(&mut self, text: &str) -> String {
        self.nested().into_iter().rfind(|it| it.block.as_str().unwrap().contains(text)).unwrap().id
    }

    /// Applies operations that must all succeed. Gives the kinds of what they dropped.
    fn must(&mut self, operations: Value) -> Vec<String> {
        let report =
            self.stream(&json!({ "operations": operations }).to_string(), None, Format::Html, std::iter::repeat(9));
        report.results.into_iter().flat_map(|result| result.unwrap().dropped).map(|it| it.what).collect()
    }

    fn change_count(&mut self) -> usize {
        self.suggestions().iter().map(|it| it.changes.len()).sum()
    }

    fn add_row(&mut self, cells: &[&str]) {
        self.edit(|txn, root| {
            let elements = Vec::from_iter(root.successors(txn).filter_map(XmlOut::into_xml_element));
            let at = elements.iter().position(|it| &**it.tag() == "table").unwrap();
            let row = elements[at].insert(txn, 1, XmlElementPrelim::empty("tableRow"));
            for text in cells {
                let cell = row.push_back(txn, XmlElementPrelim::empty("tableCell"));
                cell.push_back(txn, XmlElementPrelim::empty(elements[at + 3].tag().clone()))
                    .push_back(txn, XmlTextPrelim::new(*text));
            }
        });
    }

    /// Gives each row a second cell, or with `fills` writes in the second cell that it has.
    fn write_column(&mut self, text: &str, fills: bool) {
        self.edit(|txn, root| {
            let elements = Vec::from_iter(root.successors(txn).filter_map(XmlOut::into_xml_element));
            for (at, row) in elements.iter().enumerate().filter(|(_, it)| &**it.tag() == "tableRow") {
                if !fills {
                    let cell = row.insert(txn, 1, XmlElementPrelim::empty("tableCell"));
                    cell.push_back(txn, XmlElementPrelim::empty(elements[at + 2].tag().clone()));
                }
                let cell = row.get(txn, 1).and_then(XmlOut::into_xml_element).unwrap();
                cell.get(txn, 0).and_then(XmlOut::into_xml_element).unwrap().push_back(txn, XmlTextPrelim::new(text));
            }
        });
    }

    /// Opens the fork again with a selection.
    fn select(&mut self, selection: Selection) {
        let options =
            ForkOptions { schema: Some(self.schema.clone()), selection: Some(selection), ..ForkOptions::default() };
        *self = World::new(&self.replica.snapshot(), options, 1 << 30);
        self.reload();
    }

    /// Selects from the start of one phrase to the end of another.
    fn select_words(&mut self, first: &str, last: &str) {
        let root = self.teammate.get_or_insert_xml_fragment(self.root.fragment.as_str());
        let [anchor, head] = [(first, 0), (last, last.len())].map(|(phrase, offset)| {
            let txn = self.teammate.transact();
            let mut texts = root.successors(&txn).filter_map(XmlOut::into_xml_text);
            let (at, text) = texts.find_map(|text| Some((text.get_string(&txn).find(phrase)?, text))).unwrap();
            json!(text.sticky_index(&txn, (at + offset) as u32, if offset == 0 { Assoc::After } else { Assoc::Before }))
        });
        self.select(Selection::Range { anchor, head });
    }
}

#[test]
fn a_nested_read_lists_parts_under_their_parents_and_pages_among_them() {
    let mut world = World::tiptap(&format!("{LIST}<blockquote><p>said</p></blockquote>{}<p>Z</p>", table("a,b")));
    let all = world.nested();
    let place = |id: &String| all.iter().position(|it| it.id == *id).unwrap();
    let outline = all
        .iter()
        .map(|it| format!("{}:{}:{:?}", &it.block.as_str().unwrap()[1..3], it.depth, it.parent.as_ref().map(place)));
    assert_eq!(
        Vec::from_iter(outline).join(" "),
        "ul:0:None li:1:Some(0) li:1:Some(0) ul:2:Some(2) li:3:Some(3) li:1:Some(0) p>:0:None \
         bl:0:None p>:1:Some(7) ta:0:None tr:1:Some(9) p>:0:None"
    );
    let (mut paged, mut start) = (Vec::new(), Some(Start::Top));
    while let Some(from) = start {
        let query = ReadQuery { start: from, limit: 2, nested: true, short_ids: true, ..ReadQuery::default() };
        let page = world.fork().read(&query).unwrap();
        paged.extend(page.blocks.into_iter().map(|it| it.block));
        start = page.next.map(Start::After);
    }
    assert_eq!(paged, Vec::from_iter(all.into_iter().map(|it| it.block)));
}

#[test]
fn the_ids_of_items_work_in_every_operation() {
    let mut world = World::tiptap(LIST);
    let [one, inner, three, end] = ["one", "inner", "three", "End"].map(|text| world.part(text));
    world.must(json!([
        update(&one, "<li>uno</li>"),
        {"type": "add", "referenceId": one, "position": "after", "blocks": ["<li>a</li>", "b"]},
        {"type": "add", "referenceId": one, "position": "after", "blocks": ["<ul><li>c</li></ul>"]},
        {"type": "delete", "id": inner},
        {"type": "move", "id": three, "referenceId": one, "position": "before"},
        {"type": "replace", "id": three, "find": "ree", "with": "ird"},
    ]));
    let added = world.part(">b<");
    world.must(json!([update(&added, "<li>bee</li>")]));
    assert_eq!(world.call(json!([{"type": "delete", "id": added}])), [Err("unknown_block")]);
    let bee = world.part("bee");
    world.must(json!([{"type": "move", "id": bee, "referenceId": end, "position": "before"}]));
    assert_eq!(
        world.accept_all(),
        World::tiptap(
            "<ul><li>third</li><li>uno</li><li>a</li><li>c</li><li>two</li></ul><ul><li>bee</li></ul><p>End</p>"
        )
        .html()
    );
}

#[test]
fn a_moved_item_is_one_change_and_the_last_item_takes_its_list() {
    let mut world = World::tiptap("<ol><li>a</li><li>b</li><li>c</li></ol><ul><li>only</li></ul><p>End</p>");
    let [a, c, only, end] = [">a<", ">c<", "only", "End"].map(|text| world.part(text));
    world.must(json!([{"type": "move", "id": a, "referenceId": c, "position": "after"}]));
    assert_eq!((world.change_count(), world.part(">a<")), (1, a));
    world.must(
        json!([{"type": "delete", "id": only}, {"type": "move", "id": end, "referenceId": c, "position": "before"}]),
    );
    world.accept_all();
    assert_eq!(world.marked(), "b|End|c|a|");
}

#[test]
fn an_item_cannot_be_moved_out_of_a_list_that_has_become_a_table() {
    let mut world = World::tiptap(LIST);
    let [list, three, end] = [world.ids().remove(0), world.part("three"), world.part("End")];
    world.must(json!([update(&list, &table("x"))]));
    assert!(world.call(json!([{"type": "move", "id": three, "referenceId": end, "position": "after"}]))[0].is_err());
    world.accept_all();
    assert_eq!(world.marked(), "x|End");
}

#[test]
fn of_rows_that_read_alike_the_named_one_is_edited() {
    for mut world in both(&table("x,y;x,y;x,y")) {
        let rows = world.nested();
        world.must(json!([{"type": "delete", "id": rows[1].id}, update(&rows[3].id, "<tr><td>x</td><td>z</td></tr>")]));
        assert!(world.marked().starts_with("[-x-]|[-y-]|x|y|x|[-y-][+z+]"), "{}", world.marked());
    }
}

#[test]
fn a_column_is_one_change_that_takes_in_a_new_row() {
    let exchange = "B,N;1,n;2,m";
    for (rows, expected) in
        [("A,N,B;1,n,1;,m,2", "A|N|B|p||q|1|n|1||m|2"), ("B;1;2", "B|q|1|2"), (exchange, "B|N|q||1|n|2|m")]
    {
        for by_row in [false, rows != exchange] {
            for mut world in both(&format!("{}<p>End</p>", table("A,B;1,1;,2"))) {
                let ids = world.nested();
                let each = rows.split(';').zip(&ids[1..]).map(|(row, it)| update(&it.id, &table(row)));
                world.must(if by_row { each.collect() } else { json!([update(&ids[0].id, &table(rows))]) });
                assert_eq!(world.change_count(), 1);
                assert!(!world.marked().contains("-][+"), "another cell is rewritten: {}", world.marked());
                world.add_row(&["p", "q"]);
                let before = world.html();
                assert_eq!(world.statuses(), [Status::Pending]);
                let (_, merge) = world.accept(None, OnConflict::Fail).unwrap().merged.unwrap();
                assert_eq!(world.marked(), format!("{expected}|End"));
                world.forks.close(FORK);
                world.forks.open_revert(world.replica.doc(), FORK, &merge, Some(world.schema.clone())).unwrap();
                world.watch();
                assert_eq!(world.accept_all(), before);
            }
        }
    }
}

#[test]
fn a_first_row_that_is_renamed_and_shortened_keeps_the_columns_that_it_names() {
    let mut world = World::tiptap(&format!("{}<p>End</p>", table("Name,Place,Cost;oars,shed,5")));
    let head = world.part("Name");
    world.must(json!([update(&head, &table("Names,Costs"))]));
    world.accept_all();
    assert_eq!(world.marked(), "Names|Costs|oars|5|End");
}

#[test]
fn a_new_row_takes_in_a_new_column() {
    for mut world in both(&format!("{}<p>End</p>", table("A,B;a,b"))) {
        let row = world.part(">a<");
        world.must(json!([{"type": "add", "referenceId": row, "position": "after", "blocks": [table("x,y")]}]));
        world.write_column("new", false);
        world.accept_all();
        assert_eq!(world.marked(), "A|new|B|a|new|b|x||y|End");
    }
}

#[test]
fn a_cell_that_a_teammate_fills_too_is_a_collision() {
    for mut world in both(&format!("{}<p>End</p>", table("oars,"))) {
        let row = world.part("oars");
        world.must(json!([update(&row, &table("oars,2"))]));
        world.write_column("5", true);
        assert_eq!(world.statuses(), [Status::Stale]);
        let stale = world.suggestions().remove(0).id;
        world.fork().rebase(&[stale]).unwrap();
        world.frame(None);
        assert_eq!(world.marked(), "oars|[-5-][+2+]|End");
    }
}

#[test]
fn a_table_works_by_its_roles() {
    let spec = json!({"editor": "tiptap", "nodes": {
        "doc": {"content": "block+"}, "text": {"group": "inline"}, "paragraph": {"content": "inline*", "group": "block"},
        "grid": {"content": "line+", "group": "block", "tableRole": "table"},
        "line": {"content": "box*", "tableRole": "row"}, "box": {"content": "paragraph+", "tableRole": "cell"},
    }, "marks": {}});
    let mut world = World::of(serde_json::from_value(spec).unwrap(), &table("a,b;c,d"));
    let row = world.part(">c<");
    world.must(json!([
        update(&row, "<tr><td>c</td><td>d</td><td>e</td></tr>"),
        {"type": "add", "referenceId": row, "position": "after", "blocks": ["<tr><td>f</td></tr>"]},
    ]));
    world.accept_all();
    assert_eq!(
        (world.marked().as_str(), world.shared().elements().next().unwrap().name.as_str()),
        ("a|b||c|d|e|f|||", "grid")
    );
}

#[test]
fn replace_can_take_every_occurrence_and_needs_no_id() {
    for mut world in both("<p>cat and cat</p><ul><li>a <b>cat</b></li><li>dog</li></ul><p>End</p>") {
        let first = world.ids().remove(0);
        let replace = |find, more: Value| json!({"type": "replace", "find": find, "with": "owl", "id": more["id"], "all": more["all"]});
        let refused =
            [replace("cat", json!({})), replace("cat", json!({"id": first})), replace("emu", json!({"all": true}))];
        assert_eq!(world.call(json!(refused)), vec![Err("invalid_operation"); 3]);
        world.retype("End", "End cat");
        world.must(json!([replace("dog", json!({})), replace("cat", json!({"id": first, "all": true}))]));
        world.must(json!([replace("cat", json!({"all": true}))]));
        assert!(world.accept_all().contains("<strong>owl</strong>"));
        assert_eq!(world.marked(), "owl and owl|a owl|owl|End owl");
    }
}

#[test]
fn a_selection_bounds_the_change_to_its_words() {
    let text = "Teh shed is old. We met in the old shed on Monday.";
    for (operation, words, drops) in [
        (update("", "<p>Teh shed is old. We met in a loft on Monday.</p>"), "a loft ", false),
        (update("", "<p>The shed is old. We met in a loft on Friday.</p>"), "a loft ", true),
        (update("", "<p>a loft</p>"), "a loft ", false),
        (json!({"type": "replace", "find": "shed", "with": "loft"}), "the old loft ", false),
        (json!({"type": "replace", "find": "old", "with": "new", "all": true}), "the new shed ", true),
        (json!({"type": "replace", "find": "Monday", "with": "Friday"}), "the old shed ", true),
        (json!({"type": "delete"}), " ", true),
    ] {
        for mut world in both(&format!("<h2>{text}</h2><p>End</p>")) {
            world.select_words("the old", "old she");
            let mut operation: Value = serde_json::from_str(
                &operation.to_string().replace("p>Te", "h2>Te").replace("p>Th", "h2>Th").replace(".</p", ".</h2"),
            )
            .unwrap();
            operation["id"] = world.ids().remove(0).into();
            assert_eq!(world.must(json!([operation])), Vec::from_iter(drops.then_some(OUTSIDE)), "{operation}");
            assert!(world.accept_all().starts_with("<h2>"));
            assert_eq!(world.marked(), format!("Teh shed is old. We met in {words}on Monday.|End"));
        }
    }
}

#[test]
fn selected_words_can_become_several_blocks_or_a_list() {
    for (answer, expected) in [
        ("<p>Take oars.</p><p>Take rope.</p>", "<p>We row. Take oars.</p><p>Take rope. Then <b>rest</b>.</p>"),
        (
            "<ul><li>oars</li><li>rope</li></ul>",
            "<p>We row.</p><ul><li>oars</li><li>rope</li></ul><p>Then <b>rest</b>.</p>",
        ),
        ("<p>Take:</p><ul><li>oars</li></ul>", "<p>We row. Take:</p><ul><li>oars</li></ul><p>Then <b>rest</b>.</p>"),
    ] {
        let worlds = both("<p>We row. Take oars and rope. Then <b>rest</b>.</p>");
        for (mut world, expected) in worlds.into_iter().zip(both(expected)) {
            world.select_words("Take", "rope.");
            let id = world.ids().remove(0);
            assert_eq!(world.must(json!([update(&id, answer)])), [""; 0]);
            assert_eq!(world.accept_all(), expected.html());
        }
    }
}

#[test]
fn a_selection_bounds_the_change_to_its_cells_or_items() {
    for (answer, drops) in [("A1,B1,C1;A2,B2,C2;A3,B3,C3", true), ("B2;B3", false)] {
        for mut world in both(&format!("{}<p>End</p>", table("a1,b1,c1;a2,b2,c2;a3,b3,c3"))) {
            world.select_words("b2", "b3");
            let id = world.ids().remove(0);
            assert_eq!(world.must(json!([update(&id, &table(answer))])), Vec::from_iter(drops.then_some(OUTSIDE)));
            world.accept_all();
            assert_eq!(world.marked(), "a1|b1|c1|a2|B2|c2|a3|B3|c3|End");
        }
    }
    let mut world = World::tiptap(LIST);
    let [list, one, three] = [world.ids().remove(0), world.part("one"), world.part("three")];
    world.select(Selection::Blocks { blocks: vec![three] });
    assert_eq!(
        Vec::from_iter(world.nested().iter().map(|it| it.editable)),
        [true, false, false, false, false, true, false]
    );
    assert_eq!(world.call(json!([{"type": "delete", "id": one}])), [Err("out_of_scope")]);
    assert!(world.must(json!([update(&list, "<ul><li>drei</li><li>vier</li></ul>")])).is_empty());
    world.accept_all();
    assert_eq!(world.marked(), "one|two|inner|drei|vier|End");
}

#[test]
fn a_part_moves_only_if_all_of_it_is_selected() {
    let relocate = |id, to| json!([{"type": "move", "id": id, "referenceId": to, "position": "before"}]);
    for mut world in both(&format!("{}<p>End</p>", table("a1,b1;a2,b2"))) {
        world.select_words("b1", "b2");
        let [first, second] = ["a1", "a2"].map(|text| world.part(text));
        assert_eq!(world.call(relocate(second, first)), [Err("out_of_scope")]);
        assert_eq!(world.marked(), "a1|b1|a2|b2|End");
    }
    let mut world = World::tiptap("<ul><li>one</li><li>two</li><li>three or four</li></ul><p>End</p>");
    world.select_words("one", "three");
    let [one, two, three] = ["one", "two", "three"].map(|text| world.part(text));
    assert_eq!(world.call(relocate(three, one.clone())), [Err("out_of_scope")]);
    world.must(relocate(two, one));
    world.accept_all();
    assert_eq!(world.marked(), "two|one|three or four|End");
}

#[test]
fn the_blocks_of_a_split_keep_the_words_outside_the_selection() {
    for (kind, expected) in [("delete", "We row.|Then rest.|End"), ("update", "We row. Swim.|Swim. Then rest.|End")] {
        for mut world in both("<p>We row. Take oars and rope. Then rest.</p><p>End</p>") {
            world.select_words("Take", "rope.");
            let id = world.ids().remove(0);
            world.must(json!([update(&id, "<p>Take oars.</p><p>Take rope.</p>")]));
            world.reload();
            let ids = world.ids();
            let added = ids.iter().find(|it| **it != id).unwrap();
            let away = json!([{"type": "move", "id": added, "referenceId": id, "position": "before"}]);
            assert_eq!(world.call(away), [Err("out_of_scope")]);
            world.must(ids[..2].iter().map(|id| json!({"type": kind, "id": id, "block": "<p>Swim.</p>"})).collect());
            world.accept_all();
            assert_eq!(Vec::from_iter(world.marked().split('|').map(str::trim)).join("|"), expected);
        }
    }
}

/// Deletes all that the fork can reach, and gives the words that are left.
fn delete_all(world: &mut World) -> String {
    world.reload();
    let page = world.read();
    let deletes = page.blocks.iter().map(|block| json!({"type": "delete", "id": block.id}));
    world.call_from(Some(&page.base), Format::Html, deletes.collect());
    world.accept_all();
    Vec::from_iter(world.marked().split(['|', ' ']).filter(|word| !word.is_empty())).join(" ")
}

#[test]
fn a_split_inside_unselected_words_leaves_them_all_outside() {
    let (text, rest) = ("We row out. Take oars. Then we rest.", "We row out. Then we rest. End");
    for (at, _) in text.match_indices(' ') {
        let (head, tail) = (&text[..at], &text[at + 1..]);
        for mut world in both(&format!("<p>{text}</p><p>End</p>")) {
            world.select_words("Take", "oars.");
            let id = world.ids().remove(0);
            world.must(json!([update(&id, &format!("<p>{head}</p><p>{tail}</p>"))]));
            assert_eq!(delete_all(&mut world), rest, "by the model, after {head}");
        }
        let mut world = World::tiptap(&format!("<p>{text}</p><p>End</p>"));
        world.select_words("Take", "oars.");
        world.edit(|txn, root| {
            rewrite(txn, &texts(txn, root)[0], head);
            root.insert(txn, 1, XmlElementPrelim::new("paragraph", [XmlTextPrelim::new(tail).into()]));
        });
        assert_eq!(delete_all(&mut world), rest, "by a teammate, after {head}");
    }
}

#[test]
fn what_a_teammate_splits_off_stays_outside_with_its_line_breaks_and_later_typing() {
    let mut world = World::tiptap("<p>We row out<br>Take oars. Then we rest.</p>");
    world.select_words("Take", "oars.");
    world.edit(|txn, root| {
        rewrite(txn, &texts(txn, root)[0], "We ");
        root.get(txn, 0).and_then(XmlOut::into_xml_element).unwrap().remove_range(txn, 1, 2);
        let [first, second] = ["row out", "Take oars. Then "].map(|text| XmlTextPrelim::new(text).into());
        root.push_back(
            txn,
            XmlElementPrelim::new("paragraph", [first, XmlElementPrelim::empty("hardBreak").into(), second]),
        );
        root.push_back(txn, XmlElementPrelim::new("paragraph", [XmlTextPrelim::new("we rest.").into()]));
    });
    world.retype("we rest.", "all we rest.");
    assert_eq!(delete_all(&mut world), "We row out Then all we rest.");
    assert!(world.html().contains("row out<br>"));
}

#[test]
fn an_unselected_block_that_is_joined_to_the_selection_stays_outside() {
    for (first, joined) in [(0, "We row out. Take oars. "), (1, "Take oars. Then we rest.")] {
        let mut world = World::tiptap("<p>We row out.</p><p>Take oars.</p><p>Then we rest.</p>");
        world.select_words("Take", "oars.");
        world.edit(|txn, root| {
            rewrite(txn, &texts(txn, root)[first as usize], joined);
            root.remove(txn, first + 1);
        });
        assert_eq!(delete_all(&mut world), "We row out. Then we rest.");
    }
}

#[test]
fn a_table_with_nested_blocks_is_not_moved_among_rows() {
    for moves_row in [false, true] {
        let mut world = World::blocknote(&format!("{}{}", table("a1,b1"), table("a2,b2")));
        world.edit(|txn, root| {
            let block = root.successors(txn).filter_map(XmlOut::into_xml_element).nth(1).unwrap();
            let group = block.push_back(txn, XmlElementPrelim::empty("blockGroup"));
            let paragraph = XmlElementPrelim::new("paragraph", [XmlTextPrelim::new("child").into()]);
            let child = group.push_back(txn, XmlElementPrelim::new("blockContainer", [paragraph.into()]));
            child.insert_attribute(txn, "id", "child");
        });
        let id = if moves_row { world.part("a1") } else { world.ids().remove(0) };
        let beside = world.part("a2");
        assert!(
            world.call(json!([{"type": "move", "id": id, "referenceId": beside, "position": "after"}]))[0].is_err()
        );
        assert_eq!(world.marked(), "a1|b1|child|a2|b2");
    }
}

#[test]
fn a_selected_block_keeps_the_unselected_blocks_that_are_nested_in_it() {
    let open = |last| {
        let mut world = World::blocknote("<p>Top</p><ul><li>two<ul><li>inner</li></ul></li></ul><p>End</p>");
        world.select_words("Top", last);
        let ids = world.ids();
        (world, ids)
    };
    for (last, dropped, expected) in [("two", &[OUTSIDE][..], "Top||inner|End"), ("inner", &[], "Top|End")] {
        let (mut world, ids) = open(last);
        assert_eq!(world.must(json!([{"type": "delete", "id": ids[1]}])), dropped);
        world.accept_all();
        assert_eq!(world.marked(), expected);
    }
    let (mut world, ids) = open("two");
    world.must(json!([
        {"type": "move", "id": ids[1], "referenceId": ids[0], "position": "before"},
        update(&ids[1], "<ul><li>two<ul><li>other</li></ul></li></ul>"),
        {"type": "delete", "id": ids[1]},
    ]));
    world.accept_all();
    assert_eq!(world.marked(), "two|inner|Top|End");
}

#[test]
fn operations_on_one_list_become_one_suggestion() {
    let mut world =
        World::tiptap(&format!("<ul>{}</ul>", String::from_iter((0..50).map(|n| format!("<li>item {n}.</li>")))));
    let list = world.ids().remove(0);
    let edits = (0..50)
        .map(|n| json!({"type": "replace", "id": list, "find": format!("item {n}."), "with": format!("entry {n}.")}));
    let again = json!({"type": "replace", "id": list, "find": "entry 40.", "with": "row 40."});
    let input = json!({"operations": Vec::from_iter(edits.chain([again]))}).to_string();
    let report = world.stream(&input, None, Format::Html, std::iter::repeat(usize::MAX));
    let made = vec![world.suggestions().remove(0).id];
    assert!(report.results.into_iter().all(|result| result.unwrap().suggestions == made));
    assert_eq!(world.change_count(), 50);
    assert!(world.accept_all().contains("row 40."));
}

#[test]
fn a_key_in_a_long_table_concerns_a_fork_only_near_its_changes() {
    let rows = Vec::from_iter((0..40).map(|n| format!("name {n}.,note {n}."))).join(";");
    for schema in [Editor::Tiptap, Editor::BlockNote].map(Schema::full) {
        let options = ForkOptions { schema: Some(schema.clone()), ..ForkOptions::default() };
        let mut world = World::new(&import(&schema, &format!("{}<p>End</p>", table(&rows))), options, 1 << 30);
        world.must(json!([{"type": "replace", "find": "note 7.", "with": "remark 7."}]));
        world.retype("name 7.", "name 7. More");
        world.retype("note 30.", "note 30. More");
        assert_eq!(world.forks.take_changed(), [""; 0]);
        assert!(world.suggestions()[0].after.as_ref().unwrap().contains("note 30. More"));
        world.retype("note 7.", "notes 7.");
        assert_eq!((world.forks.take_changed(), world.statuses()), (vec![FORK.to_owned()], vec![Status::Stale]));
    }
}

#[test]
fn a_selection_keeps_its_bounds_when_a_teammate_types_around_it() {
    let mut world = World::tiptap("<p>We met in the old shed on Monday.</p>");
    world.select_words("old", "shed");
    world.retype("We met", "We all met");
    let id = world.ids().remove(0);
    world.must(json!([update(&id, "<p>new loft</p>")]));
    let changes = world.suggestions().remove(0).id;
    world.accept(Some(&[changes]), OnConflict::Fail).unwrap();
    world.must(json!([update(&id, "<p>They all met in the big barn on Friday.</p>")]));
    assert_eq!(world.accept_all(), "<p>We all met in the big barn on Monday.</p>");
}

#[test]
fn any_operations_on_parts_stay_valid_and_inside_the_selection() {
    let sources = [
        "<li>é new</li>",
        "<li>two<ol><li>deep</li></ol></li><li>more</li>",
        "<p></p>",
        "plain, 船 words",
        "<h2>head</h2><p>tail</p>",
        "<tr><td>x</td></tr>",
        "<tr><th>x</th><td>b1</td><td></td><td colspan=2>y</td></tr>",
        "<table><tr><td>b1</td><td>a1</td><td>z</td></tr><tr><td>b2</td></tr></table>",
        "<ol><li>one</li></ol>",
        "<blockquote><hr></blockquote>",
    ];
    let html =
        format!("{LIST}<blockquote><p>said once</p><p>and again</p></blockquote>{}<p>Z</p>", table("a1,b1;a2,b2"));
    each_seed(48, |seed, rng| {
        let mut world = if seed % 4 == 0 { World::blocknote(&html) } else { World::tiptap(&html) };
        let selections =
            [("inner", "three", ["one", "two"]), ("once", "and", ["said", "again"]), ("b1", "b2", ["a1", "a2"])];
        let selection = selections.get(rng.random_range(0..6));
        selection.iter().for_each(|(first, last, _)| world.select_words(first, last));
        for _ in 0..3 {
            let ids = Vec::from_iter(world.nested().into_iter().filter(|it| it.editable).map(|it| it.id));
            let operations = Vec::from_iter((0..4).filter(|_| !ids.is_empty()).map(|_| {
                let [id, other] = [(); 2].map(|()| ids.choose(rng));
                json!({
                    "type": (["update", "update", "add", "delete", "move", "replace"].choose(rng)),
                    "id": id, "referenceId": other, "position": (["before", "after"].choose(rng)),
                    "block": sources.choose(rng), "find": (["e", "1", "n"].choose(rng)), "with": "é\n", "all": true,
                })
            }));
            let input = json!({ "operations": operations }).to_string();
            world.stream(&input, None, Format::Html, std::iter::repeat(if seed % 2 == 0 { 61 } else { usize::MAX }));
            if std::env::var_os("FORK_TRACE").is_some() {
                println!("seed {seed}: {input}\n{}", world.marked());
            }
        }
        assert!(!world.statuses().contains(&Status::Stale), "seed {seed}");
        let html = world.accept_all();
        let mut outside = selection.into_iter().flat_map(|(.., outside)| outside);
        assert!(outside.all(|word| html.contains(word)), "seed {seed}: {html}");
        [0; 2]
    });
}
