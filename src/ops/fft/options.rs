//! The options of a transform.

use crate::engine::{Arguments, Attribute, Value};
use crate::error::{Result, ensure};
use crate::layout::Axes;

/// Which direction of a transform is divided by its length: NumPy's `norm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FftNorm {
    /// The inverse one.
    #[default]
    Backward,
    /// Both are divided by the length's square root, so that they keep a vector's norm.
    Ortho,
    /// The forward one.
    Forward,
}

const NORMS: [(&str, FftNorm); 3] =
    [("backward", FftNorm::Backward), ("ortho", FftNorm::Ortho), ("forward", FftNorm::Forward)];

impl FftNorm {
    /// The one that gives the other direction this one's factor.
    pub(super) fn swapped(self) -> Self {
        match self {
            Self::Backward => Self::Forward,
            Self::Ortho => Self::Ortho,
            Self::Forward => Self::Backward,
        }
    }

    pub(super) fn scale(self, length: usize, inverse: bool) -> f64 {
        match if inverse { self.swapped() } else { self } {
            Self::Backward => 1.0,
            Self::Ortho => (length as f64).sqrt().recip(),
            Self::Forward => (length as f64).recip(),
        }
    }

    pub(super) fn read(value: Value) -> Result<Self> {
        let found = NORMS.iter().find(|(name, _)| matches!(&value, Value::Text(text) if **text == **name));
        found.map(|&(_, norm)| norm).ok_or_else(|| value.is_not("one of 'backward', 'ortho', 'forward'"))
    }

    pub(super) fn attribute(self) -> Attribute {
        NORMS.iter().find(|&&(_, norm)| norm == self).map(|&(name, _)| name).into()
    }
}

/// The axes of a transform, and its options. Axes alone convert to it, as in `x.fft(-1)` and `x.fft([0, 1])`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fft {
    axes: Axes,
    lengths: Option<Vec<Option<usize>>>,
    pub(super) norm: FftNorm,
}

impl<T: Into<Axes>> From<T> for Fft {
    fn from(axes: T) -> Self {
        Self::along(axes)
    }
}

impl Fft {
    /// A transform over one axis (`-1`), several (`[0, 1]`) or all (`..`).
    pub fn along(axes: impl Into<Axes>) -> Self {
        Self { axes: axes.into(), lengths: None, norm: FftNorm::Backward }
    }

    /// Sets the length of the transform along each of its axes: NumPy's `n` and `s`. The input is cut, or padded with
    /// zeros, to fit.
    pub fn lengths(self, lengths: impl AsRef<[usize]>) -> Self {
        Self { lengths: Some(lengths.as_ref().iter().copied().map(Some).collect()), ..self }
    }

    /// Sets which direction is scaled.
    pub fn norm(self, norm: FftNorm) -> Self {
        Self { norm, ..self }
    }

    /// Each axis of an array of this rank, with its length if that was given.
    pub(super) fn resolve(&self, rank: usize) -> Result<Vec<(usize, Option<usize>)>> {
        let axes = self.axes.resolve(rank)?;
        let lengths = self.lengths.clone().unwrap_or_else(|| vec![None; axes.len()]);
        ensure!(lengths.len() == axes.len(), Argument, "{} lengths do not fit the axes {axes:?}", lengths.len());
        Ok(axes.into_iter().zip(lengths).collect())
    }

    /// From the arguments `n`, `axis` and `norm`.
    pub(super) fn of_one_axis(a: &mut Arguments<'_>) -> Result<Self> {
        let (axes, lengths) = (a.get::<isize>("axis")?.into(), Some(vec![a.get("n")?]));
        Ok(Self { axes, lengths, norm: a.convert("norm", FftNorm::read)? })
    }

    /// From the arguments `s`, `axes` and `norm`. As in NumPy, `s` alone is for the last axes, and -1 in it for a whole one.
    pub(super) fn of_several_axes(a: &mut Arguments<'_>, shape: &[usize]) -> Result<Self> {
        let sizes = a.get::<Option<Vec<isize>>>("s")?;
        let last = |sizes: &Vec<isize>| (-(sizes.len() as isize)..0).collect();
        let axes = a.get::<Option<Vec<isize>>>("axes")?.or(sizes.as_ref().map(last)).map_or((..).into(), Axes::from);
        let along = axes.resolve(shape.len())?;
        let length = |(place, size): (usize, isize)| {
            ensure!(size >= -1, Argument, "argument `s`: {size} is negative");
            Ok(size.try_into().ok().or(along.get(place).map(|&axis| shape[axis])))
        };
        let lengths = sizes.map(|sizes| sizes.into_iter().enumerate().map(length).collect()).transpose()?;
        Ok(Self { axes, lengths, norm: a.convert("norm", FftNorm::read)? })
    }
}
