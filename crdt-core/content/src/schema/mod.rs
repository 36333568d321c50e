//! What an editor accepts. Editors delete whatever their schema refuses, so nothing is written without asking it.

mod built_in;
mod check;
mod described;
mod expr;
mod json_schema;
mod learn;
mod spec;
mod tables;
mod types;
mod within;

pub use check::SchemaError;
pub use expr::State;
pub use json_schema::{JsonSchema, SchemaPlace};
pub use spec::Spec;
pub use tables::TableRole;
pub use types::{AttrType, AttrTypes, NodeType};

use super::{Editor, Node};
use built_in::{BuiltIn, add_extension};
use learn::Learner;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;
use utoipa::openapi::{self, RefOr};
use utoipa::{PartialSchema, ToSchema};

/// An editor's node and mark types. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Schema(Arc<Spec>);

/// Comparing a schema with its clone is cheap too.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Schema {
    /// What the editor has with no extensions. For Tiptap that is StarterKit.
    pub fn stock(editor: Editor) -> Self {
        Self(BuiltIn::of(editor).stock.clone())
    }

    /// What any app with this editor can show. It is where a guess starts from.
    pub fn proven(editor: Editor) -> Self {
        let mut schema = Self::stock(editor);
        for name in editor.names().unproven.concat() {
            let spec = Arc::make_mut(&mut schema.0);
            spec.nodes.remove(name);
            spec.marks.retain(|(mark, _)| mark != name);
        }
        schema
    }

    /// The stock schema, and for Tiptap also tables, tasks, images and mentions.
    pub fn full(editor: Editor) -> Self {
        Self(BuiltIn::of(editor).full.clone())
    }

    /// The stock schema with some of Tiptap's own extensions, each named by one of its types. Gives back a name that
    /// is none of them.
    pub fn extended<'a>(editor: Editor, extensions: impl IntoIterator<Item = &'a str>) -> Result<Self, &'a str> {
        let mut schema = Self::stock(editor);
        for name in extensions {
            let is_named = |family: &&[&str]| family.iter().any(|member| member.eq_ignore_ascii_case(name));
            let mut families = [editor, Editor::Tiptap].into_iter().flat_map(|it| it.names().extensions).copied();
            let family = families.find(is_named).ok_or(name)?;
            if editor.names().extensions.contains(&family) {
                add_extension(Arc::make_mut(&mut schema.0), editor, family);
            }
        }
        Ok(schema)
    }

    /// The types of nodes and marks here that the editor lacks unless it is extended.
    pub fn beyond_stock(&self) -> Vec<String> {
        let stock = Self::stock(self.editor());
        let nodes = self.node_names().filter(|name| !stock.has(name));
        nodes.chain(self.mark_names().filter(|name| !stock.has_mark(name))).map(str::to_owned).collect()
    }

    /// The stock schema, with the types that `doc` holds.
    pub fn of(doc: &Node, editor: Editor) -> Self {
        let mut schema = Self::stock(editor);
        schema.learn(doc);
        schema
    }

    /// The JSON Schema of a document of JSON, if this is one.
    pub fn data(&self) -> Option<&JsonSchema> {
        self.0.data.as_ref()
    }

    /// The layout that its documents have.
    pub fn editor(&self) -> Editor {
        self.0.editor()
    }

    /// Adds the types, marks and attributes that `node`, a document or a block, holds.
    pub fn learn(&mut self, node: &Node) {
        Learner(&mut self.0).learn(node);
    }

    /// The types and attributes that both schemas have, under the rules of `ceiling`, which passes whatever this does.
    /// A ceiling for the other editor says nothing about this one.
    pub fn within(&self, ceiling: &Self) -> Self {
        if self == ceiling || self.editor() != ceiling.editor() {
            return self.clone();
        }
        if self.editor() == Editor::Json {
            return if ceiling.data().is_some() { ceiling } else { self }.clone();
        }
        Self(Arc::new(within::intersect(self, ceiling)))
    }

    /// Checks `node` and all inside it. Attributes that the schema lacks pass, since editors ignore them.
    pub fn check(&self, node: &Node) -> Result<(), SchemaError> {
        check::check(self, node)
    }
}

impl Deref for Schema {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        &self.0
    }
}

impl PartialSchema for Schema {
    fn schema() -> RefOr<openapi::Schema> {
        let data = openapi::ObjectBuilder::new()
            .description(Some("For a JSON document: the JSON Schema of the object of its roots."))
            .additional_properties(Some(openapi::schema::AdditionalProperties::FreeForm(true)));
        openapi::Schema::AnyOf(openapi::schema::AnyOfBuilder::new().item(Spec::schema()).item(data).build()).into()
    }
}

impl ToSchema for Schema {
    fn name() -> Cow<'static, str> {
        "EditorSchema".into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<openapi::Schema>)>) {
        Spec::schemas(schemas);
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.data() {
            Some(data) => data.source().serialize(to),
            None => self.0.serialize(to),
        }
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let json = serde_json::Value::deserialize(from)?;
        if JsonSchema::is_meant(&json) {
            let data = Some(JsonSchema::new(json).map_err(de::Error::custom)?);
            return Ok(Self(Arc::new(Spec { data, ..Spec::clone(&Self::stock(Editor::Json)) })));
        }
        let mut spec = Spec::deserialize(json).map_err(de::Error::custom)?;
        described::expand(&mut spec).map_err(de::Error::custom)?;
        spec.validate().map_err(de::Error::custom)?;
        spec.derive();
        Ok(Self(Arc::new(spec)))
    }
}
