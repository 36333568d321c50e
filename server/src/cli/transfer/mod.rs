//! Documents from and to other formats, and the commands `import` and `export` that move them as files.

mod export;
mod import;
mod paths;
mod titles;

use std::fmt::Display;
use std::time::{Duration, Instant};

use yfork_content::Format;

pub use self::export::{ExportOptions, export};
pub use self::import::{ImportOptions, import};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// What a document's file holds.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum FileKind {
    /// The whole Yjs state, of any shape
    Yjs,
    Markdown,
    Html,
    /// ProseMirror's JSON
    Json,
    Text,
}

impl FileKind {
    /// The extensions that an import takes. An export writes the first.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Yjs => &["yjs", "ydoc", "bin", "update"],
            Self::Markdown => &["md", "markdown"],
            Self::Html => &["html", "htm"],
            Self::Json => &["json", "ipynb"],
            Self::Text => &["txt"],
        }
    }

    fn of_extension(extension: &str) -> Option<Self> {
        let mut kinds = <Self as clap::ValueEnum>::value_variants().iter().copied();
        kinds.find(|kind| kind.extensions().iter().any(|known| known.eq_ignore_ascii_case(extension)))
    }

    fn format(self) -> Option<Format> {
        match self {
            Self::Yjs => None,
            Self::Markdown => Some(Format::Markdown),
            Self::Html => Some(Format::Html),
            Self::Json => Some(Format::Json),
            Self::Text => Some(Format::Text),
        }
    }
}

/// Counts the documents, and tells of progress and of each trouble on standard error.
struct Report {
    verb: &'static str,
    total: usize,
    done: usize,
    skipped: usize,
    failed: usize,
    shown_at: Instant,
}

impl Report {
    fn new(verb: &'static str, total: usize) -> Self {
        Self { verb, total, done: 0, skipped: 0, failed: 0, shown_at: Instant::now() }
    }

    /// `outcome` is whether the document was moved, or else skipped.
    fn count(&mut self, source: impl Display, outcome: anyhow::Result<bool>) {
        match outcome {
            Ok(true) => self.done += 1,
            Ok(false) => self.skipped += 1,
            Err(error) => {
                self.failed += 1;
                note(source, format!("failed: {error:#}"));
            }
        }
        if self.shown_at.elapsed() >= PROGRESS_EVERY {
            self.shown_at = Instant::now();
            eprintln!("{} of {}", self.done + self.skipped + self.failed, self.total);
        }
    }

    fn finish(self) -> anyhow::Result<()> {
        let Self { verb, done, skipped, failed, .. } = self;
        println!("{done} {verb}, {skipped} skipped, {failed} failed");
        anyhow::ensure!(failed == 0, "not everything was {verb}; the failures are named above");
        Ok(())
    }
}

/// Names come from other people's files and documents, so none may steer the terminal.
fn note(source: impl Display, message: impl Display) {
    eprintln!("{}", format!("{source}: {message}").replace(char::is_control, "?"));
}
