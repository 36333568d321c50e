use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match yfork::cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("yfork: {error:#}");
            ExitCode::FAILURE
        }
    }
}
