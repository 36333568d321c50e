//! Arrays in JSON data.

use crate::model::Model;
use crate::subjects::{JsonData, Subject};
use crate::world::World;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;
use yfork_content::Format;
use yfork_forks::OnConflict;
use yrs::{Array, ReadTxn, Transact, WriteTxn};

#[test]
fn entries_whose_places_have_merged_are_accepted_in_the_order_of_the_read() {
    for paths in [["/list/0", "/list/1"], ["/list/1", "/list/0"]] {
        let (update, options) = JsonData.document(&mut Model::new(StdRng::seed_from_u64(0)));
        let mut world = World::new(&update, options, 1 << 30);
        world.read();
        world.call(json!(paths.map(|path| json!({"type": "insert", "path": path, "value": path}))));
        world.edit(|txn, _| txn.get_or_insert_array("list").remove(txn, 0));
        let mut ids = Vec::from_iter(world.suggestions().into_iter().map(|it| it.id));
        let preview = world.preview();
        // The later id first, which is not the order of a read.
        ids.sort_by(|a, b| b.cmp(a));
        world.accept(Some(&ids), OnConflict::Fail).unwrap();
        assert_eq!(world.preview(), preview);
    }
}

#[test]
fn a_root_that_was_read_as_an_array_does_not_become_a_map() {
    let (_, options) = JsonData.document(&mut Model::new(StdRng::seed_from_u64(0)));
    let mut world = World::new(&[0, 0], options, 1 << 30);
    world.call(json!([{"type": "insert", "path": "/list/-", "value": "oars"}]));
    let base = world.read().base;
    world.fork().reject(None).unwrap();
    world.call_from(Some(&base), Format::Html, json!([{"type": "set", "path": "/list/0", "value": "nets"}]));
    world.accept(None, OnConflict::Fail).unwrap();
    let txn = world.teammate.transact();
    assert_eq!(txn.get_array("list").map(|list| list.len(&txn)), Some(1), "{}", world.html());
}
