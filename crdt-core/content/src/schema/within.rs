//! What two editors both accept.

use super::Schema;
use super::spec::Spec;

impl Schema {
    /// The types and attributes that both schemas have, under the rules of `ceiling`, which passes whatever this does.
    /// A ceiling for the other editor says nothing about this one.
    pub fn within(&self, ceiling: &Self) -> Self {
        if self == ceiling || self.editor() != ceiling.editor() {
            return self.clone();
        }
        let mut common = ceiling.clone();
        common.change(|spec| {
            spec.narrowed = true;
            spec.nodes.retain(|name, _| self.has(name) || *name == spec.top_node);
            spec.marks.retain(|(name, _)| self.has_mark(name));
            for (name, kind) in &mut spec.nodes {
                let Some(own) = self.node(name) else { continue };
                // An editor writes the ids that a block lacks, whoever else knows of them.
                kind.attrs.retain(|attr, _| own.attrs.contains_key(attr) || (attr == "id" && ceiling.carries_id(name)));
                let allowed = |mark: &&str| ceiling.allows_mark(name, mark) && self.allows_mark(name, mark);
                if own.marks != kind.marks {
                    kind.marks = Some(ceiling.mark_names().filter(allowed).collect::<Vec<_>>().join(" "));
                }
            }
            for (name, kind) in &mut spec.marks {
                let clashes = |other: &&str| ceiling.displaces(name, other) || self.displaces(name, other);
                if self.mark(name).is_some_and(|own| own.excludes != kind.excludes) {
                    kind.excludes = Some(ceiling.mark_names().filter(clashes).collect::<Vec<_>>().join(" "));
                }
            }
            while let Some(name) = unfillable(spec) {
                spec.nodes.remove(&name);
            }
        });
        common
    }
}

/// A type that has lost every type that it could hold, such as a table with no rows.
fn unfillable(spec: &Spec) -> Option<String> {
    let mut holders = spec.nodes.iter().filter(|(name, kind)| **name != spec.top_node && !kind.content.is_empty());
    let found = holders.find(|(_, kind)| kind.content.names().all(|wanted| spec.members(wanted).next().is_none()));
    found.map(|(name, _)| name.clone())
}
