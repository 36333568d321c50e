//! Writes out typos-dict as text. Linked in as it is, its pointers would cost every process 11 MiB from the start.

use std::path::Path;
use std::{fs, io};

/// A line for each misspelling that has only one correction: the word, a space, and the correction.
pub fn write(out: &Path) -> io::Result<()> {
    let lines = typos_dict::WORD.map.entries().filter_map(|(word, corrections)| match corrections {
        [only] => Some(format!("{} {only}\n", word.into_inner().to_lowercase())),
        _ => None,
    });
    fs::write(out.join("misspellings.txt"), lines.collect::<String>())
}
