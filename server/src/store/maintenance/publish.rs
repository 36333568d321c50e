//! Puts a file in place whole, and leaves nothing hidden if the process is killed on the way.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

/// Copies `content` to `path`, where it appears once it is on disk. Only its owner can read it.
pub fn publish(content: &File, path: &Path) -> io::Result<()> {
    let unfinished = with_suffix(path, ".unfinished");
    // An earlier attempt may have been killed.
    let _ = fs::remove_file(&unfinished);
    let written = write(content, &unfinished).and_then(|()| fs::rename(&unfinished, path));
    written.inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
    #[cfg(unix)]
    File::open(folder_of(path))?.sync_all()?;
    Ok(())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn write(content: &File, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if write_without_a_name(content, path).is_ok() {
        return Ok(());
    }
    copy(content, &private_file().create_new(true).open(path)?)
}

/// Most file systems on Linux can name a file after it is written.
#[cfg(target_os = "linux")]
fn write_without_a_name(content: &File, path: &Path) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    use rustix::fs::{AtFlags, CWD, linkat};

    let file = private_file().custom_flags(libc::O_TMPFILE).open(folder_of(path))?;
    copy(content, &file)?;
    Ok(linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

fn copy(mut content: &File, mut file: &File) -> io::Result<()> {
    content.rewind()?;
    io::copy(&mut content, &mut file)?;
    file.sync_all()
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
