//! A copy of a Yjs type as the bindings of Lexical and Slate keep it. It also describes what a write should leave.

use super::error::LayoutError;
use super::types::{SharedTypes, TypeEntry, TypeKind};
use crate::items::{ItemId, TextRun, attr_changes, with_changes};
use serde_json::Value;
use yfork_content::{Attrs, Marks};

/// The id of whatever is not stored yet. No client has it.
pub const NEW: ItemId = ItemId { client: u64::MAX, clock: 0 };

#[derive(Clone, Debug, PartialEq)]
pub struct StoredType {
    /// [`NEW`] for one that is yet to be written.
    pub id: ItemId,
    pub form: Form,
    pub attrs: Attrs,
    /// The keys that hold a shared type, each with its plain values.
    pub maps: Vec<(String, Attrs)>,
    pub children: Vec<StoredChild>,
}

/// Which Yjs type something is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Text,
    Map,
    Element,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StoredChild {
    /// They start at [`NEW`] if they are yet to be written.
    Letters(TextRun),
    Type(StoredType),
}

impl StoredType {
    pub fn new(form: Form, attrs: Attrs) -> Self {
        Self { id: NEW, form, attrs, maps: Vec::new(), children: Vec::new() }
    }

    /// Copies a type without its content.
    pub fn read_head<S: SharedTypes>(types: &S, id: ItemId, kind: &TypeKind, of: S::Type) -> Result<Self, LayoutError> {
        let form = match kind {
            TypeKind::XmlText => Form::Text,
            TypeKind::Map => Form::Map,
            TypeKind::XmlElement(_) => Form::Element,
            TypeKind::Other => return Err(LayoutError::Embed),
        };
        let mut attrs = types.attrs(of);
        attrs.retain(|_, value| !value.is_null());
        let maps = types.keyed_types(of).into_iter().map(|(key, it)| (key, it.map(|it| types.attrs(it))));
        let mut maps = Vec::from_iter(maps.map(|(key, values)| (key, values.unwrap_or_default())));
        maps.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self { id, form, attrs, maps, children: Vec::new() })
    }

    /// Copies a type with all that is inside it.
    pub fn read<S: SharedTypes>(types: &S, id: ItemId, kind: &TypeKind, of: S::Type) -> Result<Self, LayoutError> {
        let mut stored = Self::read_head(types, id, kind, of)?;
        for entry in if stored.form == Form::Text { types.entries(of) } else { Vec::new() } {
            match entry {
                TypeEntry::Run(run) => stored.push_letters(run.start, &run.text, &run.marks),
                TypeEntry::Type(id, kind, inner) => stored.push(Self::read(types, id, &kind, inner)?),
                TypeEntry::Embed | TypeEntry::Values => return Err(LayoutError::Embed),
            }
        }
        Ok(stored)
    }

    /// This type without its content.
    pub fn head(&self) -> Self {
        Self { attrs: self.attrs.clone(), maps: self.maps.clone(), children: Vec::new(), ..*self }
    }

    /// Its head, with the properties that differ between two others. Those that lifting leaves out stay so.
    pub fn changed(&self, from: &Self, to: &Self) -> Self {
        Self { attrs: with_changes(&self.attrs, &attr_changes(&from.attrs, &to.attrs)), ..self.head() }
    }

    pub fn string(&self, key: &str) -> &str {
        self.attrs.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn push(&mut self, child: Self) {
        self.children.push(StoredChild::Type(child));
    }

    /// Appends letters. Only new ones join the last run: two stored runs with consecutive ids may have a format or a
    /// deleted map between them, and a write has to find each by itself.
    pub fn push_letters(&mut self, start: ItemId, text: &str, marks: &Marks) {
        let continues = |last: &TextRun| start == NEW && last.start == NEW;
        match self.children.last_mut() {
            _ if text.is_empty() => {}
            Some(StoredChild::Letters(last)) if last.marks == *marks && continues(last) => last.text.push_str(text),
            _ => self.children.push(StoredChild::Letters(TextRun { start, text: text.into(), marks: marks.clone() })),
        }
    }

    /// The child types, without the letters between them.
    pub fn types(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter_map(|child| if let StoredChild::Type(inner) = child { Some(inner) } else { None })
    }

    /// Visits this type and every one inside it.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        visitor(self);
        self.types().for_each(|inner| inner.visit(visitor));
    }
}

impl StoredChild {
    /// The id of its first unit.
    pub fn first(&self) -> ItemId {
        match self {
            Self::Letters(run) => run.start,
            Self::Type(inner) => inner.id,
        }
    }

    /// The id of its last unit.
    pub fn last(&self) -> ItemId {
        match self {
            Self::Letters(run) => run.last(),
            Self::Type(inner) => inner.id,
        }
    }

    pub fn units(&self) -> u32 {
        if let Self::Letters(run) = self { run.units() } else { 1 }
    }
}
