//! Matrix products.

pub(super) mod derivatives;
#[cfg(feature = "cpu")]
mod host;
pub(super) mod tiled;

use smallvec::smallvec;

use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Implementation, Invocation, Job, Operation, Output, Work};
use crate::error::{Result, ensure, error};
use crate::layout::{Dims, Folded, Layout, broadcast_shapes};
use crate::scalar::Scalar;

impl Array {
    /// The matrix product, as NumPy's `@`: leading axes broadcast, and a vector counts as a row on the left and as a
    /// column on the right.
    #[track_caller]
    pub fn matmul(&self, other: &Array) -> Array {
        self.device().apply("matmul", [self, other])
    }

    /// NumPy's `dot`: sums over this array's last axis and the other's last but one, or its only one.
    #[track_caller]
    pub fn dot(&self, other: &Array) -> Array {
        self.device().apply("dot", [self, other])
    }
}

/// The extents of a product.
struct Sizes {
    batch: Dims,
    rows: usize,
    inner: usize,
    columns: usize,
}

impl Sizes {
    fn of(a: &Array, b: &Array) -> Result<Self> {
        let mismatch = |why| error!(Shape, "cannot multiply shapes {:?} and {:?}: {why}", a.shape(), b.shape());
        let ((a_batch, rows, inner), (b_batch, other_inner, columns)) = match (a.shape(), b.shape()) {
            ([], _) | (_, []) => return Err(mismatch("each needs an axis")),
            (&[k], &[l]) => ((&[][..], 1, k), (&[][..], l, 1)),
            (&[k], [batch @ .., l, n]) => ((&[][..], 1, k), (batch, *l, *n)),
            ([batch @ .., m, k], &[l]) => ((batch, *m, *k), (&[][..], l, 1)),
            ([left @ .., m, k], [right @ .., l, n]) => ((left, *m, *k), (right, *l, *n)),
        };
        if inner != other_inner {
            return Err(mismatch("the inner extents differ"));
        }
        let batch = broadcast_shapes([a_batch, b_batch].into_iter())
            .map_err(|_| mismatch("the leading axes do not broadcast"))?;
        Ok(Self { batch, rows, inner, columns })
    }

    fn batches(&self) -> usize {
        self.batch.iter().fold(1, |count, &extent| count.saturating_mul(extent))
    }

    fn with(&self, matrix: &[usize]) -> Dims {
        self.batch.iter().chain(matrix).copied().collect()
    }

    /// The product as work for a kernel.
    fn pending(&self, work: Work, a: &Array, b: &Array) -> Result<Array> {
        let layout = Layout::dense(self.with(&[self.rows, self.columns]))?;
        Array::pending(a.device(), work, smallvec![a.view()?.clone(), b.view()?.clone()], layout, a.dtype().unhalved())
    }
}

/// Multiplies stacks of matrices with the same leading axes and one type. Halves give `f32`.
type Multiply = fn(&Sizes, &Array, &Array) -> Result<Array>;

fn algorithm(name: &str, score: fn(&Sizes) -> f32) -> Algorithm {
    let sizes = |call: &Call<'_>| call.exactly().and_then(|[a, b]| Sizes::of(a, b));
    Algorithm::with_name(name).suitability(move |call| sizes(call).map_or(0.0, |sizes| score(&sizes)))
}

fn implement(call: &Call<'_>, multiply: Multiply) -> Result<Implementation> {
    let ([a, b], output) = (call.exactly()?, call.output()?);
    let (sizes, dtype) = (Sizes::of(a, b)?, output.dtype());
    let working = if dtype.is_float() { dtype } else { Scalar::Int(0).dtype_beside(dtype).register() };
    let b = if b.ndim() == 1 { b.expand_dims(1) } else { b.clone() };
    let a = a.cast(working)?.broadcast_to(sizes.with(&[sizes.rows, sizes.inner]));
    let b = b.cast(working)?.broadcast_to(sizes.with(&[sizes.inner, sizes.columns]));
    let product = multiply(&sizes, &a, &b)?.cast(output.dtype())?;
    Ok(Implementation::composition([product.reshape(output.shape())]))
}

fn by_reduction(_: &Sizes, a: &Array, b: &Array) -> Result<Array> {
    Ok((a.unhalved()?.expand_dims(-1) * b.unhalved()?.expand_dims(-3)).sum(-2))
}

pub(super) fn operations() -> [Operation; 2] {
    // A vector or a tiny matrix leaves a tile nearly empty, and this way fuses with the work before it.
    let reduction = algorithm("reduction", |&Sizes { rows, inner, columns, .. }| {
        if rows == 1 || columns == 1 || inner <= 4 || rows.saturating_mul(columns) <= 128 { 0.9 } else { 0.1 }
    });
    let matmul = Operation::with_name("matmul", |call| {
        let [a, b] = call.exactly()?;
        let sizes = Sizes::of(a, b)?;
        let mut shape = sizes.batch;
        shape.extend(
            [(a, sizes.rows), (b, sizes.columns)].iter().filter(|(x, _)| x.ndim() > 1).map(|&(_, extent)| extent),
        );
        Ok(vec![Output::new(shape, DType::common([a.dtype(), b.dtype()].into_iter())?)])
    })
    .algorithm(reduction.implementation(|call| implement(call, by_reduction)))
    .algorithm(algorithm("tiled", |_| 0.7).implementation_for_gpus(|call| implement(call, tiled::multiply)))
    .algorithm(
        algorithm("split_k", |sizes| if tiled::parts(sizes) > 1 { 0.8 } else { 0.0 })
            .implementation_for_gpus(|call| implement(call, tiled::multiply_in_parts)),
    );
    #[cfg(feature = "cpu")]
    let matmul = matmul.algorithm(
        algorithm("gemm", |_| 0.7).implementation_for(crate::Backend::Cpu, |call| implement(call, host::multiply)),
    );
    [matmul, dot()]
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
        Ok(vec![Output::new(shape, DType::common([a.dtype(), b.dtype()].into_iter())?)])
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
    Operation::with_name("dot", rule).algorithm(by_matmul)
}

/// The groups of a product's iteration space.
const BATCH: usize = 0;
const ROWS: usize = 1;
const COLUMNS: usize = 2;
const INNER: usize = 3;

/// Adds a product's two operands to a kernel as direct ones, and returns its iteration space.
fn bind(job: &Job<'_>, invocation: &mut Invocation<'_>) -> Result<Folded> {
    let (rows, columns) = (job.layout.shape().len() - 2, job.layout.shape().len() - 1);
    let (mut a, mut b) = (job.stored(&job.operands[0])?, job.stored(&job.operands[1])?);
    let inner_strides = [std::mem::take(&mut a.map.strides[columns]), std::mem::take(&mut b.map.strides[rows])];
    invocation.direct = vec![a, b];
    let batch: Dims = (0..rows).collect();
    let space = invocation.space(&job.layout.index_map()).fold(&[&batch, &[rows], &[columns]]);
    let inner_stride = |operand: usize| inner_strides.get(operand.wrapping_sub(invocation.fused.inputs.len())).copied();
    Ok(space.with_group(job.operands[0].layout.shape()[columns], |operand| inner_stride(operand).unwrap_or(0)))
}
