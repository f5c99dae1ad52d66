//! Times the product of a sparse matrix with a vector, for `sparse.py`, and prints the milliseconds.
//!
//! Usage: `sparse DEVICE MATRIX.npz VECTORS.npz`, where the last has the vector `x` and SciPy's product `y`.
//! If it has `b` in their place, the work is to solve for that by conjugate gradients.

use std::time::Instant;

use gridstride::io::{self, Archive};
use gridstride::{Array, ConjugateGradients, Device, SparseMatrix};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [device, matrix, vectors] = &arguments[..] else {
        println!("benches/sparse.py runs this program");
        return Ok(());
    };
    let device = Device::open(device.as_str())?;
    let (a, vectors) = (Archive::open(matrix)?.load_sparse(&device)?, io::load_archive(&device, vectors)?);
    if let Some(b) = vectors.get("b") {
        return time_solve(&a, b);
    }
    let (x, y) = (&vectors["x"], &vectors["y"]);
    let error = ((a.matmul(x) - y).norm(..) / y.norm(..)).item::<f32>()?;
    if error.is_nan() || error > 1e-5 {
        return Err(format!("the product is off by {error:e} of its norm").into());
    }

    let batch = |calls: usize| {
        let start = Instant::now();
        (0..calls).try_for_each(|_| a.matmul(x).eval())?;
        device.wait().map(|()| start.elapsed().as_secs_f64() / calls as f64)
    };
    let calls = ((0.1 / batch(2)?) as usize).clamp(1, 100);
    // The first five warm the card up.
    let mut times = (0..12).map(|_| batch(calls)).collect::<Result<Vec<_>, _>>()?.split_off(5);
    times.sort_by(f64::total_cmp);
    println!("{}", times[3] * 1e3);
    Ok(())
}

fn time_solve(a: &SparseMatrix, b: &Array) -> Result<(), Box<dyn std::error::Error>> {
    let mut times = Vec::new();
    for _ in 0..7 {
        let start = Instant::now();
        let x = ConjugateGradients::new().solve(a, b)?.solution;
        x.eval()?;
        times.push(start.elapsed().as_secs_f64());
        let error = ((a.matmul(&x) - b).norm(..) / b.norm(..)).item::<f32>()?;
        if error.is_nan() || error > 1e-3 {
            return Err(format!("the residual is {error:e} of the right-hand side").into());
        }
    }
    times.sort_by(f64::total_cmp);
    println!("{}", times[3] * 1e3);
    Ok(())
}
