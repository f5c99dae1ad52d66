//! The spectrogram of a WAV file: its power at each frequency, in overlapping windows. The windows, the transform and
//! the power are one kernel. With no file, it writes a rising whistle to one and reads that.
//!
//! `cargo run --release --features io --example spectrogram [-- FILE.wav | --small]`

mod common;

use std::f64::consts::{PI, TAU};

use common::{check, picture, size};
use gridstride::io::{self, WriteOptions};
use gridstride::{Array, DType, Device, Error, ErrorKind, Result, s, stack};

/// The samples in a window, and between the starts of two.
const WINDOW: usize = 1024;
const HOP: usize = 256;
/// The picture is black this far below the loudest sound.
const DECIBELS: f64 = 90.0;
/// A longer sound has several windows in each column of the picture.
const MAX_COLUMNS: usize = 4096;

const RATE: u32 = 16_000;
/// The whistle's first and last frequency, in hertz.
const WHISTLE: [f64; 2] = [500.0, 7000.0];

/// `[windows, frequencies]`, through Hann windows.
fn spectrogram(sound: &Array) -> Result<Array> {
    let window = (Array::arange(sound.device(), 0, WINDOW, 1, DType::F32) * (PI / WINDOW as f64)).sin().square();
    window.eval()?;
    let windows = sound.sliding_window_view([WINDOW], 0).slice(s![..;HOP as isize, ..]);
    Ok((windows * window).rfft(-1).abs().square())
}

fn write_whistle(device: &Device, path: &str, seconds: f64) -> Result<()> {
    let [first, last] = WHISTLE;
    let times = (0..(seconds * f64::from(RATE)) as u32).map(|sample| f64::from(sample) / f64::from(RATE));
    let turns = times.map(|time| time * (first + 0.5 * (last - first) * time / seconds));
    let samples: Vec<i16> = turns.map(|turns| (20_000.0 * (TAU * turns).sin()) as i16).collect();
    WriteOptions::new().sample_rate(RATE).save(path, &Array::from_slice(device, [samples.len()], &samples))
}

/// The loudest frequency of each window must be the whistle's at the window's middle.
fn check_whistle(power: &Array, samples: usize) -> Result<()> {
    let (device, [first, last]) = (power.device(), WHISTLE);
    let found = Array::rfftfreq(device, WINDOW, 1.0 / f64::from(RATE), DType::F32).take(&power.argmax(-1), 0);
    let middles = Array::arange(device, 0, found.len(), 1, DType::F32) * HOP + WINDOW / 2;
    let error = (found - (first + middles * ((last - first) / samples as f64))).abs().max(..).item::<f32>()?;
    check(
        error < RATE as f32 / WINDOW as f32,
        format!("the loudest frequency is within {error:.1} Hz of the whistle's"),
    )
}

fn main() -> Result<()> {
    let (device, given) = (common::device()?, common::argument());
    let path = given.as_deref().unwrap_or("whistle.wav");
    if given.is_none() {
        write_whistle(&device, path, size(16.0, 2.0))?;
    }
    let (frames, rate) = io::load_audio(&device, path)?;
    let samples = frames.shape()[0];
    if samples < WINDOW {
        return Err(Error::new(ErrorKind::Shape, format!("{path} has {samples} frames, and a window takes {WINDOW}")));
    }
    // Eight-bit sound is unsigned, so its silence is not 0.
    let mono = frames.astype(DType::F32).reshape([samples as isize, -1]).mean(-1);
    let sound = &mono - mono.mean(..);
    sound.eval()?;

    let power = spectrogram(&sound)?;
    let kernels = power.explain()?.kernels().len();
    check(kernels == 1, format!("{} windows up to {} Hz take {kernels} kernel", power.shape()[0], rate / 2))?;
    if given.is_none() {
        check_whistle(&power, samples)?;
    }

    let merged = power.shape()[0].div_ceil(MAX_COLUMNS);
    let columns = power.sliding_window_view([merged], 0).slice(s![..;merged as isize, .., ..]).mean(-1);
    let decibels = 10.0 * (&columns / columns.max(..).maximum(1e-30)).log10();
    let heat = 3.0 * (1.0 + decibels.t().flip(0) / DECIBELS);
    picture("spectrogram.png", &(255.0 * stack([0, 1, 2].map(|colour| (&heat - colour).clip(0, 1)), -1)))
}
