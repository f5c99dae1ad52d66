//! `cargo bench --features cli --bench workloads -- [OPTIONS]`, with the options of `gridstride bench`.

mod harness;

use std::process::ExitCode;

use clap::Parser;

/// Times workloads.
#[derive(Parser)]
struct Arguments {
    /// Cargo passes this when it benchmarks, and not when it tests all targets.
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    options: harness::Options,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if !arguments.bench {
        return ExitCode::SUCCESS;
    }
    harness::run(&arguments.options).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
