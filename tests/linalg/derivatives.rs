//! Derivatives of the first and second order, real and complex, against differences of the functions' values.

use gridstride::{Array, Axes, DType, Triangle, grad, jvp, s};

use super::{adjoint, assert_near, host, noise};

type Function = fn(&Array) -> Array;

fn hermitian(x: &Array) -> Array {
    x + adjoint(x)
}

fn shifted(x: &Array) -> Array {
    x + 6 * Array::eye(x.device(), 4, 4, 0, x.dtype())
}

fn flat<const N: usize>(parts: [Array; N]) -> Array {
    gridstride::concat(parts.map(|part| part.reshape([-1])), 0)
}

fn powers(z: &Array) -> Array {
    (z * z.conj()).real()
}

fn tall(x: &Array) -> Array {
    x.slice(s![.., .., ..3])
}

fn wide(x: &Array) -> Array {
    x.slice(s![.., ..2, ..])
}

fn of_rank_two(x: &Array) -> Array {
    x.slice(s![.., .., ..2]).matmul(&x.slice(s![.., 2.., ..3]))
}

/// None depends on the signs or the phases that a decomposition picks.
const FUNCTIONS: &[(&str, Function)] = &[
    ("solve", |x| shifted(x).solve(&tall(x))),
    ("solve for a shared matrix", |x| shifted(&x.slice(s![0, .., ..])).solve(&tall(x))),
    ("inv", |x| shifted(x).inv()),
    ("det", |x| x.det() / 4),
    ("slogdet", |x| flat(x.slogdet().into())),
    ("solve_triangular", |x| {
        let triangles = [Triangle::Lower, Triangle::Upper, Triangle::UnitLower, Triangle::UnitUpper];
        flat(triangles.map(|triangle| shifted(x).solve_triangular(&tall(x), triangle)))
    }),
    ("lu_factor", |x| flat([x.lu_factor().0, tall(x).lu_factor().0, wide(x).lu_factor().0])),
    ("lu_solve", |x| {
        let (factors, pivots) = shifted(x).flip(1).lu_factor();
        factors.lu_solve(&pivots, &tall(x)) + factors.lu_solve_transposed(&pivots, &tall(x))
    }),
    ("cholesky", |x| shifted(&x.matmul(&adjoint(x))).cholesky()),
    ("cho_solve", |x| shifted(x).cho_solve(&tall(x))),
    ("qr", |x| flat([tall(x).qr().0, tall(x).qr().1, wide(x).qr().0, wide(x).qr().1])),
    ("the complement", |x| powers(&tall(x).qr_complete().0)),
    ("eigh", |x| flat([hermitian(x).eigvalsh(), powers(&hermitian(x).eigh().1)])),
    ("svd", |x| {
        let polar = |x: Array| x.svd(false).0.matmul(&x.svd(false).2);
        flat([x.svdvals(), polar(x.clone()), polar(tall(x)), polar(wide(x)), powers(&tall(x).svd(true).0)])
    }),
    ("pinv", |x| flat([tall(x).pinv(None), wide(x).pinv(None), of_rank_two(x).pinv(Some(1e-9))])),
    ("lstsq", |x| {
        let fit = tall(x).lstsq(&x.slice(s![.., .., 3..]), None);
        flat([fit.solution, fit.residuals, fit.singular_values])
    }),
    ("eig", |x| {
        let (values, vectors) = x.eig().unwrap();
        flat([(&values / 2).exp().sum(-1), (powers(&vectors) * values.expand_dims(1)).sum(-1)])
    }),
    ("norms", |x| x.matrix_norm(2.0, [1, 2]) + x.matrix_norm(-2.0, [2, 1]) + x.nuclear_norm(Axes::kept([1, 2]))),
    ("matrix_power", |x| shifted(x).matrix_power(-3) * 100),
    ("expm", |x| (3 * (x - adjoint(x))).expm()),
];

fn difference(f: impl Fn(&Array) -> Array, x: &Array, change: &Array) -> Array {
    const STEP: f64 = 1e-6;
    (f(&(x + change * STEP)) - f(&(x - change * STEP))) / (2.0 * STEP)
}

#[test]
fn both_modes_and_their_compositions_agree_with_differences() {
    for (dtype, &(name, f)) in
        [DType::F64, DType::C128].into_iter().flat_map(|dtype| FUNCTIONS.iter().map(move |f| (dtype, f)))
    {
        let ([x, change], context) = ([1, 2].map(|seed| noise(&[2, 4, 4], seed, dtype)), format!("{name} in {dtype}"));
        assert_near(&jvp(f, &x, &change).unwrap().1, &difference(f, &x, &change), 1e-6, &context);

        let weights = noise(f(&x).shape(), 3, f(&x).dtype());
        let loss = |x: &Array| (f(x) * &weights).real().sin().sum(..);
        let slope = |x: &Array| grad(loss, x).unwrap();
        let along = |x: &Array| (slope(x).conj() * &change).real().sum(..);
        assert_near(&along(&x), &difference(loss, &x, &change), 1e-6, &context);

        let curvature = difference(slope, &x, &change);
        assert_near(&jvp(slope, &x, &change).unwrap().1, &curvature, 1e-5, &context);
        assert_near(&grad(along, &x).unwrap(), &curvature, 1e-5, &context);
    }
}

#[test]
fn a_singular_matrix_has_its_cofactors_as_the_gradient_of_its_determinant() {
    let a = Array::from_slice(host(), [3, 2, 2], &[1.0, 2.0, 2.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 0.0, 5.0]);
    let cofactors =
        Array::from_slice(host(), [3, 2, 2], &[4.0, -2.0, -2.0, 1.0, 0.0, 0.0, 0.0, 0.0, 5.0, 0.0, -3.0, 0.0]);
    assert_near(&grad(|a: &Array| a.det().sum(..), &a).unwrap(), &cofactors, 1e-14, "det");
    for (diagonal, slopes) in [([1e8, 1e-8, 0.0], [0.0, 0.0, 1.0]), ([1e-200, 1e-200, 1e-100], [1e-300, 1e-300, 0.0])] {
        let gradient = grad(|d: &Array| d.diag(0).det(), &Array::from_slice(host(), [3], &diagonal)).unwrap();
        let (gradient, largest) = (gradient.to_vec::<f64>().unwrap(), slopes.into_iter().fold(0.0, f64::max));
        assert!(gradient.iter().zip(slopes).all(|(got, want)| (got - want).abs() < 1e-14 * largest), "{gradient:?}");
    }
}

#[test]
fn repeated_values_have_derivatives() {
    let identity = Array::eye(host(), 3, 3, 0, DType::F64);
    let functions: [(Function, f64); 3] =
        [(|a| a.eigvalsh().square(), 2.0), (|a| a.svdvals(), 1.0), (|a| a.pinv(None).diagonal(0, 0, 1), -1.0)];
    for (f, slope) in functions {
        assert_near(
            &grad(|a: &Array| f(a).sum(..), &identity).unwrap(),
            &(&identity * slope),
            1e-14,
            "at the identity",
        );
    }
}
