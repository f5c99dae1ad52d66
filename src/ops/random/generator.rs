//! A source of independent random arrays, and its distributions.

use std::borrow::Borrow;
use std::ops::{Bound, RangeBounds};

use super::{FIRST_WORD, SECOND_WORD, Stream, threefry};
use crate::dtype::DType;
use crate::engine::{Array, Device, Operand, Value};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;
use crate::ops::Expr;
use crate::ops::gather::pick;
use crate::scalar::Scalar;

/// Draws random arrays that are independent of each other, from one seed.
///
/// Each draw gets a seed of its own, so it is as [`Array::uniform`] describes: it fuses, and compiles nothing new.
/// `uniform`, `integers`, `bernoulli` and `permutation` are the same on every device. A clone repeats the same draws.
///
/// ```
/// use gridstride::{DType, Device, Generator};
///
/// let mut random = Generator::new(&Device::best()?, 7);
/// let dice = random.integers([10_000], 1..=6, DType::I32) + random.integers([10_000], 1..=6, DType::I32);
/// assert!((dice.mean(..).item::<f32>()? - 7.0).abs() < 0.1);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Generator {
    device: Device,
    key: u64,
    draws: u64,
}

/// Goes into each seed, so that generators with one key still differ in draws of different kinds. No element's own
/// counter has such a number.
#[derive(Clone, Copy)]
enum Purpose {
    Split = 1,
    Uniform,
    Normal,
    Integers,
    Bernoulli,
    Exponential,
    Categorical,
    Permutation,
    Choice,
}

impl Generator {
    /// A generator of arrays on this device.
    pub fn new(device: &Device, seed: u64) -> Self {
        Self { device: device.clone(), key: seed, draws: 0 }
    }

    /// A new generator, which is independent of this one and of any other that it gives.
    #[must_use]
    pub fn split(&mut self) -> Self {
        let seed = self.split_seed();
        Self::new(&self.device, seed)
    }

    pub(super) fn split_seed(&mut self) -> u64 {
        self.seed(Purpose::Split)
    }

    fn seed(&mut self, purpose: Purpose) -> u64 {
        let counter = [self.draws as u32, (purpose as u32) << 24 ^ (self.draws >> 32) as u32];
        self.draws += 1;
        let [low, high] = threefry(counter, [self.key as u32, (self.key >> 32) as u32]);
        u64::from(high) << 32 | u64::from(low)
    }

    /// Two independent `u32`s for each element.
    fn words(&mut self, purpose: Purpose, shape: &[usize]) -> Result<[Expr; 2]> {
        let seed = self.seed(purpose);
        let stream = Stream::new(&self.device, shape, seed)?;
        Ok([stream.word(&FIRST_WORD, &stream.index)?, stream.word(&SECOND_WORD, &stream.index)?])
    }

    fn long_word(&mut self, purpose: Purpose, shape: &[usize]) -> Result<Expr> {
        let [high, low] = self.words(purpose, shape)?.map(|word| word.astype(DType::U64));
        Ok(high.zip("left_shift", 32).zip("bitwise_or", low))
    }

    #[track_caller]
    fn draw(&mut self, name: &str, body: impl FnOnce(&mut Self) -> Result<Array>) -> Array {
        Array::attempt(&self.device.clone(), name, || body(self))
    }

    /// Floats that are uniform in `[0, 1)`.
    #[track_caller]
    pub fn uniform(&mut self, shape: impl AsRef<[usize]>, dtype: DType) -> Array {
        let seed = self.seed(Purpose::Uniform);
        Array::uniform(&self.device, shape, seed, dtype)
    }

    /// Floats that are normal with mean 0 and variance 1.
    #[track_caller]
    pub fn normal(&mut self, shape: impl AsRef<[usize]>, dtype: DType) -> Array {
        let seed = self.seed(Purpose::Normal);
        Array::normal(&self.device, shape, seed, dtype)
    }

    /// Floats that are exponential with mean 1.
    #[track_caller]
    pub fn exponential(&mut self, shape: impl AsRef<[usize]>, dtype: DType) -> Array {
        self.draw("exponential", |random| {
            ensure!(dtype.is_float(), Type, "needs a float type, not {dtype}");
            Ok(random.waiting_times(Purpose::Exponential, shape.as_ref(), dtype.unhalved())?.astype(dtype))
        })
    }

    /// Never 0 or infinite. Each half of the distribution is measured from its own end, where floats are dense.
    fn waiting_times(&mut self, purpose: Purpose, shape: &[usize], float: DType) -> Result<Array> {
        let [high, low] = self.words(purpose, shape)?;
        let is_short = high.zip("less", 1_u32 << 31);
        let rest = if float == DType::F64 {
            (low.astype(float) + 0.5) * 0.5_f64.powi(32)
        } else {
            Expr(Array::scalar(&self.device, 0.5_f32))
        };
        let tail = (is_short.select(&high, high.map("invert")).astype(float) + rest) * 0.5_f64.powi(32);
        Ok((-is_short.select((-&tail).map("log1p"), tail.map("log"))).0)
    }

    /// Integers that are uniform in a range, whose open ends are those of the type. No value is likelier than another
    /// by over one part in 2³².
    #[track_caller]
    pub fn integers<T: TryInto<i128> + Copy>(
        &mut self,
        shape: impl AsRef<[usize]>,
        range: impl RangeBounds<T>,
        dtype: DType,
    ) -> Array {
        self.draw("integers", |random| {
            let (lowest, highest) =
                dtype.integer_range().ok_or_else(|| error!(Type, "needs an integer type, not {dtype}"))?;
            let end = |bound: Bound<&T>, open: i128, inwards: i128| match bound
                .map(|&end| end.try_into().unwrap_or(i128::MAX))
            {
                Bound::Included(end) => end,
                Bound::Excluded(end) => end.saturating_add(inwards),
                Bound::Unbounded => open,
            };
            let (low, high) = (end(range.start_bound(), lowest, 1), end(range.end_bound(), highest, -1));
            ensure!(low <= high, Argument, "there are no integers from {low} to {high}");
            ensure!(lowest <= low && high <= highest, Type, "the integers from {low} to {high} do not fit in {dtype}");
            let (shape, count) = (shape.as_ref(), high - low + 1);
            let fraction = match count <= 1 << 32 {
                true => random.words(Purpose::Integers, shape)?,
                false => [random.long_word(Purpose::Integers, shape)?, random.long_word(Purpose::Integers, shape)?],
            };
            let offsets = match count {
                0x1_0000_0000 | 0x1_0000_0000_0000_0000 => fraction[0].clone(),
                _ => share_of(
                    &fraction,
                    Expr(Array::literal(&random.device, Scalar::whole(count), fraction[0].0.dtype())?),
                ),
            };
            // All results fit, so arithmetic that wraps gets them right.
            Ok(if dtype.words() == 1 { offsets + low as u32 } else { offsets.astype(DType::U64) + low as u64 }
                .astype(dtype)
                .0)
        })
    }

    /// `bool`s that are true with a probability, or with an array of them that broadcasts to the shape. That is rounded
    /// down to a multiple of 2⁻³².
    #[track_caller]
    pub fn bernoulli(&mut self, shape: impl AsRef<[usize]>, probability: impl Into<Operand>) -> Array {
        let (shape, probability) = (shape.as_ref(), Value::from(probability.into()));
        self.draw("bernoulli", |random| {
            let [word, _] = random.words(Purpose::Bernoulli, shape)?;
            if let Value::Number(number) = probability {
                ensure!(
                    (0.0..=1.0).contains(&number.to_f64()),
                    Argument,
                    "the probability {number} is not from 0 to 1"
                );
            }
            let given = probability.into_array(&random.device, Some(DType::F32))?.stop_gradient();
            let given = given.astype(given.dtype().to_float().unhalved()).broadcast_to(shape);
            Ok(word.0.less((&given * 2_f64.powi(32)).astype(DType::U32)) | given.greater_equal(1))
        })
    }

    /// The `i32` numbers of classes, which are as likely as the softmax of `logits` along their last axis says. Their
    /// other axes broadcast to the shape. Each draw looks at every class, so for many draws from one long list of
    /// weights, [`choice`](Generator::choice) is faster.
    #[track_caller]
    pub fn categorical(&mut self, shape: impl AsRef<[usize]>, logits: impl Borrow<Array>) -> Array {
        let logits = logits.borrow();
        logits.derive("categorical", || {
            let &classes = logits.shape().last().ok_or_else(|| error!(Shape, "the logits need an axis of classes"))?;
            let (shape, float) = ([shape.as_ref(), &[classes]].concat(), logits.dtype().to_float().unhalved());
            // Far from 0, the noise would be rounded away.
            let logits = logits.stop_gradient().astype(float);
            let largest = logits.max(Axes::kept(-1));
            let noise = self.waiting_times(Purpose::Categorical, &shape, float)?.log();
            let failure = |_| error!(Argument, "the largest of some logits is infinite or NaN");
            ((logits - &largest).broadcast_to(&shape) - noise).argmax(-1).provided(
                &largest.isfinite(),
                "categorical",
                failure,
            )
        })
    }

    /// The `i32`s from 0 up to `count`, in a random order.
    #[track_caller]
    pub fn permutation(&mut self, count: usize) -> Array {
        self.draw("permutation", |random| {
            // Keys of 32 bits often tie, so a second sort breaks the order that those kept.
            let [first, second] = random.words(Purpose::Permutation, &[count])?.map(|keys| keys.0.argsort(0).checked());
            pick(&first?, &second?, 0)
        })
    }

    /// The array with the positions of one axis in a random order.
    #[track_caller]
    pub fn shuffled(&mut self, x: impl Borrow<Array>, axis: impl Into<Axes>) -> Array {
        let x = x.borrow();
        x.derive("permutation", || {
            let axis = axis.into().single(x.ndim())?;
            Ok(x.take(&self.permutation(x.shape()[axis]), axis))
        })
    }

    /// `i32` indices below `population`, all different unless `replace`. `weights` has one for each index, and need
    /// not sum to 1. With replacement, each one's share is rounded to a multiple of 2⁻³¹.
    #[track_caller]
    pub fn choice(
        &mut self,
        shape: impl AsRef<[usize]>,
        population: usize,
        replace: bool,
        weights: Option<&Array>,
    ) -> Array {
        let shape = shape.as_ref();
        let count = shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent));
        self.draw("choice", |random| {
            let enough = if replace { count.min(1) } else { count };
            ensure!(population >= enough, Argument, "cannot draw {count} from a population of {population}");
            let Some(weights) = weights.filter(|_| count > 0) else {
                return Ok(match replace {
                    true => random.integers(shape, 0..population.max(1), DType::I32),
                    false => random.permutation(population).part(0, 0, count)?.reshape(shape),
                });
            };
            weights.view()?;
            ensure!(
                weights.shape() == [population],
                Shape,
                "weights of shape {:?} do not fit a population of {population}",
                weights.shape()
            );
            let weights = weights.stop_gradient().astype(weights.dtype().to_float().unhalved());
            // The sum of the weights themselves may overflow.
            let relative = &weights / weights.max(0);
            let shares = &relative / relative.sum(0);
            let chosen = if replace {
                // In integers the running sum is exact, so an index with no weight is never drawn.
                let ends = (&shares * 2_f64.powi(31)).round().astype(DType::U32).cumsum(0);
                ends.searchsorted_right(share_of(
                    &random.words(Purpose::Choice, shape)?,
                    Expr(ends.slice(crate::s![-1])),
                ))
            } else {
                // The first arrivals, where each index has its weight as its rate.
                let times = random.waiting_times(Purpose::Choice, &[population], weights.dtype())?;
                (times.log() - weights.log()).bottom_k(count, 0).1.reshape(shape)
            };
            let are_weights =
                (weights.greater_equal(0) & shares.isfinite()).all(0) & weights.count_nonzero(0).greater_equal(enough);
            chosen.provided(&are_weights, "choice", |_| {
                error!(Argument, "a weight is negative or not finite, or too few are positive")
            })
        })
    }
}

/// `count` times a fraction of two words, rounded down.
fn share_of([high, low]: &[Expr; 2], count: Expr) -> Expr {
    let upper_half = |word: &Expr| word.zip_internal("multiply_high", count.clone());
    let carried = upper_half(low);
    upper_half(high) + (high * &count + &carried).zip("less", carried).astype(high.0.dtype())
}
