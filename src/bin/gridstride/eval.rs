//! `gridstride eval`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use gridstride::formula::{Formula, FormulaError};
use gridstride::{Array, Explanation};
use indicatif::{ProgressBar, ProgressFinish};

use crate::files::{Inputs, Output};
use crate::{DeviceOption, Fallible};

#[derive(Args)]
pub struct Options {
    /// A subset of Python with NumPy's meaning, such as 'sum(x[::2] * 2, axis=0)'
    #[arg(allow_hyphen_values = true)]
    formula: String,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
    /// Give each item of a final tuple apart, instead of stacking them. A file must be an archive, as in out.npz:a,b
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    device: DeviceOption,
    /// Show the kernels that ran, and the scores of their algorithms
    #[arg(long)]
    explain: bool,
    /// Like --explain, with each kernel's source
    #[arg(long)]
    source: bool,
    /// Like --explain, with each kernel's time on the device and its rate
    #[arg(long)]
    profile: bool,
}

pub fn run(options: &Options) -> Fallible<ExitCode> {
    let locate = |error| with_caret(&options.formula, &error);
    let formula = Formula::parse(&options.formula).map_err(locate)?;
    options.output.check_format()?;

    let spinner = ProgressBar::new_spinner().with_message("evaluating").with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    // A warning that cannot be shown is no reason to stop.
    let warn = |message| drop(spinner.suspend(|| writeln!(io::stderr(), "warning: {message}")));
    let device = options.device.open()?;
    let mut rates = Vec::new();
    let inputs = options.inputs.load(&device, &mut rates, warn)?;
    let work = || -> Fallible<Vec<Array>> {
        let results = match options.all {
            true => formula.evaluate_all(&device, inputs),
            false => formula.evaluate(&device, inputs).map(|result| vec![result]),
        };
        // Only a part of the work behind a view may be needed.
        let results: Vec<_> = results.map_err(locate)?.iter().map(Array::contiguous).collect();
        gridstride::eval(&results).map_err(|error| error.message().to_owned())?;
        Ok(results)
    };
    let (results, explanation) = if options.profile { device.profile(work) } else { device.record(work) };
    let results = results?;
    let shown = if options.output.save(&results, &rates, warn)? { &[] } else { &results[..] };
    let texts = shown.iter().map(|result| pollster::block_on(result.to_string_async()));
    let texts = texts.collect::<Result<Vec<_>, _>>().map_err(|error| error.message().to_owned())?;
    drop(spinner);

    let mut out = io::stdout().lock();
    if options.explain || options.source || options.profile {
        explain(&mut out, &explanation, options.source)?;
    }
    for text in texts {
        writeln!(out, "{text}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn explain(out: &mut impl Write, explanation: &Explanation, with_source: bool) -> io::Result<()> {
    writeln!(out, "{}", explanation.to_string().trim_end())?;
    for (number, kernel) in (1..).zip(explanation.kernels()) {
        if let Some(source) = kernel.source().filter(|_| with_source) {
            writeln!(out, "\n// source of kernel {number}\n{}", source.trim_end())?;
        }
    }
    Ok(())
}

/// The message, then the line of `formula` that it is about, with the place marked.
fn with_caret(formula: &str, error: &FormulaError) -> String {
    let span = error.span();
    // An empty span at the start is about the inputs, not the text.
    let Some((before, rest)) = formula.split_at_checked(span.start).filter(|_| span.end > 0) else {
        return error.message().to_owned();
    };
    let before = before.rsplit('\n').next().unwrap_or_default();
    let rest = rest.lines().next().unwrap_or_default();
    let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
    let width = rest.get(..span.len()).unwrap_or(rest).chars().count().max(1);
    format!("{}\n  {before}{rest}\n  {indent}{}", error.message(), "^".repeat(width))
}
