import { expect, test } from 'vitest'
import { violations } from '../../scripts/layers.ts'

const LAYERS = ['api', 'store']
const CLEAN = {
  'lib.rs': 'mod api;\nmod store;',
  'api/mod.rs': 'use crate::store::{self, Row};\nfn route(row: Row) { store::open() }',
  'store/mod.rs': 'mod row;\nmod table;\npub use self::row::Row;\npub fn open() { table::create() }',
  'store/row.rs': '// Not crate::api::route.\npub struct Row;\n#[cfg(test)]\nmod tests {\n    use crate::api::route;\n    fn it() { route() }\n}',
  'store/table.rs': 'use super::Row;\npub fn create() -> Row { Row }',
}

test.each([
  [{}, []],
  [{ 'store/row.rs': 'pub struct Row;\nfn it() { crate::api::route() }' }, ['store/row uses api, which is above it']],
  [{ 'store/row.rs': 'use crate::store::{table::{create as make}};\nfn it() { make() }' }, ['store/row -> store/table -> store/row is a cycle']],
  [{ 'store/table.rs': 'pub fn create() { super::open() }' }, ['store/mod -> store/table -> store/mod is a cycle']],
  [{ 'store/table.rs': 'use super::Row;\nimpl Row {\n}' }, ['store/table has methods of Row, which it does not declare']],
  [{ 'extra.rs': '' }, ['extra is not in a layer']],
])('with %j it finds %j', (change, expected) => {
  expect(violations({ ...CLEAN, ...change }, LAYERS)).toEqual(expected)
})
