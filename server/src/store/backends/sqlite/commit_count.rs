//! A small file beside the store that counts its commits while a server runs.
//!
//! After a crash SQLite reads its write-ahead log up to the first damaged frame, and drops the rest without a word. A
//! store that then has fewer commits than this file says has lost some. The file is written after each commit's fsync
//! and is not synced itself, so a power cut can only leave it behind.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use bytes::Buf;
use rusqlite::Connection;

use crate::store::error::{StoreError, damaged};
use crate::store::tables::{record, state};

pub struct CommitCount {
    path: PathBuf,
    file: File,
}

impl CommitCount {
    /// None after a clean shutdown, or if the file is damaged.
    fn read(store: &Path) -> Option<i64> {
        let mut counts = Vec::new();
        record::read_all(fs::read(path_beside(store)).ok()?.into(), &mut counts).ok()?;
        counts.pop()?.try_get_i64_le().ok()
    }

    pub fn create(store: &Path) -> io::Result<Self> {
        let path = path_beside(store);
        Ok(Self { file: File::create(&path)?, path })
    }

    /// A failure only leaves the count behind.
    pub fn write(&mut self, commits: i64) {
        let _ = self.file.rewind().and_then(|()| self.file.write_all(&record::write(&commits.to_le_bytes())));
    }

    /// For when the store's own file holds every commit.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// What a crash left beside the store. It must be read before SQLite opens the file.
pub struct CrashTraces {
    commits: Option<i64>,
    pub has_wal: bool,
}

impl CrashTraces {
    pub fn beside(store: &Path) -> Self {
        let has_wal = fs::metadata(store.with_extension("sqlite-wal")).is_ok_and(|wal| wal.len() > 0);
        Self { commits: CommitCount::read(store), has_wal }
    }

    /// Fails if the store lacks commits that it made. Any document may then have lost edits.
    pub fn require_all_commits(&self, db: &Connection) -> Result<(), StoreError> {
        let Some(made) = self.commits else { return Ok(()) };
        let lost = made.saturating_sub(state::commits(db)?);
        if lost > 0 && self.has_wal {
            return Err(damaged(format!("its last {lost} commits are lost, since its write-ahead log is damaged")));
        }
        if lost > 0 {
            // Only a person removes the log or puts an earlier file in place, so this is taken as meant.
            tracing::error!(lost, "the store lacks its last commits: its write-ahead log was removed after a crash");
        }
        Ok(())
    }
}

fn path_beside(store: &Path) -> PathBuf {
    store.with_extension("sqlite-commits")
}
