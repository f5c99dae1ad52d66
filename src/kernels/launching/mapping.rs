//! An array's index mapping as `gs_layout`, which `layout.wgsl` and `layout.cl` in the libraries declare.

use crate::layout::{Folded, Layout};

const MAX_RANK: usize = 8;

/// What follows an array's name in that of the parameter which asks for its mapping.
pub(super) const SUFFIX: &str = "_layout";

pub(super) fn can_express(layout: &Layout) -> bool {
    layout.len() > 0 && layout.len() <= u32::MAX as usize && Folded::of(layout).extents().len() <= MAX_RANK
}

pub(super) fn encode(layout: &Layout) -> Vec<u8> {
    let mut words = [0_u32; 4 + 2 * MAX_RANK];
    if layout.len() > 0 {
        let folded = Folded::of(layout);
        let map = &folded.maps()[0];
        words[..3].copy_from_slice(&[layout.len() as u32, map.base as u32, folded.extents().len() as u32]);
        for (axis, (&extent, &stride)) in (0..MAX_RANK).zip(folded.extents().iter().zip(&map.strides).rev()) {
            (words[4 + axis], words[4 + MAX_RANK + axis]) = (extent as u32, stride as u32);
        }
    }
    bytemuck::cast_slice(&words).into()
}
