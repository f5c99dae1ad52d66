//! Convolutions along one axis and along three, and the transposed one. Each is a `conv2d`.

use super::geometry::{Geometry, image_shape};
use super::{Conv, Conv2d, Pair, derivatives};
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Operation};
use crate::error::{Result, ensure, error};
use crate::layout::Index;
use crate::ops::composed::short;

impl Array {
    /// As [`conv2d`](Array::conv2d), for `[batch, channels, length]` and filters `[filters, channels / groups, window]`.
    #[track_caller]
    pub fn conv1d(&self, weights: &Array, options: Conv<1>) -> Array {
        self.derive_with("conv1d", [weights], || {
            options.ensure_fits(self, weights)?;
            let Conv { stride: [stride], padding: [padding], dilation: [dilation], groups } = options;
            let options = Conv2d { stride: [1, stride], padding: [0, padding], dilation: [1, dilation], groups };
            Ok(self.expand_dims(2).conv2d(&weights.expand_dims(2), options).squeeze(2))
        })
    }

    /// As [`conv2d`](Array::conv2d), for `[batch, channels, depth, height, width]` and filters of five axes. It copies the
    /// volume once for each layer of the window.
    #[track_caller]
    pub fn conv3d(&self, weights: &Array, options: Conv<3>) -> Array {
        self.derive_with("conv3d", [weights], || {
            options.ensure_fits(self, weights)?;
            let (x, w) = (self.shape(), weights.shape());
            let Conv {
                stride: [step, stride @ ..],
                padding: [pad, padding @ ..],
                dilation: [gap, dilation @ ..],
                groups,
            } = options;
            let every =
                |step: usize| Index::Range { start: None, stop: None, step: step.min(isize::MAX as usize) as isize };
            // The window's layers join the channels, and the result's join the batch.
            let padded = self.pad([(0, 0), (0, 0), (pad, pad), (0, 0), (0, 0)], 0);
            let layers = padded.sliding_window_view([(w[2] - 1) * gap + 1], 2);
            let layers = layers.slice([Index::ALL, Index::ALL, every(step), Index::Ellipsis, every(gap)]).checked()?;
            let (depth, channels) = (layers.shape()[2], x[1].saturating_mul(w[2]));
            let images =
                layers.permute_dims([0, 2, 1, 5, 3, 4]).reshape([x[0].saturating_mul(depth), channels, x[3], x[4]]);
            let filters = weights.reshape([w[0], w[1].saturating_mul(w[2]), w[3], w[4]]);
            let y = images.conv2d(&filters, Conv2d { stride, padding, dilation, groups }).checked()?;
            Ok(y.reshape([&[x[0], depth], &y.shape()[1..]].concat()).swapaxes(1, 2))
        })
    }

    /// The transpose of [`conv2d`](Array::conv2d) with these options, which spreads each pixel over a window. The
    /// filters are `[channels, result channels / groups, window height, window width]`, as in PyTorch.
    ///
    /// With a stride, several sizes of image convolve to this one's. The result has the smallest, plus `output_padding`,
    /// which must be less than the stride.
    #[track_caller]
    pub fn conv_transpose2d(&self, weights: &Array, options: Conv2d, output_padding: impl Into<Pair>) -> Array {
        let Pair(more) = output_padding.into();
        self.derive_with("conv_transpose2d", [weights], || {
            let Conv2d { stride, padding, dilation, groups } = options;
            let [images, channels, image @ ..] = image_shape(self)?;
            let &[taken, given, height, width] = weights.shape() else {
                return Err(error!(Shape, "the weights' shape {:?} does not have four axes", weights.shape()));
            };
            let misfit =
                |why: &str| error!(Shape, "shape {:?} and the weights {:?} {why}", self.shape(), weights.shape());
            if channels != taken || groups == 0 || channels % groups != 0 {
                return Err(misfit(&format!("do not have the same channels, in {groups} equal groups")));
            }
            let fits = more[0] < stride[0] && more[1] < stride[1];
            ensure!(fits, Argument, "the output padding {more:?} must be less than the stride {stride:?}");
            let extent = |k: usize| {
                let reach = [height, width][k].checked_sub(1)?.checked_mul(dilation[k])?.checked_add(more[k] + 1)?;
                let whole = image[k].checked_sub(1)?.checked_mul(stride[k])?.checked_add(reach)?;
                whole.checked_sub(padding[k].checked_mul(2)?).filter(|&extent| extent > 0)
            };
            let (down, across) = extent(0).zip(extent(1)).ok_or_else(|| misfit("give no image with these options"))?;
            let shape = [images, given.saturating_mul(groups), down, across];
            let geometry = Geometry::new(shape, [channels / groups, given, height, width], &options)?;
            if self.is_empty() || weights.is_empty() {
                return Ok(Array::zeros(
                    self.device(),
                    shape,
                    DType::common([self.dtype(), weights.dtype()].into_iter())?,
                ));
            }
            let dtype = DType::common([self.dtype(), weights.dtype()].into_iter())?;
            derivatives::by_images(&geometry, weights, &self.cast(dtype)?)
        })
    }
}

impl<const N: usize> Conv<N> {
    /// Checks a call in the caller's own shapes, which `conv2d` would not know.
    fn ensure_fits(&self, x: &Array, weights: &Array) -> Result<()> {
        let (x, w, Self { stride, padding, dilation, groups }) = (x.shape(), weights.shape(), *self);
        ensure!([x.len(), w.len()] == [N + 2; 2], Shape, "shape {x:?} and the weights {w:?} need {} axes each", N + 2);
        let are_positive = w[2..].iter().chain(&stride).chain(&dilation).chain([&groups]).all(|&number| number > 0);
        ensure!(are_positive, Argument, "the window, the stride, the dilation and the groups must be at least 1");
        let has_channels = w[0] % groups == 0 && w[1].checked_mul(groups) == Some(x[1]);
        ensure!(has_channels, Shape, "the weights {w:?} do not fit the channels of shape {x:?} in {groups} groups");
        let fits = |k: usize| {
            (w[2 + k] - 1).saturating_mul(dilation[k]) < x[2 + k].saturating_add(padding[k].saturating_mul(2))
        };
        ensure!(
            (0..N).all(fits),
            Shape,
            "the window of the weights {w:?} does not fit in shape {x:?} with padding {padding:?}"
        );
        Ok(())
    }

    fn of_arguments(a: &mut Arguments<'_>) -> Result<Self> {
        let mut each = |name| {
            a.convert(name, |value| match value.read::<Vec<usize>>()?[..] {
                [all] => Ok([all; N]),
                ref several => several.try_into().map_err(|_| value.is_not(&format!("one number, or {N}"))),
            })
        };
        Ok(Self {
            stride: each("stride")?,
            padding: each("padding")?,
            dilation: each("dilation")?,
            groups: a.get("groups")?,
        })
    }
}

pub(super) fn operations() -> [Operation; 3] {
    let transposed = short("conv_transpose2d", |a| {
        let ([x, w], Conv { stride, padding, dilation, groups }) = (a.together(["x", "w"])?, Conv::of_arguments(a)?);
        Ok(x.conv_transpose2d(&w, Conv2d { stride, padding, dilation, groups }, a.get::<[usize; 2]>("output_padding")?))
    });
    let [one, three, transposed] = [
        short("conv1d", |a| a.together(["x", "w"]).and_then(|[x, w]| Ok(x.conv1d(&w, Conv::of_arguments(a)?)))),
        short("conv3d", |a| a.together(["x", "w"]).and_then(|[x, w]| Ok(x.conv3d(&w, Conv::of_arguments(a)?)))),
        transposed,
    ]
    .map(super::convolution::with_parameters);
    [
        one.description("As `conv2d`, over `[batch, channels, length]`."),
        three.description("As `conv2d`, over `[batch, channels, depth, height, width]`."),
        (transposed.attribute("output_padding", 0)).description(
            "The transpose of `conv2d`, with filters `[channels, result channels / groups, height, width]`.",
        ),
    ]
}
