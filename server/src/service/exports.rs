//! The latest exports, so that reading an unchanged document again costs only what sending it does.

use std::sync::Arc;

use bytes::Bytes;

use super::recent::Recent;
use crate::common::ids::hex_hash;
use crate::store::Revision;

const MAX_BYTES: usize = 32 << 20;

/// A document in some format.
#[derive(Clone)]
pub struct Export {
    pub body: Bytes,
    /// Made of the body alone, so it is the same on every node, and after a restart.
    pub etag: String,
}

impl Export {
    pub fn new(mut body: Vec<u8>) -> Self {
        let hash = hex_hash(&body, 16);
        body.shrink_to_fit();
        Self { body: body.into(), etag: format!("\"{hash}\"") }
    }
}

/// Each is kept under a key that names its document and all the options of the read.
#[derive(Default)]
pub struct RecentExports(Recent<Arc<(Revision, Export)>, MAX_BYTES>);

impl RecentExports {
    pub fn get(&self, key: &str, revision: &Revision) -> Option<Export> {
        self.0.get(key).filter(|kept| kept.0 == *revision).map(|kept| kept.1.clone())
    }

    /// `revision` must have been read before the document was.
    pub fn keep(&self, key: String, revision: Revision, export: Export) {
        let bytes = export.body.len() + revision.schema.as_ref().map_or(0, String::len);
        self.0.keep(key, Arc::new((revision, export)), bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_recently_used_exports_of_the_same_revision_are_found() {
        let revision = Revision { updated_at: 1, update_count: 1, log_bytes: 1, first_row: 1, schema: None };
        let export = Export { body: vec![0; MAX_BYTES / 5].into(), etag: String::new() };
        let (recent, keys) = (RecentExports::default(), ["a", "b", "c", "d", "e"]);
        for key in keys {
            recent.keep(key.into(), revision.clone(), export.clone());
            recent.get("a", &revision);
        }
        assert_eq!(keys.map(|key| recent.get(key, &revision).is_some()), [true, false, true, true, true]);
        assert!(recent.get("a", &Revision { update_count: 2, ..revision }).is_none());
    }
}
