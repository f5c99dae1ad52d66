//! The samples over the density of a mixture.

use gridstride::{Array, DType, stack};

use crate::mixture::log_density;

const SIDE: usize = 400;
/// The picture shows this far from the origin along both axes.
const REACH: f64 = 7.0;

/// RGB pixels for `[samples, 2]` and one individual, `[1, COMPONENTS, GENES]`.
pub fn draw(samples: &Array, individual: &Array) -> Array {
    let device = samples.device();
    let across = Array::linspace(device, -REACH, REACH, SIDE, DType::F32);
    let grid = [across.clone(), across.flip(0).expand_dims(1)].map(|axis| axis.broadcast_to([SIDE, SIDE]));
    let density = log_density(individual, &stack(grid, 2).reshape([SIDE * SIDE, 2])).squeeze(0);
    // Each band is a factor of e below the one inside it.
    let depth = ((&density - density.max(..)).ceil() / 6.0 + 1.0).maximum(0.0).expand_dims(1);
    let shaded = 255.0 - depth * Array::from_slice(device, [3], &[10.0_f32, 110.0, 200.0]);

    let scale = (SIDE - 1) as f64 / (2.0 * REACH);
    let cells = (samples * Array::from_slice(device, [2], &[1.0_f32, -1.0]) + REACH) * scale;
    let cells = cells.round().clip(0, SIDE - 1).astype(DType::I32);
    let pixels = (cells * Array::from_slice(device, [2], &[1, SIDE as i32])).sum(1);
    shaded.index_put(&pixels, 30.0, 0).reshape([SIDE, SIDE, 3]).astype(DType::U8)
}
