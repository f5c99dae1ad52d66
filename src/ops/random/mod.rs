//! Counter-based random numbers: each element is a hash of its index and the seed.
//!
//! The hash is Threefry-2x32 with 20 rounds (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3"). It
//! needs only 32-bit sums, rotations and exclusive or, which every device computes alike.

mod by_name;
mod generator;

use std::f64::consts::TAU;

pub(super) use by_name::generator;
pub use generator::Generator;

use super::Expr;
use super::create::{indices, requested};
use crate::codegen::{Function, form};
use crate::dtype::DType;
use crate::engine::{Algorithm, Arguments, Array, Attributes, Call, Device, Implementation, Operation, Output, Work};
use crate::error::{Result, ensure, error};
use crate::layout::Layout;
use crate::scalar::Scalar;

impl Array {
    /// Random numbers of a float type, uniform in `[0, 1)`.
    ///
    /// An element depends only on the seed and its row-major index, and has the same bits on every device. The numbers
    /// fuse with the work around them, and a new seed compiles nothing. They are not fit for cryptography.
    ///
    /// There are 2²⁴ levels in `f32`, but only 2,048 in `f16` and 256 in `bf16`. Draw `f32` to compare with a small
    /// probability.
    ///
    /// ```
    /// use gridstride::{Array, DType, Device};
    ///
    /// let device = Device::best()?;
    /// let [x, y] = [1, 2].map(|seed| Array::uniform(&device, [100_000], seed, DType::F32));
    /// let pi = (x.square() + y.square()).less(1.0).mean(..) * 4.0; // no point is ever stored
    /// assert!((pi.item::<f32>()? - std::f32::consts::PI).abs() < 0.02);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn uniform(device: &Device, shape: impl AsRef<[usize]>, seed: u64, dtype: DType) -> Array {
        draw("uniform", device, shape.as_ref(), seed, dtype)
    }

    /// Random numbers of a float type, normal with mean 0 and variance 1.
    ///
    /// As [`uniform`](Array::uniform), but devices may differ in the last bits. The two are not independent of each
    /// other if they share a seed; a [`Generator`] sees to that.
    #[track_caller]
    pub fn normal(device: &Device, shape: impl AsRef<[usize]>, seed: u64, dtype: DType) -> Array {
        draw("normal", device, shape.as_ref(), seed, dtype)
    }
}

#[track_caller]
fn draw(name: &str, device: &Device, shape: &[usize], seed: u64, dtype: DType) -> Array {
    // An attribute holds the seed's bits as an `i64`.
    let attributes = Attributes::of("shape", shape).with("seed", seed as i64).with("dtype", dtype);
    device.call(name, None::<Array>, Some(&attributes))
}

#[derive(Clone, Copy)]
pub(crate) enum Distribution {
    Uniform,
    Normal,
}

impl Distribution {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Normal => "normal",
        }
    }

    fn sample(self, stream: &Stream, dtype: DType) -> Result<Expr> {
        let numbers = match self {
            Self::Uniform => stream.fraction(&FIRST_WORD, dtype),
            Self::Normal => box_muller(stream, dtype),
        };
        Ok(numbers?.astype(dtype))
    }
}

/// The numbers that a seed gives at these `u32` indices, all below 2³¹. Each further block of them has a key of its own.
pub(crate) fn random_at(
    kind: Distribution,
    indices: &Array,
    blocks: Option<&Array>,
    seed: u64,
    dtype: DType,
) -> Result<Array> {
    /// Odd, so that no two blocks share a key, and far from the steps between seeds that people choose.
    const KEY_STEP: u32 = 0x9e37_79b9;
    ensure!(dtype.is_float(), Type, "needs a float type, not {dtype}");
    let mut stream = Stream { index: Expr(indices.clone().checked()?), ..Stream::new(indices.device(), &[], seed)? };
    if let Some(blocks) = blocks {
        stream.key[1] = (blocks * KEY_STEP + &stream.key[1]).checked()?;
    }
    Ok(kind.sample(&stream, dtype)?.0)
}

pub(super) fn operations() -> Vec<Operation> {
    let operation = |kind: Distribution| {
        let threefry = Algorithm::with_name("threefry").suitability(|_| 0.8).implementation(move |call| {
            Ok(Implementation::expression(kind.sample(&Stream::of(call)?, call.output()?.dtype())?))
        });
        let operation =
            Operation::with_name(kind.name(), rule).required_attribute("shape|size").required_attribute("seed");
        operation.attribute("dtype", DType::F32).entry(entry).algorithm(threefry)
    };
    let plain = vec![
        operation(Distribution::Uniform)
            .description("Random numbers in [0, 1), which have the same bits on every device."),
        operation(Distribution::Normal).description("Random numbers with mean 0 and variance 1."),
    ];
    [plain, by_name::operations()].concat()
}

fn seed(a: &mut Arguments<'_>) -> Result<u64> {
    a.convert("seed", |seed| match seed.read()? {
        Scalar::Int(seed @ 0..) => Ok(seed as u64),
        Scalar::UInt(seed) => Ok(seed),
        other => Err(error!(Argument, "{other} is not an integer from 0 up")),
    })
}

fn entry(a: &mut Arguments<'_>) -> Result<Array> {
    let seed = seed(a)?;
    Ok(draw(a.operation.name(), a.device, &a.get::<Vec<usize>>("shape")?, seed, a.get("dtype")?))
}

fn rule(call: &Call<'_>) -> Result<Vec<Output>> {
    let output = requested(call)?;
    ensure!(output.dtype().is_float(), Type, "needs a float type, not {}", output.dtype());
    Ok(vec![output])
}

/// A point at a random angle, whose distance from the origin is that of a pair of normal numbers.
fn box_muller(stream: &Stream, dtype: DType) -> Result<Expr> {
    let (tail, turn) = if dtype == DType::F64 {
        (1.0 - stream.fraction(&FIRST_WORD, dtype)?, stream.fraction(&SECOND_WORD, dtype)?)
    } else {
        // Floats are dense near zero, so all 32 bits count there, and the tails reach 6.7 standard deviations.
        let word = stream.word(&FIRST_WORD, &stream.index)?.astype(DType::F32);
        ((word + 0.5) * 0.5_f64.powi(32), stream.fraction(&SECOND_WORD, DType::F32)?)
    };
    Ok((tail.map("log") * -2.0).map("sqrt") * ((turn - 0.5) * TAU).map("sin"))
}

/// The hashes under one key, for each element of a shape.
struct Stream {
    index: Expr,
    /// The halves of the seed, which as literals are parameters of the kernel.
    key: [Array; 2],
}

impl Stream {
    fn of(call: &Call<'_>) -> Result<Self> {
        Self::new(call.device(), call.output()?.shape(), call.attribute::<i64>("seed")? as u64)
    }

    fn new(device: &Device, shape: &[usize], seed: u64) -> Result<Self> {
        let index = indices(device, Layout::dense(shape)?.len())?.0.reshape(shape);
        let [low, high] =
            [seed as u32, (seed >> 32) as u32].map(|half| Array::literal(device, half.into(), DType::U32));
        Ok(Self { index: Expr(index).astype(DType::U32), key: [low?, high?] })
    }

    fn word(&self, which: &'static Function, counter: &Expr) -> Result<Expr> {
        let (device, shape) = (counter.0.device(), counter.0.shape());
        let views = [&counter.0, &self.key[0], &self.key[1]].map(|operand| operand.broadcast_to(shape).view().cloned());
        let views = views.into_iter().collect::<Result<_>>()?;
        Array::pending(device, Work::Apply(which), views, Layout::dense(shape)?, DType::U32).map(Expr)
    }

    /// As many leading bits as `dtype` holds, after the binary point. No step rounds, so every device agrees.
    fn fraction(&self, which: &'static Function, dtype: DType) -> Result<Expr> {
        let leading =
            |word: Expr, bits: i32, dtype| word.zip("right_shift", 32 - bits).astype(dtype) * 0.5_f64.powi(bits);
        let word = self.word(which, &self.index)?;
        Ok(match dtype {
            DType::F64 => {
                // No index reaches 2^31, so the counters from there on are free to supply the last 21 bits.
                let further = self.word(which, &(&self.index + Scalar::Int(1 << 31)))?;
                leading(word, 32, dtype) + leading(further, 21, dtype) * 0.5_f64.powi(32)
            }
            DType::F16 => leading(word, 11, DType::F32),
            DType::BF16 => leading(word, 8, DType::F32),
            _ => leading(word, 24, DType::F32),
        })
    }
}

static FIRST_WORD: Function = Function {
    name: "threefry",
    forms: &[form!(U32, "threefry(a, b, c).x", "threefry(a, b, c).x", |a, b, c| threefry([a, 0], [b, c])[0])],
};

static SECOND_WORD: Function = Function {
    name: "threefry",
    forms: &[form!(U32, "threefry(a, b, c).y", "threefry(a, b, c).y", |a, b, c| threefry([a, 0], [b, c])[1])],
};

/// Written out without loops, so that the loop over a block vectorises.
#[inline(always)]
fn threefry(counter: [u32; 2], [k0, k1]: [u32; 2]) -> [u32; 2] {
    const ODD: [u32; 4] = [13, 15, 26, 6];
    const EVEN: [u32; 4] = [17, 29, 16, 24];

    #[inline(always)]
    fn round([x, y]: [u32; 2], turn: u32) -> [u32; 2] {
        let sum = x.wrapping_add(y);
        [sum, y.rotate_left(turn) ^ sum]
    }

    #[inline(always)]
    fn four_rounds(state: [u32; 2], [a, b, c, d]: [u32; 4], key: [u32; 2], number: u32) -> [u32; 2] {
        let [x, y] = round(round(round(round(state, a), b), c), d);
        [x.wrapping_add(key[0]), y.wrapping_add(key[1]).wrapping_add(number)]
    }

    let k2 = k0 ^ k1 ^ 0x1bd1_1bda;
    let state = [counter[0].wrapping_add(k0), counter[1].wrapping_add(k1)];
    let state = four_rounds(state, ODD, [k1, k2], 1);
    let state = four_rounds(state, EVEN, [k2, k0], 2);
    let state = four_rounds(state, ODD, [k0, k1], 3);
    let state = four_rounds(state, EVEN, [k1, k2], 4);
    four_rounds(state, ODD, [k2, k0], 5)
}

#[cfg(test)]
mod tests {
    use super::threefry;

    /// From Random123's `kat_vectors`.
    #[test]
    fn threefry_gives_the_published_answers() {
        assert_eq!(threefry([0, 0], [0, 0]), [0x6b20_0159, 0x99ba_4efe]);
        assert_eq!(threefry([u32::MAX; 2], [u32::MAX; 2]), [0x1cb9_96fc, 0xbb00_2be7]);
        assert_eq!(threefry([0x243f_6a88, 0x85a3_08d3], [0x1319_8a2e, 0x0370_7344]), [0xc492_3a9c, 0x483d_f7a0]);
    }
}
