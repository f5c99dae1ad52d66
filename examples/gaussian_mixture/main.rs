//! A genetic algorithm fits a mixture of Gaussians to samples. Its fitness is a kernel of our own, in OpenCL C and in
//! WGSL, and the population is split across all the chosen devices.
//!
//! `cargo run --release --features cli --example gaussian_mixture -- --device opencl,wgpu`
//!
//! It exits with 1 unless it recovers the means, and unless the kernel agrees with the same formula in array operations.

mod evolution;
mod fitness;
mod mixture;
mod picture;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, value_parser};
use gridstride::{Array, Backend, Device, DeviceFilter, Result, s};

use evolution::Evolution;
use fitness::Fitness;
use mixture::{COMPONENTS, GENES, TRUTH};

/// How far a fitted mean may be from the true one. Those are over 5 apart, and the scales are near 1.
const MEAN_TOLERANCE: f32 = 0.25;
/// How far the kernel's fitness may be from that of the array operations, relative to its size.
const FITNESS_TOLERANCE: f32 = 1e-4;

#[derive(Parser)]
struct Options {
    /// Devices, such as opencl,wgpu:1 [default: all of OpenCL and wgpu]
    #[arg(long, value_delimiter = ',')]
    device: Vec<String>,
    #[arg(long, default_value_t = 8192, value_parser = value_parser!(u32).range(1..))]
    samples: u32,
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u16).range(1..))]
    population: u16,
    #[arg(long, default_value_t = 150)]
    generations: u32,
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// The picture of the fit
    #[arg(long, short, default_value = "gaussian_mixture.png")]
    output: PathBuf,
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let devices = match &options.device[..] {
        [] => Device::find_all(&!DeviceFilter::backend(Backend::Cpu))?,
        names => names.iter().map(|name| Device::open(name)).collect::<Result<_>>()?,
    };
    devices.iter().for_each(|device| println!("device: {}", device.info()));

    // The population is small, so it lives on the host. The work is in its fitness.
    let truth = Array::from_slice(&Device::cpu(), [COMPONENTS, GENES], TRUTH.as_flattened());
    let seed = u64::from(options.seed) << 32;
    let samples = mixture::sample(&truth, options.samples as usize, seed);
    let fitness = Fitness::new(&devices, &samples)?;
    let mut evolution = Evolution::new(&fitness, &samples, options.population.into(), seed + 2)?;

    let mut disagreement = disagreement(&evolution, &samples)?;
    let start = Instant::now();
    for generation in 1..=options.generations {
        evolution.step()?;
        if generation % 25 == 0 {
            println!("generation {generation}: log-likelihood {:.4}", evolution.scores.max(..).item::<f32>()?);
        }
    }
    println!("{} generations took {:.2?}", options.generations, start.elapsed());
    disagreement = disagreement.max(self::disagreement(&evolution, &samples)?);
    println!("the kernel and the array operations differ by {disagreement:.1e}");

    let best = evolution.population.slice(s![..1, .., ..]);
    gridstride::io::save(&options.output, &picture::draw(&samples, &best))?;
    let error = report_means(&truth, &best)?;
    match (error <= MEAN_TOLERANCE, disagreement <= FITNESS_TOLERANCE) {
        (true, true) => Ok(()),
        (false, _) => Err(format!("a mean is off by {error}, past {MEAN_TOLERANCE}").into()),
        (_, false) => Err(format!("the fitness is off by {disagreement}, past {FITNESS_TOLERANCE}").into()),
    }
}

/// The largest relative difference between the kernel's scores and those from array operations. NaN counts as infinite.
fn disagreement(evolution: &Evolution<'_>, samples: &Array) -> Result<f32> {
    let expected = mixture::log_density(&evolution.population, samples).mean(1);
    let worst = ((&evolution.scores - &expected) / &expected).abs().max(..);
    worst.isnan().select(f64::INFINITY, &worst).item()
}

/// Prints each true mean beside the nearest fitted one, and gives the largest such distance.
fn report_means(truth: &Array, best: &Array) -> Result<f32> {
    let (wanted, fitted) = (truth.slice(s![.., 1..3]), best.slice(s![0, .., 1..3]));
    let distances = (wanted.expand_dims(1) - &fitted).norm(-1);
    let nearest = fitted.take(&distances.argmin(1), 0).to_vec::<f32>()?;
    for (wanted, nearest) in wanted.to_vec::<f32>()?.chunks(2).zip(nearest.chunks(2)) {
        println!("mean {wanted:5.2?} was fitted as {nearest:5.2?}");
    }
    distances.min(1).max(..).item()
}
