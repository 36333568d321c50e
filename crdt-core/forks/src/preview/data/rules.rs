//! The JSON Schemas that a fork's changes must keep to.

use crate::change::value::Hop;
use crate::items::Weight;
use crate::layout::json::{Datum, Kinds, notebook_schema};
use yfork_content::{JsonSchema, Schema};

/// Of a root that weighs more than this, a quick check looks only at the children that change.
const SMALL_ROOT: usize = 64 << 10;

pub struct DataRules(Vec<JsonSchema>);

impl DataRules {
    pub fn of(schema: Option<&Schema>, top: &Datum) -> Self {
        Self(schema.and_then(Schema::data).into_iter().chain(notebook_schema(top)).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What decides the kinds of new values at a place.
    pub fn kinds_at<'a>(&'a self, top: &'a Datum, at: &[Hop]) -> Kinds<'a> {
        let (mut kinds, mut value) = (Kinds::of(top, self.0.iter().map(JsonSchema::top).collect()), Some(top));
        for hop in at {
            value = value.and_then(|parent| hop.follow(parent));
            kinds = kinds.child(hop.key(), value);
        }
        kinds
    }

    /// Says which rules `after` breaks that `before` did not.
    pub fn check(&self, before: &Datum, after: &Datum) -> Result<(), String> {
        self.judge(before, after, None)
    }

    /// The same, but it leaves out the rules about a large root as a whole, such as its length.
    pub fn check_quickly(&self, before: &Datum, after: &Datum) -> Result<(), String> {
        let (Some(old), Some(new)) = (before.as_object(), after.as_object()) else { return Ok(()) };
        let (mut old, mut new, mut is_cut) = (old.all_fields.clone(), new.all_fields.clone(), false);
        for (name, root) in &mut old {
            if let Some(other) = new.get_mut(name).filter(|_| root.weight() > SMALL_ROOT) {
                (*root, *other, is_cut) = (without_shared(root, other), without_shared(other, root), true);
            }
        }
        self.judge(&Datum::object(before.home(), old), &Datum::object(after.home(), new), is_cut.then_some(1))
    }

    fn judge(&self, before: &Datum, after: &Datum, unjudged_depth: Option<usize>) -> Result<(), String> {
        if self.is_empty() {
            return Ok(());
        }
        let (before, after) = (before.to_json(), after.to_json());
        self.0.iter().try_for_each(|schema| schema.check_change(&before, &after, unjudged_depth))
    }
}

/// A root without the fields, or the first and last entries, that another has too.
fn without_shared(root: &Datum, other: &Datum) -> Datum {
    match (root, other.as_list()) {
        (Datum::Object(object), _) => {
            let own = object.fields().filter(|(key, value)| other.field(key) != Some(value));
            Datum::object(object.home, own.map(|(key, value)| (key.clone(), value.clone())).collect())
        }
        (Datum::List(list), Some(other)) => {
            let start = list.entries.iter().zip(&other.entries).take_while(|(a, b)| a == b).count();
            let (own, theirs) = (&list.entries[start..], &other.entries[start..]);
            let end = own.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).count();
            Datum::list(list.home, own[..own.len() - end].to_vec())
        }
        _ => root.clone(),
    }
}
