//! Writes every document to a file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use yfork_core::content::Format;
use yfork_core::replica::{Limits, Replica};
use yfork_core::ydoc;
use yrs::{ReadTxn, Transact};

use super::paths::Paths;
use super::{FileKind, Report, note};
use crate::document::replica_of;
use crate::http::documents::{self, Place};
use crate::store::{Existence, ListQuery, Sharing, Store, StoreLocation};

#[derive(Debug, clap::Args)]
pub struct ExportOptions {
    /// Folder to write to; files of the same names are replaced
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    #[command(flatten)]
    store: StoreLocation,

    /// What to write
    #[arg(long, default_value = "yjs", ignore_case = true)]
    format: FileKind,

    /// The Y.XmlFragment that holds the editor's content [default: a document's only one]
    #[arg(long, value_name = "NAME")]
    fragment: Option<String>,
}

pub fn export(options: ExportOptions) -> anyhow::Result<()> {
    let store = options.store.open(Sharing::ReadOnly)?;
    fs::create_dir_all(&options.folder).with_context(|| format!("cannot create {}", options.folder.display()))?;
    let listed = store.list(&ListQuery { limit: i32::MAX as usize, ..ListQuery::default() })?;
    let (mut report, mut paths) = (Report::new("exported", listed.len()), Paths::default());
    for name in listed.iter().map(|listed| &listed.name) {
        let path = options.folder.join(paths.of(name, options.format.extensions()[0]));
        report.count(name, export_one(&*store, name, &path, &options));
    }
    report.finish()
}

/// False if the document was deleted meanwhile.
fn export_one(store: &dyn Store, name: &str, path: &Path, options: &ExportOptions) -> anyhow::Result<bool> {
    let stored = store.document(name)?;
    if stored.existence != Existence::Present {
        return Ok(false);
    }
    let replica = replica_of(&stored.updates, Limits::default())?;
    let content = match options.format.format() {
        Some(format) => convert(&replica, stored.schema.as_deref(), format, name, options)?.into_bytes(),
        None => replica.snapshot(),
    };
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(path, content)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(true)
}

fn convert(
    replica: &Replica,
    schema: Option<&str>,
    format: Format,
    name: &str,
    options: &ExportOptions,
) -> anyhow::Result<String> {
    let fragment = ydoc::locate(replica.doc(), options.fragment.as_deref(), None)?.fragment;
    let mut roots: Vec<String> = replica.doc().transact().root_refs().map(|(root, _)| root.to_owned()).collect();
    let has_content = roots.contains(&fragment);
    roots.retain(|root| *root != fragment);
    roots.sort();
    if !roots.is_empty() {
        let advice = format!("only --format yjs keeps {}", roots.join(", "));
        anyhow::ensure!(has_content, "it holds no editor content; {advice}");
        note(name, advice);
    }
    let schema = schema.map(serde_json::from_str).transpose()?;
    Ok(documents::export(replica, schema, format, &Place { editor: None, fragment: Some(fragment) })?)
}
