//! Convolution as a matrix product for each group: filters × taps by taps × windows. The second matrix never exists.
//! The tiled product's kernel reads it from the images as it fills its slabs.

use std::sync::Arc;

use super::geometry::{Geometry, params};
use crate::codegen::{Plan, Rendered, Text};
use crate::engine::{Array, Fused, Invocation, Job, Work};
use crate::error::Result;
use crate::layout::{Dims, Folded, IndexMap};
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
    let (geometry, extents) = (*geometry, extents(geometry));
    let tiling = Product { extents, dtype: x.dtype(), right: Right::Windows }.quickest_tiling(x.device())?;
    let work = Work::Producer(Arc::new(move |job, epilogue| run(&geometry, tiling, job, epilogue)));
    super::pending(work, &geometry, tiling.grid.parts, &[rows, x])
}

pub(super) fn extents(geometry: &Geometry) -> Extents {
    Extents { batches: geometry.groups, rows: geometry.filters, columns: geometry.pixels(), inner: geometry.taps() }
}

fn run(geometry: &Geometry, tiling: Tiling, job: &Job<'_>, epilogue: Fused) -> Result<Vec<Storage>> {
    let mut invocation = job.invocation(epilogue);
    invocation.direct = vec![job.stored(&job.operands[0])?, job.stored(&job.operands[1])?];
    let [rows, steps] = [0, 1].map(|side| invocation.direct[side].map.strides.clone());
    let strides = [
        &[0, rows[0] * geometry.filters as isize, rows[0], 0, 0, rows[1]][..],
        // The kernel steps through a group's images itself.
        &[0, steps[1] * geometry.channels as isize, 0, 0, 0, 0],
    ];
    let space = space((job, &invocation), geometry, tiling.grid.parts, &[geometry.taps()], strides);

    // Neighbouring threads take whichever is longer: a row of the window, or a row of windows.
    let taps_first = geometry.window[1] > geometry.result[1];
    let params: Vec<_> = geometry.params(&steps).collect();
    tiled::launch((job, &mut invocation, &space), tiling, Some(taps_first), Convolution, &params)
}

/// The product's iteration space. The two direct operands have these strides along the images, the groups, the filters
/// of a group, the result's height and width, and the `inner` axes.
pub(super) fn space(
    (job, invocation): (&Job<'_>, &Invocation<'_>),
    geometry: &Geometry,
    parts: usize,
    inner: &[usize],
    strides: [&[isize]; 2],
) -> Folded {
    let Geometry { images, groups, filters, result: [height, width], .. } = *geometry;
    let shape = [&[parts, images, groups, filters, height, width], inner].concat();
    // The result may lack the axis of the parts. Its channels are the groups, then the filters of each.
    let split = |mut map: IndexMap| {
        if map.strides.len() == 4 {
            map.strides.insert(0, 0);
        }
        map.strides.insert(2, map.strides[2] * filters as isize);
        map.strides.resize(shape.len(), 0);
        map
    };
    let inputs = invocation.fused.inputs.iter().map(|input| split(input.map.clone()));
    let direct = (invocation.direct.iter().zip(strides)).map(|(place, strides)| IndexMap {
        base: place.map.base,
        strides: [0].iter().chain(strides).copied().collect(),
    });
    let outputs = invocation.fused.program.results.iter().map(|_| split(job.layout.index_map()));
    let inner: Dims = (6..shape.len()).collect();
    Folded::new(&shape, inputs.chain(direct).chain(outputs)).fold(&[&[0, 2], &[3], &[1, 4, 5], &inner])
}
