//! A new document of JSON.

use super::datum::Datum;
use super::kinds::Kinds;
use super::notebook::{from_notebook_file, notebook_schema};
use super::write::{fill_root, root_branch};
use serde_json::Value;
use yfork_content::JsonSchema;
use yrs::{Array, ArrayRef, ClientID, Doc, Map, MapRef, OffsetKind, Options, ReadTxn, StateVector, Transact};

/// Encodes an object of roots, or a Jupyter notebook's file. What is in a root is plain JSON, unless the schema names
/// a kind for it.
pub fn encode_data(json: Value, schema: Option<&JsonSchema>, client: u32) -> Result<Vec<u8>, String> {
    let json = from_notebook_file(json);
    let (top, empty) = (Datum::admit(&json)?, Datum::empty_top());
    let roots = top.as_object().ok_or("a JSON document is an object, with a field for each root")?;
    schema.map_or(Ok(()), |schema| schema.check_change(&Value::Null, &json, None))?;
    let kinds = Kinds::of(&empty, schema.into_iter().chain(notebook_schema(&top)).map(JsonSchema::top).collect());
    let options = Options { offset_kind: OffsetKind::Utf16, ..Options::with_client_id(ClientID::new(client.into())) };
    let doc = Doc::with_options(options);
    let mut txn = doc.transact_mut();
    for (name, root) in roots.fields() {
        if name.is_empty() || root.emptied().is_none() {
            return Err(format!("the root \"{name:.60}\" must have a name, and hold an object, an array or a string"));
        }
        let root = kinds.child(Some(name), None).dress(root);
        let branch = root_branch(&mut txn, name, &root);
        fill_root(&mut txn, branch, &root);
        // An update names only the roots that have had content.
        match root {
            _ if root.children().next().is_some() => {}
            Datum::Object(_) => {
                MapRef::from(branch).insert(&mut txn, "_", true);
                MapRef::from(branch).clear(&mut txn);
            }
            Datum::List(_) => {
                ArrayRef::from(branch).push_back(&mut txn, true);
                ArrayRef::from(branch).remove(&mut txn, 0);
            }
            _ => {}
        }
    }
    txn.commit();
    Ok(txn.encode_state_as_update_v1(&StateVector::default()))
}
