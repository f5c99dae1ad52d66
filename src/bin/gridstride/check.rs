//! `gridstride check`.

use std::env::consts::{ARCH, OS};
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};

use crate::{DeviceOption, Fallible, case, devices};

/// From `tests/tools/built_in_cases.py`.
const BUILT_IN: &str = include_str!("cases.jsonl");

#[derive(Args)]
pub struct Options {
    /// JSON Lines files of cases; a folder stands for the .jsonl files directly in it [default: the built-in cases]
    #[arg(value_name = "FILE-OR-FOLDER")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
}

struct Line {
    place: String,
    text: String,
}

pub fn run(options: &Options) -> Fallible<ExitCode> {
    let mut lines = Vec::new();
    for path in &options.paths {
        let found = read_cases(path)?;
        if found.is_empty() {
            return Err(format!("{} holds no cases", path.display()).into());
        }
        lines.extend(found);
    }
    let device = options.device.open()?;
    if options.paths.is_empty() {
        lines = numbered("built-in", BUILT_IN).collect();
        // All that a report of a fault needs.
        writeln!(io::stdout(), "gridstride {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION"))?;
        devices::describe(&mut io::stdout(), device.info())?;
    }

    let progress = ProgressBar::new(lines.len() as u64).with_finish(ProgressFinish::AndClear);
    let mut failed = 0;
    for Line { place, text } in progress.wrap_iter(lines.iter()) {
        if let Err(case::Failure { id, reason }) = pollster::block_on(case::judge(text, &device)) {
            failed += 1;
            let name = id.map_or_else(|| place.clone(), |id| format!("{id} ({place})"));
            progress.suspend(|| writeln!(io::stdout(), "{name}: {reason}"))?;
        }
    }
    writeln!(io::stdout(), "{} passed, {failed} failed", lines.len() - failed)?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read_cases(path: &Path) -> Fallible<Vec<Line>> {
    let unreadable = |path: &Path, error| format!("cannot read {}: {error}", path.display());
    let files =
        if path.is_dir() { case_files(path).map_err(|error| unreadable(path, error))? } else { vec![path.into()] };
    let mut lines = Vec::new();
    for file in files {
        let text = fs::read_to_string(&file).map_err(|error| unreadable(&file, error))?;
        lines.extend(numbered(file.display(), &text));
    }
    Ok(lines)
}

fn numbered(source: impl Display, text: &str) -> impl Iterator<Item = Line> {
    let filled = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
    filled.map(move |(number, text)| Line { place: format!("{source}:{number}"), text: text.to_owned() })
}

fn case_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
    files.sort();
    Ok(files)
}
