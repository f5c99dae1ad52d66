//! Resampling images, one axis after another.

use std::str::FromStr;

use super::Expr;
use super::gather::pick;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Device, Implementation, Operation, Output};
use crate::error::{Error, Result, ensure, error};

/// The longest axis, before or after. The weights for one are worked out on the host.
const MAX_EXTENT: usize = 1 << 24;

/// How [`Array::resize`] finds values between the given ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// The nearest element.
    Nearest,
    /// A straight line between two.
    Linear,
    /// A Catmull-Rom curve through four. It overshoots a little at edges.
    Cubic,
}

impl FromStr for Interpolation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = [Self::Nearest, Self::Linear, Self::Cubic].into_iter().find(|known| known.name() == name);
        found.ok_or_else(|| error!(Argument, "the interpolation {name:?} is not nearest, linear or cubic"))
    }
}

impl Interpolation {
    fn name(self) -> &'static str {
        match self {
            Self::Nearest => "nearest",
            Self::Linear => "linear",
            Self::Cubic => "cubic",
        }
    }

    /// How far an element's influence reaches.
    fn radius(self) -> f64 {
        if self == Self::Cubic { 2.0 } else { 1.0 }
    }

    fn weight(self, distance: f64) -> f64 {
        match (self, distance.abs()) {
            (_, d) if d >= self.radius() => 0.0,
            (Self::Cubic, d @ ..1.0) => (1.5 * d - 2.5) * d * d + 1.0,
            (Self::Cubic, d) => ((-0.5 * d + 2.5) * d - 4.0) * d + 2.0,
            (_, d) => 1.0 - d,
        }
    }
}

impl Array {
    /// Resamples the leading axes to these extents: `[height, width]` for an image with its channels last.
    ///
    /// As in Pillow, elements are the centres of their cells, and shrinking averages over the wider cell. The type
    /// stays; integers are rounded and saturate. Types narrower than 64 bits are blended in `f32`, which holds integers
    /// up to 2²⁴ exactly.
    #[track_caller]
    pub fn resize(&self, extents: impl AsRef<[usize]>, interpolation: Interpolation) -> Array {
        let attributes = Attributes::of("shape", extents.as_ref()).with("method", interpolation.name());
        self.device().call("resize", [self], Some(&attributes))
    }
}

fn interpolation(call: &Call<'_>) -> Result<Interpolation> {
    call.attribute::<String>("method")?.parse()
}

pub(super) fn operations() -> Vec<Operation> {
    let rule = |call: &Call<'_>| {
        let ([x], mut new, _) = (call.exactly()?, call.attribute::<Vec<usize>>("shape")?, interpolation(call)?);
        let old = x.shape();
        new.extend(old.iter().skip(new.len()));
        let possible = old.len() == new.len() && (new.contains(&0) || !old.contains(&0));
        ensure!(possible, Shape, "cannot resize {old:?} to {new:?}");
        let short = old.iter().zip(&new).all(|(&from, &to)| from == to || from.max(to) <= MAX_EXTENT);
        ensure!(short, Limit, "{old:?} or {new:?} has an axis past the limit of {MAX_EXTENT}");
        Ok(vec![Output::new(new, x.dtype())])
    };
    let separable = Algorithm::with_name("separable").suitability(|_| 0.8).implementation(|call| {
        let ([x], output, interpolation) = (call.exactly()?, call.output()?, interpolation(call)?);
        if output.shape().contains(&0) {
            return Ok(Implementation::composition([Array::zeros(x.device(), output.shape(), x.dtype())]));
        }
        let mut changed = output.shape().iter().enumerate().filter(|&(axis, &extent)| extent != x.shape()[axis]);
        let resized =
            Expr(changed.try_fold(x.clone(), |x, (axis, &extent)| resample(&x, axis, extent, interpolation))?);
        Ok(Implementation::expression(
            if x.dtype().is_float() { resized } else { resized.map("round") }.astype(x.dtype()),
        ))
    });
    let resize =
        Operation::with_name("resize", rule).operand("x").required_attribute("shape").attribute("method", "linear");
    let description = "Resamples the leading axes as Pillow does, also with `'cubic'`. With `'nearest'`, a tie goes to the later element.";
    vec![resize.description(description).algorithm(separable)]
}

fn resample(x: &Array, axis: usize, extent: usize, interpolation: Interpolation) -> Result<Array> {
    let (device, old, working) = (x.device(), x.shape()[axis], x.dtype().float_of_its_register());
    let key = ("resize", [old, extent, interpolation as usize, working as usize]);
    let tables = device.tables(key, || tables(device, [old, extent], interpolation, working))?;
    let samples = pick(x, &tables[0], axis)?;
    let Some(weights) = tables.get(1) else { return Ok(samples) };
    let weights = Expr(weights.expand_dims((2..x.ndim() - axis + 1).collect::<Vec<_>>()));
    // A NaN or an infinity must not spread through a weight of 0.
    Ok(weights.zip("equal", 0).select(0, Expr(samples).astype(working) * &weights).0.sum(axis + 1))
}

/// The positions that each new cell takes from, and their weights unless that is the nearest one alone.
fn tables(device: &Device, [old, extent]: [usize; 2], interpolation: Interpolation, working: DType) -> Vec<Array> {
    if interpolation == Interpolation::Nearest {
        let nearest = |cell: u64| ((2 * cell + 1) * old as u64 / (2 * extent as u64)) as i32;
        return vec![Array::from_slice(device, [extent], &(0..extent as u64).map(nearest).collect::<Vec<_>>())];
    }
    let scale = old as f64 / extent as f64;
    let (stretch, mut positions, mut weights) = (scale.max(1.0), Vec::new(), Vec::new());
    let taps = ((2.0 * interpolation.radius() * stretch).ceil() as usize).min(old);
    for cell in 0..extent {
        let centre = (cell as f64 + 0.5) * scale;
        let first = ((centre - interpolation.radius() * stretch + 0.5) as usize).min(old - taps);
        let weight = |position: usize| interpolation.weight((position as f64 + 0.5 - centre) / stretch);
        let total: f64 = (first..first + taps).map(weight).sum();
        positions.extend((first..first + taps).map(|position| position as i32));
        weights.extend((first..first + taps).map(|position| weight(position) / total));
    }
    let weights = match working {
        DType::F64 => Array::from_slice(device, [extent, taps], &weights),
        _ => {
            Array::from_slice(device, [extent, taps], &weights.iter().map(|&weight| weight as f32).collect::<Vec<_>>())
        }
    };
    vec![Array::from_slice(device, [extent, taps], &positions), weights]
}
