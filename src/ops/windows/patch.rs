//! Reads windows from images on the CPU: one element of each of a band of neighbouring windows at a time.

use std::ops::Range;

use super::geometry::Geometry;

/// Windows side by side in one row of one image's results.
struct Run {
    lanes: Range<usize>,
    /// The address of the group's first channel in that image.
    address: isize,
    /// Where the first window starts. The padding before the image is negative.
    corner: [isize; 2],
}

/// Some consecutive windows over one group of channels.
pub(super) struct Band<'a, T> {
    geometry: &'a Geometry,
    elements: &'a [T],
    steps: [isize; 4],
    padding: T,
    runs: Vec<Run>,
}

impl<'a, T: Copy> Band<'a, T> {
    /// `first` is the address of the group in the first image, and `windows` counts through all images.
    pub fn new(
        geometry: &'a Geometry,
        (elements, first, steps): (&'a [T], isize, [isize; 4]),
        padding: T,
        windows: Range<usize>,
    ) -> Self {
        let ([height, width], mut runs, mut next) = (geometry.result, Vec::new(), windows.start);
        while next < windows.end {
            let (image, place) = (next / width / height, [next / width % height, next % width]);
            let (lane, len) = (next - windows.start, (width - place[1]).min(windows.end - next));
            let corner = [0, 1].map(|k| (place[k] * geometry.stride[k]) as isize - geometry.padding[k] as isize);
            runs.push(Run { lanes: lane..lane + len, address: first + image as isize * steps[0], corner });
            next += len;
        }
        Self { geometry, elements, steps, padding, runs }
    }

    /// Fills each window's lane with its element number `tap`.
    pub fn read(&self, tap: usize, lanes: &mut [T]) {
        let Geometry { image, window, stride: [_, stride], dilation, .. } = *self.geometry;
        let (channel, place) = (tap / window[1] / window[0], [tap / window[1] % window[0], tap % window[1]]);
        let [_, channel_step, y_step, x_step] = self.steps;
        for run in &self.runs {
            let lanes = &mut lanes[run.lanes.clone()];
            let [y, x] = [0, 1].map(|k| run.corner[k] + (place[k] * dilation[k]) as isize);
            let left_of = |edge: isize| if x < edge { edge.abs_diff(x).div_ceil(stride).min(lanes.len()) } else { 0 };
            let inside = left_of(0)..left_of(image[1] as isize);
            if inside.is_empty() || !(0..image[0] as isize).contains(&y) {
                lanes.fill(self.padding);
                continue;
            }
            lanes[..inside.start].fill(self.padding);
            lanes[inside.end..].fill(self.padding);
            let x = x + (inside.start * stride) as isize;
            let first = (run.address + channel as isize * channel_step + y * y_step + x * x_step) as usize;
            match (x_step.wrapping_mul(stride as isize), &mut lanes[inside]) {
                (1, lanes) => lanes.copy_from_slice(&self.elements[first..][..lanes.len()]),
                (step, lanes) => {
                    (0..).zip(lanes).for_each(|(k, lane)| *lane = self.elements[first.wrapping_add_signed(k * step)]);
                }
            }
        }
    }
}
