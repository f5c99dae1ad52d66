//! Products of `bf16` on matrix units that take only `f16`.
//!
//! Scaled by a power of two, a row or a column is exact in `f16`, unless its range is wide. The tiled product
//! computes the tiles that have such a line, and skips the others.

use std::sync::Arc;

use super::grid::{self, Extents};
use super::octets::lies_by_columns;
use super::sizes::Sizes;
use super::tiled::{self, Tiled};
use super::units;
use crate::codegen::{Plan, Rendered, Text};
use crate::dtype::DType;
use crate::engine::{Array, Call, Fused, Work};
use crate::error::{Result, error};
use crate::layout::Axes;
use crate::ops::Expr;
use crate::ops::scaled::{exponent, power_of_two};

/// A line's largest element gets the largest exponent of `f16`.
const TOP: i32 = 15;
/// Within these exponents, the product of two scales is a normal number.
const MAX_EXPONENT: i32 = 40;
/// What repays the three passes over each operand.
const MIN_EXTENT: usize = 256;
const MIN_MULTIPLICATIONS: usize = 1 << 31;

/// Its third and fourth direct operands are the scales of the rows and of the columns.
#[derive(Clone, Hash)]
struct WideLines(Tiled);

impl Plan for WideLines {
    const PARAMS: &[&str] = grid::PARAMS;
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        self.0.own_threads()
    }

    fn wgsl(&self, io: &Text<'_>) -> Rendered {
        self.0.wgsl(io)
    }
}

pub(super) fn score(call: &Call<'_>, sizes: &Sizes) -> f32 {
    let Extents { batches, rows, columns, inner } = sizes.extents();
    let work = [rows, columns, inner].into_iter().fold(batches, usize::saturating_mul);
    let pays = rows.min(columns).min(inner) >= MIN_EXTENT && work >= MIN_MULTIPLICATIONS;
    match call.output() {
        Ok(output) if output.dtype() != DType::BF16 || work == 0 => 0.0,
        _ if pays && units::of(call.device(), DType::F16).is_some() => 0.75,
        _ => 0.05,
    }
}

pub(super) fn multiply(sizes: Sizes, a: &Array, b: &Array) -> Result<Array> {
    let ([left, down], [right, across]) = (rescaled(a, a.ndim() - 1)?, rescaled(b, b.ndim() - 2)?);
    let wide = where_wide(sizes.clone(), (a, b, &[&down, &across]))?;
    let narrow = match units::of(a.device(), DType::F16) {
        Some(_) => units::multiply(sizes, &left, &right)?,
        None => tiled::multiply(sizes, &left, &right)?,
    };
    let scale = down * across;
    scale.equal(0).select(wide, narrow * scale).checked()
}

/// The product, with anything in the tiles that have no wide line. So its kernel must take no fused work.
fn where_wide(sizes: Sizes, operands: (&Array, &Array, &[&Array])) -> Result<Array> {
    let (tiling, known) = (tiled::tiling(&sizes, operands.1)?, sizes.clone());
    let work = Work::Launch(Arc::new(move |job| {
        let mut invocation = job.invocation(Fused::storing(job.layout.shape(), job.dtype));
        let space = known.bind(job, &mut invocation)?;
        let mut results = tiled::launch((job, &mut invocation, &space), tiling, None, WideLines, &[])?;
        results.pop().ok_or_else(|| error!(Argument, "the kernel has no result"))
    }));
    sizes.pending_in(DType::F32, work, tiling.grid.parts, operands)
}

/// The lines along an axis in `f16`, and the scale that brings each back. That is 0 for a line that does not fit.
fn rescaled(x: &Array, axis: usize) -> Result<[Array; 2]> {
    if lies_by_columns(x) {
        return Ok(rescaled(&x.matrix_transpose(), 2 * x.ndim() - 3 - axis)?.map(|part| part.matrix_transpose()));
    }
    // The exponent below which eight digits no longer fit, with and without subnormal numbers.
    let bottom = if x.device().info().features.exact_halves { -17 } else { -14 };
    let (x, lines) = (x.unhalved()?, Axes::kept(axis));
    let (largest, least) = (x.abs().max(lines.clone()), x.equal(0).select(f32::INFINITY, x.abs()).min(lines));
    let size = exponent(&Expr(largest.clone().checked()?));
    let power = |exponent: Expr| power_of_two(&exponent, DType::F32).0;
    let fits =
        largest.isfinite() & size.0.abs().less(MAX_EXPONENT) & least.greater_equal(power(&size + (bottom - TOP)));
    Ok([(x * power(-&size + TOP)).cast(DType::F16)?, fits.select(power(size - TOP), 0).checked()?])
}
