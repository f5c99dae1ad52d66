//! Attention, and its gradients.
//!
//! The public operation brings its operands into one form, that of [`Heads`], and hands them to `attend`. That gives the
//! result and a summary of each row's scores, from which `attend_back` computes any tile of the weights again.

mod by_parts;
mod heads;
#[cfg(feature = "cpu")]
mod host;
mod kernel;
#[cfg(not(target_arch = "wasm32"))]
mod matrix_units;
mod portable;

use heads::{Heads, SUMMARY};

use super::composed::composed;
use super::create::indices;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Mode, Operation, Output};
use crate::error::{Result, ensure, error};
use crate::layout::{Axes, Dims, broadcast_shapes};

/// The options of [`Array::attention`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Attention {
    mask: Option<Array>,
    causal: bool,
    scale: Option<f64>,
    length: Option<Array>,
}

impl Attention {
    /// Every query sees every key, and the scores are divided by the square root of the head's size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a mask that broadcasts to `[..., heads, queries, keys]`. One of `bool` keeps the keys where it is true, and
    /// one of floats is added to the scores.
    pub fn mask(self, mask: &Array) -> Self {
        Self { mask: Some(mask.clone()), ..self }
    }

    /// Sets whether the queries are the last positions of the keys, and see none after their own.
    pub fn causal(self, causal: bool) -> Self {
        Self { causal, ..self }
    }

    /// Sets the factor on the scores.
    pub fn scale(self, scale: f64) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Takes only the first so many keys and values of a cache, whatever lies after them. The integers stay on the
    /// device, and broadcast to the axes before the heads. A negative one counts as 0, and one past the end as the end.
    pub fn length(self, length: &Array) -> Self {
        Self { length: Some(length.clone()), ..self }
    }
}

impl Array {
    /// `softmax(queries @ keys.mT * scale) @ values`, for arrays of `[..., heads, positions, size]`, without storing all
    /// the scores.
    ///
    /// The keys and the values may have fewer heads, each of which serves a run of neighbouring heads of the queries. A
    /// query that sees no key gives zeros.
    ///
    /// ```
    /// # use gridstride::{Array, Attention, DType, Device};
    /// # let device = Device::best()?;
    /// let same = Array::ones(&device, [1, 3, 8], DType::F32);
    /// let values = Array::from_slice(&device, [1, 3, 1], &[2.0_f32, 4.0, 9.0]);
    /// let means = same.attention(&same, &values, Attention::new().causal(true));
    /// assert_eq!(means.round().to_vec::<f32>()?, [2.0, 3.0, 5.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn attention(&self, keys: &Array, values: &Array, options: Attention) -> Array {
        let Attention { mask, causal, scale, length } = options;
        let attributes = Attributes::of("causal", causal).with("scale", scale).with("is_masked", mask.is_some());
        let operands = [self, keys, values].into_iter().chain(&mask).chain(&length);
        self.device().call("attention", operands, Some(&attributes))
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let attention = (composed("attention", rule, in_heads).operand("q").operand("k").operand("v"))
        .optional_operand("mask", None::<f64>)
        .attribute("causal", false)
        .attribute("scale", None::<f64>)
        .optional_operand("length", None::<usize>)
        .description("`softmax(q @ k.mT * scale) @ v` over `[..., heads, positions, size]`. See [models](models.md).")
        .entry(|a| {
            let [q, k, v] = a.together(["q", "k", "v"])?;
            let (mask, length) = (a.optional_array("mask", None)?, a.optional_array("length", None)?);
            Ok(q.attention(&k, &v, Attention { mask, causal: a.get("causal")?, scale: a.get("scale")?, length }))
        });
    let attend = with_kernels("attend", &[Mode::Reverse]).reverse(gradient);
    let attend = attend.algorithm(portable::few_queries().modes([Mode::Reverse]));
    vec![attention, attend, with_kernels("attend_back", &[])]
}

/// An operation on [`Heads`], whose kernels serve these modes.
fn with_kernels(name: &str, modes: &[Mode]) -> Operation {
    let by_parts = Algorithm::with_name("by_parts").suitability(|_| 0.5);
    let operation = Operation::with_name(name, |call| Ok(Heads::of(call)?.outputs()))
        .internal()
        .algorithm(by_parts.implementation(|call| Ok(Implementation::composition(by_parts::run(&Heads::of(call)?)?))))
        .algorithm(portable::tiled().modes(modes.iter().copied()));
    #[cfg(not(target_arch = "wasm32"))]
    let operation = operation.algorithm(matrix_units::algorithm().modes(modes.iter().copied()));
    operation
}

/// The operands of the public operation.
struct Given<'a> {
    qkv: [&'a Array; 3],
    mask: Option<&'a Array>,
    length: Option<&'a Array>,
    /// The axes before the heads.
    batch: Dims,
    /// Those of the queries, and those of the keys.
    heads: [usize; 2],
}

/// The extent so many axes from the end, which is 1 if there is no such axis.
fn from_end(x: &Array, place: usize) -> usize {
    x.shape().iter().nth_back(place).copied().unwrap_or(1)
}

impl<'a> Given<'a> {
    fn of(call: &Call<'a>) -> Result<Self> {
        let [q, k, v, rest @ ..] = call.operands() else { return Err(error!(Argument, "needs `q`, `k` and `v`")) };
        let is_masked = call.given("is_masked").map_or(Ok(false), |given| given.read())?;
        let (mask, length) = if is_masked { (rest.first(), rest.get(1)) } else { (None, rest.first()) };
        let misfit = |why: &str| {
            let [q, k, v] = [q, k, v].map(Array::shape);
            error!(Shape, "queries {q:?}, keys {k:?} and values {v:?} do not fit together: {why}")
        };
        let heads = [from_end(q, 2), from_end(k, 2)];
        let faults = [
            ([q, k, v].iter().any(|x| x.ndim() < 2), "each needs an axis of positions and one of components"),
            (from_end(q, 0) != from_end(k, 0), "the queries and the keys differ in size"),
            ([1, 2].map(|n| from_end(k, n)) != [1, 2].map(|n| from_end(v, n)), "each key needs one value"),
            (!heads[0].is_multiple_of(heads[1]), "the keys' heads must divide those of the queries"),
        ];
        if let Some((_, why)) = faults.iter().find(|(holds, _)| *holds) {
            return Err(misfit(why));
        }
        let batch = broadcast_shapes([q, k, v].into_iter().map(|x| &x.shape()[..x.ndim().saturating_sub(3)]))
            .map_err(|_| misfit("the leading axes do not broadcast"))?;
        let ensure_broadcasts = |noun: &str, x: &Array, shape: &[usize]| {
            let fits = broadcast_shapes([x.shape(), shape].into_iter()).is_ok_and(|both| both[..] == *shape);
            ensure!(fits, Shape, "the {noun} of shape {:?} does not broadcast to {shape:?}", x.shape());
            Ok(())
        };
        if let Some(mask) = mask {
            let dtype = mask.dtype();
            ensure!(dtype == DType::Bool || dtype.is_float(), Type, "the mask must be bool or a float, not {dtype}");
            ensure_broadcasts("mask", mask, &[&batch[..], &[heads[0], from_end(q, 1), from_end(k, 1)]].concat())?;
        }
        if let Some(length) = length {
            ensure!(length.dtype().iinfo().is_some(), Type, "the length must be an integer, not {}", length.dtype());
            ensure_broadcasts("length", length, &batch)?;
        }
        Ok(Self { qkv: [q, k, v], mask, length, batch, heads })
    }
}

fn rule(call: &Call<'_>) -> Result<Output> {
    let Given { qkv: qkv @ [q, _, v], batch, heads, .. } = Given::of(call)?;
    let heads = &heads[..usize::from(qkv.iter().any(|x| x.ndim() > 2))];
    let shape = [&batch[..], heads, &[from_end(q, 1), from_end(v, 0)]].concat();
    Ok(Output::new(shape, DType::common_float(qkv.into_iter().map(Array::dtype))))
}

fn in_heads(call: &Call<'_>) -> Result<Array> {
    let (Given { qkv, mask, length, batch, heads: [heads, shared] }, output) = (Given::of(call)?, call.output()?);
    let (dtype, rank, keys) = (output.dtype(), batch.len() + 4, from_end(qkv[1], 1));
    if keys == 0 {
        return Ok(Array::zeros(call.device(), output.shape(), dtype));
    }
    // Kernels widen halves as they load them.
    let typed = |x: &Array| if x.dtype().unhalved() == dtype.unhalved() { Ok(x.clone()) } else { x.cast(dtype) };
    let grouped = |x: &Array| {
        let (own, leading) = (from_end(x, 2), &x.shape()[..x.ndim().saturating_sub(3)]);
        let ones = vec![1; batch.len() - leading.len()];
        x.reshape([&ones, leading, &[own.min(shared), own.div_ceil(shared), from_end(x, 1), from_end(x, 0)]].concat())
    };
    let mut operands = Vec::new();
    for (x, group) in qkv.into_iter().zip([heads / shared, 1, 1]) {
        let shape = [&batch[..], &[shared, group, from_end(x, 1), from_end(x, 0)]].concat();
        operands.push(grouped(&typed(x)?).broadcast_to(shape));
    }
    if let Some(mask) = mask {
        operands.push(grouped(&if mask.dtype().is_float() { typed(mask)? } else { mask.clone() }));
    }
    if let Some(length) = length {
        let length = length.cast(length.dtype().register())?;
        let length = if length.dtype() == DType::I32 { length } else { length.clip(0, keys).cast(DType::I32)? };
        operands.push(length.reshape([&vec![1; rank - 4 - length.ndim()], length.shape(), &[1; 4]].concat()));
    }
    let usual = || (from_end(qkv[0], 0).max(1) as f64).sqrt().recip();
    let scale = call.attribute::<Option<f64>>("scale")?.unwrap_or_else(usual);
    let attributes = Attributes::of("causal", call.attribute::<bool>("causal")?).with("scale", scale);
    Ok(call.device().call_all("attend", operands, Some(&attributes))?[0].reshape(output.shape()))
}

fn gradient(call: &Call<'_>, operand: usize, gradients: &[Array]) -> Result<Array> {
    let (heads, [result, summary]) = (Heads::of(call)?, [0, 1].map(|k| call.results()[k].stop_gradient()));
    let (last, change) = (summary.ndim() - 1, &gradients[0]);
    let (total, place) = (summary.part(last, 1, 1)?, indices(call.device(), SUMMARY)?.0);
    let mut summary = place.equal(1).select(total.equal(0).select(0, 1 / &total), summary);
    // The values' gradient has no use for it.
    if operand != 2 {
        let mean_slope = (change.stop_gradient().unhalved()? * result.unhalved()?).sum(Axes::kept(-1));
        summary = place.equal(2).select(mean_slope, summary);
    }
    let (qkv, others) = call.operands().split_at(3);
    let operands = qkv.iter().chain([change, &summary]).chain(others);
    let attributes = Attributes::of("causal", heads.causal).with("scale", heads.scale).with("operand", operand);
    Ok(call.device().call("attend_back", operands, Some(&attributes)))
}
