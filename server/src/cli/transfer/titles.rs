//! The documents' titles. No format has a place for them, so they are in one file beside the documents.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Context;

/// It is hidden, so that an import does not take it for a document.
const FILE: &str = ".titles.json";

/// Each title, by its document's name.
pub type Titles = BTreeMap<String, String>;

pub fn read(folder: &Path) -> anyhow::Result<Titles> {
    let path = folder.join(FILE);
    if !path.is_file() {
        return Ok(Titles::new());
    }
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is not a JSON object of titles by document name", path.display()))
}

/// With no titles it writes nothing, unless an earlier export has left some.
pub fn write(folder: &Path, titles: &Titles) -> anyhow::Result<()> {
    let path = folder.join(FILE);
    if titles.is_empty() && !path.exists() {
        return Ok(());
    }
    fs::write(&path, serde_json::to_string_pretty(titles)? + "\n")
        .with_context(|| format!("cannot write {}", path.display()))
}
