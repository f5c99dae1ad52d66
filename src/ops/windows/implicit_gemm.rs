//! Convolution as a matrix product for each group: filters × taps by taps × windows. The second matrix never exists.
//! The tiled product's kernel reads it from the images as it fills its slabs.

use std::sync::Arc;

use super::geometry::{Geometry, params, pin};
use crate::codegen::{Plan, Rendered, Text};
use crate::engine::{Array, Fused, Job, Work};
use crate::error::Result;
use crate::layout::{Folded, IndexMap};
use crate::ops::matmul::grid::Extents;
use crate::ops::matmul::tiled::{self, Tiled};
use crate::ops::matmul::tiles::{Product, Right, Tiling};
use crate::runtime::Storage;

#[derive(Clone, Hash)]
struct Convolution(Tiled);

impl Plan for Convolution {
    const PARAMS: &[&str] = params!["batches", "rows", "columns", "inner", "part", "down", "across"];
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        self.0.own_threads()
    }

    fn wgsl(&self, io: &Text<'_>) -> Rendered {
        self.0.wgsl(io)
    }

    fn opencl(&self, io: &Text<'_>) -> Rendered {
        self.0.opencl(io)
    }
}

/// `rows` has the weights of each filter.
pub(super) fn convolve(geometry: &Geometry, x: &Array, rows: &Array) -> Result<Array> {
    let geometry = *geometry;
    let extents = Extents {
        batches: geometry.groups,
        rows: geometry.filters,
        columns: geometry.pixels(),
        inner: geometry.taps(),
    };
    let tiling = Product { extents, dtype: x.dtype(), right: Right::Windows }.quickest_tiling(x.device())?;
    let work = Work::Producer(Arc::new(move |job, epilogue| run(&geometry, tiling, job, epilogue)));
    super::pending(work, &geometry, tiling.grid.parts, &[x, rows])
}

fn run(geometry: &Geometry, tiling: Tiling, job: &Job<'_>, epilogue: Fused) -> Result<Vec<Storage>> {
    let Geometry { images, groups, channels, filters, window, result: [height, width], .. } = *geometry;
    let (mut x, mut rows) = (job.stored(&job.operands[0])?, job.stored(&job.operands[1])?);
    let rank = job.layout.shape().len();
    let (steps, row_steps) = (pin(&mut x, rank), pin(&mut rows, rank));
    rows.map.strides[rank - 3] = row_steps[0];
    let mut invocation = job.invocation(epilogue);
    invocation.direct = vec![rows, x];
    let [left, right] = [0, 1].map(|k| invocation.fused.inputs.len() + k);

    // The result may lack the axis of the parts. Its channels are the groups, then the filters of each.
    let whole = invocation.space(&job.layout.index_map());
    let split = whole.maps().iter().enumerate().map(|(operand, map): (_, &IndexMap)| {
        let mut map = map.clone();
        if rank == 4 {
            map.strides.insert(0, 0);
        }
        let group = if operand == right { steps[1] * channels as isize } else { map.strides[2] * filters as isize };
        map.strides.insert(2, group);
        map
    });
    let shape = [tiling.grid.parts, images, groups, filters, height, width];
    let space = Folded::new(&shape, split).fold(&[&[0, 2], &[3], &[1, 4, 5]]);
    let space = space.with_group(geometry.taps(), |operand| if operand == left { row_steps[1] } else { 0 });

    // Neighbouring threads take whichever is longer: a row of the window, or a row of windows.
    let taps_first = window[1] > width;
    let params: Vec<_> = geometry.params(&steps).collect();
    tiled::launch((job, &mut invocation, &space), tiling, Some(taps_first), Convolution, &params)
}
