//! The `gridstride` command.

mod bench;
mod case;
mod check;
mod devices;
mod eval;
mod files;
mod host;
mod tune;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, Parser};
use gridstride::Device;

/// NumPy-style arrays on any GPU.
#[derive(Parser)]
#[command(name = "gridstride", version)]
enum Command {
    /// List every device with its backend, kind, limits and types
    Devices(devices::Options),
    /// Evaluate a formula, and print or save the result
    Eval(eval::Options),
    /// Run case files, or without any a built-in set that proves a device
    Check(check::Options),
    /// Time workloads
    Bench(bench::Options),
    /// Measure how best to share work on a GPU, and keep that for later programs
    Tune(DeviceOption),
}

#[derive(Args)]
struct DeviceOption {
    /// cpu, opencl or wgpu, optionally with :INDEX or :PART-OF-NAME [default: GRIDSTRIDE_DEVICE, else the best]
    #[arg(long)]
    device: Option<String>,
}

impl DeviceOption {
    fn open(&self) -> gridstride::Result<Device> {
        self.device.as_deref().map_or_else(Device::best, Device::open)
    }
}

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Devices(options) => devices::run(&options),
        Command::Eval(options) => eval::run(&options),
        Command::Check(options) => check::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Tune(device) => tune::run(&device),
    };
    outcome.unwrap_or_else(|error| {
        // A reader that has had enough, such as `head`, needs no message.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            let _ = writeln!(io::stderr(), "error: {error}");
        }
        ExitCode::FAILURE
    })
}
