use std::process::ExitCode;

/// Documents are made of very many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match yfork::cli::Cli::read().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("yfork: {error:#}");
            ExitCode::FAILURE
        }
    }
}
