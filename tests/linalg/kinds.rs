//! The kinds of matrix that LAPACK's tests use, built on the CPU in double precision from their singular values.

use gridstride::{Array, DType, s, stack};

use super::{adjoint, host, noise, wide};

pub struct Kinds {
    pub rows: usize,
    pub columns: usize,
    /// The type that they are for.
    pub dtype: DType,
}

pub type Named = Vec<(&'static str, Array)>;

impl Kinds {
    fn eps(&self) -> f64 {
        self.dtype.finfo().unwrap().eps
    }

    /// LAPACK's scale near underflow. Its reciprocal is near overflow.
    fn small(&self) -> f64 {
        0.25 * self.dtype.finfo().unwrap().smallest_normal / self.eps()
    }

    fn count(&self) -> usize {
        self.rows.min(self.columns)
    }

    fn places(&self) -> Array {
        Array::arange(host(), 0, self.count(), 1, DType::F64)
    }

    fn geometric(&self, condition: f64) -> Array {
        (self.places() * (-condition.ln() / (self.count().max(2) - 1) as f64)).exp()
    }

    /// Orthonormal columns with no zeros: those of the cosine transform, shuffled, after two random reflections.
    fn basis(&self, length: usize, seed: u64) -> Array {
        let rows = Array::arange(host(), 0, length, 1, DType::F64).expand_dims(1) + 0.5;
        let shuffled = Array::uniform(host(), [self.count()], seed, DType::F64).argsort(0).astype(DType::F64);
        let angles = rows * (shuffled + 0.5) * (std::f64::consts::PI / length as f64);
        (0..2).fold(angles.cos() * (2.0 / length as f64).sqrt(), |q, k| {
            let v = noise(&[length, 1], seed + k, wide(self.dtype));
            let v = &v / v.norm(..);
            &q - 2 * v.matmul(&adjoint(&v).matmul(&q))
        })
    }

    fn general(&self, values: Array) -> Array {
        (self.basis(self.rows, 1) * values).matmul(&adjoint(&self.basis(self.columns, 3)))
    }

    fn hermitian(&self, values: Array) -> Array {
        let q = self.basis(self.rows, 1);
        let a = (&q * values).matmul(&adjoint(&q));
        (&a + adjoint(&a)) / 2
    }

    fn diagonal(&self, values: Array) -> Array {
        let padded = values.pad([(0, self.columns - self.count())], 0);
        Array::eye(host(), self.rows, self.columns, 0, wide(self.dtype)) * padded
    }

    fn random(&self) -> Array {
        noise(&[self.rows, self.columns], 5, wide(self.dtype))
    }

    /// Those that any `build` gives from their values, and that are not singular.
    fn regular(&self, build: fn(&Self, Array) -> Array) -> Named {
        let mild = || build(self, self.geometric(2.0));
        vec![
            ("of condition 2", mild()),
            ("diagonal", self.diagonal(self.geometric(100.0))),
            ("graded", build(self, self.geometric((0.1 / self.eps()).sqrt()))),
            ("nearly singular", build(self, self.geometric(0.1 / self.eps()))),
            ("near underflow", mild() * self.small()),
            ("near overflow", mild() / self.small()),
        ]
    }

    fn spectra(&self) -> Named {
        let (places, last) = (self.places(), self.count().saturating_sub(1));
        vec![
            ("even", 1 - &places * ((1.0 - self.eps()) / last.max(1) as f64)),
            ("geometric", self.geometric(1.0 / self.eps())),
            ("clustered low", places.equal(0).select(places.ones_like(), self.eps())),
            ("clustered high", places.less(last).select(places.ones_like(), self.eps())),
            ("of half rank", places.less(self.count() / 2).select(1 + &places % 3, 0)),
            ("zero", places.zeros_like()),
        ]
    }

    pub fn invertible(&self) -> Named {
        let mut all = self.regular(Self::general);
        let triangle = self.random() / self.count().max(1) + self.diagonal(self.geometric(2.0));
        all.extend([
            ("random", self.random()),
            ("upper", triangle.triu(0)),
            ("lower, flipped", triangle.tril(0).flip(0)),
        ]);
        all
    }

    pub fn any(&self) -> Named {
        let (mut all, columns) = (self.invertible(), Array::arange(host(), 0, self.columns, 1, DType::F64));
        all.extend(self.spectra().into_iter().map(|(name, values)| (name, self.general(values))));
        all.push(("with zero columns", self.random() * (&columns % 3).equal(1)));
        all.push(("with graded columns", self.random() * (columns * (-60.0 / self.columns.max(1) as f64)).exp()));
        all.push(("all ones", self.random().ones_like()));
        all.push(("a shift", Array::eye(host(), self.rows, self.columns, 1, wide(self.dtype))));
        all.push(("ones above the diagonal", self.random().ones_like().triu(0)));
        all
    }

    pub fn positive_definite(&self) -> Named {
        self.regular(Self::hermitian)
    }

    pub fn any_hermitian(&self) -> Named {
        let (mut all, order) = (self.positive_definite(), self.rows);
        let signs = 1 - 2 * (self.places() % 2);
        all.extend(self.spectra().into_iter().map(|(name, values)| (name, self.hermitian(values * &signs))));
        let band = Array::eye(host(), order, order, 1, wide(self.dtype));
        let glue = (self.places() % 21).equal(0).select(self.places().ones_like() * self.eps().sqrt(), 1);
        let wilkinson = self.diagonal((self.places() % 21 - 10).abs()) + &band * &glue + (&band * &glue).t();
        all.extend([
            ("random", self.random() + adjoint(&self.random())),
            ("the identity", self.diagonal(self.geometric(1.0))),
            ("all ones", self.random().ones_like()),
            ("a chain", &band + band.t()),
            ("Wilkinson's, glued", wilkinson),
        ]);
        all
    }
}

/// The names, and the matrices as one batch of this type.
pub fn batch(named: &[(&'static str, Array)], dtype: DType) -> (Vec<&'static str>, Array) {
    let matrices = stack(named.iter().map(|(_, a)| a.astype(dtype)), 0);
    // A view, as a user's may be.
    (named.iter().map(|&(name, _)| name).collect(), matrices.flip(0).contiguous().slice(s![..;-1, .., ..]))
}
