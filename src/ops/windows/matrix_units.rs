//! Convolution of halves on matrix units, as an implicit product. The units load eight neighbours at a time, so images
//! and filters are first copied with their channels last, and with their padding.

use std::sync::Arc;

use smallvec::smallvec;

use super::geometry::Geometry;
use super::implicit_gemm;
use crate::engine::{Array, Call, Fused, Job, Work};
use crate::error::Result;
use crate::layout::Layout;
use crate::ops::matmul::units::{self, OCTET};
use crate::runtime::{MAX_ELEMENTS, Storage};

/// The same windows over the copy, which has whole octets of channels and no padding.
fn of_copies(geometry: &Geometry) -> Geometry {
    let image = [0, 1].map(|k| geometry.image[k] + 2 * geometry.padding[k]);
    Geometry { channels: geometry.channels.next_multiple_of(OCTET), image, padding: [0; 2], ..*geometry }
}

pub(super) fn score(call: &Call<'_>, geometry: &Geometry) -> f32 {
    let (copies, device) = (of_copies(geometry), call.device());
    let Geometry { images, groups, channels, image: [height, width], .. } = copies;
    let len = [groups, channels, height, width].into_iter().fold(images, usize::saturating_mul);
    let room = (device.info().max_buffer_bytes() / 2).min(MAX_ELEMENTS as u64);
    let pays = len <= call.operands()[0].len().saturating_mul(4) && len as u64 <= room && geometry.filters >= OCTET;
    let suits = call.output().is_ok_and(|output| units::suit(device, output.dtype(), implicit_gemm::extents(&copies)));
    if pays && suits { 0.95 } else { 0.0 }
}

/// `rows` has the weights of each filter.
pub(super) fn convolve(geometry: &Geometry, x: &Array, rows: &Array) -> Result<Array> {
    let Geometry { images, groups, channels, filters, image, window, padding, .. } = *geometry;
    let x = channels_last(&x.reshape([images, groups, channels, image[0], image[1]]), padding)?;
    let weights = channels_last(&rows.reshape([groups, filters, channels, window[0], window[1]]), [0; 2])?;
    let geometry = of_copies(geometry);
    let (plan, grid) = units::quickest(x.device(), x.dtype(), implicit_gemm::extents(&geometry), [true; 2])?;
    let work = Work::Producer(Arc::new(move |job, epilogue| {
        let mut invocation = job.invocation(epilogue);
        invocation.direct = vec![job.stored(&job.operands[0])?, job.stored(&job.operands[1])?];
        let [w, x] = [0, 1].map(|side| &invocation.direct[side].map.strides);
        let [stride, dilation] =
            [geometry.stride, geometry.dilation].map(|by| [0, 1].map(|k| x[2 + k] * by[k] as isize));
        let strides = [
            &[0, w[0], w[1], 0, 0, w[2], w[3], 1][..],
            &[x[0], x[1], 0, stride[0], stride[1], dilation[0], dilation[1], 1],
        ];
        let inner = [window[0], window[1], geometry.channels];
        let space = implicit_gemm::space((job, &invocation), &geometry, grid.parts, &inner, strides);
        units::launch((job, &mut invocation, &space), plan, grid)
    }));
    super::pending(work, &geometry, grid.parts, &[&weights, &x])
}

/// A copy of `[_, _, channels, height, width]` with the channels last, and zeros around all three.
fn channels_last(x: &Array, [down, across]: [usize; 2]) -> Result<Array> {
    let x = x.permute_dims([0, 1, 3, 4, 2]).checked()?;
    let [first, second, height, width, channels] = std::array::from_fn(|axis| x.shape()[axis]);
    let layout =
        Layout::dense([first, second, height + 2 * down, width + 2 * across, channels.next_multiple_of(OCTET)])?;
    if layout.len() == x.len() {
        return x.copy();
    }
    let region = layout.narrow(2, down, height)?.narrow(3, across, width)?.narrow(4, 0, channels)?;
    let zeros = Array::zeros(x.device(), layout.shape(), x.dtype());
    let work = Work::Launch(Arc::new(move |job| fill(job, &region)));
    Array::pending(x.device(), work, smallvec![zeros.into_view()?, x.view()?.clone()], layout, x.dtype())
}

fn fill(job: &Job<'_>, region: &Layout) -> Result<Storage> {
    let values = Fused::of(job.device, &job.operands[1..])?;
    let result = job.store(Fused::of(job.device, &job.operands[..1])?)?;
    job.invocation(values).run_elementwise(&[&result], &region.index_map(), false)?;
    Ok(result)
}
