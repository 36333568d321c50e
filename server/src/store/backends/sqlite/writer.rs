//! The one connection that writes: opening the file, committing to it, and rebuilding it when its pages are damaged.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_WAL_AT_CLOSE;
use rusqlite::{Connection, MAIN_DB};

use super::commit_count::{CommitCount, CrashTraces};
use super::connection::{WRITING, in_transaction, keep_statements};
use super::schema;
use super::scratch::Scratch;
use crate::store::database::Store;
use crate::store::error::{StoreError, unavailable};
use crate::store::format;
use crate::store::inspection::{Damage, inspect};
use crate::store::sql::{Sql, params};
use crate::store::tables::appends::Journal;
use crate::store::tables::apply::apply_all;
use crate::store::tables::state;
use crate::store::write::Batch;

/// How long emptying the write-ahead log may keep commits waiting for a reader.
const READER_WAIT: Duration = Duration::from_millis(20);
/// How long any other statement waits for another process.
const BUSY_WAIT: Duration = Duration::from_secs(5);
/// A rebuild stops every write while it lasts, so one that did not help is not repeated at once.
const REBUILD_PAUSE: Duration = Duration::from_secs(60);
/// The journal frees and fills a megabyte all the time, so the file shrinks only once more than this is free: 2 MiB.
const SPARE_PAGES: u32 = 512;
/// It then shrinks in steps, between which edits are saved.
const SHRINK_PAGES: u32 = 256;
const ALL_PAGES: i32 = -1;

pub struct FileWriter {
    pub connection: Connection,
    folder: PathBuf,
    journal: Journal,
    commits: i64,
    commit_count: CommitCount,
    /// As of the last commit.
    free_pages: u32,
    failed_rebuild: Option<Instant>,
    /// Last, so that it outlives the connections.
    _folder_lock: FolderLock,
}

/// The system releases the lock when the process ends, however it ends.
struct FolderLock(File);

impl FolderLock {
    fn take(folder: &Path) -> Result<Self, StoreError> {
        let file = File::create(folder.join("lock")).map_err(unavailable)?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked),
            Err(TryLockError::Error(error)) => Err(unavailable(error)),
        }
    }
}

impl Drop for FolderLock {
    /// Closing is not enough: a child process that is just starting shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl FileWriter {
    /// `on_loss` decides whether to go on when edits of unknown documents are lost.
    pub fn open(
        path: &Path,
        mut on_loss: impl FnMut(StoreError) -> Result<(), StoreError>,
    ) -> Result<Self, StoreError> {
        let folder = path.parent().unwrap_or(path);
        let _folder_lock = FolderLock::take(folder)?;
        let traces = CrashTraces::beside(path);
        let mut connection = Connection::open(path)?;
        // SQLite opens a file that it may not write for reading, and says nothing until the first write.
        if connection.is_readonly(MAIN_DB)? {
            return Err(unavailable(format!("this user may not write to {}", path.display())));
        }
        // A store that is refused stays as it was found.
        connection.set_db_config(KEEP_WAL_AT_CLOSE, traces.has_wal)?;
        if schema::pragma(&connection, "page_count")? == 0 {
            connection.execute_batch(schema::SHRINKABLE)?;
        }
        // FULL makes every commit an fsync. Secure deletion keeps rejected drafts out of free pages.
        // A transaction of up to 16 MiB stays in memory, as SQLite goes over one that has spilled a second time.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216; PRAGMA cache_spill = 4096;",
        )?;
        keep_statements(&connection, 96)?;
        let db = connection.transaction()?;
        let version = schema::version(&db)?;
        if (1..format::VERSION).contains(&version) {
            tracing::info!(from = version, to = format::VERSION, "migrating the store to a new format");
        }
        schema::migrate(&db, version, format::VERSION)?;
        db.commit()?;
        if version >= 2 {
            traces.require_all_commits(&connection).or_else(&mut on_loss)?;
        }
        let journal = Journal::measure(&connection)
            .and_then(|journal| journal.require_rows(state::journal_rows(&connection)?).map(|()| journal))
            .or_else(|error| on_loss(error).map(|()| Journal::default()))?;
        let commits = state::commits(&connection).or_else(|error| on_loss(error).map(|()| 0))?;
        connection.set_db_config(KEEP_WAL_AT_CLOSE, false)?;
        let commit_count = CommitCount::create(path).map_err(unavailable)?;
        Ok(Self {
            connection,
            folder: folder.into(),
            journal,
            commits,
            commit_count,
            free_pages: 0,
            failed_rebuild: None,
            _folder_lock,
        })
    }

    pub fn commit(&mut self, batches: &[&Batch]) -> Result<(), StoreError> {
        let apply = |db: &Connection, journal: &mut Journal| {
            apply_all(db, batches.iter().flat_map(|batch| &batch.writes), journal)
        };
        let mut result = self.transact(apply);
        // SQLite cannot even delete a row on a damaged page.
        if matches!(result, Err(StoreError::Damaged(_)))
            && self.failed_rebuild.is_none_or(|at| at.elapsed() > REBUILD_PAUSE)
        {
            tracing::error!("the store's file is damaged, and is being rebuilt from what is intact");
            result = self.rebuild().and_then(|found| {
                found.iter().for_each(|damage| tracing::error!(%damage, "the rebuild found damage"));
                self.transact(apply)
            });
            self.failed_rebuild = result.is_err().then(Instant::now);
        }
        if matches!(result, Err(StoreError::Refused(_))) {
            // A write that did not fit has filled the disk with a log that nobody needs.
            let _ = self.empty_wal();
        }
        result
    }

    pub fn transact(
        &mut self,
        mut work: impl FnMut(&Connection, &mut Journal) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let (db, mut journal, mut free_pages) = (&self.connection, self.journal, 0);
        let commits = self.commits.saturating_add(1);
        in_transaction(db, WRITING, &mut || {
            work(db, &mut journal)?;
            state::count_commit(db, commits, journal.rows)?;
            free_pages = <dyn Sql>::one(db, "PRAGMA freelist_count", params![])?.unwrap_or(0);
            Ok(())
        })?;
        (self.journal, self.commits, self.free_pages) = (journal, commits, free_pages);
        self.commit_count.write(commits);
        Ok(())
    }

    /// Replaces every table with what is intact of it, in one transaction, and gives the damage that it found.
    pub fn rebuild(&mut self) -> Result<Vec<Damage>, StoreError> {
        let (intact, mut found) = (Scratch::new(&self.folder, format::VERSION)?, Vec::new());
        intact.fill(&mut |copy| inspect(&self.connection, Some(copy)).map(|damage| found = damage))?;
        let commits = self.commits.saturating_add(1);
        state::count_commit(&*intact.connection(), commits, 0)?;
        // This overwrites the pages without reading them.
        if Backup::new(&intact.connection(), &mut self.connection)?.step(ALL_PAGES)? != StepResult::Done {
            return Err(unavailable("another program is writing to the store's file"));
        }
        (self.journal, self.commits, self.free_pages) = (Journal::default(), commits, 0);
        self.commit_count.write(commits);
        self.empty_wal().map(|_| found)
    }

    /// Rewrites a file that an earlier release made, once.
    pub fn make_shrinkable(&mut self) -> Result<(), StoreError> {
        if schema::pragma(&self.connection, "auto_vacuum")? == 0 {
            self.connection.execute_batch(&format!("{}; VACUUM", schema::SHRINKABLE))?;
        }
        Ok(())
    }

    /// Cuts some free pages off the file. Tells whether there are more to cut.
    pub fn shrink(&mut self) -> Result<bool, StoreError> {
        let before = std::mem::take(&mut self.free_pages);
        if before <= SPARE_PAGES {
            return Ok(false);
        }
        // It gives a row for each page, and stops where they are no longer read.
        let cut = format!("PRAGMA incremental_vacuum({SHRINK_PAGES})");
        self.transact(|db, _| db.each(&cut, params![], &mut |_| Ok(())))?;
        if self.free_pages <= SPARE_PAGES {
            // The file itself is cut only now.
            self.empty_wal()?;
        }
        // A file that could not be made shrinkable makes no progress.
        Ok((SPARE_PAGES + 1..before).contains(&self.free_pages))
    }

    /// Moves the write-ahead log into the file and cuts it to nothing. False if a reader still needs it.
    pub fn empty_wal(&mut self) -> Result<bool, StoreError> {
        self.connection.busy_timeout(READER_WAIT)?;
        let is_busy = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
        self.connection.busy_timeout(BUSY_WAIT)?;
        Ok(!is_busy?)
    }

    /// Leaves one file that holds everything, with each update in its own document's rows, and erased text nowhere.
    pub fn close(&mut self) -> Result<(), StoreError> {
        let filed = self.transact(|db, journal| journal.file(db));
        if self.empty_wal()? {
            self.commit_count.remove();
        }
        filed
    }
}
