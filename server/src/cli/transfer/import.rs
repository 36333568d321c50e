//! Makes documents of files, or of the rows of a Hocuspocus database. It never changes a document that has content.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use rusqlite::{Connection, OpenFlags};
use tokio::runtime::{self, Runtime};
use yfork_content::{Editor, Format, Schema};
use yfork_yjs::guard::{UpdateLimits, Verdict};

use super::titles::{self, Titles};
use super::{FileKind, Report, note, paths};
use crate::common::default_schema::DefaultSchema;
use crate::common::title::checked_title;
use crate::common::units::parse_size;
use crate::common::{ApiError, DocName};
use crate::document::replica_of;
use crate::service::convert::{self, ContentPlace, ImportTarget, ImportedUpdate};
use crate::store::{Existence, Sharing, Storage, Store, StoreLocation, StoredDocument, Write};

/// Documents are committed in groups of up to this many bytes, each counted as at least `MIN_WEIGHT`.
const COMMIT_BYTES: usize = 4 << 20;
const MIN_WEIGHT: usize = 16 << 10;

#[derive(Debug, clap::Args)]
pub struct ImportOptions {
    /// A folder of Yjs updates, Markdown, HTML, ProseMirror JSON or text; one such file; or a Hocuspocus SQLite file
    #[arg(value_name = "PATH")]
    source: PathBuf,

    #[command(flatten)]
    store: StoreLocation,

    /// The editor to convert for: tiptap, blocknote, lexical, slate, text or json [default: tiptap]
    #[arg(long, value_name = "EDITOR", value_parser = parse_editor)]
    editor: Option<Editor>,

    /// Tiptap's extensions beside StarterKit; content that needs another is simplified [default: as --schema says, or none]
    #[arg(long, value_name = "LIST|none")]
    extensions: Option<String>,

    #[command(flatten)]
    schema: DefaultSchema,

    /// The Y.XmlFragment that the editor binds to [default: "default" for Tiptap, "prosemirror" for BlockNote]
    #[arg(long, value_name = "NAME")]
    fragment: Option<String>,

    /// Text to put before each document's name, such as team-a/
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefix: String,

    /// Largest document, as an encoded Yjs state
    #[arg(long, env = "YFORK_MAX_DOCUMENT_SIZE", value_name = "SIZE", default_value = "64MiB", value_parser = parse_size)]
    max_document_size: usize,
}

pub fn import(options: ImportOptions) -> anyhow::Result<()> {
    let source = &options.source;
    let unreadable = || format!("cannot read {}", source.display());
    let is_database = !source.is_dir() && is_sqlite(source).with_context(unreadable)?;
    let store = options.store.open(Sharing::Alone)?;
    let mut importer = Importer {
        store: &*store,
        storage: Storage::start(store.clone())?,
        runtime: runtime::Builder::new_current_thread().build()?,
        place: ContentPlace { editor: options.editor, fragment: options.fragment.clone() },
        limits: UpdateLimits { max_document_bytes: options.max_document_size, ..UpdateLimits::default() },
        extensions: options.extensions.as_deref(),
        schema: &options.schema,
        prefix: &options.prefix,
        report: Report::new("imported", 0),
        titles: Titles::new(),
        names: HashSet::new(),
        writes: Vec::new(),
        weight: 0,
    };
    if is_database {
        importer.hocuspocus(source)?;
    } else {
        importer.files(source)?;
    }
    importer.commit()?;
    importer.runtime.block_on(importer.storage.close())?;
    importer.report.finish()
}

struct Importer<'a> {
    store: &'a dyn Store,
    storage: Storage,
    runtime: Runtime,
    place: ContentPlace,
    limits: UpdateLimits,
    extensions: Option<&'a str>,
    schema: &'a DefaultSchema,
    prefix: &'a str,
    report: Report,
    titles: Titles,
    names: HashSet<DocName>,
    writes: Vec<Write>,
    weight: usize,
}

impl Importer<'_> {
    fn files(&mut self, source: &Path) -> anyhow::Result<()> {
        let root = if source.is_dir() { source } else { source.parent().unwrap_or(source) };
        self.titles = titles::read(root)?;
        let is_hidden =
            |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let walk =
            walkdir::WalkDir::new(source).sort_by_file_name().into_iter().filter_entry(|entry| !is_hidden(entry));
        let entries: Vec<_> =
            walk.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir())).collect();
        self.report.total = entries.len();
        for entry in entries {
            match entry {
                Ok(entry) => {
                    let outcome = self.file(&entry, root);
                    self.count(entry.path().display(), outcome)?;
                }
                Err(error) => self.count(source.display(), Err(error.into()))?,
            }
        }
        Ok(())
    }

    fn file(&mut self, entry: &walkdir::DirEntry, root: &Path) -> anyhow::Result<bool> {
        let path = entry.path();
        let kind = path.extension().and_then(|extension| FileKind::of_extension(extension.to_str()?));
        let mut name = path.strip_prefix(root)?.to_owned();
        // Any file can be plain text. A source file keeps its extension in its name, as `main.c` and `main.h` must.
        let kind = kind.or_else(|| {
            name.add_extension("txt");
            (self.place.editor == Some(Editor::Text)).then_some(FileKind::Text)
        });
        // A link could lead out of the folder.
        let Some(kind) = kind.filter(|_| entry.file_type().is_file() || entry.depth() == 0) else {
            note(
                path.display(),
                "skipped: not a plain file that ends in .yjs, .md, .html, .json or .txt; --editor text takes any plain file",
            );
            return Ok(false);
        };
        let limit = self.limits.max_document_bytes;
        ensure!(
            fs::metadata(path)?.len() <= limit as u64,
            "it is over the limit of {limit} bytes (--max-document-size)"
        );
        self.document(&paths::name_of(&name)?, kind, fs::read(path)?.into())
    }

    fn hocuspocus(&mut self, file: &Path) -> anyhow::Result<()> {
        let foreign = || format!("{} is not a database of Hocuspocus's SQLite extension", file.display());
        let db = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).with_context(foreign)?;
        let select = db
            .prepare("SELECT CAST(name AS TEXT), CAST(data AS BLOB), (SELECT count(*) FROM documents) FROM documents");
        let mut select = select.with_context(foreign)?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            self.report.total = row.get::<_, u32>(2)? as usize;
            let name = String::from_utf8_lossy(row.get_ref(0)?.as_bytes().unwrap_or_default());
            let outcome = row
                .get::<_, Vec<u8>>(1)
                .map_err(Into::into)
                .and_then(|data| self.document(&name, FileKind::Yjs, data.into()));
            self.count(&name, outcome)?;
        }
        Ok(())
    }

    /// Queues a new document. False if an earlier run made it.
    fn document(&mut self, name: &str, kind: FileKind, content: Bytes) -> anyhow::Result<bool> {
        let doc = DocName::parse(&format!("{}{name}", self.prefix))?;
        ensure!(self.names.insert(doc.clone()), "another file is also the document \"{doc}\"");
        let stored = self.store.document(&doc)?;
        if stored.existence == Existence::Deleted {
            note(&doc, "skipped: it was deleted here");
            return Ok(false);
        }
        let title = checked_title(self.titles.remove(name))?.filter(|_| stored.title.is_none());
        let (update, schema) = match kind.format() {
            None => (content, None),
            Some(_) if !stored.updates.is_empty() => return Ok(false),
            Some(format) => self.convert(&doc, &stored, &content, format)?,
        };
        let (verdict, news) = replica_of(&stored.updates, self.limits)?.apply_one(&update, |_, _| {});
        match verdict {
            Verdict::Refused(refusal) => return Err(ApiError::from(refusal).into()),
            _ if stored.existence == Existence::Present && news.is_none() => return Ok(false),
            _ if !stored.updates.is_empty() => {
                bail!("\"{doc}\" exists with other content; delete it, or post this as an update")
            }
            Verdict::Held if news.is_none() => bail!("it is not a whole document: it builds on changes that it lacks"),
            Verdict::Held => {
                note(&doc, "dropped changes that build on others that it lacks, as a Yjs client hides them")
            }
            Verdict::Applied => {}
        }
        self.weight += update.len().max(MIN_WEIGHT);
        let is_new = stored.existence == Existence::Missing;
        self.writes.extend(is_new.then(|| Write::Create { doc: doc.clone(), retired: Vec::new() }));
        self.writes.extend(title.map(|title| Write::Title { doc: doc.clone(), title: Some(title) }));
        let schema = schema.as_ref().map(serde_json::to_string).transpose()?;
        self.writes.extend(schema.map(|schema| Write::Schema { doc: doc.clone(), schema }));
        self.writes.extend(news.map(|update| Write::Append {
            doc,
            update: update.into(),
            editors: Default::default(),
        }));
        Ok(true)
    }

    /// Gives the update, and any schema that the document should keep.
    fn convert(
        &self,
        doc: &DocName,
        stored: &StoredDocument,
        source: &[u8],
        format: Format,
    ) -> anyhow::Result<(Bytes, Option<Schema>)> {
        let stored = convert::stored_schema(stored)?;
        let target = ImportTarget {
            place: &self.place,
            extensions: self.extensions,
            stored: stored.as_ref(),
            default: self.schema,
        };
        let ImportedUpdate { update, dropped, needs, note: schema } =
            convert::import(source.into(), format, target).map_err(|error| self.with_tip(error, format))?;
        dropped.iter().for_each(|dropped| note(doc, format!("dropped {} × {}", dropped.count, dropped.what)));
        if !needs.is_empty() && self.extensions.is_none() && stored.is_none() && self.schema.for_editor(None).is_none()
        {
            note(
                doc,
                format!("an editor without extensions for {} will delete those; see --extensions", needs.join(", ")),
            );
        }
        Ok((update, schema))
    }

    fn with_tip(&self, error: ApiError, format: Format) -> ApiError {
        let may_be_data = format == Format::Json && self.place.editor.is_none() && error.code == "invalid_content";
        let tip = if may_be_data { "; for JSON that is an app's own data, give --editor json" } else { "" };
        ApiError { message: format!("{error}{tip}"), ..error }
    }

    fn count(&mut self, source: impl std::fmt::Display, outcome: anyhow::Result<bool>) -> anyhow::Result<()> {
        self.report.count(source, outcome);
        if self.weight >= COMMIT_BYTES { self.commit() } else { Ok(()) }
    }

    fn commit(&mut self) -> anyhow::Result<()> {
        self.weight = 0;
        let committed = self.runtime.block_on(self.storage.commit(std::mem::take(&mut self.writes)));
        committed.context("the import stopped; run it again to go on")
    }
}

fn is_sqlite(file: &Path) -> std::io::Result<bool> {
    let mut header = Vec::new();
    File::open(file)?.take(16).read_to_end(&mut header)?;
    Ok(header == b"SQLite format 3\0")
}

fn parse_editor(text: &str) -> Result<Editor, String> {
    serde_json::from_value(text.to_ascii_lowercase().into()).map_err(|_| format!("the editor is {}", Editor::CHOICES))
}
