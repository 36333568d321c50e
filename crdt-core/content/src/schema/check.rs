//! Whether the editor would keep a node as it is.

use super::spec::Spec;
use super::types::AttrTypes;
use crate::{Child, Marks, Node, mark_name, table};
use serde_json::Value;

/// Why an editor would delete or repair some content. The messages name types, never text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    /// The node's type is not in the schema.
    #[error("the editor's schema has no \"{0:.60}\" node")]
    UnknownNode(String),
    /// The mark's type is not in the schema.
    #[error("the editor's schema has no \"{0:.60}\" mark")]
    UnknownMark(String),
    /// The children do not match the node's content expression.
    #[error("\"{parent}\" must hold \"{expected}\", but holds [{found:.200}]")]
    Content {
        /// The node's type.
        parent: String,
        /// Its content expression.
        expected: String,
        /// The types of its first children.
        found: String,
    },
    /// The node does not allow this mark on its text.
    #[error("text in \"{parent}\" cannot have the mark \"{mark}\"")]
    MarkNotAllowed {
        /// The node's type.
        parent: String,
        /// The mark's type.
        mark: String,
    },
    /// Two marks on one run of text exclude each other.
    #[error("the marks \"{0}\" and \"{1}\" exclude each other")]
    ExcludedMarks(String, String),
    /// An attribute has a value of the wrong type, or out of range.
    #[error("the attribute \"{attribute}\" of \"{owner}\" has a value of the wrong type or size")]
    Attribute {
        /// The type of the node or mark.
        owner: String,
        /// The attribute's name.
        attribute: String,
    },
    /// The cells do not form a rectangle.
    #[error("the rows of a table must be equally wide, and its merged cells must not overlap or stick out")]
    RaggedTable,
}

pub(super) fn check(spec: &Spec, node: &Node) -> Result<(), SchemaError> {
    let kind = spec.node(&node.name).filter(|_| node.name != "text");
    let kind = kind.ok_or_else(|| SchemaError::UnknownNode(node.name.clone()))?;
    check_attrs(&node.name, &kind.attrs, node.attrs.iter().filter(|(_, value)| !value.is_null()))?;
    for child in &node.children {
        match child {
            Child::Element(inner) => check(spec, inner)?,
            Child::Text(span) => check_marks(spec, &node.name, &span.marks)?,
        }
    }
    if !spec.allows_children(&node.name, node.child_names()) {
        return Err(SchemaError::Content {
            parent: node.name.clone(),
            expected: kind.content.source().to_owned(),
            found: node.child_names().take(20).collect::<Vec<_>>().join(" "),
        });
    }
    if spec.is_table(&node.name) && !table::is_rectangular(node) {
        return Err(SchemaError::RaggedTable);
    }
    Ok(())
}

fn check_marks(spec: &Spec, parent: &str, marks: &Marks) -> Result<(), SchemaError> {
    // Keys are sorted, so many overlapping marks of one type cost one comparison each.
    let mut earlier: Vec<&str> = Vec::new();
    for (key, value) in marks {
        let name = mark_name(key);
        let mark = spec.mark(key).ok_or_else(|| SchemaError::UnknownMark(name.to_owned()))?;
        if !spec.allows_mark(parent, key) {
            return Err(SchemaError::MarkNotAllowed { parent: parent.to_owned(), mark: name.to_owned() });
        }
        if let Some(other) = earlier.iter().find(|other| spec.excludes(name, other)) {
            return Err(SchemaError::ExcludedMarks((*other).to_owned(), name.to_owned()));
        }
        check_attrs(name, &mark.attrs, value.as_object().into_iter().flatten())?;
        if earlier.last() != Some(&name) {
            earlier.push(name);
        }
    }
    Ok(())
}

fn check_attrs<'a>(
    owner: &str,
    types: &AttrTypes,
    mut attrs: impl Iterator<Item = (&'a String, &'a Value)>,
) -> Result<(), SchemaError> {
    match attrs.find(|(name, value)| types.get(*name).is_some_and(|attr| !attr.fits(owner, name, value))) {
        Some((name, _)) => Err(SchemaError::Attribute { owner: owner.to_owned(), attribute: name.clone() }),
        None => Ok(()),
    }
}
