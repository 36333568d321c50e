use std::process::ExitCode;

use clap::Parser;

/// Documents are made of very many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match yfork::cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("yfork: {error:#}");
            ExitCode::FAILURE
        }
    }
}
