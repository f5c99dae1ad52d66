//! `gridstride bench` times workloads through the public API, once their results have passed a check.

mod call;
mod check;
mod flops;
mod inputs;
mod measure;
mod report;
mod setback;
mod workload;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use gridstride::{Device, Inventory};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Fallible;
use inputs::Inputs;
use measure::Job;
use setback::Status;

#[derive(Args)]
pub struct Options {
    /// A JSON list of workloads [default: the built-in list]
    #[arg(long, value_name = "FILE")]
    workloads: Option<PathBuf>,
    /// Only these workloads or classes, separated by commas
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// cpu, opencl or wgpu, optionally with :INDEX or :PART-OF-NAME; may be repeated [default: every backend's best]
    #[arg(long)]
    device: Vec<String>,
    /// Print a line of JSON for each workload and device
    #[arg(long)]
    json: bool,
    /// Show each workload's kernels instead of timing it
    #[arg(long, conflicts_with = "json")]
    explain: bool,
}

pub fn run(options: &Options) -> Fallible<ExitCode> {
    let workloads = workload::select(workload::load(options.workloads.as_deref())?, &options.only)?;
    let devices = open_devices(&options.device)?;
    let progress = ProgressBar::new((workloads.len() * devices.len()) as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}")?)
        .with_finish(ProgressFinish::AndClear);
    let print = |text: String| progress.suspend(|| writeln!(io::stdout(), "{}", text.trim_end()));
    let table = report::Table::new(&workloads);

    let mut inputs = Inputs::new(Device::cpu());
    let mut jobs: Vec<Job> = workloads.iter().map(Job::new).collect();
    let mut failures = 0;
    // By value, so that each device's memory is freed before the next starts: two backends may share a card.
    for device in devices {
        if !options.json {
            print(if options.explain { device.info().to_string() } else { table.heading(device.info()) })?;
        }
        for job in &mut jobs {
            let workload = job.workload;
            progress.set_message(format!("{} on {}", workload.name, device.info().backend()));
            let (text, setback) = if options.explain {
                let outcome = job.explain(&device, &mut inputs);
                (report::explanation(workload, &outcome), outcome.err())
            } else {
                let outcome = job.measure(&device, &mut inputs);
                let json = || report::json_line(workload, device.info(), &outcome);
                (if options.json { json() } else { table.row(workload, &outcome) }, outcome.err())
            };
            failures += usize::from(setback.is_some_and(|setback| setback.status == Status::Failed));
            print(text)?;
            progress.inc(1);
        }
    }
    if failures > 0 { Err(format!("{failures} of the runs failed").into()) } else { Ok(ExitCode::SUCCESS) }
}

fn open_devices(asked: &[String]) -> gridstride::Result<Vec<Device>> {
    let mut names = asked.to_vec();
    if names.is_empty() {
        for backend in Inventory::scan().devices().map(|info| info.backend().to_string()) {
            if !names.contains(&backend) {
                names.push(backend);
            }
        }
    }
    names.iter().map(|name| Device::open(name)).collect()
}
