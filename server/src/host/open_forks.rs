//! The headers of the forks that are open in this node's documents, so that a request to one reads nothing from the store.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::common::maps::prune_if_full;
use crate::store::ForkHeader;

/// An entry lasts while its fork holds that very header and its document is served, so nothing has to remove it.
#[derive(Default)]
pub struct OpenForks(Mutex<HashMap<String, NotedFork>>);

struct NotedFork {
    header: Weak<ForkHeader>,
    document: Weak<()>,
}

/// A document's task holds this for as long as it serves the document.
#[derive(Default)]
pub struct Serving(Arc<()>);

impl NotedFork {
    fn header(&self) -> Option<Arc<ForkHeader>> {
        self.header.upgrade().filter(|_| self.document.strong_count() > 0)
    }
}

impl OpenForks {
    pub fn note(&self, header: &Arc<ForkHeader>, serving: &Serving) {
        let noted = NotedFork { header: Arc::downgrade(header), document: Arc::downgrade(&serving.0) };
        let mut forks = self.0.lock();
        if let Some(earlier) = forks.get_mut(&header.id) {
            *earlier = noted;
        } else {
            prune_if_full(&mut forks, |fork| fork.header().is_some());
            forks.insert(header.id.clone(), noted);
        }
    }

    /// Only an owner is answered. Another node may have taken the document over, and withdrawn a reviewer's share.
    pub fn of_owner(&self, id: &str, user: &str) -> Option<ForkHeader> {
        let header = self.0.lock().get(id)?.header()?;
        (header.owner == user).then(|| ForkHeader::clone(&header))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::DocName;

    #[test]
    fn only_its_owner_finds_a_fork_and_only_while_it_is_open_and_served() {
        let (forks, serving) = (OpenForks::default(), Serving::default());
        let [closing, staying] = ["closing", "staying"].map(|id| {
            let (doc, owner, reviewers) = (DocName::parse("notes").unwrap(), "alice".into(), Default::default());
            Arc::new(ForkHeader { id: id.into(), doc, owner, agent: None, reviewers, batch: None })
        });
        [&closing, &staying].into_iter().for_each(|header| forks.note(header, &serving));
        let found = |user| ["closing", "staying"].map(|id| forks.of_owner(id, user).is_some());
        assert_eq!([found("alice"), found("bob")], [[true, true], [false, false]]);
        drop(closing);
        assert_eq!(found("alice"), [false, true]);
        drop(serving);
        assert_eq!(found("alice"), [false, false]);
    }
}
