//! How much of a document is in memory: its replica with a yrs document, the replica alone, or neither.

use std::sync::LazyLock;
use std::time::Instant;

use yfork_yjs::guard::{BuiltDoc, Replica};
use yrs::Doc;

const IS_AWAKE: &str = "the host wakes a document before any input that needs its content";

pub struct Residence {
    /// None while the document sleeps.
    replica: Option<Box<Replica>>,
    /// The yrs document is kept at least so long, even if no fork is open.
    doc_needed_until: Option<Instant>,
}

impl Residence {
    pub fn new(replica: Replica) -> Self {
        Self { replica: Some(Box::new(replica)), doc_needed_until: None }
    }

    pub fn asleep() -> Self {
        Self { replica: None, doc_needed_until: None }
    }

    pub fn is_asleep(&self) -> bool {
        self.replica.is_none()
    }

    pub fn replica(&self) -> &Replica {
        self.replica.as_ref().expect(IS_AWAKE)
    }

    pub fn replica_mut(&mut self) -> &mut Replica {
        self.replica.as_mut().expect(IS_AWAKE)
    }

    pub fn has_doc(&self) -> bool {
        self.replica.as_ref().is_some_and(|replica| replica.built_doc().is_some())
    }

    pub fn is_building(&self) -> bool {
        self.replica.as_deref().is_some_and(Replica::is_building)
    }

    /// The yrs document, for the open forks. It is missing only while none is open, and an empty one then stands in.
    pub fn doc(&self) -> &Doc {
        static EMPTY: LazyLock<Doc> = LazyLock::new(Doc::new);
        self.replica.as_deref().and_then(Replica::built_doc).unwrap_or_else(|| &EMPTY)
    }

    /// Builds the yrs document now, unless the host has had that done, and keeps it at least until then.
    pub fn need_doc_until(&mut self, until: Instant) {
        self.replica().doc();
        self.doc_needed_until = self.doc_needed_until.max(Some(until));
    }

    /// Takes the result of a build, and keeps it at least until then.
    pub fn finish_build(&mut self, built: Option<BuiltDoc>, until: Instant) {
        self.replica_mut().finish_build(built);
        self.doc_needed_until = self.doc_needed_until.max(Some(until));
    }

    pub fn doc_needed_until(&self) -> Option<Instant> {
        self.doc_needed_until
    }
}
