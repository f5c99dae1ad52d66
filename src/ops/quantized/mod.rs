//! Weights in 4 or 8 bits.

mod products;

use std::borrow::Borrow;

use super::composed::short;
use super::create::indices;
use super::gather::pick;
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Attributes, Entry, Operation};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;

/// Kernels load this many bits of codes at once, and those share a scale.
const LOAD_BITS: usize = 128;
/// How often `quantize` fits each group's line to its codes. Further rounds gain little.
const FITS: usize = 2;

/// Weights that are held as codes of 4 or 8 bits, in groups along their last axis.
///
/// A weight is its group's `scale * code + offset`. Where there are no offsets, it is `scale * (code - 8)` in 4 bits and
/// `scale * (code - 128)` in 8.
///
/// ```
/// use gridstride::{Array, DType, Device};
///
/// let device = Device::best()?;
/// let weights = Array::normal(&device, [64, 256], 1, DType::F32);
/// let small = weights.quantize(4, 32)?;
/// assert!((small.dequantize() - &weights).std(..).item::<f32>()? < 0.1);
///
/// let x = Array::normal(&device, [1, 256], 2, DType::F32);
/// assert!(x.quantized_matmul(&small).allclose(x.matmul(&small.dequantize().t()), 1e-4, 1e-4).item::<bool>()?);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Quantized {
    codes: Array,
    scales: Array,
    offsets: Option<Array>,
    bits: usize,
    shape: Vec<usize>,
}

fn ensure_format(bits: usize, group: Option<usize>) -> Result<()> {
    ensure!(bits == 4 || bits == 8, Argument, "weights have 4 or 8 bits, not {bits}");
    let (unit, group) = (LOAD_BITS / bits, group.unwrap_or(LOAD_BITS));
    ensure!(group > 0 && group % unit == 0, Argument, "in {bits} bits, a group is a multiple of {unit}, not {group}");
    Ok(())
}

impl Quantized {
    /// Puts together what [`parts`](Quantized::parts) gave. The `u32` codes fill each word from its low end. The scales,
    /// and any offsets, are floats, with one for each group.
    pub fn from_parts(codes: Array, scales: Array, offsets: Option<Array>, bits: usize) -> Result<Self> {
        [&codes, &scales].into_iter().chain(&offsets).try_for_each(|part| part.view().map(drop))?;
        ensure_format(bits, None)?;
        ensure!(codes.dtype() == DType::U32, Type, "the codes must be uint32, not {}", codes.dtype());
        for part in [&scales].into_iter().chain(&offsets) {
            let dtype = part.dtype();
            ensure!(dtype.is_float(), Type, "scales and offsets must be floats, not {dtype}");
            let shapes = [part.shape(), scales.shape()];
            ensure!(shapes[0] == shapes[1], Shape, "the offsets and the scales have the shapes {shapes:?}");
        }
        let misfit = || error!(Shape, "codes {:?} and scales {:?} do not make groups", codes.shape(), scales.shape());
        let ((&words, rows), (&groups, other_rows)) =
            codes.shape().split_last().zip(scales.shape().split_last()).ok_or_else(misfit)?;
        let width = words.checked_mul(32 / bits).filter(|width| rows == other_rows && width.is_multiple_of(groups));
        let shape = [rows, &[width.ok_or_else(misfit)?]].concat();
        ensure_format(bits, shape[rows.len()].checked_div(groups))?;
        Ok(Self { codes, scales, offsets, bits, shape })
    }

    /// The codes, the scales and any offsets, such as to save them in an archive.
    pub fn parts(&self) -> (&Array, &Array, Option<&Array>) {
        (&self.codes, &self.scales, self.offsets.as_ref())
    }

    /// The bits of a code.
    pub fn bits(&self) -> usize {
        self.bits
    }

    /// The shape of the weights.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The weights, as `f32` unless the scales are `f64`.
    #[track_caller]
    pub fn dequantize(&self) -> Array {
        self.codes.derive("dequantize", || {
            let each = |part: &Array| part.unhalved().map(|part| part.expand_dims([-2, -1]));
            let scaled = self.levels()? * each(&self.scales)?;
            Ok(self.offsets.iter().try_fold(scaled, |y, offsets| each(offsets).map(|x| y + x))?.reshape(self.shape()))
        })
    }

    /// The weights at these positions of the first axis, as `f32`, such as the embeddings of tokens. No others are
    /// decoded. The indices are as for [`Array::take`].
    #[track_caller]
    pub fn take(&self, indices: impl Borrow<Array>) -> Array {
        let given = indices.borrow();
        given.derive("take", || {
            ensure!(self.shape.len() > 1, Shape, "weights of shape {:?} have no rows", self.shape);
            let positions = self::indices(given.device(), self.shape[0])?.0.take(given, 0).checked()?;
            let rows = |part: &Array| pick(part, &positions, 0);
            let offsets = self.offsets.as_ref().map(rows).transpose()?;
            Ok(Self::from_parts(rows(&self.codes)?, rows(&self.scales)?, offsets, self.bits)?.dequantize())
        })
    }

    /// The weights of a group. With no groups, any number will do.
    fn group(&self) -> usize {
        let last = self.shape.len() - 1;
        self.shape[last].checked_div(self.scales.shape()[last]).unwrap_or(LOAD_BITS)
    }

    /// What the scales multiply, as `[..., groups, words, codes]`.
    fn levels(&self) -> Result<Array> {
        let words = self.codes.reshape([self.scales.shape(), &[self.group() * self.bits / 32, 1]].concat());
        let codes = ((words >> shifts(&self.codes, self.bits)?) & ((1 << self.bits) - 1)).cast(DType::F32)?;
        Ok(if self.offsets.is_some() { codes } else { codes - (1 << (self.bits - 1)) })
    }

    fn of_arguments(a: &mut Arguments<'_>) -> Result<Self> {
        let (codes, scales) = (a.array("codes", Some(DType::U32))?, a.array("scales", None)?);
        Self::from_parts(codes, scales, a.optional_array("offsets", None)?, a.get("bits")?)
    }
}

/// Where each code of a word lies.
fn shifts(beside: &Array, bits: usize) -> Result<Array> {
    (indices(beside.device(), 32 / bits)?.0 * bits).cast(DType::U32)
}

impl Array {
    /// The weights in 4 or 8 bits each. Every `group` of neighbours on the last axis gets a scale and an offset, which are
    /// fitted by least squares, and are halves if the weights are. A group is a multiple of 32 weights, or of 16 in 8 bits.
    #[track_caller]
    pub fn quantize(&self, bits: usize, group: usize) -> Result<Quantized> {
        let mut others = Vec::new();
        let codes = self.derive("quantize", || {
            ensure_format(bits, Some(group))?;
            ensure!(self.dtype().is_float(), Type, "takes floats, not {}", self.dtype());
            let divides = |(width, _): &(&usize, _)| width.is_multiple_of(group);
            let (width, rows) = (self.shape().split_last().filter(divides)).ok_or_else(|| {
                error!(Shape, "the rows of shape {:?} do not divide into groups of {group}", self.shape())
            })?;
            let x = self.stop_gradient().cast(DType::F32)?.reshape([rows, &[width / group, group]].concat());
            let stored = if self.dtype().is_half() { self.dtype() } else { DType::F32 };
            let [scales, offsets] = fitted(&x.clone().checked()?, bits);
            // A subnormal scale that was rounded down would clip its group.
            let lift = if stored == DType::F16 { 0.5_f64.powi(25) } else { 0.0 };
            let [scales, offsets] = [scales + lift, offsets].map(|part| part.astype(stored));
            let codes = nearest(&x, [&scales.unhalved()?, &offsets.unhalved()?], bits).cast(DType::U32)?;
            others = vec![scales.squeeze(-1), offsets.squeeze(-1)];
            let words = codes.reshape([rows, &[width / group, group * bits / 32, 32 / bits]].concat());
            Ok((words << shifts(self, bits)?).sum(-1).reshape([rows, &[width / (32 / bits)]].concat()))
        });
        // Or the result would hold on to the weights.
        crate::eval(others.iter().chain([&codes]))?;
        let offsets = others.pop();
        Quantized::from_parts(codes, others.swap_remove(0), offsets, bits)
    }

    /// `self @ weights.T`, for weights of `[outputs, inputs]`, which are decoded as they are loaded. The result has this
    /// array's float type.
    #[track_caller]
    pub fn quantized_matmul(&self, weights: &Quantized) -> Array {
        let operands = [self, &weights.codes, &weights.scales].into_iter().chain(&weights.offsets);
        self.device().call("quantized_matmul", operands, Some(&Attributes::of("bits", weights.bits)))
    }
}

/// The codes that come closest to `x`, as floats.
fn nearest(x: &Array, [scales, offsets]: [&Array; 2], bits: usize) -> Array {
    scales.equal(0).select(0, (x - offsets) / scales).round().clip(0, (1 << bits) - 1)
}

/// A scale and an offset for each row. They span it at first, and then follow the regression of the row on its codes.
fn fitted(x: &Array, bits: usize) -> [Array; 2] {
    let (row, steps) = (|| Axes::kept(-1), (1 << bits) - 1);
    let (low, mean) = (x.min(row()), x.mean(row()));
    (0..FITS).fold([x.max(row()) / steps - &low / steps, low], |[scales, offsets], _| {
        let codes = || nearest(x, [&scales, &offsets], bits);
        let middle = codes().mean(row());
        let spread = (codes() - &middle).square().mean(row());
        let slope = spread.equal(0).select(&scales, ((codes() - &middle) / &spread * (x - &mean)).mean(row()));
        [slope.clone(), &mean - slope * middle]
    })
}

pub(super) fn operations() -> Vec<Operation> {
    let of_parts = |operation: Operation| {
        operation.operand("codes").operand("scales").optional_operand("offsets", None::<f64>).attribute("bits", 4)
    };
    vec![
        (Operation::shorthand("quantize").operand("x").attribute("bits", 4).attribute("group", 32))
            .description("The codes, the scales and the offsets of weights in 4 or 8 bits.")
            .entered_by(Entry::Several(|a| {
                let Quantized { codes, scales, offsets, .. } = a.x()?.quantize(a.get("bits")?, a.get("group")?)?;
                Ok([codes, scales].into_iter().chain(offsets).collect())
            })),
        of_parts(short("dequantize", |a| Ok(Quantized::of_arguments(a)?.dequantize())))
            .description("Such weights as `float32`."),
        of_parts(products::operation().operand("x"))
            .description("`x @ dequantize(codes, scales, offsets, bits).T`, without storing those weights.")
            .entry(|a| Ok(a.x()?.quantized_matmul(&Quantized::of_arguments(a)?))),
    ]
}

pub(super) use products::by_expanding;
