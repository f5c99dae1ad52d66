//! Diffuses heat through a periodic plate that is split over the ranks, and checks it against the closed form.
//!
//! ```sh
//! cargo build --release -p gridstride-mpi --examples
//! mpirun -n 4 target/release/examples/heat_mpi [--small] [--checkpoint FILE]
//! ```

use std::f64::consts::TAU;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use gridstride::io::{self, ReadOptions};
use gridstride::{Array, DType, Device, Error, ErrorKind, Mesh, PadMode, Result, Sharded, s};

/// In cells² for each step. The scheme is stable up to 0.25.
const DIFFUSIVITY: f64 = 0.2;
/// The plate starts as one wave, with these lengths down and across.
const WAVE: [usize; 2] = [64, 32];

#[derive(Parser)]
struct Options {
    /// A plate of 128 × 128 cells, for 40 steps
    #[arg(long)]
    small: bool,
    /// The cells along each side: a multiple of 64
    #[arg(long, default_value_t = 8192, default_value_if("small", "true", "128"))]
    cells: usize,
    #[arg(long, default_value_t = 200, default_value_if("small", "true", "40"))]
    steps: u32,
    /// A safetensors file to save the plate in, and to go on from if it exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The steps from one checkpoint to the next
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    every: u32,
}

/// Some rows of the closed form. The wave keeps its shape, and fades by the same factor in each step.
fn exact(device: &Device, rows: Range<usize>, cells: usize, steps: u32) -> Array {
    let [down, across] = [(rows, WAVE[0]), (0..cells, WAVE[1])].map(|(places, length)| {
        (Array::arange(device, places.start, places.end, 1, DType::I32) % length * (TAU / length as f64)).sin()
    });
    let fading = 1.0 + DIFFUSIVITY * WAVE.iter().map(|&length| 2.0 * (TAU / length as f64).cos() - 2.0).sum::<f64>();
    down.expand_dims(1) * across * fading.powf(steps.into())
}

/// From a piece with one more cell on every side.
#[allow(clippy::reversed_empty_ranges, reason = "in `s![1..-1]`, -1 counts from the end")]
fn diffuse(u: &Array) -> Array {
    let neighbours =
        u.slice(s![..-2, 1..-1]) + u.slice(s![2.., 1..-1]) + u.slice(s![1..-1, ..-2]) + u.slice(s![1..-1, 2..]);
    u.slice(s![1..-1, 1..-1]) * (1.0 - 4.0 * DIFFUSIVITY) + neighbours * DIFFUSIVITY
}

fn resume(mesh: &Mesh, path: &Path) -> Result<(Sharded, u32)> {
    let done = io::Archive::open(path)?.load(mesh.device(), "steps")?.item()?;
    Ok((Sharded::load_named(mesh, path, "plate", 0, &ReadOptions::new())?, done))
}

fn simulate(ranks: &Mesh, options: &Options) -> Result<()> {
    let Options { cells, steps, every, .. } = *options;
    let refuse = |cause: String| Err(Error::new(ErrorKind::Argument, cause));
    if cells == 0 || cells % WAVE[0] != 0 {
        return refuse(format!("the cells must be a multiple of {}, and {cells} is not", WAVE[0]));
    }
    // No part has over 1 GiB, which every GPU outside a browser takes in one buffer.
    let mesh = &ranks.subdivided((4 * cells * cells).div_ceil(ranks.parts() << 30))?;
    let say = |line: String| (mesh.rank() == 0).then(|| println!("{line}"));
    let closed_form =
        |steps| Sharded::from_fn(mesh, [cells, cells], 0, |device, rows| exact(device, rows, cells, steps));
    let (mut u, done) = match options.checkpoint.as_deref().filter(|path| path.exists()) {
        Some(path) => resume(mesh, path)?,
        None => (closed_form(0)?, 0),
    };
    say(format!(
        "from step {done}, on {} ranks in {} parts; the first is on {}",
        mesh.processes(),
        mesh.parts(),
        mesh.device().info()
    ));

    // The first two steps compile kernels, and do not count.
    let (timed_from, mut start) = (done + 2, (Instant::now(), 0));
    for step in done..steps {
        if step == timed_from {
            mesh.device().wait()?;
            start = (Instant::now(), mesh.bytes_sent());
        }
        u = u.stencil([1], PadMode::Wrap, diffuse)?;
        u.eval()?;
        if let Some(path) = options.checkpoint.as_ref().filter(|_| (step + 1) % every == 0 || step + 1 == steps) {
            let done = Sharded::replicate(mesh, &Array::scalar(mesh.device(), step + 1))?;
            Sharded::save_archive(path, [("plate", &u), ("steps", &done)])?;
            say(format!("saved step {}", step + 1));
        }
    }
    mesh.device().wait()?;
    if steps > timed_from {
        let count = steps - timed_from;
        let (time, bytes) = (start.0.elapsed() / count, (mesh.bytes_sent() - start.1) / u64::from(count));
        let rate = (cells * cells) as f64 / time.as_secs_f64() / 1e9;
        say(format!(
            "a step takes {time:.3?}, which is {rate:.2} billion cells a second, and a rank sends {bytes} bytes"
        ));
    }

    let misfit =
        u.zip(&closed_form(steps.max(done))?, |u, exact| (u - exact).abs())?.max(..)?.gather()?.item::<f32>()?;
    if misfit.is_nan() || misfit > 1e-4 {
        return refuse(format!("the check failed: the plate is {misfit:.1e} from the closed form"));
    }
    say(format!("ok: the plate is within {misfit:.3e} of the closed form"));
    Ok(())
}

fn main() -> ExitCode {
    let options = Options::parse();
    gridstride_mpi::run(|mesh| Ok(simulate(mesh, &options)?))
}
