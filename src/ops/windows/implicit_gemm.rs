//! Convolution as a matrix product for each group: filters × taps by taps × windows. The second matrix never exists.
//! The tiled product's kernel reads it from the images as it fills its slabs.

use std::sync::Arc;

use super::MAX_TAPS;
use super::geometry::{Geometry, params, pin};
use crate::codegen::{Plan, Text};
use crate::dtype::DType;
use crate::engine::{Array, Device, Fused, Job, Work};
use crate::error::Result;
use crate::hal::Backend;
use crate::layout::{Folded, IndexMap};
use crate::ops::matmul::tiled::{self, Tiled};
use crate::runtime::Storage;

#[derive(Clone, Hash)]
struct Convolution(Tiled);

impl Plan for Convolution {
    #[rustfmt::skip]
    const PARAMS: &[&str] = params![
        "batches", "rows", "columns", "inner", "down", "across",
        "height_factor", "height_shift", "width_factor", "width_shift"
    ];

    fn render(&self, io: &Text<'_>) -> askama::Result<String> {
        self.0.render(io)
    }
}

/// On the CPU it is for floats only.
pub(super) fn takes(device: &Device, dtype: DType) -> bool {
    dtype.is_float() || device.info().backend() != Backend::Cpu
}

/// `rows` has the weights of each filter, of which there are `MAX_TAPS` at most.
pub(super) fn convolve(geometry: &Geometry, x: &Array, rows: &Array) -> Result<Array> {
    let geometry = *geometry;
    let work = Work::Producer(Arc::new(move |job, epilogue| run(&geometry, job, epilogue)));
    super::pending(work, &geometry, &[x, rows])
}

fn run(geometry: &Geometry, job: &Job<'_>, epilogue: Fused) -> Result<Vec<Storage>> {
    #[cfg(feature = "cpu")]
    if job.device.info().backend() == Backend::Cpu {
        return super::host::run(super::host::Method::Gemm, 0.into(), geometry, job, epilogue);
    }
    let Geometry { images, groups, channels, filters, result: [height, width], .. } = *geometry;
    let (mut x, mut rows) = (job.stored(&job.operands[0])?, job.stored(&job.operands[1])?);
    let (steps, row_steps) = (pin(&mut x, 4), pin(&mut rows, 4));
    rows.map.strides[1] = row_steps[0];
    let mut invocation = job.invocation(epilogue);
    invocation.direct = vec![rows, x];
    let [left, right] = [0, 1].map(|k| invocation.fused.inputs.len() + k);

    // The result's second axis is the groups, then the filters of each.
    let whole = invocation.space(&job.layout.index_map());
    let split = whole.maps().iter().enumerate().map(|(operand, map): (_, &IndexMap)| {
        let mut map = map.clone();
        let group = if operand == right { steps[1] * channels as isize } else { map.strides[1] * filters as isize };
        map.strides.insert(1, group);
        map
    });
    let space = Folded::new(&[images, groups, filters, height, width], split).fold(&[&[1], &[2], &[0, 3, 4]]);
    let space = space.with_group(geometry.taps(), |operand| if operand == left { row_steps[1] } else { 0 });

    let params: Vec<_> = geometry.window.into_iter().flat_map(reciprocal).chain(geometry.params(&steps)).collect();
    tiled::launch(job, &invocation, &space, |plan| Convolution(plan.over_windows()), &params)
}

/// A factor and a shift such that `k * factor >> shift` is `k / divisor`, within 32 bits, for each `k` below `MAX_TAPS`.
fn reciprocal(divisor: usize) -> [usize; 2] {
    let shift = MAX_TAPS.ilog2() + divisor.next_power_of_two().ilog2();
    [(1_usize << shift).div_ceil(divisor), shift as usize]
}

#[cfg(test)]
mod tests {
    use super::{MAX_TAPS, reciprocal};

    #[test]
    fn reciprocals_divide_exactly() {
        for divisor in 1..=MAX_TAPS {
            let [factor, shift] = reciprocal(divisor).map(|word| u32::try_from(word).unwrap());
            // The quotient never falls as `k` rises, so it is enough to check both sides of each step.
            let steps = (divisor..MAX_TAPS).step_by(divisor).flat_map(|k| [k - 1, k]);
            for k in steps.chain([MAX_TAPS - 1]) {
                assert_eq!((k as u32).checked_mul(factor).unwrap() >> shift, (k / divisor) as u32, "{k} / {divisor}");
            }
        }
    }
}
