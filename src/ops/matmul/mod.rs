//! Matrix products.

mod derivatives;
mod few_rows;
pub(super) mod grid;
#[cfg(feature = "cpu")]
mod host;
#[cfg(not(target_arch = "wasm32"))]
pub(super) mod octets;
#[cfg(feature = "cpu")]
pub(super) mod panels;
#[cfg(not(target_arch = "wasm32"))]
mod rescaled;
pub(super) mod sizes;
pub(super) mod tiled;
pub(super) mod tiles;
#[cfg(feature = "cpu")]
mod tiny;
#[cfg(not(target_arch = "wasm32"))]
pub(super) mod units;

use std::borrow::Borrow;

use grid::Extents;
use sizes::Sizes;

use super::composed::accumulator;
use super::reduce::{MAX_UNROLLED, sum_with_epilogue};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Implementation, Linearity, Operation, Output};
use crate::error::{Result, ensure};
use crate::layout::Dims;

/// [`Array::matmul`], for arrays that are owned or borrowed, as in `matmul(&x, x.t())`.
#[track_caller]
pub fn matmul(a: impl Borrow<Array>, b: impl Borrow<Array>) -> Array {
    a.borrow().matmul(b.borrow())
}

impl Array {
    /// The matrix product, as NumPy's `@`: leading axes broadcast, and a vector counts as a row on the left and as a
    /// column on the right.
    #[track_caller]
    pub fn matmul(&self, other: &Array) -> Array {
        self.device().call("matmul", [self, other], None)
    }

    /// NumPy's `dot`: sums over this array's last axis and the other's last but one, or its only one.
    #[track_caller]
    pub fn dot(&self, other: &Array) -> Array {
        self.device().call("dot", [self, other], None)
    }
}

/// Multiplies stacks of matrices of one type, whose leading axes broadcast. Halves may give `f32`.
type Multiply = fn(Sizes, &Array, &Array) -> Result<Array>;

fn algorithm(name: &str, score: fn(&Call<'_>, &Sizes) -> f32) -> Algorithm {
    let sizes = |call: &Call<'_>| call.exactly().and_then(|[a, b]| Sizes::of(a, b));
    Algorithm::with_name(name).suitability(move |call| sizes(call).map_or(0.0, |sizes| score(call, &sizes)))
}

fn implement(call: &Call<'_>, multiply: Multiply) -> Result<Implementation> {
    let ([a, b], output) = (call.exactly()?, call.output()?);
    let (sizes, dtype) = (Sizes::of(a, b)?, output.dtype());
    let working = working_type(dtype);
    if [a, b].iter().all(|x| x.ndim() > 1 && x.dtype() == dtype) && dtype == dtype.register() {
        return Ok(Implementation::composition([multiply(sizes, a, b)?]));
    }
    let matrix = |x: &Array, axis| {
        let x = if x.ndim() == 1 { x.expand_dims(axis) } else { x.clone() };
        // Kernels widen halves as they load them.
        if x.dtype().unhalved() == working { Ok(x) } else { x.cast(working) }
    };
    let product = multiply(sizes, &matrix(a, 0)?, &matrix(b, 1)?)?.cast(dtype)?;
    Ok(Implementation::composition([product.reshape(output.shape())]))
}

fn by_reduction(call: &Call<'_>) -> Result<Implementation> {
    let ([a, b], dtype) = (call.exactly()?, call.output()?.dtype());
    let [a, b] = [a, b].map(|x| x.cast(working_type(dtype))?.unhalved());
    let (a, b, Extents { rows, columns, inner, .. }) =
        (&a?, &b?, Sizes::of(&call.operands()[0], &call.operands()[1])?.extents());
    let products = match (a.ndim(), b.ndim()) {
        (_, 1) => a * b,
        (1, _) => a.expand_dims(-1) * b,
        _ => a.expand_dims(-1) * b.expand_dims(-3),
    };
    let products = products.checked()?;
    let axis = products.ndim() - b.ndim().min(2);
    let is_finished = rows.min(columns) == 1 && inner > MAX_UNROLLED && call.device().planner([true, false]);
    let sums = if is_finished { sum_with_epilogue(&products, axis)? } else { products.sum(axis) };
    Ok(Implementation::composition([sums.cast(dtype)?]))
}

/// The type in which the algorithms take their operands for a result of this type.
pub(super) fn working_type(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { accumulator(dtype) }
}

#[cfg(feature = "cpu")]
fn is_plain_float(call: &Call<'_>) -> bool {
    call.operands().iter().all(|x| x.dtype().is_float() && !x.dtype().is_half())
}

/// Whether the CPU's own loops beat a reduction.
#[cfg_attr(not(feature = "cpu"), allow(unused_variables, reason = "there are none"))]
fn has_quicker_loops(call: &Call<'_>, sizes: &Sizes) -> bool {
    #[cfg(feature = "cpu")]
    if let ([a, b], true) = (call.operands(), call.device().planner([false, true])) {
        let suits_plain = || tiny::suits(sizes.extents()) || host::suits_vector(sizes.extents(), a, b);
        return panels::score(call, sizes) > 0.5 || (is_plain_float(call) && suits_plain());
    }
    false
}

pub(super) fn operations() -> Vec<Operation> {
    // A vector or a tiny matrix leaves a tile nearly empty, and this way fuses with the work before it.
    let reduction = algorithm("reduction", |call, sizes| {
        if has_quicker_loops(call, sizes) {
            return 0.1;
        }
        let Extents { rows, inner, columns, .. } = sizes.extents();
        if rows == 1 || columns == 1 || inner <= 4 || rows.saturating_mul(columns) <= 128 { 0.9 } else { 0.1 }
    });
    let matmul = Operation::with_name("matmul", |call| {
        let [a, b] = call.exactly()?;
        let sizes = Sizes::of(a, b)?;
        let mut shape = sizes.batch;
        shape.extend(
            [(a, sizes.rows), (b, sizes.columns)].iter().filter(|(x, _)| x.ndim() > 1).map(|&(_, extent)| extent),
        );
        Ok(vec![Output::new(shape, call.common_type()?)])
    })
    .unnamed_operands(&["a", "b"])
    .description("The matrix product, as `a @ b`. Leading axes broadcast.")
    .linear(Linearity::Each, derivatives::transposed)
    .algorithm(reduction.implementation(by_reduction))
    .algorithm(
        algorithm("few_rows", few_rows::score).implementation_for_gpus(|call| implement(call, few_rows::multiply)),
    )
    .algorithm(algorithm("tiled", |_, _| 0.7).implementation_for_gpus(|call| implement(call, tiled::multiply)));
    #[cfg(not(target_arch = "wasm32"))]
    let matmul = matmul
        .algorithm(
            algorithm("matrix_units", units::score).implementation_for_gpus(|call| implement(call, units::multiply)),
        )
        .algorithm(
            algorithm("rescaled", rescaled::score).implementation_for_gpus(|call| implement(call, rescaled::multiply)),
        );
    #[cfg(feature = "cpu")]
    let matmul = matmul.algorithm(
        algorithm("gemm", |_, _| 0.7).implementation_for(crate::Backend::Cpu, |call| implement(call, host::multiply)),
    );
    #[cfg(feature = "cpu")]
    let matmul = matmul.algorithm(
        algorithm("tiny", |call, sizes| if is_plain_float(call) && tiny::suits(sizes.extents()) { 0.8 } else { 0.0 })
            .implementation_for(crate::Backend::Cpu, |call| implement(call, tiny::multiply)),
    );
    #[cfg(feature = "cpu")]
    let matmul = matmul.algorithm(algorithm("panels", panels::score).implementation_for(crate::Backend::Cpu, |call| {
        let [a, b] = call.exactly()?;
        Ok(Implementation::composition([panels::multiply(a, &[&b.t()], None)?.cast(call.output()?.dtype())?]))
    }));
    vec![matmul, dot()]
}

fn dot() -> Operation {
    let rule = |call: &Call<'_>| {
        let [a, b] = call.exactly()?;
        let mut shape: Dims = a.shape().iter().chain(b.shape()).copied().collect();
        if a.ndim() > 0 && b.ndim() > 0 {
            let agree = shape.remove(a.ndim() + b.ndim().saturating_sub(2)) == shape.remove(a.ndim() - 1);
            ensure!(
                agree,
                Shape,
                "cannot multiply shapes {:?} and {:?}: the inner extents differ",
                a.shape(),
                b.shape()
            );
        }
        Ok(vec![Output::new(shape, call.common_type()?)])
    };
    let by_matmul = Algorithm::with_name("by_matmul").suitability(|_| 0.5).implementation(|call| {
        let [a, b] = call.exactly()?;
        let product = match (a.shape(), b.ndim()) {
            ([], _) | (_, 0) => a * b,
            ([_], _) | (_, 1 | 2) => a.matmul(b),
            // All of `a` is one matrix, whose rows then move in front of `b`'s leading axes.
            ([leading @ .., inner], rank) => {
                let order: Vec<_> = [rank - 2].into_iter().chain(0..rank - 2).chain([rank - 1]).collect();
                a.reshape([leading.iter().product(), *inner])
                    .matmul(b)
                    .permute_dims(order)
                    .reshape(call.output()?.shape())
            }
        };
        Ok(Implementation::composition([product]))
    });
    Operation::with_name("dot", rule)
        .unnamed_operands(&["a", "b"])
        .description("Sums the products over the last axis of `a` and the last but one of `b`.")
        .algorithm(by_matmul)
}
