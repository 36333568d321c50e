//! Between documents' names and files' paths. A slash is a folder, and what a path cannot hold is percent-encoded.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::FileKind;

/// File systems allow 255 bytes. A longer name goes on inside a folder whose name ends in `CONTINUES`.
const MAX_PART_BYTES: usize = 200;
const CONTINUES: &str = "%/";

/// Gives each name a relative path of its own, even where the file system ignores letter case.
#[derive(Default)]
pub struct Paths {
    taken: HashSet<String>,
}

impl Paths {
    pub fn of(&mut self, name: &str, extension: &str) -> PathBuf {
        let plain = encode(name, false);
        let stem = if self.taken.insert(plain.to_lowercase()) { plain } else { encode(name, true) };
        format!("{stem}.{extension}").into()
    }
}

fn encode(name: &str, everything: bool) -> String {
    let has_folders = !name.split('/').any(str::is_empty);
    let parts: Vec<&str> = if has_folders { name.split('/').collect() } else { vec![name] };
    let mut path = String::new();
    for part in parts {
        // A folder must not take the name of a file, and Windows keeps some names for devices.
        let looks_like_file = part.rsplit_once('.').is_some_and(|(_, end)| FileKind::of_extension(end).is_some());
        let stem = part.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
        let is_device =
            ["con", "prn", "aux", "nul", "com", "lpt"].iter().any(|device| device.eq_ignore_ascii_case(stem));
        let mut start = path.len();
        for (at, c) in part.char_indices() {
            if path.len() - start >= MAX_PART_BYTES {
                path.push_str(CONTINUES);
                start = path.len();
            }
            let at_edge = path.len() == start || at + 1 == part.len();
            let is_unsafe =
                "%/\\:*?\"<>|".contains(c) || (c == '.' && looks_like_file) || (matches!(c, '.' | ' ') && at_edge);
            if everything || is_unsafe || (is_device && at == 0) {
                c.to_string().bytes().for_each(|byte| _ = write!(path, "%{byte:02X}"));
            } else {
                path.push(c);
            }
        }
        path.push('/');
    }
    path.pop();
    path
}

/// The name of the document in the file at this relative path.
pub fn name_of(path: &Path) -> anyhow::Result<String> {
    let stem = path.with_extension("");
    let parts: Option<Vec<&str>> = stem.iter().map(|part| part.to_str()).collect();
    let encoded = parts.ok_or_else(|| anyhow::anyhow!("its path is not UTF-8"))?.join("/").replace(CONTINUES, "");
    let decoded = percent_encoding::percent_decode_str(&encoded).decode_utf8();
    Ok(decoded.map_or_else(|_| encoded.clone(), String::from))
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use super::*;

    #[test]
    fn every_name_has_its_own_path_inside_the_folder_and_comes_back_from_it() {
        let long = ["é".repeat(256), ".".repeat(512), format!("{}..", "a".repeat(200))];
        let odd =
            ["..", "../../etc/passwd", "/etc/passwd", "a/../..", "a//b", "a/", ".git/x", "C:\\x", "a ", "con/nul.txt"];
        let close = ["Notes", "notes", "NOTES", "a", "a.md/b", "a.md", "%41", "100%", "100%/b", "team/v1.2 plan"];
        let (mut paths, mut seen) = (Paths::default(), HashSet::new());
        for name in long.iter().map(String::as_str).chain(odd).chain(close) {
            let path = paths.of(name, "md");
            let is_plain = |part| matches!(part, Component::Normal(part) if part.len() <= 255 && part.as_encoded_bytes()[0] != b'.');
            assert!(path.components().all(is_plain), "{path:?}");
            assert!(path.ancestors().skip(1).all(|folder| folder.extension() != Some("md".as_ref())), "{path:?}");
            assert!(seen.insert(path.to_str().unwrap().to_lowercase()), "{path:?}");
            assert_eq!(name_of(&path).unwrap(), name);
        }
        assert_eq!(Paths::default().of("team/Café v1.2", "md"), Path::new("team/Café v1.2.md"));
    }
}
