//! Counts and measures the cells in a 16-bit picture: median filter, Gaussian filter, rotation, threshold and labels.
//!
//! `cargo run --release --features io --example microscope [-- --small | PICTURE]`
//!
//! Without a grey PNG or TIFF of your own, it simulates one first.

mod common;

use common::{check, size};
use gridstride::io::{self, ReadOptions, WriteOptions};
use gridstride::{Array, DType, Device, Generator, Indexing, Interpolation, PadMode, Result};
use gridstride::{column_stack, index, meshgrid, stack};

const SIGMA: f64 = 1.5;
const DEGREES: f64 = 20.0;
/// The simulated cells lie on a grid of so many by so many, in the middle of the picture.
const CELLS_ACROSS: usize = 4;

/// The row and the column of each pixel, counted from a centre.
fn pixels(device: &Device, shape: &[usize], centre: [f64; 2]) -> [Array; 2] {
    meshgrid([0, 1].map(|axis| Array::arange(device, 0, shape[axis], 1, DType::F32) - centre[axis]), Indexing::Ij)
}

/// Bright discs, with a camera's noise and some hot pixels.
fn simulate(device: &Device, side: usize) -> Array {
    let (mut random, count, unit) = (Generator::new(device, 1), CELLS_ACROSS * CELLS_ACROSS, side as f64 / 100.0);
    let places = Array::linspace(device, 26.0 * unit, 74.0 * unit, CELLS_ACROSS, DType::F32);
    let [down, across] = meshgrid([&places, &places], Indexing::Ij).map(|grid| grid.ravel());
    let radii = (3.0 + 2.5 * random.uniform([count], DType::F32)) * unit;
    let [y, x] = pixels(device, &[side, side], [0.0; 2]).map(|grid| grid.at(index![..., None]));
    let light = 3000.0 + 30000.0 * (radii - (y - down).hypot(x - across)).sigmoid().sum(-1);
    let noisy = light + 1500.0 * random.normal([side, side], DType::F32);
    random.bernoulli([side, side], 0.01).select(u16::MAX, noisy).astype(DType::U16)
}

fn median_filter(image: &Array) -> Array {
    image.pad([(1, 1)], PadMode::Symmetric).sliding_window_view([3, 3], [0, 1]).median([2, 3])
}

fn gaussian_filter(image: &Array) -> Array {
    let radius = (4.0 * SIGMA).round() as usize;
    let offsets = Array::linspace(image.device(), -(radius as f64), radius as f64, 2 * radius + 1, DType::F32);
    let weights = ((offsets / SIGMA).square() * -0.5).softmax(0);
    let padded = image.pad([(radius, radius)], PadMode::Symmetric);
    padded.correlate(&weights.at(index![.., None])).correlate(&weights.at(index![None]))
}

fn rotate(image: &Array) -> Array {
    let (centre, (sin, cos)) =
        ([0, 1].map(|axis| (image.shape()[axis] - 1) as f64 / 2.0), DEGREES.to_radians().sin_cos());
    let [y, x] = pixels(image.device(), image.shape(), centre);
    let sources = [cos * &y + sin * &x + centre[0], cos * x - sin * y + centre[1]];
    image.map_coordinates(sources, Interpolation::Linear, PadMode::Edge)
}

/// Otsu's threshold: the edge of the histogram that sets the means of the two sides furthest apart.
fn threshold(image: &Array) -> Array {
    let (counts, edges) = image.histogram(256, None);
    let shares = &counts / image.len();
    let moments = (&shares * edges.at(index![..-1])).cumsum(0);
    let (below, moment) = (shares.cumsum(0).at(index![..-1]), moments.at(index![..-1]));
    let spread = (moments.at(-1) * &below - moment).square() / (&below * (1.0 - &below));
    edges.at(spread.nanargmax(0) + 1)
}

/// Numbers the connected regions from 1 in the order of their first pixels, and counts them. The rest is 0.
fn label(mask: &Array) -> Result<(Array, usize)> {
    let beyond = mask.len();
    let mut firsts = Array::arange(mask.device(), 0, beyond, 1, DType::I32).reshape(mask.shape());
    loop {
        let wide = mask.select(&firsts, beyond).pad([(1, 1)], beyond);
        let sides = [index![..-2, 1..-1], index![2.., 1..-1], index![1..-1, ..-2], index![1..-1, 2..]];
        let least =
            mask.select(sides.into_iter().fold(firsts.clone(), |least, side| least.minimum(wide.at(side))), &firsts);
        // Asking that pixel for its own first halves the distance that is left.
        let next = firsts.ravel().at(least);
        if next.equal(&firsts).all(..).item()? {
            break;
        }
        firsts = next;
    }
    let starts =
        (firsts.ravel().equal(Array::arange(mask.device(), 0, beyond, 1, DType::I32)) & mask.ravel()).flatnonzero()?;
    Ok((mask.select(starts.searchsorted_right(firsts), 0), starts.len()))
}

fn main() -> Result<()> {
    let device = common::device()?;
    let path = match common::argument() {
        Some(path) => path,
        None => io::save("specimen.png", &simulate(&device, size(2048, 160))).map(|()| "specimen.png".into())?,
    };
    let image = ReadOptions::new().stored_type(true).load(&device, &path)?;
    check(image.ndim() == 2, format!("{path} is a grey picture of {} {:?}", image.dtype(), image.shape()))?;

    let despeckled = median_filter(&image);
    let smooth = gaussian_filter(&despeckled);
    let turned = rotate(&smooth);
    let (labels, count) = label(&turned.greater(threshold(&turned)))?;

    let total = |values: Array| values.segment_sum(&labels - 1, count);
    let (area, [y, x]) = (total(turned.ones_like()), pixels(&device, image.shape(), [0.0; 2]));
    let table = column_stack([area.clone(), total(turned.clone()) / &area, total(y) / &area, total(x) / &area]);

    WriteOptions::new().header(["area", "brightness", "row", "column"]).save("cells.csv", &table)?;
    io::save("labels.png", &labels.astype(DType::U16))?;
    io::save("stages.tif", &stack([despeckled, smooth, turned], 0))?;
    println!("wrote cells.csv, labels.png and stages.tif");
    check(common::argument().is_some() || count == CELLS_ACROSS * CELLS_ACROSS, format!("there are {count} cells"))
}
