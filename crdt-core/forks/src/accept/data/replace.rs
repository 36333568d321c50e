//! Makes the data read as a whole other document does, in one edit that keeps all that is unchanged.

use super::write::write_edits;
use crate::change::value::{Edits, diff_values};
use crate::layout::Root;
use crate::layout::json::{Datum, from_notebook_file};
use crate::preview::data::DataRules;
use crate::shared::{Common, SharedData};
use rand::Rng;
use serde_json::Value;
use yfork_content::Schema;
use yfork_yjs::guard::Replica;

/// Writes an object of roots, and gives the update, unless the data reads that way already. An error says what is wrong
/// with `json`.
pub fn replace_data(
    replica: &mut Replica,
    root: &Root,
    json: Value,
    schema: Option<&Schema>,
    rng: &mut impl Rng,
) -> Result<Option<Vec<u8>>, String> {
    let today = SharedData::new(replica.doc(), root, &Common::default()).today();
    let (top, wanted) = today.with_roots_like(&Datum::admit(&from_notebook_file(json))?)?;
    let rules = DataRules::of(schema, if today.children().next().is_some() { &top } else { &wanted });
    rules.check(&top, &wanted).map_err(|faults| format!("it breaks the document's JSON Schema: {faults}"))?;
    let edits = diff_values(&[], Some(&top), Some(&wanted), &rules.kinds_at(&top, &[]), rng);
    for edit in &edits {
        edit.require_writable(&top).map_err(|cause| format!("`{:.200}` {cause}", edit.pointer(&top)))?;
    }
    let write = || replica.edit(|txn| write_edits(txn, &top, Edits::new(&mut Vec::from_iter(&edits), 0))).1;
    Ok((!edits.is_empty()).then(write))
}
