//! Operations, their algorithms, and the choice among those.

#[cfg(test)]
pub(super) mod probe;

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::array::OperandKind;
use super::derivatives::{Modes, Rules};
use super::signature::Signature;
use super::{Array, Call, Device, Implementation, Operand, Output};
use crate::dtype::DType;
use crate::error::{Result, ensure, error};
use crate::hal::Backend;
use crate::scalar::Scalar;

type Rule = dyn Fn(&Call<'_>) -> Result<Vec<Output>> + Send + Sync;
type BatchingRule = dyn Fn(&Call<'_>) -> Result<Vec<Array>> + Send + Sync;
type Suitability = dyn Fn(&Call<'_>) -> f32 + Send + Sync;
/// Gets a call and its operation's name, and gives the result in terms of other calls.
pub(crate) type Lowering = fn(&Call<'_>, &str) -> Result<Array>;
type Implementor = dyn Fn(&Call<'_>) -> Result<Implementation> + Send + Sync;

/// One way to carry out an [`Operation`].
///
/// Of the algorithms that serve the device's backend and the [modes](Algorithm::modes) of any derivative in progress,
/// the most suitable wins, and the earliest on a tie.
///
/// The closures should take the device from the [`Call`]: one that holds its own device keeps it open for good.
///
/// ```
/// use gridstride::{Algorithm, Array, Device, Implementation};
///
/// let device = Device::best()?;
/// let doubling = Algorithm::with_name("by_addition")
///     .suitability(|call| if call.literal(1) == Some(2.0.into()) { 1.0 } else { 0.0 })
///     .implementation(|call| Ok(Implementation::expression(call.expr(0) + call.expr(0))));
/// device.add_algorithm("multiply", doubling)?;
///
/// let y = Array::from_slice(&device, [2], &[1.0_f32, 2.0]) * 2.0;
/// assert!(y.explain()?.to_string().contains("multiply: by_addition"));
/// assert_eq!(y.to_vec::<f32>()?, [2.0, 4.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Algorithm {
    pub(super) name: Arc<str>,
    suitability: Arc<Suitability>,
    pub(super) modes: Modes,
    /// Each for one backend, or for any. Later ones take precedence.
    implementations: Vec<(Option<Backend>, Arc<Implementor>)>,
}

impl Algorithm {
    /// Starts an algorithm. Until told otherwise it suits every call fully.
    pub fn with_name(name: &str) -> Self {
        Self { name: name.into(), suitability: Arc::new(|_| 1.0), modes: Modes::ALL, implementations: Vec::new() }
    }

    /// Sets how well it suits a call, from 0 (not at all) to 1. Built-in algorithms score 0.9 at most.
    pub fn suitability(self, score: impl Fn(&Call<'_>) -> f32 + Send + Sync + 'static) -> Self {
        Self { suitability: Arc::new(score), ..self }
    }

    /// Sets its implementation on every backend that has none of its own.
    pub fn implementation(
        mut self,
        implement: impl Fn(&Call<'_>) -> Result<Implementation> + Send + Sync + 'static,
    ) -> Self {
        self.implementations.retain(|(backend, _)| backend.is_some());
        self.implementations.insert(0, (None, Arc::new(implement)));
        self
    }

    /// Sets its implementation on one backend.
    pub fn implementation_for(
        mut self,
        backend: Backend,
        implement: impl Fn(&Call<'_>) -> Result<Implementation> + Send + Sync + 'static,
    ) -> Self {
        self.implementations.push((Some(backend), Arc::new(implement)));
        self
    }

    /// Sets one implementation on each backend that runs GPU kernels.
    pub(crate) fn implementation_for_gpus(
        self,
        implement: impl Fn(&Call<'_>) -> Result<Implementation> + Copy + Send + Sync + 'static,
    ) -> Self {
        self.implementation_for(Backend::OpenCl, implement).implementation_for(Backend::Wgpu, implement)
    }

    /// Sets one implementation that the GPU backends run with one planner, and the CPU with another.
    pub(crate) fn planned<P: Copy + Send + Sync + 'static>(
        self,
        [gpu, cpu]: [P; 2],
        implement: impl Fn(&Call<'_>, P) -> Result<Implementation> + Copy + Send + Sync + 'static,
    ) -> Self {
        self.implementation(move |call| implement(call, gpu))
            .implementation_for(Backend::Cpu, move |call| implement(call, cpu))
    }

    /// Sets its suitability, likewise.
    pub(crate) fn planned_suitability<P: Copy + Send + Sync + 'static>(
        self,
        [gpu, cpu]: [P; 2],
        score: impl Fn(&Call<'_>, P) -> f32 + Send + Sync + 'static,
    ) -> Self {
        self.suitability(move |call| score(call, call.device().planner([gpu, cpu])))
    }

    pub(super) fn implementor(&self, backend: Backend) -> Option<&Implementor> {
        let serves = |(only, _): &&(Option<Backend>, _)| only.is_none_or(|only| only == backend);
        self.implementations.iter().rev().find(serves).map(|(_, implement)| &**implement)
    }
}

impl Device {
    /// The first of two planners if this device runs GPU kernels, and the second for the CPU.
    pub(crate) fn planner<P>(&self, [gpu, cpu]: [P; 2]) -> P {
        if self.info().backend() == Backend::Cpu { cpu } else { gpu }
    }
}

impl fmt::Debug for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Algorithm").field(&self.name).finish()
    }
}

/// A named function of arrays: a rule for the shapes and types of its results, and the algorithms that compute them.
///
/// ```
/// use gridstride::{Algorithm, Array, Device, Implementation, Operation, Output};
///
/// let device = Device::best()?;
/// let centre = Operation::with_name("centre", |call| {
///     let [x] = call.exactly()?;
///     Ok(vec![Output::new(x.shape(), x.dtype())])
/// });
/// let by_mean = Algorithm::with_name("by_mean").implementation(|call| {
///     let [x] = call.exactly()?;
///     Ok(Implementation::composition([x - x.mean(..)]))
/// });
/// device.add_operation(centre.algorithm(by_mean))?;
///
/// let x = Array::from_slice(&device, [2], &[1.0_f32, 3.0]);
/// assert_eq!(device.apply("centre", [x]).to_vec::<f32>()?, [-1.0, 1.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Operation {
    pub(super) name: Arc<str>,
    pub(super) rule: Arc<Rule>,
    pub(super) algorithms: Vec<Algorithm>,
    pub(super) derivatives: Rules,
    pub(super) batching: Option<Arc<BatchingRule>>,
    pub(crate) literals: Literals,
    pub(crate) signature: Signature,
    pub(crate) reserved: Reserved,
    /// What takes the place of its algorithms and derivative rules when an operand is complex.
    pub(crate) on_complex: Option<Lowering>,
}

/// Where a user's operation cannot take a built-in one's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reserved {
    Nowhere,
    InFormulas,
    Everywhere,
}

impl Operation {
    /// Starts an operation from its rule, which checks a call's operands and describes each result.
    pub fn with_name(name: &str, rule: impl Fn(&Call<'_>) -> Result<Vec<Output>> + Send + Sync + 'static) -> Self {
        Self {
            name: name.into(),
            rule: Arc::new(rule),
            algorithms: Vec::new(),
            derivatives: Rules::default(),
            batching: None,
            literals: Literals::Beside,
            signature: Signature::default(),
            reserved: Reserved::Nowhere,
            on_complex: None,
        }
    }

    /// Adds an algorithm.
    pub fn algorithm(mut self, algorithm: Algorithm) -> Self {
        self.algorithms.push(algorithm);
        self
    }

    pub(crate) fn literals(self, literals: Literals) -> Self {
        Self { literals, ..self }
    }

    /// A function whose entry only calls other operations, or makes a view.
    pub(crate) fn shorthand(name: &str) -> Self {
        Self::with_name(name, |_| Err(error!(Argument, "has no rule")))
    }

    pub(super) fn is_shorthand(&self) -> bool {
        self.signature.entry.is_some() && self.algorithms.is_empty()
    }

    /// Whether operands are all that a call needs to reach its rule.
    pub(super) fn takes_operands_alone(&self) -> bool {
        !(self.is_shorthand() || self.signature.is_internal || self.signature.needs_attributes())
    }

    pub(super) fn validate(&self) -> Result<()> {
        for (place, Algorithm { name, implementations, .. }) in self.algorithms.iter().enumerate() {
            ensure!(!implementations.is_empty(), Argument, "the algorithm {name} has no implementation");
            let taken = self.algorithms[..place].iter().any(|earlier| earlier.name == *name);
            ensure!(!taken, Argument, "{} already has an algorithm named {name}", self.name);
        }
        self.signature.validate()
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The score of each algorithm, and the number of the best that serves the device and these derivative modes.
    pub(super) fn score(&self, call: &Call<'_>, modes: Modes) -> Result<(SmallVec<[f32; 4]>, usize)> {
        let backend = call.device().info().backend();
        let mut scores = SmallVec::<[f32; 4]>::new();
        let (mut winner, mut unserved) = (None, None);
        for (place, algorithm) in self.algorithms.iter().enumerate() {
            let mut score = algorithm.implementor(backend).map_or(0.0, |_| (algorithm.suitability)(call));
            if let Some(mode) = modes.beyond(algorithm.modes).filter(|_| score > 0.0) {
                (score, unserved) = (0.0, Some(mode));
            }
            ensure!(
                (0.0..=1.0).contains(&score),
                Argument,
                "the algorithm {} scored {score}, not 0 to 1",
                algorithm.name
            );
            if score > winner.map_or(0.0, |winner| scores[winner]) {
                winner = Some(place);
            }
            scores.push(score);
        }
        let winner = winner.ok_or_else(|| match unserved {
            Some(mode) => error!(Derivative, "no algorithm of {} has a derivative in {mode} mode", self.name),
            None => error!(Argument, "no algorithm suits {:?}", call.operands()),
        })?;
        Ok((scores, winner))
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, signature, algorithms, .. } = self;
        f.debug_tuple("Operation")
            .field(&format_args!("{name}{signature}"))
            .field(&signature.description)
            .field(algorithms)
            .finish()
    }
}

/// Which type an operation's literals take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Literals {
    /// That of the arrays beside them.
    Beside,
    /// The same, for operands of which only the order counts. A list of floats beside integers keeps its digits.
    Compared,
    /// As `Beside`, but with the range and precision of `f32` beside a half, so that `halves * 1e-9` is not zero.
    Arithmetic,
    /// As `Arithmetic`, in the float type for those arrays, so that `bytes / 300` is no error.
    Float,
    /// That of the arrays after the first operand, which is a truth value.
    AfterCondition,
}

impl Literals {
    /// The operands as arrays.
    pub fn resolve(self, device: &Device, operands: SmallVec<[Operand; 3]>) -> Result<SmallVec<[Array; 3]>> {
        let conditions = usize::from(self == Self::AfterCondition);
        let values = || operands.iter().skip(conditions);
        let mut dtype = DType::Bool;
        if values().any(|operand| operand.array().is_none()) {
            let arrays = values().filter_map(Operand::array).map(Array::dtype);
            dtype = if self == Self::Float { DType::common_float(arrays) } else { DType::common(arrays)? };
            dtype = values().fold(dtype, |dtype, operand| match operand.0 {
                OperandKind::Literal(value) => value.dtype_beside(dtype),
                OperandKind::Array(_) => dtype,
            });
        }
        // A real number stays real, which spares the complex array beside it some work.
        let of = |value: Scalar| if value.is_complex() { dtype } else { dtype.part() };
        let array = |(place, operand): (usize, Operand)| match operand.0 {
            OperandKind::Array(array) => Ok(array),
            // Arithmetic rounds its result, so a half can keep the digits of its register.
            OperandKind::Literal(value) if matches!(self, Self::Arithmetic | Self::Float) => {
                Array::operand(device, value, of(value), of(value).unhalved())
            }
            OperandKind::Literal(value) if place < conditions => Array::literal(device, value, DType::Bool),
            OperandKind::Literal(value) => Array::operand(device, value, of(value), of(value)),
        };
        operands.into_iter().enumerate().map(array).collect()
    }
}
