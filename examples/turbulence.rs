//! Two-dimensional turbulence in a periodic box, by a pseudo-spectral method: derivatives are products in Fourier space,
//! and the flow carries its vorticity along in real space.
//!
//! `cargo run --release --features io --example turbulence [-- --small]`

mod common;

use std::f64::consts::TAU;

use common::{check, picture, repeat, size};
use gridstride::num_complex::Complex64;
use gridstride::{Array, DType, Device, Generator, Result, eval, s, stack};

const PLANE: [isize; 2] = [-2, -1];
/// The random flow starts with eddies of about this wave number.
const EDDIES: f64 = 12.0;

struct Solver {
    /// Times the spectrum of the vorticity, these give those of the velocity's components and the vorticity's slopes.
    derivatives: Array,
    /// The time step, on the waves that the two-thirds rule keeps free of aliases, and 0 on the others.
    step: Array,
    /// What viscosity leaves of each wave after one step.
    fading: Array,
}

/// The wave numbers of a spectrum's columns and rows.
fn wave_numbers(device: &Device, cells: usize) -> (Array, Array) {
    let spacing = 1.0 / cells as f64;
    let down = Array::fftfreq(device, cells, spacing, DType::F32).expand_dims(1);
    (Array::rfftfreq(device, cells, spacing, DType::F32), down)
}

impl Solver {
    fn new(device: &Device, cells: usize, viscosity: f64, time_step: f64) -> Result<Self> {
        let (kx, ky) = wave_numbers(device, cells);
        let squared = kx.square() + ky.square();
        let (stream, ones) = (1.0 / squared.maximum(1), squared.ones_like());
        let derivatives = stack([&ky * &stream, -&kx * &stream, &kx * &ones, &ky * &ones], 0);
        let step = kx.maximum(ky.abs()).less(cells as f64 / 3.0) * time_step;
        let fading = (-viscosity * time_step * squared).exp();
        eval([&derivatives, &step, &fading])?;
        Ok(Self { derivatives, step, fading })
    }

    /// The velocity's components and the vorticity's slopes, in real space.
    fn fields(&self, spectrum: &Array) -> Array {
        (spectrum * Complex64::I * &self.derivatives).irfft(PLANE)
    }

    /// What the flow carries away from each wave in one step.
    fn advection(&self, spectrum: &Array) -> Array {
        let fields = self.fields(spectrum);
        let [u, v, slope_x, slope_y] = [0, 1, 2, 3].map(|field| fields.slice(s![field, .., ..]));
        (u * slope_x + v * slope_y).rfft(PLANE) * &self.step
    }

    /// Heun's method, with viscosity as an exact factor.
    fn advance(&self, spectrum: &mut Array) -> Result<()> {
        let guess = (&*spectrum - self.advection(spectrum)) * &self.fading;
        guess.eval()?;
        *spectrum = 0.5 * (&*spectrum * &self.fading + &guess - self.advection(&guess));
        spectrum.eval()
    }

    /// The mean of the squared speed.
    fn energy(&self, spectrum: &Array) -> Result<f32> {
        self.fields(spectrum).slice(s![..2, .., ..]).square().sum(0).mean(..).item()
    }
}

/// The Taylor-Green vortex keeps its shape and only fades, since its advection is 0. Two waves of different lengths
/// then show that advection is not 0 in general.
fn check_closed_forms(device: &Device, cells: usize) -> Result<()> {
    let (viscosity, time_step, steps) = (0.05, 0.5 / cells as f64, 50);
    let solver = Solver::new(device, cells, viscosity, time_step)?;
    let x = Array::arange(device, 0, cells, 1, DType::F32) * (TAU / cells as f64);
    let y = x.expand_dims(1);
    let vortex = (4 * &x).sin() * (4 * &y).sin();
    let mut spectrum = vortex.rfft(PLANE);
    (0..steps).try_for_each(|_| solver.advance(&mut spectrum))?;
    let exact = vortex * (-32.0 * viscosity * time_step * f64::from(steps)).exp();
    let error = (spectrum.irfft(PLANE) - exact).abs().max(..).item::<f32>()?;
    check(error < 1e-4, format!("the Taylor-Green vortex is within {error:.1e} of the closed form"))?;

    let carried = solver.advection(&(x.sin() + (2 * &y).sin()).rfft(PLANE)).irfft(PLANE) / time_step;
    let error = (carried + 1.5 * x.cos() * (2 * &y).cos()).abs().max(..).item::<f32>()?;
    check(error < 1e-3, format!("the advection of two waves is within {error:.1e} of the closed form"))
}

fn main() -> Result<()> {
    let device = common::device()?;
    let (cells, steps) = size((2048, 8000), (64, 30));
    check_closed_forms(&device, cells)?;

    let solver = Solver::new(&device, cells, 0.2 / cells as f64, 0.5 / cells as f64)?;
    let (kx, ky) = wave_numbers(&device, cells);
    let band = (-(kx.hypot(ky) - EDDIES).square() / 8.0).exp();
    let mut spectrum = Generator::new(&device, 1).normal([cells, cells], DType::F32).rfft(PLANE) * band;
    spectrum /= solver.energy(&spectrum)?.sqrt();
    repeat(&device, "step", steps, |_| solver.advance(&mut spectrum))?;
    let energy = solver.energy(&spectrum)?;
    check((0.5..1.0).contains(&energy), format!("viscosity has left {:.1}% of the energy", 100.0 * energy))?;

    let vorticity = spectrum.irfft(PLANE);
    let turning = (&vorticity / (2 * vorticity.std(..))).tanh();
    let colours = [1.0 + turning.minimum(0), 1.0 - turning.abs(), 1.0 - turning.maximum(0)];
    picture("turbulence.png", &(255.0 * stack(colours, -1)))
}
