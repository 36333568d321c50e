//! Writes every document to a file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use yfork_content::{Editor, Format};

use super::paths::Paths;
use super::{FileKind, Report, note, titles};
use crate::common::default_schema::DefaultSchema;
use crate::service::convert::{self, Content, ContentPlace};
use crate::store::{Existence, ListQuery, Sharing, Store, StoreLocation, StoredDocument};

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

    /// The Y.XmlFragment that holds the editor's content [default: a document's title and body]
    #[arg(long, value_name = "NAME")]
    fragment: Option<String>,

    #[command(flatten)]
    schema: DefaultSchema,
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
    titles::write(&options.folder, &listed.into_iter().filter_map(|it| Some((it.name, it.title?))).collect())?;
    report.finish()
}

/// False if the document was deleted meanwhile.
fn export_one(store: &dyn Store, name: &str, path: &Path, options: &ExportOptions) -> anyhow::Result<bool> {
    let stored = store.document(name)?;
    if stored.existence != Existence::Present {
        return Ok(false);
    }
    let content = match options.format.format() {
        Some(format) => as_text(&stored, format, name, options)?.into_bytes(),
        None => convert::export_update(&stored)?,
    };
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(path, content)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(true)
}

fn as_text(stored: &StoredDocument, format: Format, name: &str, options: &ExportOptions) -> anyhow::Result<String> {
    let place = ContentPlace { editor: None, fragment: options.fragment.clone() };
    let content = Content::of(stored, &place, &options.schema)?;
    let is_fitting = content.root.editor != Editor::Json || format == Format::Json;
    anyhow::ensure!(is_fitting, "it holds no editor content, but JSON data; export it with --format json or yjs");
    if !content.other_roots.is_empty() {
        let advice = format!("only --format yjs keeps {}", content.other_roots.join(", "));
        anyhow::ensure!(content.is_written, "it holds no editor content; {advice}");
        note(name, advice);
    }
    Ok(content.write(format))
}
