//! Times the CPU's factorizations beside direct calls of `faer`, in `f32` and on the same threads.
//!
//! `cargo bench --bench factors`

use std::hint::black_box;
use std::time::Instant;

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use gridstride::{Array, DType, Device, Result, eval};

const TARGET: f64 = 1.2;

/// The two take turns, and each one's least time counts.
fn compare(name: &str, ours: impl Fn() -> Result<()>, theirs: impl Fn()) -> Result<()> {
    let mut least = [f64::INFINITY; 2];
    for _ in 0..5 {
        let start = Instant::now();
        ours()?;
        let middle = Instant::now();
        theirs();
        least = [least[0].min((middle - start).as_secs_f64()), least[1].min(middle.elapsed().as_secs_f64())];
    }
    let (ratio, [ours, theirs]) = (least[0] / least[1], least.map(|seconds| seconds * 1e3));
    println!("| {name} | {ours:.1} | {theirs:.1} | {ratio:.2} {} {TARGET} |", if ratio <= TARGET { '≤' } else { '>' });
    Ok(())
}

fn copy(x: &Array) -> Result<Mat<f32>> {
    Ok(MatRef::from_row_major_slice(&x.to_vec::<f32>()?, x.shape()[0], x.shape()[1]).to_owned())
}

fn main() -> Result<()> {
    let device = Device::cpu();
    let random = |shape: [usize; 2]| Array::normal(&device, shape, 1, DType::F32);
    let (x, b, tall) = (random([2048, 2048]), random([2048, 16]), random([2048, 1024]));
    let positive = x.matmul(&x.t()) / 2048 + Array::eye(&device, 2048, 2048, 0, DType::F32);
    eval([&x, &b, &tall, &positive])?;
    let [their_x, their_b, their_tall, their_positive] = [copy(&x)?, copy(&b)?, copy(&tall)?, copy(&positive)?];

    println!("| Work | gridstride | faer | Ratio |\n| --- | ---: | ---: | ---: |");
    compare("cholesky", || positive.cholesky().eval(), || drop(black_box(their_positive.llt(Side::Lower))))?;
    compare("solve", || x.solve(&b).eval(), || drop(black_box(their_x.partial_piv_lu().solve(&their_b))))?;
    compare("qr", || x.qr().0.eval(), || drop(black_box(their_x.qr().compute_thin_Q())))?;
    compare("eigh", || positive.eigh().1.eval(), || drop(black_box(their_positive.self_adjoint_eigen(Side::Lower))))?;
    compare("svd", || tall.svd(false).0.eval(), || drop(black_box(their_tall.thin_svd())))
}
