//! Decides whether a new value is plain JSON or a shared type. An app breaks if it finds the one where it keeps the other.

use super::datum::{Datum, HeldAs};
use serde_json::Value;
use yfork_content::SchemaPlace;
use yrs::Any;

/// The keyword with which a JSON Schema names a kind: `map`, `array`, `text` or `plain`.
const KEYWORD: &str = "x-yjs";
/// How many comparable values are looked at.
const EXAMPLES: usize = 32;

/// What is known of the values at one place in a document.
#[derive(Clone)]
pub struct Kinds<'a> {
    /// The value that is there.
    own: Option<&'a Datum>,
    /// That, and those at comparable places, such as the same field of an array's other entries.
    examples: Vec<&'a Datum>,
    schemas: Vec<SchemaPlace<'a>>,
    depth: usize,
    /// Plain JSON cannot hold a shared type.
    is_in_plain: bool,
    /// Each value has its kind already.
    is_given: bool,
}

impl<'a> Kinds<'a> {
    pub fn of(top: &'a Datum, schemas: Vec<SchemaPlace<'a>>) -> Self {
        Self { own: Some(top), examples: vec![top], schemas, depth: 0, is_in_plain: false, is_given: false }
    }

    /// For values that were in a document, and go back as they were.
    pub fn as_given() -> Self {
        Self { own: None, examples: Vec::new(), schemas: Vec::new(), depth: 0, is_in_plain: false, is_given: true }
    }

    /// The same for a field, or without a key for an entry. `own` is the value that is there.
    pub fn child(&self, key: Option<&str>, own: Option<&'a Datum>) -> Self {
        let is_in_plain = self.is_in_plain || self.own.is_some_and(|parent| !parent.is_shared());
        let (mut examples, mut schemas) = (Vec::from_iter(own), Vec::new());
        if !is_in_plain {
            let cousins = self.examples.iter().filter_map(|parent| parent.field(key?));
            let collections = self.examples.iter().filter(|parent| match key {
                Some(_) => self.depth > 0 && is_collection(parent),
                None => parent.as_list().is_some(),
            });
            examples.extend(cousins.chain(collections.flat_map(|parent| parent.children())).take(EXAMPLES));
            schemas.extend(self.schemas.iter().map(|place| place.child(key)));
        }
        Self { own, examples, schemas, depth: self.depth + 1, is_in_plain, is_given: self.is_given }
    }

    /// Makes shared types of the parts of a value that should be. It keeps the kind of what it replaces; otherwise the
    /// schema decides, and then the examples.
    pub fn dress(&self, value: &Datum) -> Datum {
        let shared = HeldAs::Shared(None);
        let within = Self { own: self.own.filter(|own| own.is_same_type(value)), ..self.clone() };
        match value {
            _ if self.is_given => value.clone(),
            _ if !self.is_shared(value) => {
                if value.is_shared() {
                    Datum::plain(&value.to_any())
                } else {
                    value.clone()
                }
            }
            Datum::Object(object) => {
                let field =
                    |key: &str, value| within.child(Some(key), within.own.and_then(|own| own.field(key))).dress(value);
                Datum::object(shared, object.all_fields.iter().map(|(key, it)| (key.clone(), field(key, it))).collect())
            }
            Datum::List(list) => {
                let entry = within.child(None, None);
                Datum::list(shared, list.entries.iter().map(|it| entry.dress(it)).collect())
            }
            Datum::Scalar(Any::String(text)) | Datum::Text(text, _) => Datum::Text(text.clone(), None),
            other => other.clone(),
        }
    }

    fn is_shared(&self, value: &Datum) -> bool {
        let like = |example: &&Datum| example.is_same_type(value);
        let named = || {
            let kind = self.schemas.iter().find_map(|place| place.keyword(KEYWORD).and_then(Value::as_str))?;
            Some(
                matches!((kind, value), ("map", Datum::Object(_)) | ("array", Datum::List(_)))
                    || (kind == "text" && value.as_str().is_some()),
            )
        };
        let shown = || self.examples.iter().copied().find(like).map(Datum::is_shared);
        let is_root = self.depth == 1;
        is_root
            || (!self.is_in_plain
                && self.own.filter(like).map(Datum::is_shared).or_else(named).or_else(shown).unwrap_or(false))
    }
}

/// Whether an object holds things of one sort under their ids, as opposed to the fields of one thing.
fn is_collection(object: &Datum) -> bool {
    let mut values = object.as_object().into_iter().flat_map(|object| object.fields()).take(EXAMPLES);
    let Some((_, first)) = values.next() else { return false };
    first.is_shared() && values.all(|(_, value)| value.is_shared() && value.is_same_type(first))
}
