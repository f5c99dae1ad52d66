//! Where the windows of a convolution or a pooling lie, and how kernels are told.

use super::Conv2d;
use crate::engine::{Array, Place};
use crate::error::{Result, ensure, error};
use crate::layout::{Index, IndexMap, Strides};
use crate::runtime::MAX_ELEMENTS;
use crate::scalar::Scalar;

/// The names of [`Geometry::params`], after a plan's own.
macro_rules! params {
    ($($own:literal),*) => {
        &[
            $($own,)* "channels", "filters", "height", "width", "window_height", "window_width", "result_height",
            "result_width", "stride_y", "stride_x", "padding_y", "padding_x", "dilation_y", "dilation_x",
            "image_step", "channel_step", "y_step", "x_step",
        ]
    };
}

pub(super) use params;

/// A convolution's extents, heights before widths. A pooling has one group, with one filter, for each channel.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub images: usize,
    pub groups: usize,
    /// In one group.
    pub channels: usize,
    pub filters: usize,
    pub image: [usize; 2],
    pub window: [usize; 2],
    pub result: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
}

/// The extents of a batch of images.
pub(super) fn image_shape(x: &Array) -> Result<[usize; 4]> {
    let shape = x.shape();
    shape.try_into().map_err(|_| error!(Shape, "shape {shape:?} is not [images, channels, height, width]"))
}

impl Geometry {
    /// For images and one group's weights of these shapes.
    pub fn new(shape: [usize; 4], weights: [usize; 4], options: &Conv2d) -> Result<Self> {
        let ([images, _, image @ ..], [filters, channels, window @ ..]) = (shape, weights);
        let Conv2d { mut stride, padding, mut dilation, groups } = *options;
        for (name, pair) in [("window", window), ("stride", stride), ("dilation", dilation)] {
            ensure!(!pair.contains(&0), Argument, "the {name} must be at least 1, not {pair:?}");
        }
        let mut result = [0; 2];
        for k in 0..2 {
            let padded = image[k].saturating_add(padding[k].saturating_mul(2));
            ensure!(
                padded <= MAX_ELEMENTS,
                Limit,
                "shape {shape:?} with padding {padding:?} has an extent past the limit of {MAX_ELEMENTS}"
            );
            let reach = (window[k] - 1).saturating_mul(dilation[k]);
            ensure!(
                reach < padded,
                Shape,
                "the window {window:?}{} does not fit in shape {shape:?} with padding {padding:?}",
                if dilation[k] > 1 { format!(" with dilation {:?}", options.dilation) } else { String::new() }
            );
            result[k] = (padded - reach).div_ceil(stride[k]);
            // A longer step is never taken, and would not fit in a parameter.
            (stride[k], dilation[k]) = (stride[k].min(padded), dilation[k].min(padded));
        }
        Ok(Self { images, groups, channels, filters, image, window, result, stride, padding, dilation })
    }

    pub fn result_shape(&self) -> [usize; 4] {
        [self.images, self.groups * self.filters, self.result[0], self.result[1]]
    }

    /// The results of one filter.
    pub fn pixels(&self) -> usize {
        self.images.saturating_mul(self.result[0]).saturating_mul(self.result[1])
    }

    /// The elements behind one result, which run through the channels, then down and across the window.
    pub fn taps(&self) -> usize {
        self.channels.saturating_mul(self.window[0]).saturating_mul(self.window[1])
    }

    /// Every window as a view of the padded images: `[images, channels, result.., window..]`.
    pub fn windows(&self, x: &Array, fill: Scalar) -> Array {
        let [down, across] = self.padding.map(|width| (width, width));
        let spans = [0, 1].map(|k| (self.window[k] - 1) * self.dilation[k] + 1);
        let steps = [[1; 2], self.stride, self.dilation].concat().into_iter();
        let steps: Vec<_> = steps.map(|step| Index::Range { start: None, stop: None, step: step as isize }).collect();
        x.pad([(0, 0), (0, 0), down, across], fill).sliding_window_view(spans, [2, 3]).slice(steps)
    }

    /// The parameters that [`params!`] names, given the images' strides.
    pub fn params(&self, steps: &[isize]) -> impl Iterator<Item = usize> {
        let pairs = [self.image, self.window, self.result, self.stride, self.padding, self.dilation];
        let steps = steps.iter().map(|&step| step as usize);
        [self.channels, self.filters].into_iter().chain(pairs.into_iter().flatten()).chain(steps)
    }

    /// The inverse of `params`, but for the numbers of images and groups.
    pub fn from_params(words: &[u32]) -> (Self, [isize; 4]) {
        let [[channels, filters], image, window, result, stride, padding, dilation] =
            std::array::from_fn(|pair| [0, 1].map(|k| words[2 * pair + k] as usize));
        let geometry =
            Self { images: 1, groups: 1, channels, filters, image, window, result, stride, padding, dilation };
        (geometry, std::array::from_fn(|k| words[14 + k] as i32 as isize))
    }
}

/// Holds an operand still in an iteration space of this rank, for a kernel that steps through it itself. Returns its
/// own strides.
pub(super) fn pin(place: &mut Place, rank: usize) -> Strides {
    let IndexMap { strides, .. } = &mut place.map;
    std::mem::replace(strides, Strides::from_elem(0, rank))
}
