//! Who wrote each item of a document.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_yjs::history::ItemCopy;
use yrs::ID;

/// Who wrote some text. All is null for what was stored before authors were recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Author {
    /// Who delivered it, or whose draft it came from. Null once they have been erased.
    #[schema(value_type = Option<String>)]
    pub user: Option<Arc<str>>,
    #[schema(value_type = Option<String>)]
    pub agent: Option<Arc<str>>,
    #[schema(value_type = Option<String>)]
    pub model: Option<Arc<str>>,
    /// Null unless it came from a draft.
    #[schema(value_type = Option<String>)]
    pub accepted_by: Option<Arc<str>>,
}

/// The first of some consecutive items, how many they are, and who wrote them.
pub type AuthoredItems = (ID, u32, Author);

/// Which of a document's authors are read with its log.
#[derive(Clone, Copy)]
pub enum AuthorsRead {
    None,
    /// It fails if any are damaged.
    All,
    /// For work that damaged authors must not hold up.
    Intact,
}

static NOBODY: Author = Author { user: None, agent: None, model: None, accepted_by: None };

impl Author {
    pub fn person(user: Arc<str>) -> Self {
        Self { user: Some(user), ..Self::default() }
    }

    fn is_from_draft(&self) -> bool {
        self.accepted_by.is_some() || self.agent.is_some() || self.model.is_some()
    }
}

/// Each entry gives the author of a client's items from its clock on, up to that client's next entry. So a client that
/// only ever served one user has one entry, however much they type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Authorship(pub BTreeMap<ID, Author>);

impl Authorship {
    pub fn author_of(&self, item: ID) -> &Author {
        self.0.range(ID::new(item.client, 0)..=item).next_back().map_or(&NOBODY, |(_, author)| author)
    }

    /// Cuts `len` consecutive items where their author changes, and gives the length and the author of each part.
    pub fn parts(&self, first: ID, len: u32) -> Vec<(u32, &Author)> {
        let (mut parts, mut start, mut author) = (Vec::new(), first.clock, self.author_of(first));
        let end = after(first, len);
        for (id, next) in self.0.range(first..end).filter(|(id, _)| **id != first) {
            parts.push((id.clock - start, author));
            (start, author) = (id.clock, next);
        }
        parts.push((end.clock - start, author));
        parts
    }

    /// Gives the copies that one edit made the authors of their originals.
    ///
    /// A review has shown what an accept inserts, so that stays the draft's even where it repeats what it replaces.
    pub fn follow(&mut self, copies: &[ItemCopy]) {
        // Two texts may have changed places, so all the originals are read first.
        self.assign_all(self.inherited(copies));
    }

    /// Follows the copies of each of these edits. No edit may be followed twice, since that would undo a swap.
    pub fn follow_all(&mut self, edits: &[Vec<ItemCopy>]) {
        edits.iter().for_each(|copies| self.follow(copies));
    }

    /// Takes out of authors that were read earlier the users who have been erased from this since.
    pub fn remove_erased<'a>(&self, earlier: impl Iterator<Item = &'a mut Author>) {
        let users: HashSet<_> = self.0.values().flat_map(|it| [&it.user, &it.accepted_by]).flatten().collect();
        for user in earlier.flat_map(|it| [&mut it.user, &mut it.accepted_by]) {
            user.take_if(|user| !users.contains(&*user));
        }
    }

    /// The parts of the copies, each with its original's author.
    pub fn inherited(&self, copies: &[ItemCopy]) -> Vec<AuthoredItems> {
        let mut inherited = Vec::new();
        for copy in copies.iter().filter(|copy| copy.has_moved || !self.author_of(copy.to).is_from_draft()) {
            let mut first = copy.to;
            for (len, author) in self.parts(copy.from, copy.len) {
                inherited.push((first, len, author.clone()));
                first = after(first, len);
            }
        }
        inherited
    }

    pub fn assign_all(&mut self, parts: Vec<AuthoredItems>) {
        parts.into_iter().for_each(|(first, len, author)| self.assign(first, len, author));
    }

    fn assign(&mut self, first: ID, len: u32, author: Author) {
        let end = after(first, len);
        let following = self.author_of(end).clone();
        self.0.extract_if(first..=end, |_, _| true).for_each(drop);
        for (id, author) in [(first, author), (end, following)] {
            if *self.author_of(id) != author {
                self.0.insert(id, author);
            }
        }
    }
}

fn after(first: ID, len: u32) -> ID {
    ID::new(first.client, first.clock.saturating_add(len))
}
