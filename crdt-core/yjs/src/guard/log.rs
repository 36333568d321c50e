//! A document's content, as the updates that made it.

use std::sync::Arc;

use yrs::encoding::write::Write;

use crate::codec::{Reader, only_folded};

/// Keystrokes share a chunk of up to this size, so that each costs little more than its bytes.
const CHUNK_BYTES: usize = 4 << 10;

/// The updates that a replica was loaded from or has given out, oldest first. Cheap to clone, for another thread.
#[derive(Clone, Default)]
pub struct UpdateLog {
    /// Each holds updates with their lengths before them.
    chunks: Vec<Arc<Vec<u8>>>,
    bytes: usize,
}

/// A chunk that holds one update.
struct OnlyUpdate(Arc<Vec<u8>>);

impl AsRef<[u8]> for OnlyUpdate {
    fn as_ref(&self) -> &[u8] {
        Reader::new(&self.0).bytes().unwrap_or_default()
    }
}

impl UpdateLog {
    pub fn updates(&self) -> impl Iterator<Item = &[u8]> {
        self.chunks.iter().flat_map(|chunk| {
            let mut reader = Reader::new(chunk);
            std::iter::from_fn(move || reader.bytes().ok())
        })
    }

    /// The whole document, with no copy made, if the log is one update that needs no folding.
    pub fn as_snapshot(&self) -> Option<impl AsRef<[u8]> + Send + use<>> {
        only_folded(self.updates()).and(self.chunks.first()).cloned().map(OnlyUpdate)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn push(&mut self, update: &[u8]) {
        self.bytes += update.len();
        let needed = update.len() + size_of::<usize>();
        match self.chunks.last_mut().filter(|chunk| chunk.len() + needed <= CHUNK_BYTES) {
            Some(chunk) => Arc::make_mut(chunk).write_buf(update),
            None => {
                let mut chunk = Vec::with_capacity(needed);
                chunk.write_buf(update);
                self.chunks.push(Arc::new(chunk));
            }
        }
    }
}
