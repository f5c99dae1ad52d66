//! `cargo bench --features cli --bench workloads -- [OPTIONS]` runs `gridstride bench [OPTIONS]`.

use std::process::{Command, ExitCode};
use std::{env, io};

fn main() -> io::Result<ExitCode> {
    // Cargo passes this flag when it benchmarks, and not when it tests all targets.
    let (flag, options): (Vec<_>, Vec<_>) = env::args_os().skip(1).partition(|argument| argument == "--bench");
    let passed = flag.is_empty()
        || Command::new(env!("CARGO_BIN_EXE_gridstride")).arg("bench").args(options).status()?.success();
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
