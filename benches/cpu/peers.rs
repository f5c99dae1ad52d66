//! The workloads as one would write them with `ndarray`: as expressions, and as parallel loops into a ready result.

use std::ops::Range;

use gridstride::ndarray::{Array2, ArrayD, ArrayView1, ArrayView2, ArrayViewMut2, Axis, Ix1, Ix2, Zip, arr0, s, stack};
use rayon::prelude::*;

type Tensor = ArrayD<f32>;

pub struct Peer {
    pub plain: fn(&[Tensor]) -> Tensor,
    pub loops: Option<fn(&[Tensor], &mut Tensor)>,
}

/// The rows of one parallel task.
const BAND: usize = 64;

/// `ndarray` has no convolution and no half precision.
pub fn named(workload: &str) -> Option<Peer> {
    let stream = |plain, loops| Peer { plain, loops: Some(loops) };
    let other = |plain| Peer { plain, loops: None };
    Some(match workload {
        "add" => stream(|a| &a[0] + &a[1], |a, out| add(matrix(&a[0]), matrix(&a[1]), out)),
        "chain" => stream(|a| (&a[0] * &a[1] + &a[2]).mapv_into(f32::tanh) * 0.5 + &a[0], chain),
        "bias_relu" => stream(|a| (&a[0] + &a[1]).mapv_into(|x| x.max(0.0)), bias_relu),
        "transposed_add" => stream(|a| &a[0] + &a[1].t(), transposed_add),
        "stepped_add" => stream(
            |a| (&a[0].slice(s![..;2, ..;2]) + &a[1].slice(s![1..;2, 1..;2])).into_dyn(),
            |a, out| add(a[0].slice(s![..;2, ..;2]), a[1].slice(s![1..;2, 1..;2]), out),
        ),
        "reversed_add" => stream(
            |a| (&a[0].slice(s![..;-1, ..;-1]) + &a[1]).into_dyn(),
            |a, out| add(a[0].slice(s![..;-1, ..;-1]), matrix(&a[1]), out),
        ),
        "stencil" => stream(
            |a| {
                let [up, down, left, right, centre] = neighbours(&a[0]);
                ((&up + &down + left + right) * 0.25 - centre).into_dyn()
            },
            stencil,
        ),
        "sum_all" => stream(|a| arr0(a[0].sum()).into_dyn(), |a, out| out.fill(bands(&a[0]).map(|x| x.sum()).sum())),
        "sum_rows" => stream(|a| a[0].sum_axis(Axis(1)), |a, out| each_row(out, |i| matrix(&a[0]).row(i).sum())),
        "sum_columns" => stream(|a| a[0].sum_axis(Axis(0)), sum_columns),
        "row_distance" => stream(|a| (&a[0] - &a[1]).mapv_into(|d| d * d).sum_axis(Axis(1)), row_distance),
        "softmax" => stream(
            |a| {
                let largest = a[0].fold_axis(Axis(1), f32::MIN, |a, &b| a.max(b)).insert_axis(Axis(1));
                let weights = (&a[0] - &largest).mapv_into(f32::exp);
                let totals = weights.sum_axis(Axis(1)).insert_axis(Axis(1));
                weights / totals
            },
            softmax,
        ),
        "matvec" => stream(
            |a| matrix(&a[0]).dot(&vector(&a[1])).into_dyn(),
            |a, out| each_row(out, |i| matrix(&a[0]).row(i).dot(&vector(&a[1]))),
        ),
        "matmul" | "matmul_ragged" => other(|a| matrix(&a[0]).dot(&matrix(&a[1])).into_dyn()),
        "matmul_batched" => other(|a| {
            let product = |k: usize| a[0].slice(s![k, .., ..]).dot(&a[1].slice(s![k, .., ..]));
            let products: Vec<Array2<f32>> = (0..a[0].shape()[0]).map(product).collect();
            stack(Axis(0), &products.iter().map(|product| product.view()).collect::<Vec<_>>())
                .expect("equal shapes")
                .into_dyn()
        }),
        "cumsum_rows" | "cumsum_flat" => other(|a| {
            let mut sums = a[0].clone();
            for row in sums.rows_mut() {
                row.into_iter().fold(0.0, |total, x| {
                    *x += total;
                    *x
                });
            }
            sums
        }),
        "sort" => other(|a| {
            let mut sorted = a[0].clone();
            sorted.as_slice_mut().expect("a dense array").sort_unstable_by(f32::total_cmp);
            sorted
        }),
        "small_steps" => other(|a| matrix(&a[0]).dot(&matrix(&a[1])).mapv_into(f32::tanh).into_dyn()),
        _ => return None,
    })
}

fn matrix(array: &Tensor) -> ArrayView2<'_, f32> {
    array.view().into_dimensionality::<Ix2>().expect("a matrix")
}

fn vector(array: &Tensor) -> ArrayView1<'_, f32> {
    array.view().into_dimensionality::<Ix1>().expect("a vector")
}

fn bands(array: &Tensor) -> impl ParallelIterator<Item = ArrayView2<'_, f32>> {
    let rows = array.shape()[0];
    (0..rows).into_par_iter().step_by(BAND).map(move |top| array.slice(s![top..rows.min(top + BAND), ..]))
}

/// Fills bands of a matrix in parallel, given their rows.
fn each_band(out: &mut Tensor, fill: impl Fn(Range<usize>, ArrayViewMut2<'_, f32>) + Sync) {
    let mut out = out.view_mut().into_dimensionality::<Ix2>().expect("a matrix");
    let bands: Vec<_> = out.axis_chunks_iter_mut(Axis(0), BAND).collect();
    bands.into_par_iter().enumerate().for_each(|(k, band)| fill(k * BAND..k * BAND + band.nrows(), band));
}

fn each_row(out: &mut Tensor, value: impl Fn(usize) -> f32 + Sync) {
    out.as_slice_mut().expect("a dense array").par_iter_mut().enumerate().for_each(|(i, out)| *out = value(i));
}

fn cut<'a>(x: ArrayView2<'a, f32>, rows: &Range<usize>) -> ArrayView2<'a, f32> {
    x.slice_move(s![rows.clone(), ..])
}

fn add(x: ArrayView2<'_, f32>, y: ArrayView2<'_, f32>, out: &mut Tensor) {
    each_band(out, |rows, out| Zip::from(out).and(cut(x, &rows)).and(cut(y, &rows)).for_each(|out, x, y| *out = x + y));
}

fn chain(a: &[Tensor], out: &mut Tensor) {
    each_band(out, |rows, out| {
        let [x, y, z] = [0, 1, 2].map(|k| cut(matrix(&a[k]), &rows));
        Zip::from(out).and(x).and(y).and(z).for_each(|out, x, y, z| *out = (x * y + z).tanh() * 0.5 + x);
    });
}

fn bias_relu(a: &[Tensor], out: &mut Tensor) {
    each_band(out, |rows, out| {
        let zip = Zip::from(out).and(cut(matrix(&a[0]), &rows)).and_broadcast(vector(&a[1]));
        zip.for_each(|out, x, b| *out = (x + b).max(0.0));
    });
}

/// In squares, which stay in the cache.
fn transposed_add(a: &[Tensor], out: &mut Tensor) {
    each_band(out, |rows, mut out| {
        let (x, y) = (cut(matrix(&a[0]), &rows), cut(matrix(&a[1]).reversed_axes(), &rows));
        let inputs = x.axis_chunks_iter(Axis(1), BAND).zip(y.axis_chunks_iter(Axis(1), BAND));
        for (out, (x, y)) in out.axis_chunks_iter_mut(Axis(1), BAND).zip(inputs) {
            Zip::from(out).and(x).and(y).for_each(|out, x, y| *out = x + y);
        }
    });
}

fn neighbours(x: &Tensor) -> [ArrayView2<'_, f32>; 5] {
    let (rows, columns) = (x.shape()[0] - 2, x.shape()[1] - 2);
    [(0, 1), (2, 1), (1, 0), (1, 2), (1, 1)].map(|(top, left)| x.slice(s![top..top + rows, left..left + columns]))
}

fn stencil(a: &[Tensor], out: &mut Tensor) {
    each_band(out, |rows, out| {
        let [up, down, left, right, centre] = neighbours(&a[0]).map(|view| cut(view, &rows));
        let zip = Zip::from(out).and(up).and(down).and(left).and(right).and(centre);
        zip.for_each(|out, up, down, left, right, centre| *out = (up + down + left + right) * 0.25 - centre);
    });
}

fn sum_columns(a: &[Tensor], out: &mut Tensor) {
    out.assign(&bands(&a[0]).map(|x| x.sum_axis(Axis(0))).reduce_with(|a, b| a + b).expect("some rows"));
}

fn row_distance(a: &[Tensor], out: &mut Tensor) {
    let (x, y) = (matrix(&a[0]), matrix(&a[1]));
    each_row(out, |i| Zip::from(x.row(i)).and(y.row(i)).fold(0.0, |total, x, y| total + (x - y) * (x - y)));
}

fn softmax(a: &[Tensor], out: &mut Tensor) {
    each_band(out, |rows, mut out| {
        Zip::from(out.rows_mut()).and(cut(matrix(&a[0]), &rows).rows()).for_each(|mut out, x| {
            let largest = x.fold(f32::MIN, |a, &b| a.max(b));
            Zip::from(&mut out).and(x).for_each(|out, x| *out = (x - largest).exp());
            let scale = out.sum().recip();
            out *= scale;
        });
    });
}
