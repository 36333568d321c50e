//! Reads a whole store to find its damage, and can copy what is intact to another database as it goes.
//!
//! A copy never hides a loss. A document whose log is not whole is damaged in the copy too, with the versions that
//! could restore it, and a fork that lacks a record is left out.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use bytes::Bytes;

use super::error::{StoreError, unless_damaged};
use super::sql::{Sql, params};
use super::tables::appends::Journal;
use super::tables::checked::{CheckedRow, CheckedTable};
use super::tables::documents::DocumentRow;
use super::tables::versions::VersionPlace;
use super::tables::{self, forks, record, state};

/// One thing that is wrong with a store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Damage {
    /// The document that it belongs to, if that is known.
    pub doc: Option<String>,
    pub what: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.doc {
            Some(doc) => write!(formatter, "document {doc:?}: {}", self.what),
            None => write!(formatter, "the store: {}", self.what),
        }
    }
}

/// `copy` must have the present format's tables, and no rows.
pub fn inspect(db: &dyn Sql, copy: Option<&dyn Sql>) -> Result<Vec<Damage>, StoreError> {
    let mut inspection = Inspection::default();
    for table in tables::ALL {
        inspection.read_table(db, table, copy)?;
    }
    inspection.compare_logs();
    if let Some(copy) = copy {
        inspection.finish_copy(db, copy)?;
    }
    db.structural_faults()?.into_iter().for_each(|fault| inspection.report(None, fault));
    Ok(inspection.damage.into_iter().collect())
}

#[derive(Default)]
struct Inspection {
    damage: BTreeSet<Damage>,
    logs: HashMap<String, LogProgress>,
    /// How many intact updates each log that was set aside starts with, by its document and id.
    set_aside: HashMap<(String, String), u64>,
    /// The documents with a damaged or lost row among their forks.
    with_damaged_forks: HashSet<String>,
}

/// What has been read of one document's log.
#[derive(Default)]
struct LogProgress {
    has_intact_row: bool,
    /// How many updates the document's row says that `log` holds.
    expected: Option<u64>,
    /// The intact updates at the start of the log: those in `log`, and those after them in `journal`.
    filed: u64,
    recent: u64,
    has_rows: bool,
    is_broken: bool,
}

impl Inspection {
    fn report(&mut self, doc: Option<&str>, what: impl Into<String>) {
        self.damage.insert(Damage { doc: doc.map(String::from), what: what.into() });
    }

    fn read_table(&mut self, db: &dyn Sql, table: &CheckedTable, copy: Option<&dyn Sql>) -> Result<(), StoreError> {
        let name = table.name;
        let (mut rows, mut rows_by_doc) = (0, HashMap::<String, i64>::new());
        let is_whole = table.each_readable(db, |row| {
            let doc: Option<String> = row.unverified(if name == "documents" { "name" } else { "doc" });
            rows += 1;
            if let Some(doc) = doc.as_ref().filter(|_| table.is_counted) {
                *rows_by_doc.entry(doc.clone()).or_default() += 1;
            }
            if row.is_intact {
                copy.map(|copy| row.copy_to(copy)).transpose()?;
                return self.note(name, row);
            }
            if let (Some(doc), "documents") = (&doc, name) {
                self.logs.entry(doc.clone()).or_default().expected = row.unverified("log_length");
            }
            self.report_row(name, doc, "a row fails its checksum");
            Ok(())
        })?;
        if !is_whole {
            self.report(None, format!("part of the table {name} cannot be read"));
        }
        if name == "journal" && unless_damaged(state::journal_rows(db))? != Some(rows) {
            self.report(None, "recent updates are missing from the journal");
        }
        if table.is_counted && db.counts_rows() {
            let counts = db.all("SELECT doc, total FROM row_counts WHERE name = ?1", params![name]);
            let expected = HashMap::<String, i64>::from_iter(unless_damaged(counts)?.unwrap_or_default());
            for doc in expected.keys().chain(rows_by_doc.keys()) {
                if expected.get(doc) != rows_by_doc.get(doc) {
                    self.report_row(name, Some(doc.clone()), "rows are missing");
                }
            }
        }
        Ok(())
    }

    fn report_row(&mut self, table: &str, doc: Option<String>, fault: &str) {
        // A revocation's `doc` is a pattern, and its loss harms no document.
        self.report(doc.as_deref().filter(|_| table != "revocations"), format!("{fault} in the table {table}"));
        self.with_damaged_forks.extend(doc.filter(|_| matches!(table, "forks" | "fork_records")));
    }

    /// Follows the logs through an intact row.
    fn note(&mut self, table: &str, row: CheckedRow) -> Result<(), StoreError> {
        match table {
            "documents" => {
                let (doc, _, _, length): (_, i64, bool, i64) = row.decode()?;
                let log = self.logs.entry(doc).or_default();
                (log.has_intact_row, log.expected) = (true, length.try_into().ok());
            }
            "log" => {
                let (doc, position, records): (_, i64, _) = row.decode()?;
                let (log, (count, is_whole)) = (self.logs.entry(doc).or_default(), intact_records(records));
                log.is_broken |= position != log.filed as i64;
                log.filed += if log.is_broken { 0 } else { count };
                log.is_broken |= !is_whole;
                log.has_rows = true;
            }
            "journal" => {
                let (doc, _, record): (_, i64, _) = row.decode()?;
                let log = self.logs.entry(doc).or_default();
                log.is_broken |= log.expected != Some(log.filed) || !intact_records(record).1;
                log.recent += u64::from(!log.is_broken);
                log.has_rows = true;
            }
            "version_logs" => {
                let (doc, id, records): (String, _, _) = row.decode()?;
                let (count, is_whole) = intact_records(records);
                if !is_whole {
                    self.report(Some(&doc), "an update that was kept for versions fails its checksum");
                }
                self.set_aside.insert((doc, id), count);
            }
            "versions" => {
                let (doc, id, length, log): VersionPlace = row.decode()?;
                let intact = match log {
                    Some(log) => self.set_aside.get(&(doc.clone(), log)).copied(),
                    None => self.logs.get(&doc).map(|log| log.filed + log.recent),
                };
                if intact.unwrap_or(0) < length {
                    self.report(Some(&doc), format!("the version {id} cannot be read"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn compare_logs(&mut self) {
        let damaged = self.logs.iter().filter(|(_, log)| log.is_broken || log.expected != Some(log.filed));
        let what = "an update fails its checksum or is missing";
        self.damage.extend(damaged.map(|(doc, _)| Damage { doc: Some(doc.clone()), what: what.into() }));
    }

    fn finish_copy(&self, db: &dyn Sql, copy: &dyn Sql) -> Result<(), StoreError> {
        for (doc, log) in self.logs.iter().filter(|(_, log)| log.has_rows && !log.has_intact_row) {
            // If the damaged row still counts the log rightly, only the schema is lost. No log has a length of -1.
            let log_length = if log.expected == Some(log.filed) { log.filed as i64 } else { -1 };
            DocumentRow { log_length, ..DocumentRow::default() }.write(copy, doc)?;
        }
        for doc in &self.with_damaged_forks {
            let intact: HashSet<_> =
                forks::open_forks(db, doc)?.forks.into_iter().map(|(header, _)| header.id).collect();
            let copied = forks::open_forks(copy, doc)?;
            let ids = copied.forks.into_iter().map(|(header, _)| header.id).chain(copied.damaged);
            ids.filter(|id| !intact.contains(id)).try_for_each(|id| forks::erase(copy, doc, &id))?;
        }
        // Not every backend keeps a journal.
        Journal::measure(copy)?.file(copy)
    }
}

/// How many records come before any damage, and whether those are all.
fn intact_records(records: Bytes) -> (u64, bool) {
    let mut updates = Vec::new();
    let is_whole = record::read_all(records, &mut updates).is_ok();
    (updates.len() as u64, is_whole)
}
