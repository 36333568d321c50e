//! Writes out typos-dict as compressed text. Linked in as it is, its pointers would cost every process 11 MiB.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

/// A line for each misspelling that has only one correction: the word, a space, and the correction.
pub fn write(out: &Path) -> io::Result<()> {
    let lines = typos_dict::WORD.map.entries().filter_map(|(word, corrections)| match corrections {
        [only] => Some(format!("{} {only}\n", word.into_inner().to_lowercase())),
        _ => None,
    });
    let mut lines = Vec::from_iter(lines);
    // In order, they compress to a third.
    lines.sort_unstable();
    let mut file = GzEncoder::new(File::create(out.join("misspellings.txt.gz"))?, Compression::default());
    file.write_all(lines.concat().as_bytes())?;
    file.finish().map(drop)
}
