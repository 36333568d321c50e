//! Builds the bundled page from `client/`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

pub const OLDEST_NODE: u32 = 20;

/// What decides the packages to install. Paths are relative to the repository.
const MANIFESTS: [&str; 5] =
    ["package.json", "package-lock.json", ".npmrc", "client/package.json", "client/page/package.json"];

const SOURCES: [&str; 6] = [
    "client/src",
    "client/page/src",
    "client/page/styles",
    "client/page/build.mjs",
    "client/page/index.html",
    "client/page/icon.svg",
];

/// Works on a copy in `OUT_DIR`, since a build must leave its sources as they are.
pub fn build(out: &Path) -> io::Result<()> {
    check_node()?;
    let workspace = out.join("workspace");
    for path in MANIFESTS.iter().chain(&SOURCES) {
        println!("cargo::rerun-if-changed=../{path}");
        copy(&Path::new("..").join(path), &workspace.join(path))?;
    }
    install(&workspace)?;
    let page = out.join("page");
    if page.exists() {
        fs::remove_dir_all(&page)?;
    }
    run(Command::new("node").arg("client/page/build.mjs").arg(&page).current_dir(&workspace))?;
    list_files(&page, &out.join("page_files.rs"))
}

/// Writes the array of assets that `api/page.rs` includes. The bundler names the parts that load on demand.
fn list_files(page: &Path, list: &Path) -> io::Result<()> {
    let names = fs::read_dir(page)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<String>>>()?;
    names.retain(|name| !name.ends_with(".gz"));
    names.sort();
    let files = Vec::from_iter(names.iter().map(String::as_str));
    println!("cargo::rustc-env=YFORK_PAGE_VERSION={}", fingerprint(page, &files)?);
    fs::write(list, format!("[{}]", Vec::from_iter(files.iter().map(|name| format!("asset!({name:?})"))).join(", ")))
}

fn check_node() -> io::Result<()> {
    let version = run(Command::new("node").arg("--version"))?;
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    match major {
        Some(major) if major >= OLDEST_NODE => Ok(()),
        _ => Err(io::Error::other(format!("Node.js {} is too old", version.trim()))),
    }
}

/// Installs the page's own packages, unless these manifests have been installed already.
fn install(workspace: &Path) -> io::Result<()> {
    let stamp = workspace.join("node_modules/.manifests");
    let manifests = fingerprint(workspace, &MANIFESTS)?;
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == manifests) {
        return Ok(());
    }
    run(Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
        .args(["ci", "--workspace=client/page", "--omit=dev", "--ignore-scripts"])
        .args(["--prefer-offline", "--no-audit", "--no-fund"])
        .current_dir(workspace))?;
    fs::write(stamp, manifests)
}

/// Runs a command, and gives what it printed.
fn run(command: &mut Command) -> io::Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| io::Error::other(format!("`{name}` could not be run: {error}")))?;
    if !output.status.success() {
        return Err(io::Error::other(format!("`{name}` failed:\n{}", String::from_utf8_lossy(&output.stderr))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        fs::create_dir_all(to.parent().expect("it is inside OUT_DIR"))?;
        let content = fs::read(from).map_err(|error| io::Error::other(format!("{}: {error}", from.display())))?;
        return fs::write(to, content);
    }
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))
    })
}

fn fingerprint(folder: &Path, files: &[&str]) -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    for file in files {
        fs::read(folder.join(file))?.hash(&mut hasher);
    }
    Ok(format!("{:016x}", hasher.finish()))
}
