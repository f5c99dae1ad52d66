//! Sparse products against plain loops, and conjugate gradients.

use gridstride::num_complex::Complex64;
use gridstride::{Array, ConjugateGradients, DType, Device, ErrorKind, SparseMatrix, grad, jvp, s};

use super::{assert_near, host, is_long, noise, wide};
use crate::common::{Random, devices};

/// Entries in no order, some in one place, for rows of these lengths.
fn places(lengths: &[usize], width: usize) -> [Vec<i32>; 2] {
    let mut random = Random(lengths.len() as u64);
    let mut rows: Vec<_> = (0..).zip(lengths).flat_map(|(row, &length)| std::iter::repeat_n(row, length)).collect();
    (1..rows.len()).for_each(|k| rows.swap(k, random.below(k + 1)));
    let columns = rows.iter().map(|_| random.below(width) as i32).collect();
    [rows, columns]
}

/// The matrix on a device, and its dense form from a loop.
fn sample(device: &Device, lengths: &[usize], width: usize, dtype: DType) -> (SparseMatrix, Array) {
    let ([rows, columns], shape) = (places(lengths, width), [lengths.len(), width]);
    let values = noise(&[rows.len()], 1, dtype);
    let mut dense = vec![Complex64::ZERO; shape[0] * width];
    for ((&row, &column), value) in
        rows.iter().zip(&columns).zip(values.astype(DType::C128).to_vec::<Complex64>().unwrap())
    {
        dense[row as usize * width + column as usize] += value;
    }
    let [rows, columns] = [rows, columns].map(|list| Array::from_slice(device, [list.len()], &list));
    let matrix = SparseMatrix::from_triplets(shape, &rows, &columns, &values.to_device(device).unwrap()).unwrap();
    (matrix, Array::from_slice(host(), shape, &dense).astype(wide(dtype)))
}

#[test]
fn products_are_right_however_the_rows_differ() {
    let mixed: Vec<_> =
        (0..3000).map(|row| [0, 1, 5, 0, 0, 33, 2][row % 7] + if row % 997 == 5 { 70_000 } else { 0 }).collect();
    let patterns =
        [vec![], vec![0; 3], vec![1], vec![127; 4], [vec![0; 5000], vec![2047, 2048], vec![0; 5000]].concat(), mixed];
    for device in devices() {
        let types = [DType::F32, DType::C64, DType::F64, DType::C128]
            .into_iter()
            .filter(|dtype| device.info().dtypes().contains(dtype));
        for dtype in types.take(if is_long() || device == host() { 4 } else { 1 }) {
            let tolerance = 200.0 * dtype.finfo().unwrap().eps;
            for lengths in &patterns {
                let ((a, dense), context) =
                    (sample(device, lengths, 41, dtype), format!("{} rows of {dtype}", lengths.len()));
                let on_device = |x: &Array| x.to_device(device).unwrap();
                for x in
                    [noise(&[82], 2, dtype).slice(s![..;-2]), noise(&[3, 41], 2, dtype).t(), noise(&[41, 9], 2, dtype)]
                {
                    assert_near(&a.matmul(&on_device(&x)), &dense.matmul(&x), tolerance, &context);
                }
                let y = noise(&[lengths.len()], 3, dtype);
                assert_near(&a.transpose().unwrap().matmul(&on_device(&y)), &dense.t().matmul(&y), tolerance, &context);
            }
        }
    }
}

#[test]
fn a_dense_matrix_and_compressed_rows_give_the_same() {
    for device in devices() {
        let dense = Array::from_slice(device, [3, 2], &[0, 7, 0, 0, 8, 9]);
        let a = SparseMatrix::from_dense(&dense).unwrap();
        assert_eq!(a.row_starts().to_vec::<i32>().unwrap(), [0, 1, 1, 3]);
        assert_eq!(a.columns().to_vec::<i32>().unwrap(), [1, 0, 1]);
        assert_eq!(a.values().to_vec::<f32>().unwrap(), [7.0, 8.0, 9.0]);
        let again = SparseMatrix::from_csr(a.shape(), a.row_starts(), a.columns(), a.values()).unwrap();
        assert_near(&again.to_dense(), &dense, 0.0, "to_dense");
    }
}

#[test]
fn wrong_indices_are_errors() {
    for device in devices() {
        let (list, ones) = (|x: &[i32]| Array::from_slice(device, [x.len()], x), Array::ones(device, [2], DType::F32));
        let failure =
            |a: gridstride::Result<SparseMatrix>| a.and_then(|a| a.matmul(&ones).to_vec::<f32>()).unwrap_err();
        for (rows, columns) in [([0, 2], [0, 0]), ([0, 1], [-1, 0]), ([0, 1], [0, i32::MAX])] {
            let error = failure(SparseMatrix::from_triplets([2, 2], &list(&rows), &list(&columns), &ones));
            assert!(error.message().contains("outside the shape"), "{error}");
        }
        for starts in [[1, 1, 2], [0, 1, 1], [0, 900, 2], [0, -1, 2]] {
            let error = failure(SparseMatrix::from_csr([2, 2], &list(&starts), &list(&[0, 1]), &ones));
            assert!(error.message().contains("row starts do not rise"), "{error}");
        }
        assert_eq!(
            failure(SparseMatrix::from_triplets([2, 2], &list(&[0]), &list(&[0]), &ones)).kind(),
            ErrorKind::Shape
        );
        assert_eq!(failure(SparseMatrix::from_triplets([2, 2], &ones, &ones, &ones)).kind(), ErrorKind::Type);
        assert_eq!(
            failure(SparseMatrix::from_triplets([2, 3], &list(&[0, 1]), &list(&[0, 1]), &ones)).kind(),
            ErrorKind::Shape
        );
    }
}

#[test]
fn derivatives_are_those_of_the_dense_product() {
    for dtype in [DType::F64, DType::C128] {
        let (a, _) = sample(host(), &[3, 0, 9, 1], 5, dtype);
        let at = (a.values().clone(), noise(&[5, 2], 2, dtype));
        let change = (noise(&[26], 3, dtype).slice(s![..;-2]), noise(&[5, 2], 4, dtype));
        let [sparse, dense] = [false, true].map(|is_dense| {
            let loss = |(values, x): &(Array, Array)| {
                let a = a.with_values(values).unwrap().transpose().unwrap().transpose().unwrap();
                if is_dense { a.to_dense().matmul(x) } else { a.matmul(x) }.sin().real().sum(..)
            };
            let (first, second) = jvp(|at: &(Array, Array)| grad(loss, at).unwrap(), &at, &change).unwrap();
            [first.0, first.1, second.0, second.1, jvp(loss, &at, &change).unwrap().1]
        });
        sparse.iter().zip(&dense).for_each(|(got, want)| assert_near(got, want, 1e-12, "a derivative"));
    }
}

#[cfg(feature = "io")]
#[test]
fn scipys_files_load() {
    use gridstride::io::Archive;

    let load = |device, name| {
        Archive::open(format!("{}/tests/data/files/{name}.npz", env!("CARGO_MANIFEST_DIR")))?.load_sparse(device)
    };
    for device in devices() {
        let dense = Array::from_slice(device, [3, 4], &[0, 1, 0, 2, 0, 0, 0, 0, 3, 0, 4, 0]);
        for name in ["sparse_csr", "sparse_csc", "sparse_coo"] {
            assert_near(&load(device, name).unwrap().to_dense(), &dense, 0.0, name);
        }
    }
    for (name, cause) in [("sparse_dia", "`dia` is not supported"), ("sparse_outside", "outside the shape")] {
        let error = load(host(), name).unwrap_err();
        assert!(error.message().contains(cause) && error.message().contains(name), "{error}");
    }
}

/// The second difference with fixed ends, whose solution for ones is a parabola.
fn chain(x: &Array) -> Array {
    let padded = x.pad([(1, 1)], 0);
    2 * x - padded.slice(s![2..]) - padded.slice(s![..-2])
}

#[test]
fn conjugate_gradients_solve_with_few_reads() {
    for device in &crate::common::fresh_devices() {
        let (places, b) = (Array::arange(device, 1, 101, 1, DType::F32), Array::ones(device, [100], DType::F32));
        let (parabola, before) = (&places * (101 - &places) / 2, device.counters().bytes_downloaded);
        let found = ConjugateGradients::new().solve(chain, &b).unwrap();
        assert!((50..64).contains(&found.steps), "{found:?}");
        assert!(device.counters().bytes_downloaded - before < found.steps as u64 * 2);
        assert_near(&found.solution, &parabola, 1e-4, "a closure");
        let by_the_host = |x: &Array| Array::from_slice(device, [100], &chain(x).to_vec::<f32>().unwrap());
        let found = ConjugateGradients::new().solve(by_the_host, &b).unwrap();
        assert_near(&found.solution, &parabola, 1e-4, "a closure that reads");

        let dense = 2 * Array::eye(device, 100, 100, 0, DType::F32)
            - Array::eye(device, 100, 100, 1, DType::F32)
            - Array::eye(device, 100, 100, -1, DType::F32);
        let scales = Array::from_slice(device, [3], &[1e-30_f32, 0.0, 1e30]);
        let found = ConjugateGradients::new()
            .solve(&SparseMatrix::from_dense(&dense).unwrap(), &(b.expand_dims(1) * &scales))
            .unwrap();
        let want = parabola.expand_dims(1) * scales.sign();
        assert_near(&(found.solution / scales.equal(0).select(1, &scales)), &want, 1e-4, "columns");
    }
}

#[test]
fn conjugate_gradients_take_options_and_report_failure() {
    let (x, b) = (noise(&[30, 30], 1, DType::C128), noise(&[30], 2, DType::C128));
    let a = x.matmul(&super::adjoint(&x)) + Array::eye(host(), 30, 30, 0, DType::F64);
    let (exact, inverse) = (a.solve(&b), a.inv());
    assert_near(&ConjugateGradients::new().tolerance(1e-12).solve(&a, &b).unwrap().solution, &exact, 1e-10, "complex");
    assert_eq!(ConjugateGradients::new().preconditioner(&inverse).solve(&a, &b).unwrap().steps, 1);
    let narrow = b.real().astype(DType::F32);
    assert_near(
        &ConjugateGradients::new().tolerance(1e-12).solve(&a, &narrow).unwrap().solution,
        &a.solve(&narrow),
        1e-10,
        "mixed",
    );
    assert_eq!(ConjugateGradients::new().start(&exact).solve(&a, &b).unwrap().steps, 0);

    let failure = |options: ConjugateGradients<'_>, a: &Array| options.solve(a, &b).unwrap_err().message().to_owned();
    assert!(failure(ConjugateGradients::new().max_steps(3), &a).contains("did not converge in 3 steps"));
    assert!(failure(ConjugateGradients::new(), &-&a).contains("not positive definite"));
    assert!(failure(ConjugateGradients::new(), &(&a * f64::NAN)).contains("not finite"));
    assert!(failure(ConjugateGradients::new(), &a.slice(s![..5, ..])).contains("not square"));
}
