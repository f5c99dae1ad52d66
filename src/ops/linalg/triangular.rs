//! Systems whose matrix is a triangle.

use super::derivatives;
use super::failure::{Check, status_of};
use super::kernel::{Crew, kernel, launch};
use super::matrices::{Major, Matrices, launched};
use super::product::subtract;
use super::stack::{System, first_extents, on_gpus, order_of, results};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Job, Operation, Output};
use crate::error::Result;

/// Up to this order, a thread reads its triangle where it lies.
const MAX_THREAD_ORDER: usize = 8;

/// The part of a square matrix that counts. The rest is never read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// The diagonal and what is above it.
    Upper,
    /// What is below the diagonal, with ones on it.
    UnitLower,
    /// What is above the diagonal, with ones on it.
    UnitUpper,
}

impl Triangle {
    pub(super) fn new(is_lower: bool, is_unit: bool) -> Self {
        [[Self::Upper, Self::UnitUpper], [Self::Lower, Self::UnitLower]][usize::from(is_lower)][usize::from(is_unit)]
    }

    pub(super) fn of(call: &Call<'_>) -> Result<Self> {
        Ok(Self::new(call.attribute("lower")?, call.attribute("unit_diagonal")?))
    }

    pub(super) fn is_lower(self) -> bool {
        matches!(self, Self::Lower | Self::UnitLower)
    }

    pub(super) fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    pub(super) fn transposed(self) -> Self {
        Self::new(!self.is_lower(), self.is_unit())
    }

    /// The elements that are read, with zeros for the others.
    pub(super) fn mask(self, a: &Array) -> Array {
        let skipped = isize::from(self.is_unit());
        if self.is_lower() { a.tril(-skipped) } else { a.triu(skipped) }
    }

    /// Solves for stacks, with no check.
    pub(super) fn solve(self, a: &Array, b: &Array) -> Result<Array> {
        let attributes = Attributes::of("lower", self.is_lower()).with("unit_diagonal", self.is_unit());
        results("solve_triangular", &[a, b], attributes).map(|[x]| x)
    }

    /// `b a⁻¹`, likewise.
    pub(super) fn divide(self, b: &Array, a: &Array) -> Result<Array> {
        Ok(self.transposed().solve(&a.matrix_transpose(), &b.matrix_transpose())?.matrix_transpose())
    }
}

/// The status of triangles, which are singular if they have a zero on the diagonal.
pub(super) fn status_of_triangles(a: &Array) -> Result<Array> {
    status_of(&a.main_diagonal().equal(0))
}

impl Array {
    /// Solves `self @ x = b` by substitution. Shapes are as in [`solve`](Array::solve), and so is the error for a zero
    /// on the diagonal.
    #[track_caller]
    pub fn solve_triangular(&self, b: &Array, triangle: Triangle) -> Array {
        self.derive_with("solve_triangular", [b], || {
            let system = order_of(self).and_then(|_| System::new(self, b))?;
            let mut x = triangle.solve(&system.a, &system.b)?;
            if !triangle.is_unit() {
                let status = status_of_triangles(&system.a)?;
                x = Check::new("solve_triangular", &system.batch, status)?.of(&x)?;
            }
            Ok(system.restore(&x))
        })
    }
}

pub(super) fn operation() -> Operation {
    let thread = |call: &Call<'_>| if first_extents(call).0[1] <= MAX_THREAD_ORDER { 0.9 } else { 0.0 };
    let workgroup = |call: &Call<'_>| {
        let ([_, order, _], dtype) = first_extents(call);
        if order <= largest_block(dtype) { 0.8 } else { 0.0 }
    };
    let operation = Operation::with_name("solve_triangular", |call| call.exactly().map(|[_, b]| vec![Output::of(b)]))
        .forward(derivatives::triangular_forward)
        .reverse(derivatives::triangular_reverse)
        .algorithm(on_gpus("thread", thread, on_gpu))
        .algorithm(on_gpus("workgroup", workgroup, on_gpu))
        .algorithm(on_gpus("blocked", |_| 0.7, on_gpu));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(super::host::algorithm(super::host::solve_triangular));
    operation
}

fn on_gpu(call: &Call<'_>) -> Result<Vec<Array>> {
    let ([a, b], triangle) = (call.exactly()?, Triangle::of(call)?);
    let run = move |job: &Job<'_>, [x]: &[Matrices; 1]| {
        let a = Matrices::operand(job, 0)?;
        let is_one_block = a.rows() <= largest_block(a.dtype);
        let b = if is_one_block { Matrices::operand(job, 1) } else { Matrices::copy_of(job, 1, Major::Rows) }?;
        Triangles::of(a, triangle).solve(job, &b, x)
    };
    launched(&[a, b], [Output::of(b)], Major::Rows, run).map(Vec::from)
}

/// The largest triangle that fits in every device's workgroup memory.
pub(super) fn largest_block(dtype: DType) -> usize {
    if dtype.size() == 4 { 64 } else { 32 }
}

/// Triangles in storage, whose diagonals may lie elsewhere.
pub(super) struct Triangles {
    pub elements: Matrices,
    pub diagonal: Matrices,
    pub triangle: Triangle,
}

impl Triangles {
    pub fn of(elements: Matrices, triangle: Triangle) -> Self {
        Self { diagonal: elements.diagonal(), elements, triangle }
    }

    /// Fills `x`, which has storage apart from `b`. Past [`largest_block`], that spoils `b`.
    pub fn solve(&self, job: &Job<'_>, b: &Matrices, x: &Matrices) -> Result<()> {
        let (order, block) = (self.elements.rows(), largest_block(b.dtype));
        if b.is_empty() {
            return Ok(());
        }
        if order <= block {
            return self.substitute(job, b, x);
        }
        let middle = (order / 2).next_multiple_of(block);
        let [first, second] =
            if self.triangle.is_lower() { [0..middle, middle..order] } else { [middle..order, 0..middle] };
        let solve = |part: &std::ops::Range<usize>| {
            let (elements, diagonal) =
                (self.elements.block(part.clone(), part.clone()), self.diagonal.block(part.clone(), ..));
            Self { elements, diagonal, ..*self }.solve(job, &b.block(part.clone(), ..), &x.block(part.clone(), ..))
        };
        solve(&first)?;
        let coupling = self.elements.block(second.clone(), first.clone());
        subtract(job, &b.block(second.clone(), ..), &coupling, &x.block(first, ..))?;
        solve(&second)
    }

    fn substitute(&self, job: &Job<'_>, b: &Matrices, x: &Matrices) -> Result<()> {
        let [batch, order, sides] = b.shape;
        // An upper triangle is a lower one, read backwards.
        let turned = |x: &Matrices| if self.triangle.is_lower() { x.clone() } else { x.upside_down() };
        let elements = turned(&turned(&self.elements).transposed()).transposed();
        let (plan, crew) = if order <= MAX_THREAD_ORDER {
            (Substitution { block: 0 }, Crew::for_each(job, batch * sides, order * order))
        } else {
            let (block, threads) = if order <= 16 { (16, 32) } else { (largest_block(b.dtype), job.threads.min(128)) };
            (Substitution { block }, Crew { groups: batch * sides.div_ceil(threads), threads, steps: order * block })
        };
        let params = [batch, order, sides, self.triangle.is_unit().into(), self.elements.conjugated.into()];
        launch(job, plan, (&[&elements, &turned(&self.diagonal), &turned(b)], &[&turned(x)]), &params, crew)
    }
}

#[derive(Clone, Hash)]
struct Substitution {
    /// The order that workgroup memory has room for, or 0 to use none.
    block: usize,
}

kernel!(Substitution, "linalg/substitution.wgsl",
    params: ["batch", "order", "sides", "unit", "conjugated"], operands: ["triangle", "diagonal", "b", "x"]);
