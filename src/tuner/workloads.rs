//! The work that profiles are judged by, in sizes that suit the device's speed.

use super::stopwatch::Stopwatch;
use crate::error::Result;
use crate::hal::Tuning;
use crate::{Array, Conv2d, DType, Device};

/// The largest workloads grow until they take this long, or fill 64 MiB.
const PRODUCT_SECONDS: f64 = 0.02;
const STREAM_SECONDS: f64 = 0.002;
const MAX_SIDE: usize = 4096;

pub(super) struct Workload {
    pub name: String,
    pub call: Box<dyn Fn() -> Array>,
}

fn input(device: &Device, shape: &[usize]) -> Result<Array> {
    let x = Array::uniform(device, shape, 1, DType::F32);
    x.eval().map(|()| x)
}

impl Workload {
    pub fn of_one(device: &Device, name: &str, shape: &[usize], call: fn(&Array) -> Array) -> Result<Self> {
        let x = input(device, shape)?;
        Ok(Self { name: format!("{name} {shape:?}"), call: Box::new(move || call(&x)) })
    }

    fn of_two(device: &Device, name: &str, shapes: [&[usize]; 2], call: fn(&Array, &Array) -> Array) -> Result<Self> {
        let (a, b) = (input(device, shapes[0])?, input(device, shapes[1])?);
        Ok(Self { name: format!("{name} {:?} {:?}", a.shape(), b.shape()), call: Box::new(move || call(&a, &b)) })
    }

    pub fn product(device: &Device, [rows, inner, columns]: [usize; 3]) -> Result<Self> {
        Self::of_two(device, "matmul", [&[rows, inner], &[inner, columns]], Array::matmul)
    }
}

/// The extent of a square product that keeps the device busy, and its seconds.
pub(super) fn side_of_products(watch: &mut Stopwatch<'_>, tuning: &Tuning) -> Result<(usize, f64)> {
    let mut side = 256;
    loop {
        let seconds = watch.time(tuning, &Workload::product(watch.device, [side; 3])?)?;
        if seconds >= PRODUCT_SECONDS || side == MAX_SIDE {
            return Ok((side, seconds));
        }
        side *= 2;
    }
}

/// The same for the elements of a sum.
pub(super) fn length_of_streams(watch: &mut Stopwatch<'_>, tuning: &Tuning) -> Result<usize> {
    let mut length = 1 << 18;
    while length < MAX_SIDE * MAX_SIDE
        && watch.time(tuning, &Workload::of_one(watch.device, "sum", &[length], |x| x.sum(..))?)? < STREAM_SECONDS
    {
        length *= 4;
    }
    Ok(length)
}

pub(super) fn products(device: &Device, n: usize) -> Result<Vec<Workload>> {
    let (ragged, small, channels) = (n / 4 - 23, (n / 32).max(32), (n / 64).max(16));
    let shapes =
        [[n; 3], [n / 2; 3], [ragged, ragged + 6, ragged + 2], [n / 8; 3], [n / 16, 4 * n, n / 16], [n, n / 16, n]];
    let convolve = |x: &Array, filters: &Array| x.conv2d(filters, Conv2d::new().padding(1));
    let others = [
        Workload::of_two(device, "matmul", [&[n / 16, small, small]; 2], Array::matmul),
        Workload::of_two(device, "conv2d", [&[n / 128, channels, 28, 28], &[channels, channels, 3, 3]], convolve),
    ];
    shapes.into_iter().map(|shape| Workload::product(device, shape)).chain(others).collect()
}

pub(super) fn streams(device: &Device, length: usize) -> Result<Vec<Workload>> {
    let side = length.isqrt();
    let workloads = [
        Workload::of_one(device, "sum", &[length], |x| x.sum(..)),
        Workload::of_one(device, "sum", &[length / 16], |x| x.sum(..)),
        Workload::of_one(device, "sum of columns", &[side, side], |x| x.sum(0)),
        Workload::of_one(device, "sum of rows", &[16, length / 16], |x| x.sum(1)),
        Workload::of_one(device, "cumsum", &[length], |x| x.cumsum(0)),
        Workload::of_one(device, "cumsum of rows", &[128, length / 128], |x| x.cumsum(1)),
        Workload::of_one(device, "sort of rows", &[length / 1024, 64], |x| x.sort(1)),
    ];
    workloads.into_iter().collect()
}
