//! Transforms over any number of axes, for Rust and by name.

use super::options::Fft;
use super::transform::Kind;
use crate::engine::{Arguments, Array, Operation};
use crate::error::{Result, ensure, error};
use crate::ops::composed::short;

/// Fourier transforms, over one axis (`-1`), several (`[-2, -1]`) or all (`..`). See [`Fft`] for lengths and scaling.
///
/// They work in `complex128` for `f64` and that type, and otherwise in `complex64`.
impl Array {
    /// The discrete Fourier transform: NumPy's `fft`, `fft2` and `fftn`.
    ///
    /// ```
    /// use gridstride::num_complex::Complex32;
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [4], &[0.0_f32, 1.0, 0.0, -1.0]);
    /// assert_eq!(x.fft(-1).to_vec::<Complex32>()?[1], Complex32::new(0.0, -2.0));
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn fft(&self, options: impl Into<Fft>) -> Array {
        self.derive("fft", || over_axes(self, Kind::Forward, &options.into()))
    }

    /// The inverse of [`fft`](Array::fft).
    #[track_caller]
    pub fn ifft(&self, options: impl Into<Fft>) -> Array {
        self.derive("ifft", || over_axes(self, Kind::Inverse, &options.into()))
    }

    /// The transform of real numbers. The last of the axes keeps only the `n / 2 + 1` frequencies that are not negative.
    #[track_caller]
    pub fn rfft(&self, options: impl Into<Fft>) -> Array {
        self.derive("rfft", || over_axes(self, Kind::FromReal, &options.into()))
    }

    /// The inverse of [`rfft`](Array::rfft). An odd length on the last of the axes must be [given](Fft::lengths).
    ///
    /// ```
    /// # use gridstride::{Array, Device, Fft};
    /// let x = Array::from_slice(&Device::best()?, [3], &[1.0_f32, 2.0, 6.0]);
    /// let again = x.rfft(-1).irfft(Fft::along(-1).lengths([3]));
    /// assert_eq!(again.round().to_vec::<f32>()?, [1.0, 2.0, 6.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn irfft(&self, options: impl Into<Fft>) -> Array {
        self.derive("irfft", || over_axes(self, Kind::ToReal, &options.into()))
    }

    /// The real spectrum of a signal with Hermitian symmetry, of which this array is the first half.
    #[track_caller]
    pub fn hfft(&self, options: impl Into<Fft>) -> Array {
        self.derive("hfft", || over_axes(&self.conjugated(), Kind::ToReal, &mirrored(options.into())))
    }

    /// The inverse of [`hfft`](Array::hfft).
    #[track_caller]
    pub fn ihfft(&self, options: impl Into<Fft>) -> Array {
        self.derive("ihfft", || Ok(over_axes(self, Kind::FromReal, &mirrored(options.into()))?.conj()))
    }
}

fn mirrored(options: Fft) -> Fft {
    let norm = options.norm.swapped();
    options.norm(norm)
}

/// The last axis has the transform of this kind, and the others a complex one in its direction.
fn over_axes(x: &Array, kind: Kind, options: &Fft) -> Result<Array> {
    let axes = options.resolve(x.ndim())?;
    let Some((&(axis, length), others)) = axes.split_last() else {
        ensure!(kind == kind.complex(), Shape, "needs an axis, but shape {:?} has none to transform", x.shape());
        return Ok(x.astype(x.dtype().to_complex()));
    };
    let last = |x: &Array| kind.call(x, axis, length, options.norm);
    let rest = |x: Array| others.iter().rfold(x, |x, &(axis, n)| kind.complex().call(&x, axis, n, options.norm));
    Ok(if kind == Kind::ToReal { last(&rest(x.clone())) } else { rest(last(x)) })
}

type Method = fn(&Array, Fft) -> Array;

/// The names for one axis, for two and for any number, the method behind them, and the first one's line in the manual.
const FAMILIES: [([&str; 3], Method, &str); 6] = [
    (["fft", "fft2", "fftn"], Array::fft, "The discrete Fourier transform. The input is cut or padded to `n`."),
    (["ifft", "ifft2", "ifftn"], Array::ifft, "The inverse of `fft`."),
    (["rfft", "rfft2", "rfftn"], Array::rfft, "The first `n // 2 + 1` elements of the `fft` of real numbers."),
    (["irfft", "irfft2", "irfftn"], Array::irfft, "The inverse of `rfft`. An odd `n` must be given."),
    (["hfft", "hfft2", "hfftn"], Array::hfft, "The real spectrum of a Hermitian signal, given its first half."),
    (["ihfft", "ihfft2", "ihfftn"], Array::ihfft, "The inverse of `hfft`."),
];

pub(super) fn operations() -> Vec<Operation> {
    let declare = |&([one, two, any], _, description): &([&str; 3], Method, &'static str)| {
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == one);
        let first = kind.map_or_else(|| Operation::shorthand(one), Kind::operation).entry(entry);
        let several = |name| short(name, entry).operand("x|a").attribute("s", None::<usize>);
        [
            first.operand("x|a").attribute("n", None::<usize>).attribute("axis", -1).description(description),
            several(two).attribute("axes", [-2, -1]).description("The same over two axes, with the lengths `s`."),
            several(any).attribute("axes", None::<isize>).description("The same over any axes, by default all."),
        ]
    };
    FAMILIES.iter().flat_map(declare).map(|operation| operation.attribute("norm", "backward")).collect()
}

fn entry(a: &mut Arguments<'_>) -> Result<Array> {
    let (name, x) = (a.operation.name(), a.x()?);
    let family = FAMILIES.iter().find(|(names, ..)| names.contains(&name));
    let (names, method, _) = family.ok_or_else(|| error!(Argument, "is no transform"))?;
    Ok(method(&x, if name == names[0] { Fft::of_one_axis(a)? } else { Fft::of_several_axes(a, x.shape())? }))
}
