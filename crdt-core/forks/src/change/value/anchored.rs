//! An edit in the form that a fork stores, and how it is found again in today's document.

use super::edits::{Deed, ListGap, ValueEdit};
use super::path::{EntryMark, Hop, PathStep, escape, pointer_to, value_at};
use super::text::TextComparer;
use crate::api::SuggestionKind;
use crate::change::placement::Order;
use crate::change::stale::Stale;
use crate::items::Weight;
use crate::layout::json::{DataList, Datum, HeldAs};

#[derive(Clone, Debug, PartialEq)]
pub struct ValueChange {
    pub path: Vec<PathStep>,
    pub deed: Deed<Beside>,
}

/// A place in an array, by the entries on either side. None is an edge.
#[derive(Clone, Debug, PartialEq)]
pub struct Beside {
    pub left: Option<EntryMark>,
    pub right: Option<EntryMark>,
    pub order: Order,
}

/// Why a change does not fit a state of the document.
pub struct Misfit {
    pub why: Stale,
    /// What it would do there regardless, unless its place is gone or it has nothing left to do.
    pub forced: Option<ValueEdit>,
}

impl From<Stale> for Misfit {
    fn from(why: Stale) -> Self {
        Self { why, forced: None }
    }
}

impl ValueChange {
    /// Anchors an edit of the document `top`.
    pub fn of(ValueEdit { at, deed }: &ValueEdit, top: &Datum) -> Option<Self> {
        let (mut path, mut parent) = (Vec::new(), Some(top));
        for hop in at {
            path.push(match hop {
                Hop::Key(key) => PathStep::Key(key.clone()),
                Hop::Index(index) => PathStep::Entry(EntryMark::of(parent?.as_list()?, *index)?),
            });
            parent = hop.follow(parent?);
        }
        let deed = deed.placed(|ListGap { index, order }| {
            let list = value_at(top, deed.list_path(at))?.as_list()?;
            let (left, right) = (EntryMark::of(list, index.wrapping_sub(1)), EntryMark::of(list, *index));
            Some(Beside { left, right, order: order.clone() })
        })?;
        Some(Self { path, deed })
    }

    /// The root that it is in, and what that is while it is empty. Yjs keeps nothing of a root until it is written.
    pub fn empty_root(&self) -> Option<(&std::sync::Arc<str>, Datum)> {
        let PathStep::Key(name) = self.path.first()? else { return None };
        let root = match (self.path.get(1), &self.deed) {
            (Some(PathStep::Key(_)), _) => Datum::object(HeldAs::Shared(None), Default::default()),
            (None, Deed::Splice { .. }) => Datum::Text("".into(), None),
            _ => Datum::list(HeldAs::Shared(None), Vec::new()),
        };
        Some((name, root))
    }

    /// What it does to the document `top`.
    pub fn plan(&self, top: &Datum, texts: &mut TextComparer) -> Result<ValueEdit, Misfit> {
        let (mut at, mut value) = (Vec::new(), Some(top));
        for step in &self.path {
            let parent = value.ok_or(Stale::ValueGone)?;
            let hop = match step {
                PathStep::Key(key) => parent.as_object().map(|_| Hop::Key(key.clone())),
                PathStep::Entry(mark) => parent.as_list().and_then(|list| mark.find(list)).map(Hop::Index),
            };
            let hop = hop.ok_or(Stale::ValueGone)?;
            value = hop.follow(parent);
            at.push(hop);
        }
        let (deed, why) = match (&self.deed, value) {
            (Deed::Put { to: None, .. }, None) => return Err(Stale::ValueGone.into()),
            (Deed::Put { to, .. }, _) if to.as_ref() == value => return Err(Stale::AlreadyThere.into()),
            (Deed::Put { .. } | Deed::Move { .. }, Some(value)) if value.holds_foreign() => {
                return Err(Stale::ValueChanged.into());
            }
            (Deed::Put { from, to }, _) => (
                Deed::Put { from: value.cloned(), to: to.clone() },
                (from.as_ref() != value).then_some(Stale::ValueChanged),
            ),
            (Deed::Splice { seen, range, insert }, Some(Datum::Text(today, _))) => {
                let (range, is_touched) = texts.follow(seen, today, range);
                if is_touched && today.get(range.clone()) == Some(insert) {
                    return Err(Stale::AlreadyThere.into());
                }
                (
                    Deed::Splice { seen: today.clone(), range, insert: insert.clone() },
                    is_touched.then_some(Stale::Changed),
                )
            }
            (Deed::Splice { .. }, _) => return Err(Stale::ValueGone.into()),
            (placing, _) => {
                let list = value_at(top, placing.list_path(&at)).and_then(Datum::as_list).ok_or(Stale::ValueGone)?;
                if matches!(placing, Deed::Insert { value, .. } if value.id().is_some_and(|id| list.with_id(&id).is_some()))
                {
                    return Err(Stale::AlreadyThere.into());
                }
                let found = placing.place().and_then(|beside| beside.find(list));
                let gap =
                    |to: &Beside| Some(ListGap { index: found.unwrap_or(list.entries.len()), order: to.order.clone() });
                (placing.placed(gap).ok_or(Stale::ValueGone)?, found.is_none().then_some(Stale::AnchorGone))
            }
        };
        match why {
            None => Ok(ValueEdit { at, deed }),
            Some(why) => Err(Misfit { why, forced: Some(ValueEdit { at, deed }) }),
        }
    }

    /// Its path as its writer saw it.
    pub fn pointer(&self) -> String {
        let name = |step: &PathStep| match step {
            PathStep::Key(key) => escape(key),
            PathStep::Entry(mark) => escape(&mark.name()),
        };
        let added = if let Deed::Insert { value, .. } = &self.deed { value.id().or(Some("-".into())) } else { None };
        self.path.iter().map(name).chain(added.as_deref().map(escape)).collect()
    }

    pub fn kind(&self) -> SuggestionKind {
        match self.deed {
            Deed::Insert { .. } | Deed::Put { from: None, .. } => SuggestionKind::Add,
            Deed::Put { to: None, .. } => SuggestionKind::Delete,
            Deed::Move { .. } => SuggestionKind::Move,
            Deed::Put { .. } | Deed::Splice { .. } => SuggestionKind::Update,
        }
    }

    /// What it strikes and what it inserts: a string as it is, and any other value as JSON.
    pub fn texts(&self) -> (String, String) {
        let text = |value: &Datum| value.as_str().map_or_else(|| value.to_json().to_string(), |text| text.to_string());
        match &self.deed {
            Deed::Put { from, to } => {
                (from.as_ref().map(text).unwrap_or_default(), to.as_ref().map(text).unwrap_or_default())
            }
            Deed::Insert { value, .. } => (String::new(), text(value)),
            Deed::Move { .. } => Default::default(),
            Deed::Splice { seen, range, insert } => {
                (seen.get(range.clone()).unwrap_or_default().to_owned(), insert.to_string())
            }
        }
    }

    /// The whole text that its writer saw, which the changes of one operation share.
    pub fn seen_text(&self) -> Option<&std::sync::Arc<str>> {
        if let Deed::Splice { seen, .. } = &self.deed { Some(seen) } else { None }
    }
}

impl Beside {
    fn find(&self, list: &DataList) -> Option<usize> {
        let Some(right) = &self.right else { return Some(list.entries.len()) };
        right.find(list).or_else(|| self.left.as_ref().map_or(Some(0), |left| Some(left.find(list)? + 1)))
    }
}

/// It leaves out the text that was seen.
impl Weight for ValueChange {
    fn weight(&self) -> usize {
        let name = |step: &PathStep| size_of_val(step) + if let PathStep::Key(key) = step { key.len() } else { 0 };
        size_of::<Self>() + self.path.iter().map(name).sum::<usize>() + self.deed.weight()
    }
}

/// Anchors the edits of one operation at `at`, and parts them by the child of a root that they are in, if `at` holds
/// several. Each part has its path.
pub fn group_by_block(at: &[Hop], edits: &[ValueEdit], top: &Datum) -> Vec<(String, Vec<ValueChange>)> {
    let depth = at.len().max(2);
    let is_new_block = |edit: &ValueEdit| edit.at.len() < depth && matches!(edit.deed, Deed::Insert { .. });
    let are_together =
        |a: &ValueEdit, b: &ValueEdit| !is_new_block(a) && a.at.iter().take(depth).eq(b.at.iter().take(depth));
    let parts = edits.chunk_by(are_together).map(|part| {
        let path = match part {
            [only] if only.at.len() <= depth => only.pointer(top),
            _ => pointer_to(top, &part[0].at[..depth.min(part[0].at.len())]),
        };
        (path, part.iter().filter_map(|edit| ValueChange::of(edit, top)).collect())
    });
    parts.collect()
}
