//! What two editors both accept.

use super::spec::Spec;

/// The types and attributes that both have, under the rules of `ceiling`.
pub(super) fn intersect(own: &Spec, ceiling: &Spec) -> Spec {
    let mut spec = Spec { narrowed: true, ..ceiling.clone() };
    spec.nodes.retain(|name, _| own.has(name) || name == ceiling.top_node());
    spec.marks.retain(|(name, _)| own.has_mark(name));
    for (name, kind) in &mut spec.nodes {
        let Some(other) = own.node(name) else { continue };
        // An editor writes the ids that a block lacks, whoever else knows of them.
        kind.attrs.retain(|attr, _| other.attrs.contains_key(attr) || (attr == "id" && ceiling.carries_id(name)));
        let allowed = |mark: &&str| ceiling.allows_mark(name, mark) && own.allows_mark(name, mark);
        if other.marks != kind.marks {
            kind.marks = Some(ceiling.mark_names().filter(allowed).collect::<Vec<_>>().join(" "));
        }
    }
    for (name, kind) in &mut spec.marks {
        let clashes = |other: &&str| ceiling.displaces(name, other) || own.displaces(name, other);
        if own.mark(name).is_some_and(|other| other.excludes != kind.excludes) {
            kind.excludes = Some(ceiling.mark_names().filter(clashes).collect::<Vec<_>>().join(" "));
        }
    }
    while let Some(name) = unfillable(&spec) {
        spec.nodes.remove(&name);
    }
    spec
}

/// A type that has lost every type that it could hold, such as a table with no rows.
fn unfillable(spec: &Spec) -> Option<String> {
    let mut holders = spec.nodes.iter().filter(|(name, kind)| **name != spec.top_node && !kind.content.is_empty());
    let found = holders.find(|(_, kind)| kind.content.names().all(|wanted| spec.members(wanted).next().is_none()));
    found.map(|(name, _)| name.clone())
}
