//! The residuals of LAPACK's own tests, with its limits. They are computed in double precision, by products alone.

use gridstride::{Array, Backend, DType, Device, Triangle, s};

use super::kinds::{Kinds, Named, batch};
use super::{adjoint, host, is_large, is_long, noise, wide};
use crate::common::devices;

/// On both sides of what a thread, a workgroup, a panel and a block hold, in each type.
const ORDERS: &[usize] =
    &[0, 1, 2, 3, 4, 5, 6, 8, 9, 16, 17, 31, 32, 33, 45, 63, 64, 65, 78, 90, 91, 110, 128, 129, 157, 200];
const LONG_ORDERS: &[usize] = &[257, 513];
const FEW_ORDERS: &[usize] = &[0, 1, 3, 20, 133];

/// A batch of matrices on a device, and the judge of what became of them.
struct Trial {
    names: Vec<&'static str>,
    a: Array,
    /// Where residuals are computed.
    judge: Device,
}

impl Trial {
    fn wide(&self, x: &Array) -> Array {
        x.to_device(&self.judge).unwrap().astype(wide(x.dtype()))
    }

    fn norm(&self, x: &Array) -> Array {
        self.wide(x).matrix_norm(1.0, [-2, -1])
    }

    fn sides(&self, columns: usize) -> Array {
        let x = noise(&[self.a.shape()[2], columns], 7, self.a.dtype());
        self.wide(&self.a).matmul(&self.wide(&x)).astype(self.a.dtype()).to_device(self.a.device()).unwrap()
    }

    /// Each residual's 1-norm must be at most `limit * count * scale * eps`, where eps is LAPACK's: half a last place.
    fn assert_small(&self, what: &str, residual: Array, (scale, count): (Array, usize), limit: f64) {
        let (sizes, eps) = (self.norm(&residual), self.a.dtype().finfo().unwrap().eps / 2.0);
        let ratios = sizes.equal(0).select(0, &sizes / scale / (count as f64 * eps)).to_vec::<f64>().unwrap();
        let failures: Vec<_> =
            self.names.iter().zip(&ratios).filter(|(_, ratio)| ratio.is_nan() || **ratio > limit).collect();
        assert!(failures.is_empty(), "{what} of {:?} is past {limit}: {failures:.1?}", self.a);
        println!("{what} of {:?}: {:.2}", self.a, ratios.into_iter().fold(0.0, f64::max));
    }

    fn assert_is_a(&self, what: &str, product: Array, count: usize, limit: f64) {
        self.assert_small(what, product - self.wide(&self.a), (self.norm(&self.a), count), limit);
    }

    fn assert_orthonormal(&self, what: &str, q: &Array, limit: f64) {
        let (q, &[_, rows, columns]) = (self.wide(q), q.shape()) else { panic!("{what}: {q:?}") };
        let residual = adjoint(&q).matmul(&q) - Array::eye(&self.judge, columns, columns, 0, DType::F64);
        self.assert_small(what, residual, (Array::scalar(&self.judge, 1.0), rows), limit);
    }

    fn assert_solves(&self, what: &str, a: &Array, x: &Array, b: &Array) {
        let residual = self.wide(b) - self.wide(a).matmul(&self.wide(x));
        self.assert_small(what, residual, (self.norm(a) * self.norm(x), 1), 30.0);
    }

    fn assert_all(&self, what: &str, holds: Array) {
        assert!(holds.all(..).item::<bool>().unwrap(), "{what} of {:?}", self.a);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shapes {
    Square,
    Any,
}

fn shapes(device: &Device, dtype: DType, which: Shapes) -> Vec<[usize; 2]> {
    let is_thorough = is_long() || is_large() || (device == host() && dtype == DType::F32);
    let mut orders = if is_thorough { ORDERS } else { FEW_ORDERS }.to_vec();
    orders.extend(LONG_ORDERS.iter().filter(|_| is_long() || is_large()));
    // An emulated GPU takes about a second to compile each kernel.
    if !is_thorough && dtype != DType::F32 {
        let is_wanted = device == host() || (dtype == DType::C64 && device.info().backend() == Backend::Wgpu);
        orders.retain(|&order| is_wanted && order > 3);
    }
    let mut all: Vec<_> = orders.iter().map(|&order| [order; 2]).collect();
    if which == Shapes::Any && !orders.is_empty() {
        all.extend([[7, 3], [3, 7]]);
        all.extend(
            [[0, 3], [3, 0], [5, 1], [40, 17], [70, 150], [300, 70], [1100, 9]].into_iter().filter(|_| is_thorough),
        );
        all.extend([[4200, 5], [2100, 33], [4200, 70]].into_iter().take(if is_thorough { 3 } else { 1 }));
    }
    all
}

/// Runs a test on each kind of matrix, for every device, type and shape. A real GPU also gets lone matrices of 4096.
fn for_each_trial(which: Shapes, kinds: fn(&Kinds) -> Named, test: fn(&Trial)) {
    let wanted = |device: &&Device| !is_large() || *device != host();
    for dtype in [DType::F32, DType::C64, DType::F64, DType::C128] {
        for device in devices().iter().filter(wanted).filter(|device| device.info().dtypes().contains(&dtype)) {
            let run = |named: &[_], judge: &Device| {
                let (names, a) = batch(named, dtype);
                test(&Trial { names, a: a.to_device(device).unwrap(), judge: judge.clone() });
            };
            for [rows, columns] in shapes(device, dtype, which) {
                run(&kinds(&Kinds { rows, columns, dtype }), host());
            }
            if is_large() && dtype == DType::F32 {
                kinds(&Kinds { rows: 4096, columns: 4096, dtype }).chunks(1).for_each(|one| run(one, device));
            }
        }
    }
}

#[test]
fn lu_factors_multiply_back() {
    for_each_trial(Shapes::Any, Kinds::any, |trial| {
        let (&[count, rows, columns], (factors, pivots)) = (trial.a.shape(), trial.a.lu_factor()) else { panic!() };
        let (factors, short) = (trial.wide(&factors), rows.min(columns));
        let lower = factors.slice(s![.., .., ..short]).tril(-1);
        // The pivot is the largest in LAPACK's measure, |re| + |im|.
        trial.assert_all(
            "a multiplier over 1",
            lower.abs().less(if lower.dtype().is_complex() { 1.415 } else { 1.000001 }),
        );
        let lower = lower + Array::eye(&trial.judge, rows, short, 0, DType::F64);
        let (pivots, mut order) = (pivots.to_vec::<i32>().unwrap(), Vec::new());
        for matrix in 0..count {
            let mut places: Vec<_> = (0..rows as i32).collect();
            (0..short).for_each(|row| places.swap(row, pivots[matrix * short + row] as usize));
            order.extend(places);
        }
        let order = Array::from_slice(&trial.judge, [count, rows, 1], &order).argsort(1);
        let product = lower.matmul(&factors.slice(s![.., ..short, ..]).triu(0));
        trial.assert_is_a("LU", product.take_along_axis(&order, 1), columns, 30.0);
    });
}

#[test]
fn solutions_and_inverses_have_small_residuals() {
    for_each_trial(Shapes::Square, Kinds::invertible, |trial| {
        let (a, order, b) = (&trial.a, trial.a.shape()[1], trial.sides(3));
        trial.assert_solves("solve", a, &a.solve(&b), &b);
        let (factors, pivots) = a.lu_factor();
        trial.assert_solves("lu_solve", &a.matrix_transpose(), &factors.lu_solve_transposed(&pivots, &b), &b);
        let (inverse, identity) = (a.inv(), Array::eye(&trial.judge, order, order, 0, DType::F64));
        let residual = identity - trial.wide(a).matmul(&trial.wide(&inverse));
        trial.assert_small("inv", residual, (trial.norm(a) * trial.norm(&inverse), order), 30.0);
    });
}

#[test]
fn cholesky_factors_multiply_back_and_solve() {
    for_each_trial(Shapes::Square, Kinds::positive_definite, |trial| {
        let (a, order, b) = (&trial.a, trial.a.shape()[1], trial.sides(2));
        let lower = (a.tril(0) + a.full_like(f64::NAN).triu(1)).cholesky();
        trial.assert_all("an element above the diagonal", lower.triu(1).equal(0));
        trial.assert_is_a("Cholesky", trial.wide(&lower).matmul(&adjoint(&trial.wide(&lower))), order, 30.0);
        trial.assert_solves("cho_solve", a, &lower.cho_solve(&b), &b);
        let upper = adjoint(&lower);
        let x = (&upper + a.full_like(f64::NAN).tril(-1)).solve_triangular(&b, Triangle::Upper);
        trial.assert_solves("solve_triangular", &upper, &x, &b);
    });
}

#[test]
fn qr_factors_are_orthonormal_and_multiply_back() {
    for_each_trial(Shapes::Any, Kinds::any, |trial| {
        let &[_, rows, columns] = trial.a.shape() else { panic!() };
        for (q, r) in [trial.a.qr()].into_iter().chain((rows > columns && rows < 500).then(|| trial.a.qr_complete())) {
            trial.assert_all("an element below the diagonal", r.tril(-1).equal(0));
            trial.assert_is_a("QR", trial.wide(&q).matmul(&trial.wide(&r)), rows, 30.0);
            trial.assert_orthonormal("Q", &q, 30.0);
        }
    });
}

#[test]
fn eigenvectors_are_orthonormal_and_multiply_back() {
    for_each_trial(Shapes::Square, Kinds::any_hermitian, |trial| {
        let (a, order) = (&trial.a, trial.a.shape()[1]);
        let (values, vectors) = (a.tril(0) + a.full_like(f64::NAN).triu(1)).eigh();
        trial.assert_all("the order of the eigenvalues", values.diff(1, -1).greater_equal(0));
        let (w, v) = (trial.wide(&values).expand_dims(1), trial.wide(&vectors));
        trial.assert_is_a("eigh", (&v * &w).matmul(&adjoint(&v)), order, 60.0);
        trial.assert_orthonormal("the eigenvectors", &vectors, 60.0);
        trial.assert_small("eigvalsh", trial.wide(&a.eigvalsh()).expand_dims(1) - w, (trial.norm(a), order), 60.0);
    });
}

#[test]
fn singular_vectors_are_orthonormal_and_multiply_back() {
    for_each_trial(Shapes::Any, Kinds::any, |trial| {
        let &[_, rows, columns] = trial.a.shape() else { panic!() };
        let (long, short) = (rows.max(columns), rows.min(columns));
        let (u, values, vh) = trial.a.svd(long < 100);
        trial.assert_all("the order of the singular values", values.diff(1, -1).less_equal(0));
        trial.assert_all("the sign of the singular values", values.greater_equal(0));
        let sizes = trial.wide(&values).expand_dims(1);
        let product =
            (trial.wide(&u).slice(s![.., .., ..short]) * &sizes).matmul(&trial.wide(&vh).slice(s![.., ..short, ..]));
        trial.assert_is_a("SVD", product, long, 50.0);
        trial.assert_orthonormal("U", &u, 50.0);
        trial.assert_orthonormal("V", &adjoint(&vh), 50.0);
        let alone = trial.wide(&trial.a.svdvals()).expand_dims(1);
        trial.assert_small("svdvals", alone - sizes, (trial.norm(&trial.a), long), 50.0);
    });
}

#[test]
fn so_they_do_for_sparse_singular_matrices_on_the_cpu() {
    for dtype in [DType::F32, DType::F64] {
        let signs =
            noise(&[60, 140, 140], 1, dtype).sign() * Array::uniform(host(), [60, 140, 140], 2, dtype).less(0.01);
        let trial = Trial { names: vec!["sparse"; 60], a: signs.clone(), judge: host().clone() };
        let (u, values, vh) = signs.svd(false);
        // A tenth of LAPACK's limit, which is loose enough to pass a loss of half the digits of `f32`.
        trial.assert_is_a("SVD", trial.wide(&(u * values.expand_dims(1))).matmul(&trial.wide(&vh)), 140, 5.0);
        trial.assert_small("svdvals", (signs.svdvals() - values).expand_dims(1), (trial.norm(&signs), 140), 5.0);
    }
}

#[test]
fn least_squares_leave_a_residual_that_is_orthogonal_to_the_columns() {
    let kinds = |kinds: &Kinds| {
        let is_clear =
            |name: &str| ["of condition 2", "of half rank", "zero", "near underflow", "near overflow"].contains(&name);
        kinds.any().into_iter().filter(|(name, _)| is_clear(name)).collect()
    };
    for_each_trial(Shapes::Any, kinds, |trial| {
        let (&[_, rows, columns], a) = (trial.a.shape(), trial.wide(&trial.a)) else { panic!() };
        let b = noise(&[rows, 2], 9, trial.a.dtype()).to_device(trial.a.device()).unwrap();
        let fit = trial.a.lstsq(&b, None);
        let residual = trial.wide(&b) - a.matmul(&trial.wide(&fit.solution));
        let scale = trial.norm(&a) * trial.norm(&b);
        trial.assert_small("lstsq", adjoint(&a).matmul(&residual), (scale, rows.max(columns).max(2)), 30.0);
        let rank_of = |name: &&str| {
            rows.min(columns) as i32 / if *name == "of half rank" { 2 } else { 1 } * i32::from(*name != "zero")
        };
        assert_eq!(
            fit.rank.to_vec::<i32>().unwrap(),
            trial.names.iter().map(rank_of).collect::<Vec<_>>(),
            "{:?}",
            trial.a
        );
    });
}

#[test]
fn general_eigenvectors_have_small_residuals() {
    for dtype in [DType::F32, DType::C64, DType::F64, DType::C128] {
        for order in [0, 1, 2, 3, 5, 20, 80] {
            let (names, a) = batch(&Kinds { rows: order, columns: order, dtype }.any(), dtype);
            let (trial, (values, vectors)) = (Trial { names, a: a.clone(), judge: host().clone() }, a.eig().unwrap());
            let (w, v) = (trial.wide(&values).expand_dims(1), trial.wide(&vectors));
            let scale = trial.norm(&a) * trial.norm(&v);
            trial.assert_small("eig", trial.wide(&a).matmul(&v) - &v * w, (scale, order), 20.0);
            trial.assert_all("the length of a vector", (v.norm(1) - 1).abs().less(1e-5));
        }
    }
    let a = Array::from_slice(host(), [4, 4], &[0, 0, 0, 0, -1, 0, 0, 1, 0, 1, 1, 0, -1, 0, 0, 1]).astype(DType::F64);
    let (values, vectors) = a.eig().unwrap();
    super::assert_near(&a.matmul(&vectors), &(&vectors * values), 1e-14, "a defective matrix");
    assert_eq!(Array::zeros(host(), [1 << 40, 0, 0], DType::F32).eigvals().unwrap().shape(), [1 << 40, 0]);
}
