//! The real transforms that one pass cannot do, in terms of complex ones.

use std::f64::consts::PI;

use super::chain;
use super::transform::{Kind, Transform, positions, resized, rotations};
use crate::engine::Array;
use crate::error::Result;
use crate::layout::Index;
use crate::ops::complex::as_pairs;
use crate::ops::create::indices;
use crate::ops::gather::pick;

/// For an odd length, as a complex transform whose other half is never stored.
pub(super) fn at_full_length(x: &Array, transform: Transform) -> Result<Array> {
    let complex = Transform { kind: transform.kind.complex(), ..transform };
    match transform.kind {
        Kind::FromReal => with_real_ends(&chain::any_length(&x.cast(x.dtype().to_complex())?, complex)?, transform),
        _ => {
            let terms = weighted(&with_real_ends(x, transform)?, transform.axis, transform.length, 2.0)?;
            chain::any_length(&terms, complex)?.real().checked()
        }
    }
}

/// For an even length. Each pair of real numbers is one complex number, and one more step tells their spectra apart.
pub(super) fn at_half_length(x: &Array, transform: Transform) -> Result<Array> {
    let (Transform { kind, axis, length, scale, .. }, half) = (transform, transform.length / 2);
    // That of `low + high` and `low - high`, for so many frequencies from 0 on.
    let butterfly = |low: &Array, high: &Array, count: usize| {
        let step = if kind.is_inverse() { PI } else { -PI } / length as f64;
        let turns = rotations(&(2 * positions(x, axis, count)? - half), step, x.dtype().to_complex());
        (low + high - (low - high) * turns).checked()
    };
    if kind == Kind::FromReal {
        let x = resized(x, axis, x.shape()[axis].next_multiple_of(2))?;
        let [even, odd] = [0, 1].map(|start| every_other(&x, axis, start));
        let pairs =
            chain::any_length(&Array::complex(&even, odd), Transform::new(Kind::Forward, axis, half, 0.5 * scale))?;
        let k = indices(x.device(), half + 1)?;
        let [low, high] = [k.clone(), -k + half].map(|k| pick(&pairs, &k.zip("less", half).select(k, 0).0, axis));
        return with_real_ends(&butterfly(&low?, &high?.conj(), half + 1)?, transform);
    }
    let x = with_real_ends(&resized(x, axis, half + 1)?, transform)?;
    let tangled = butterfly(&x.part(axis, 0, half)?, &x.flip(axis).part(axis, 0, half)?.conj(), half)?;
    let pairs = chain::any_length(&tangled, Transform::new(Kind::Inverse, axis, half, scale))?;
    as_pairs(&pairs, axis + 1)?.reshape(&transform.shape(&x)[..]).checked()
}

fn every_other(x: &Array, axis: usize, start: isize) -> Array {
    let mut subscript = vec![Index::ALL; x.ndim()];
    subscript[axis] = Index::Range { start: Some(start), stop: None, step: 2 };
    x.slice(subscript)
}

/// Which frequencies of a real spectrum are their own mirror images: 0, and half of an even length.
fn are_ends(spectrum: &Array, axis: usize, length: usize) -> Result<Array> {
    let k = positions(spectrum, axis, spectrum.shape()[axis])?;
    Ok(if length.is_multiple_of(2) { k.equal(0) | k.equal(length / 2) } else { k.equal(0) })
}

fn with_real_ends(spectrum: &Array, Transform { axis, length, .. }: Transform) -> Result<Array> {
    Array::complex(&spectrum.real(), are_ends(spectrum, axis, length)?.select(0, spectrum.imag())).checked()
}

/// A real spectrum with a weight on each frequency that stands for its mirror image too.
pub(super) fn weighted(spectrum: &Array, axis: usize, length: usize, weight: f64) -> Result<Array> {
    are_ends(spectrum, axis, length)?.select(spectrum, spectrum * weight).checked()
}
