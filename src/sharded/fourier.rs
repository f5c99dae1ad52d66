//! Fourier transforms, which need whole lines.

use super::Sharded;
use super::mesh::called;
use crate::error::error;
use crate::{Array, Axes, Fft, Result};

/// Fourier transforms, as those of [`Array`]. To transform the split axis they move the split to the longest other axis,
/// where it stays. A vector has no other, and so is gathered.
impl Sharded {
    /// The discrete Fourier transform over these axes.
    #[track_caller]
    pub fn fft(&self, axes: impl Into<Axes>) -> Result<Self> {
        called("fft", || self.along(&axes.into().resolve(self.shape().len())?, &|x, axes| x.fft(axes)))
    }

    /// The inverse of [`fft`](Self::fft).
    #[track_caller]
    pub fn ifft(&self, axes: impl Into<Axes>) -> Result<Self> {
        called("ifft", || self.along(&axes.into().resolve(self.shape().len())?, &|x, axes| x.ifft(axes)))
    }

    /// The transform of real numbers, which keeps `n / 2 + 1` elements of the last of the axes.
    #[track_caller]
    pub fn rfft(&self, axes: impl Into<Axes>) -> Result<Self> {
        called("rfft", || {
            let (others, last) = self.others_and_last(axes.into())?;
            self.along(&[last], &|x, axes| x.rfft(axes))?.along(&others, &|x, axes| x.fft(axes))
        })
    }

    /// The inverse of [`rfft`](Self::rfft), with this length on the last of the axes.
    #[track_caller]
    pub fn irfft(&self, axes: impl Into<Axes>, length: usize) -> Result<Self> {
        called("irfft", || {
            let (others, last) = self.others_and_last(axes.into())?;
            let real = |x: &Array, axes: &[usize]| x.irfft(Fft::along(axes).lengths([length]));
            self.along(&others, &|x, axes| x.ifft(axes))?.along(&[last], &real)
        })
    }

    fn others_and_last(&self, axes: Axes) -> Result<(Vec<usize>, usize)> {
        let mut axes = axes.resolve(self.shape().len())?.into_vec();
        let last = axes.pop().ok_or_else(|| error!(Argument, "needs at least one axis"))?;
        Ok((axes, last))
    }

    /// Applies a transform that can take its axes in any order.
    fn along(&self, axes: &[usize], transform: &dyn Fn(&Array, &[usize]) -> Array) -> Result<Self> {
        let (split, whole): (Vec<_>, Vec<_>) = axes.iter().partition(|&&axis| self.axis() == Some(axis));
        let x = if whole.is_empty() { self.clone() } else { self.locally(|axis| axis, |x| transform(x, &whole))? };
        match x.as_split().filter(|_| !split.is_empty()).map(|split| split.partition.longest_other_axis()) {
            Some(Some(other)) => x.resplit(other)?.along(&split, transform),
            Some(None) => x.replicated(transform(&x.gather()?, &split)),
            None => Ok(x),
        }
    }
}
