//! Makes what the binary embeds: the proofreader's word list and, with the `page` feature, the page.
//! It also chooses the linker's options.

mod linker;
mod misspellings;
mod page;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    linker::shrink(&out).expect("OUT_DIR is writable");
    misspellings::write(&out).expect("OUT_DIR is writable");
    if env::var_os("CARGO_FEATURE_PAGE").is_none() {
        return ExitCode::SUCCESS;
    }
    let Err(error) = page::build(&out) else { return ExitCode::SUCCESS };
    eprintln!("Cannot build yfork's bundled page: {error}");
    eprintln!(
        "The page needs Node.js {} or newer and npm on the PATH, and access to an npm registry.",
        page::OLDEST_NODE
    );
    eprintln!("To build the server without the page, pass --no-default-features to cargo.");
    ExitCode::FAILURE
}
