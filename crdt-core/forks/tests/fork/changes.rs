//! The changes of a suggestion, each reviewed by itself.

use crate::world::{FORK, World};
use serde_json::json;
use yfork_forks::{ChangeView, ForkError, OnConflict, Status};

const TYPOS: &str = "<p>Teh oars are in the shedd by the peir.</p>";
const MENDED: &str = "<p>The oars are in the shed by the pier.</p>";

/// Updates the first block, and gives the ids of the changes.
fn update(world: &mut World, block: &str) -> Vec<String> {
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": block}]))[0].as_ref().unwrap();
    changes(world).into_iter().map(|change| change.id).collect()
}

fn changes(world: &mut World) -> Vec<ChangeView> {
    world.suggestions().pop().unwrap().changes
}

fn texts(world: &mut World) -> Vec<String> {
    changes(world).into_iter().map(|it| format!("{}→{}", it.before.unwrap(), it.after.unwrap())).collect()
}

fn statuses(world: &mut World) -> Vec<Status> {
    changes(world).into_iter().map(|change| change.status).collect()
}

#[test]
fn each_change_is_settled_by_itself_and_the_others_keep_their_ids() {
    for mut world in [World::tiptap(TYPOS), World::blocknote(TYPOS)] {
        let ids = update(&mut world, MENDED);
        assert_eq!(texts(&mut world), ["Teh→The", "shedd→shed", "peir→pier"]);
        world.accept(Some(&ids[1..2]), OnConflict::Fail).unwrap();
        world.fork().reject(Some(&ids[..1])).unwrap();
        world.reload();
        assert_eq!(world.marked(), "Teh oars are in the shed by the [-peir-][+pier+].");
        assert_eq!(statuses(&mut world), [Status::Rejected, Status::Accepted, Status::Pending]);
        assert_eq!(world.accept(Some(&ids[..1]), OnConflict::Fail).unwrap_err(), ForkError::Settled(ids[0].clone()));
        assert_eq!(world.accept(Some(&ids[1..]), OnConflict::Fail).unwrap().accepted, ids[1..]);
        assert_eq!(world.html(), "<p>Teh oars are in the shed by the pier.</p>");
        assert_eq!(world.statuses(), [Status::Accepted]);
    }
}

#[test]
fn a_collision_makes_only_its_own_change_stale() {
    let mut world = World::tiptap(TYPOS);
    let ids = update(&mut world, MENDED);
    world.retype("shedd", "barn");
    world.retype("oars", "nets");
    assert_eq!(statuses(&mut world), [Status::Pending, Status::Stale, Status::Pending]);
    assert_eq!(world.marked(), "[-Teh-][+The+] nets are in the barn by the [-peir-][+pier+].");
    let whole = vec![world.suggestions().remove(0).id];
    assert_eq!(world.accept(Some(&whole), OnConflict::Fail).unwrap_err(), ForkError::Stale(whole));

    world.accept(Some(&ids[..1]), OnConflict::Fail).unwrap();
    let rebased = world.fork().rebase(&ids[1..2]).unwrap();
    world.frame(None);
    assert_eq!(world.marked(), "The nets are in the [-barn-][+shed+] by the [-peir-][+pier+].");
    assert_eq!(world.accept(Some(&ids[1..2]), OnConflict::Fail).unwrap_err(), ForkError::Superseded(ids[1].clone()));
    world.accept(Some(&[rebased[0].clone(), ids[2].clone()]), OnConflict::Fail).unwrap();
    assert_eq!(world.html(), "<p>The nets are in the shed by the pier.</p>");
}

#[test]
fn a_rebase_leaves_the_cells_alone_that_did_not_collide() {
    let table = |a, b| format!("<table><tr><td>{a}</td><td>{b}</td></tr></table>");
    let mut world = World::tiptap(&(table("one oar", "two nets") + "<p></p>"));
    update(&mut world, &table("one mast", "two nets"));
    world.retype("oar", "rope");
    world.retype("nets", "sails");
    let stale = vec![world.suggestions().remove(0).id];
    world.fork().rebase(&stale).unwrap();
    world.frame(None);
    assert_eq!(world.marked(), "one [-rope-][+mast+]|two sails|");
}

#[test]
fn edits_that_are_valid_only_together_are_one_change() {
    let table = "<table><tr><td>a</td></tr><tr><td>b</td></tr></table>";
    for (old, new, expected) in [
        (table, table.replace("</td></tr>", "</td><td>x</td></tr>"), &["→x\nx"][..]),
        (table, table.replace(">a<", ">c<").replace(">b<", ">d<"), &["a→c", "b→d"]),
        ("<p>one and two</p>", "<h2>1 and 2</h2>".to_owned(), &["one and two→1 and 2"]),
        (
            "<ul><li>a</li><li>b</li></ul>",
            "<ul><li>x</li><li>a</li><li>b</li><li>y</li></ul>".to_owned(),
            &["→x", "→y"],
        ),
    ] {
        let mut world = World::tiptap(&format!("{old}<p></p>"));
        update(&mut world, &new);
        assert_eq!(texts(&mut world), expected, "{new}");
    }
}

#[test]
fn a_revert_takes_back_only_the_changes_that_were_accepted() {
    let mut world = World::tiptap(TYPOS);
    let ids = update(&mut world, MENDED);
    world.accept(Some(&ids[..1]), OnConflict::Fail).unwrap();
    let (_, merge) = world.accept(Some(&ids[2..]), OnConflict::Fail).unwrap().merged.unwrap();
    world.forks.close(FORK);
    world.forks.open_revert(world.replica.doc(), FORK, &merge, None).unwrap();
    world.watch();
    assert_eq!(world.accept_all(), "<p>The oars are in the shedd by the peir.</p>");
}

#[test]
fn a_rewrite_from_before_an_accept_that_merged_someones_edit_needs_a_new_read() {
    let mut world = World::tiptap("<p>a b c</p>");
    update(&mut world, "<p>a b X c</p>");
    let page = world.read();
    world.retype("a b", "P a b");
    world.accept(None, OnConflict::Fail).unwrap();
    let again = |text: &str| json!([{"type": "update", "id": page.blocks[0].id, "block": text}]);
    assert_eq!(world.call_from(Some(&page.base), Default::default(), again("a Y X c")), [Err("base_required")]);
    let base = world.read().base;
    world.call_from(Some(&base), Default::default(), again("P a Y X c"));
    assert_eq!(world.accept_all(), "<p>P a Y X c</p>");
}

#[test]
fn typing_onto_a_replaced_number_or_korean_word_makes_its_change_stale() {
    for (old, new, typed, status) in [
        ("船は七時に出ます", "船は八時に出ます", "船は十七時に出ます", Status::Stale),
        ("共有七人", "共有八人", "共有七十人", Status::Stale),
        ("共有７人", "共有８人", "共有１７人", Status::Stale),
        ("오늘 학교 간다", "오늘 회사 간다", "오늘 대학교 간다", Status::Stale),
        ("そのボートです", "そのヨットです", "そのモーターボートです", Status::Stale),
        ("船は七時に出ます", "船は八時に出ます", "船は朝七時に出ます", Status::Pending),
        ("오늘 학교 간다", "오늘 회사 간다", "오늘 새 학교 간다", Status::Pending),
    ] {
        let mut world = World::tiptap(&format!("<p>{old}</p>"));
        update(&mut world, &format!("<p>{new}</p>"));
        world.retype(old, typed);
        assert_eq!(statuses(&mut world), [status], "{typed}");
    }
}

#[test]
fn a_new_type_is_listed_with_what_people_have_typed_since() {
    let mut world = World::tiptap("<p>The oars are in the shed.</p>");
    update(&mut world, "<h2>The oars are in the shed.</h2>");
    world.retype("shed", "old shed");
    assert_eq!(texts(&mut world), ["The oars are in the old shed.→The oars are in the old shed."]);
}

#[test]
fn a_heading_that_needs_a_new_paragraph_before_it_is_one_change_with_that() {
    let mut world = World::tiptap("<ul><li>The oars</li><li>Teh rope</li></ul>");
    let ids = update(&mut world, "<ul><li><p>Bring</p><h3>The oars</h3></li><li>The rope</li></ul>");
    assert_eq!(ids.len(), 2);
    world.accept(Some(&ids[..1]), OnConflict::Fail).unwrap();
    assert_eq!(world.html(), "<ul><li><p>Bring</p><h3>The oars</h3></li><li><p>Teh rope</p></li></ul>");
}
