//! Convolution and pooling of images in NCHW order.

use super::node::{Estimate, Fold, Node};

type Result<T> = std::result::Result<T, String>;

/// Each field is for height, then width.
#[derive(Clone, Copy)]
pub struct Windows {
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
}

impl Windows {
    /// The terms of a convolution, whose sums are over the last three axes.
    pub fn products(self, x: &Node, weights: &Node, groups: usize) -> Result<Node> {
        let [filters, depth, height, width] = *weights.shape() else { return Err("the weights need four axes".into()) };
        let patches = self.patches(x, filters, groups, [depth, height, width], 0.0)?;
        let weights = weights.arrange([Some(0), None, None, Some(1), Some(2), Some(3)]);
        Node::map(|[x, weight, _]| x * weight, &[&patches, &weights])
    }

    pub fn maxima(self, x: &Node, [height, width]: [usize; 2]) -> Result<Node> {
        let channels = x.shape().get(1).copied().unwrap_or(1);
        let patches = self.patches(x, channels, channels, [1, height, width], f64::NEG_INFINITY)?;
        Ok((0..3).fold(patches, |patches, _| patches.fold_last_axis(Fold::Max)))
    }

    /// What each result sees: the result's four axes, then the `window`'s channels, rows and columns.
    fn patches(self, x: &Node, filters: usize, groups: usize, window: [usize; 3], outside: f64) -> Result<Node> {
        let [images, _, height, width] = *x.shape() else { return Err("the images need four axes".into()) };
        let (image, source) = ([height, width], x.clone());
        let places = [0, 1].map(|k| {
            let reach = (window[k + 1] - 1) * self.dilation[k] + 1;
            (image[k] + 2 * self.padding[k] - reach) / self.stride[k] + 1
        });
        Node::computed([&[images, filters][..], &places, &window].concat(), &[x], move |at, limits| {
            let channel = at[1] / (filters / groups) as isize * window[0] as isize + at[4];
            let pixel = [0, 1].map(|k| {
                at[2 + k] * self.stride[k] as isize + at[5 + k] * self.dilation[k] as isize - self.padding[k] as isize
            });
            match (0..2).all(|k| (0..image[k] as isize).contains(&pixel[k])) {
                true => source.at(&[at[0], channel, pixel[0], pixel[1]], limits),
                false => Ok(Estimate::exact(outside)),
            }
        })
    }
}
