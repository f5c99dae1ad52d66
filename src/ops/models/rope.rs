//! Rotary position embeddings.

use std::f64::consts::TAU;

use crate::dtype::DType;
use crate::engine::{Array, Operation};
use crate::error::{Result, ensure, error};
use crate::layout::broadcast_shapes;
use crate::ops::composed::short;
use crate::ops::create::indices;

/// A whole turn, in the steps of an integer that wraps around with it.
const TURN: f64 = (1_u64 << 32) as f64;

/// The options of [`Array::rope`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Rope {
    base: f64,
    interleaved: bool,
}

impl Rope {
    /// A base of 10,000, and pairs that lie half a line apart, as in Llama's weights on Hugging Face.
    pub const fn new() -> Self {
        Self { base: 10_000.0, interleaved: false }
    }

    /// Sets the base, which a model's configuration may call `rope_theta`.
    pub fn base(self, base: f64) -> Self {
        Self { base, ..self }
    }

    /// Sets whether the pairs are neighbours, as in GGUF files of Llama.
    pub fn interleaved(self, interleaved: bool) -> Self {
        Self { interleaved, ..self }
    }
}

impl Default for Rope {
    fn default() -> Self {
        Self::new()
    }
}

impl Array {
    /// Rotates the pairs of the last axis: pair `i` of `n` by the angle `position / base.powf(i / n)`. The positions
    /// broadcast to the other axes. For integer positions, the angles keep their accuracy however large they are.
    #[track_caller]
    pub fn rope(&self, positions: &Array, options: Rope) -> Array {
        self.derive_with("rope", [positions], || {
            let (Rope { base, interleaved }, shape, dtype) = (options, self.shape(), self.dtype().to_float());
            let (size, rows) = (shape.split_last().filter(|(size, _)| size.is_multiple_of(2)))
                .ok_or_else(|| error!(Shape, "the last axis of shape {shape:?} does not hold pairs"))?;
            let fits = broadcast_shapes([positions.shape(), rows].into_iter()).is_ok_and(|both| both[..] == *rows);
            ensure!(fits, Shape, "positions of shape {:?} do not broadcast to {rows:?}", positions.shape());
            ensure!(base > 0.0 && base.is_finite(), Argument, "the base must be positive and finite, not {base}");
            if self.is_empty() {
                return self.cast(dtype);
            }
            // The two of a pair get an axis of their own.
            let (within, pairs) = if interleaved { (-1, [size / 2, 2]) } else { (-2, [2, size / 2]) };
            let is_first = indices(self.device(), 2)?.0.equal(0).expand_dims(-3 - within);
            let angles = angles(positions, base, size / 2, dtype.unhalved())?.expand_dims(within);
            // As one array, they take one kernel.
            let both = is_first.select(angles.cos(), angles.sin()).checked()?;
            let [cos, sin] = [0, 1].map(|k| both.part(both.ndim().wrapping_add_signed(within), k, 1));
            let x = self.reshape([rows, &pairs].concat()).cast(dtype.unhalved())?;
            let turned = x.flip(within) * sin?;
            (x * cos? + is_first.select(-&turned, &turned)).cast(dtype).map(|y| y.reshape(shape))
        })
    }
}

/// The angle of each position and pair.
fn angles(positions: &Array, base: f64, pairs: usize, dtype: DType) -> Result<Array> {
    let (device, bits, positions) = (positions.device(), base.to_bits(), positions.expand_dims(-1));
    let is_exact = !positions.dtype().is_inexact() && dtype == DType::F32;
    let kind = usize::from(is_exact) + usize::from(dtype == DType::F64) * 2;
    let tables = device.tables(("rope", [bits as u32 as usize, (bits >> 32) as usize, pairs, kind]), || {
        let rates = (0..pairs).map(|pair| base.powf(-(pair as f64) / pairs as f64));
        let steps = rates.clone().map(|rate| (rate / TAU).fract() * TURN);
        let upload = |numbers: &mut dyn Iterator<Item = crate::Scalar>, dtype| {
            Array::from_scalars(device, &[pairs], numbers, dtype).unwrap_or_else(|error| Array::failed(device, error))
        };
        match is_exact {
            true => vec![
                upload(&mut steps.clone().map(|steps| (steps.fract() * TAU / TURN).into()), dtype),
                upload(&mut steps.map(|steps| (steps as u32 as i32).into()), DType::I32),
            ],
            false => vec![upload(&mut rates.map(Into::into), dtype)],
        }
    })?;
    let angles = positions.cast(dtype)? * &tables[0];
    let Some(steps) = tables.get(1) else { return Ok(angles) };
    Ok((positions.cast(DType::I32)? * steps).cast(dtype)? * (TAU / TURN) + angles)
}

pub(super) fn operation() -> Operation {
    let rope = short("rope", |a| {
        let options = Rope { base: a.get("base")?, interleaved: a.get("interleaved")? };
        Ok(a.x()?.rope(&a.array("positions", None)?, options))
    });
    (rope.operand("x").operand("positions").attribute("base", 10_000).attribute("interleaved", false)).description(
        "Rotates `x[..., i]` with `x[..., i + size / 2]`, or neighbours, by angles that grow with the positions.",
    )
}
