//! Reduces a million colours to 256 with Lloyd's k-means. No array of all the distances is stored.
//!
//! `cargo run --release --features io --example kmeans [-- --small] [RUN.npz]`
//!
//! `tests/tools/compare_kmeans.py RUN.npz` repeats the run with scikit-learn.

mod common;

use common::{check, picture, repeat, size};
use gridstride::{Array, DType, Interpolation, Result, io, s};

const ROUNDS: usize = 20;

/// `[colours, centres]`, which stays an expression inside the reduction that takes it.
fn squared_distances(colours: &Array, centres: &Array) -> Array {
    (colours.expand_dims(1) - centres).square().sum(-1)
}

/// Moves each centre to the mean of the colours that are nearest to it.
fn improved(colours: &Array, centres: &Array) -> Array {
    let nearest = squared_distances(colours, centres).argmin(1);
    let sums = centres.zeros_like().index_add(&nearest, colours, 0);
    let counts = centres.slice(s![.., ..1]).zeros_like().index_add(&nearest, 1, 0);
    counts.greater(0).select(sums / &counts, centres)
}

/// The same round in plain loops.
fn improved_on_host(colours: &[[f32; 3]], centres: &[[f32; 3]]) -> Vec<f32> {
    let mut totals = vec![[0.0_f64; 4]; centres.len()];
    for colour in colours {
        let distances = centres.iter().map(|centre| (0..3).map(|k| (colour[k] - centre[k]).powi(2)).sum::<f32>());
        let (nearest, _) = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        colour.iter().chain(&[1.0]).zip(&mut totals[nearest]).for_each(|(&term, total)| *total += f64::from(term));
    }
    totals.iter().flat_map(|total| [0, 1, 2].map(|k| (total[k] / total[3]) as f32)).collect()
}

fn main() -> Result<()> {
    let device = common::device()?;
    let ([height, width], clusters) = size(([800, 1250], 256), ([80, 125], 64));
    let photo = common::cat(&device)?.astype(DType::F32).resize([height, width], Interpolation::Cubic);
    let colours = photo.reshape([-1, 3]).contiguous();
    let shuffled = Array::uniform(&device, [height * width], 1, DType::F32).argsort(0);
    let start = colours.take(&shuffled.slice(s![..clusters]), 0);
    gridstride::eval([&colours, &start])?;

    let (mut centres, mut previous) = (start.clone(), start.clone());
    repeat(&device, "round", ROUNDS, |_| {
        previous = centres.clone();
        centres = improved(&colours, &previous);
        centres.eval()
    })?;
    let (peak, all_distances) = (device.counters().peak_bytes_in_use, 4 * (height * width * clusters) as u64);
    check(peak < all_distances, format!("the memory peaked at {peak} bytes; all distances take {all_distances}"))?;

    let wanted = improved_on_host(colours.to_vec()?.as_chunks().0, previous.to_vec()?.as_chunks().0);
    let error = (&centres - Array::from_slice(&device, [clusters, 3], &wanted)).abs().max(..).item::<f32>()?;
    // A colour that is as near to two centres may go to either.
    check(error < 0.02, format!("the last round is within {error:.1e} of 255 levels of plain loops"))?;

    if let Some(path) = common::argument() {
        let rounds = Array::from_slice(&device, [], &[ROUNDS as i32]);
        io::save_archive(path, [("colours", &colours), ("start", &start), ("centres", &centres), ("rounds", &rounds)])?;
    }
    let nearest = squared_distances(&colours, &centres).argmin(1);
    picture("kmeans.png", &centres.take(&nearest.reshape([height, width]), 0))
}
