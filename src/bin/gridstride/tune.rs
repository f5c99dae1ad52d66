//! `gridstride tune`.

use std::io::{self, Write};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{DeviceOption, Fallible};

pub fn run(device: &DeviceOption) -> Fallible<ExitCode> {
    let device = device.open()?;
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% timing {msg:27}")?;
    let bar = ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear);
    let report = device.tune(|done, subject| {
        if bar.is_hidden() && bar.message() != subject {
            _ = writeln!(io::stderr(), "{:3.0}% timing {subject}", 100.0 * done);
        }
        bar.set_message(subject.to_owned());
        bar.set_position((100.0 * done) as u64);
    })?;
    drop(bar);
    let mut out = io::stdout();
    writeln!(out, "{}\n{report}", device.info())?;
    match report.path() {
        Some(path) => writeln!(out, "The profile is in {}. Delete it to return to the default.", path.display())?,
        None => {
            return Err("the profile was not kept, because GRIDSTRIDE_CACHE is off or there is no home folder".into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
