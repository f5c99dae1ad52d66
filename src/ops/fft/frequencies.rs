//! The frequencies of a spectrum's elements, and their order.

use crate::dtype::DType;
use crate::engine::{Arguments, Array, Device, Operation};
use crate::error::{Result, ensure};
use crate::layout::Axes;
use crate::ops::composed::short;
use crate::ops::create::indices;

impl Array {
    /// The frequency of each element of the [`fft`](Array::fft) of so many samples, in cycles for a unit of `spacing`.
    #[track_caller]
    pub fn fftfreq(device: &Device, length: usize, spacing: f64, dtype: DType) -> Array {
        Array::attempt(device, "fftfreq", || {
            let k = indices(device, length)?.0;
            in_cycles(&k.less(length.div_ceil(2)).select(&k, &k - length), length, spacing, dtype)
        })
    }

    /// The same for [`rfft`](Array::rfft).
    #[track_caller]
    pub fn rfftfreq(device: &Device, length: usize, spacing: f64, dtype: DType) -> Array {
        Array::attempt(device, "rfftfreq", || in_cycles(&indices(device, length / 2 + 1)?.0, length, spacing, dtype))
    }

    /// Moves the frequency 0 to the middle of these axes.
    #[track_caller]
    pub fn fftshift(&self, axes: impl Into<Axes>) -> Array {
        self.derive("fftshift", || shifted(self, &axes.into(), 1))
    }

    /// The inverse of [`fftshift`](Array::fftshift).
    #[track_caller]
    pub fn ifftshift(&self, axes: impl Into<Axes>) -> Array {
        self.derive("ifftshift", || shifted(self, &axes.into(), -1))
    }
}

fn in_cycles(k: &Array, length: usize, spacing: f64, dtype: DType) -> Result<Array> {
    ensure!(dtype.is_float(), Type, "needs a float type, not {dtype}");
    ensure!(length > 0 && spacing != 0.0, Argument, "the length and the spacing cannot be 0");
    Ok((k.astype(dtype.unhalved()) / (length as f64 * spacing)).astype(dtype))
}

fn shifted(x: &Array, axes: &Axes, direction: isize) -> Result<Array> {
    let axes = axes.resolve(x.ndim())?;
    let shifts: Vec<_> = axes.iter().map(|&axis| direction * (x.shape()[axis] / 2) as isize).collect();
    Ok(if axes.is_empty() { x.clone() } else { x.roll_axes(shifts, &axes[..]) })
}

pub(super) fn operations() -> Vec<Operation> {
    let frequencies = |name, entry| {
        short(name, entry).required_attribute("n").attribute("d", 1.0).keywords_only().attribute("dtype", DType::F32)
    };
    let shift = |name, entry| short(name, entry).operand("x").attribute("axes", None::<isize>);
    vec![
        frequencies("fftfreq", |a| Ok(Array::fftfreq(a.device, a.get("n")?, a.get("d")?, a.get("dtype")?)))
            .description("The frequency of each element of the `fft` of `n` samples that are `d` apart."),
        frequencies("rfftfreq", |a| Ok(Array::rfftfreq(a.device, a.get("n")?, a.get("d")?, a.get("dtype")?)))
            .description("The same for `rfft`."),
        shift("fftshift", |a| Ok(a.x()?.fftshift(axes(a)?))).description("Moves the frequency 0 to the middle."),
        shift("ifftshift", |a| Ok(a.x()?.ifftshift(axes(a)?))).description("The inverse of `fftshift`."),
    ]
}

fn axes(a: &mut Arguments<'_>) -> Result<Axes> {
    Ok(a.get::<Option<Vec<isize>>>("axes")?.map_or_else(|| Axes::from(..), Axes::from))
}
