//! Remembers the copies that were found in each document's log, so that the next search begins where the last ended.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::Arc;

use bytes::Bytes;
use yfork_yjs::history::{ItemCopy, ReturnedText, copies_in};

use super::recent::Recent;
use crate::common::DocName;
use crate::store::{AuthoredItems, Authorship, StoreError, damaged};

const MAX_BYTES: usize = 16 << 20;

/// It names items, and holds no text and no user, so an erasure need not reach it.
#[derive(Default)]
pub struct LoggedCopies {
    by_document: Recent<Arc<Searched>, MAX_BYTES>,
    hashing: RandomState,
}

/// The start of a log.
#[derive(Default)]
struct Searched {
    length: usize,
    /// Of its updates, which shows whether a log still begins with them.
    hash: u64,
    /// The copies of each edit that made any, with its place in the log.
    edits: Vec<(usize, Vec<ItemCopy>)>,
}

impl LoggedCopies {
    /// Gives the copies in a log the authors of their originals. The authors must have been read together with the log.
    pub fn follow(&self, doc: &DocName, log: &[Bytes], authorship: &mut Authorship) -> Result<(), StoreError> {
        self.follow_start(doc, log, log.len(), authorship)
    }

    /// Who wrote the text that an edit brings back. The authors are as for [`Self::follow`].
    pub fn authors_of(
        &self,
        returned: &ReturnedText,
        doc: &DocName,
        log: &[Bytes],
        mut authorship: Authorship,
    ) -> Result<Vec<AuthoredItems>, StoreError> {
        self.follow_start(doc, log, returned.log_length, &mut authorship)?;
        Ok(authorship.inherited(&returned.copies))
    }

    fn follow_start(
        &self,
        doc: &DocName,
        log: &[Bytes],
        length: usize,
        authorship: &mut Authorship,
    ) -> Result<(), StoreError> {
        // A log's first update copies nothing.
        if length > 1 {
            let searched = self.search(doc, log, length)?;
            let edits = searched.edits.iter().take_while(|(place, _)| *place < length);
            edits.for_each(|(_, copies)| authorship.follow(copies));
        }
        Ok(())
    }

    /// Covers at least `length` updates.
    fn search(&self, doc: &DocName, log: &[Bytes], length: usize) -> Result<Arc<Searched>, StoreError> {
        let hash_of = |updates: &[Bytes]| {
            let mut hasher = self.hashing.build_hasher();
            updates.iter().for_each(|update| update.hash(&mut hasher));
            hasher.finish()
        };
        let is_start =
            |known: &Arc<Searched>| log.get(..known.length).is_some_and(|start| hash_of(start) == known.hash);
        let known = self.by_document.get(doc).filter(is_start).unwrap_or_default();
        if known.length >= length {
            return Ok(known);
        }
        let mut edits = copies_in(&log[..length], known.length).map_err(damaged)?;
        edits.splice(..0, known.edits.iter().cloned());
        let bytes = edits.iter().map(|edit| size_of_val(edit) + size_of_val(&edit.1[..])).sum();
        let searched = Arc::new(Searched { length, hash: hash_of(&log[..length]), edits });
        self.by_document.keep(doc.to_string(), searched.clone(), bytes);
        Ok(searched)
    }
}
