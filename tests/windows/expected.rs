//! Convolution, pooling and correlation as plain loops on the host.

use crate::common::wrap;
use gridstride::ndarray::{Array4, ArrayD, Dimension, Ix4, IxDyn, indices};
use gridstride::{Conv2d, DType, Pool2d};

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
}

impl Window {
    pub fn square(size: usize, stride: usize, padding: usize) -> Self {
        Self { size: [size; 2], stride: [stride; 2], padding: [padding; 2], dilation: [1; 2] }
    }

    pub fn conv(self, groups: usize) -> Conv2d {
        Conv2d::new().stride(self.stride).padding(self.padding).dilation(self.dilation).groups(groups)
    }

    pub fn pool(self) -> Pool2d {
        Pool2d::new(self.size).stride(self.stride).padding(self.padding)
    }

    /// How often it fits down and across images of this shape.
    pub fn places(self, shape: &[usize]) -> [usize; 2] {
        [0, 1].map(|k| {
            let fits =
                |start: &usize| start + (self.size[k] - 1) * self.dilation[k] < shape[2 + k] + 2 * self.padding[k];
            (0..).step_by(self.stride[k]).take_while(fits).count()
        })
    }

    /// Hands over each element of the window at a place in one plane, with its position in the window.
    pub fn visit(
        self,
        x: &Array4<f64>,
        [n, c, y, z]: [usize; 4],
        outside: f64,
        mut take: impl FnMut(f64, usize, usize),
    ) {
        let at = |k: usize, place: usize, i: usize| {
            (place * self.stride[k] + i * self.dilation[k]).wrapping_sub(self.padding[k])
        };
        for i in 0..self.size[0] {
            for j in 0..self.size[1] {
                take(x.get([n, c, at(0, y, i), at(1, z, j)]).copied().unwrap_or(outside), i, j);
            }
        }
    }
}

fn four_axes(x: &ArrayD<f64>) -> Array4<f64> {
    x.clone().into_dimensionality::<Ix4>().unwrap()
}

/// A sum of products, which for an integer type wraps.
#[derive(Default)]
struct Total(f64, i128);

impl Total {
    fn add(&mut self, a: f64, b: f64) {
        self.0 += a * b;
        self.1 += i128::from(a as i64) * i128::from(b as i64);
    }

    fn value(self, dtype: DType) -> f64 {
        // Halves are rounded once, at the end.
        if matches!(dtype, DType::F32 | DType::F64) { self.0 } else { wrap(self.1, dtype) }
    }
}

pub fn expected_conv(x: &ArrayD<f64>, w: &ArrayD<f64>, window: Window, groups: usize, dtype: DType) -> ArrayD<f64> {
    let (x, w, [height, width]) = (four_axes(x), four_axes(w), window.places(x.shape()));
    let (filters, channels, ..) = w.dim();
    let result = Array4::from_shape_fn([x.dim().0, filters, height, width], |(n, filter, y, z)| {
        let (mut total, first) = (Total::default(), filter / (filters / groups) * channels);
        for c in 0..channels {
            window.visit(&x, [n, first + c, y, z], 0.0, |value, i, j| total.add(value, w[[filter, c, i, j]]));
        }
        total.value(dtype)
    });
    result.into_dyn()
}

fn expected_pool(x: &ArrayD<f64>, window: Window, outside: f64, combine: fn(f64, f64) -> f64) -> ArrayD<f64> {
    let (x, [height, width]) = (four_axes(x), window.places(x.shape()));
    let result = Array4::from_shape_fn([x.dim().0, x.dim().1, height, width], |place| {
        let mut total = outside;
        window.visit(&x, place.into(), outside, |value, _, _| total = combine(total, value));
        total
    });
    result.into_dyn()
}

pub fn expected_max(x: &ArrayD<f64>, window: Window, dtype: DType) -> ArrayD<f64> {
    let lowest = match dtype {
        DType::I32 => i32::MIN.into(),
        DType::I64 => i64::MIN as f64,
        _ if dtype.is_float() => f64::NEG_INFINITY,
        _ => 0.0,
    };
    expected_pool(x, window, lowest, |a, b| if a > b || a.is_nan() { a } else { b })
}

pub fn expected_mean(x: &ArrayD<f64>, window: Window) -> ArrayD<f64> {
    expected_pool(x, window, 0.0, |a, b| a + b) / (window.size[0] * window.size[1]) as f64
}

pub fn expected_correlation(a: &ArrayD<f64>, b: &ArrayD<f64>, dtype: DType) -> ArrayD<f64> {
    let extents = || a.shape().iter().zip(b.shape());
    let overlap: Vec<_> = extents().map(|(&m, &n)| m.min(n)).collect();
    let address = |x: &ArrayD<f64>, position: &[usize], sliding: bool| -> usize {
        let moves = |&k: &usize| !sliding || x.shape()[k] > overlap[k];
        (0..x.ndim()).filter(moves).map(|k| position[k] * x.strides()[k] as usize).sum()
    };
    let both = |position: IxDyn, sliding| [a, b].map(|x| address(x, position.slice(), sliding));
    let taps: Vec<_> = indices(IxDyn(&overlap)).into_iter().map(|tap| both(tap, false)).collect();
    let [left, right] = [a, b].map(|x| x.as_slice().unwrap());
    ArrayD::from_shape_fn(extents().map(|(m, n)| m.abs_diff(*n) + 1).collect::<Vec<_>>(), |place| {
        let (mut total, [i, j]) = (Total::default(), both(place, true));
        taps.iter().for_each(|[k, l]| total.add(left[i + k], right[j + l]));
        total.value(dtype)
    })
}
