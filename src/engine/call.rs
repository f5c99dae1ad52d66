//! What rules and algorithms are told about one call of an operation, and what they answer.

use std::any::Any;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Array, Device, Invocation, Work};
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::layout::{Dims, Folded, Layout};
use crate::runtime::Storage;
use crate::scalar::Scalar;

/// The shape and type of one result of an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    shape: Dims,
    dtype: DType,
}

impl Output {
    /// Describes a result.
    pub fn new(shape: impl AsRef<[usize]>, dtype: DType) -> Self {
        Self { shape: Dims::from_slice(shape.as_ref()), dtype }
    }

    pub(crate) fn of(array: &Array) -> Self {
        Self::new(array.shape(), array.dtype())
    }

    /// Its shape.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }
}

/// What a built-in operation takes besides arrays.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub axes: Dims,
    /// The result, for an operation that is told it.
    pub requested: Option<Output>,
    /// Whatever else it takes, in a type that its own family knows.
    pub settings: Option<Arc<dyn Any + Send + Sync>>,
}

impl Options {
    pub fn along(axes: Dims) -> Self {
        Self { axes, ..Self::default() }
    }

    pub fn requesting(shape: &[usize], dtype: DType) -> Self {
        Self { requested: Some(Output::new(shape, dtype)), ..Self::default() }
    }

    pub fn with_settings(settings: impl Any + Send + Sync) -> Self {
        Self { settings: Some(Arc::new(settings)), ..Self::default() }
    }
}

/// Fused work on its way to a kernel, with its axes merged in the outputs' order.
pub(crate) struct Traversal<'a> {
    pub invocation: &'a Invocation<'a>,
    pub space: &'a Folded,
    pub outputs: &'a [&'a Storage],
    /// Whether the outputs are dense and new, so that their padding may be written too.
    pub fresh: bool,
}

/// What a rule or an algorithm can know about a call.
pub struct Call<'a> {
    pub(super) device: &'a Device,
    pub(super) operands: &'a [Array],
    pub(super) options: Option<&'a Options>,
    pub(super) outputs: &'a [Output],
    pub(super) results: &'a [Array],
    pub(super) traversal: Option<&'a Traversal<'a>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(device: &'a Device, operands: &'a [Array], options: Option<&'a Options>) -> Self {
        Self { device, operands, options, outputs: &[], results: &[], traversal: None }
    }

    pub(super) fn traversing(traversal: &'a Traversal<'a>) -> Self {
        Self { traversal: Some(traversal), ..Self::new(traversal.invocation.device, &[], None) }
    }

    /// The device that will run it.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// The operands as given, before any broadcasting or conversion. Literals are arrays of rank 0.
    pub fn operands(&self) -> &'a [Array] {
        self.operands
    }

    /// The operands, or an error unless there are `N`.
    pub fn exactly<const N: usize>(&self) -> Result<&'a [Array; N]> {
        self.operands
            .try_into()
            .map_err(|_| error!(Argument, "the number of operands must be {N}, not {}", self.operands.len()))
    }

    /// The type to which all the operands promote.
    pub(crate) fn common_type(&self) -> Result<DType> {
        DType::common(self.operands.iter().map(Array::dtype))
    }

    /// The value of an operand that is a literal.
    pub fn literal(&self, operand: usize) -> Option<Scalar> {
        self.operands.get(operand)?.literal_value()
    }

    /// The axes that a reduction, a running sum or a sort works along, ascending. A reduction's result lacks them.
    pub fn axes(&self) -> &'a [usize] {
        self.options.map_or(&[], |options| &options.axes)
    }

    /// What was given to [`Options::with_settings`].
    pub(crate) fn settings<T: Any>(&self) -> Result<&'a T> {
        let given = self.options.and_then(|options| options.settings.as_deref()?.downcast_ref());
        given.ok_or_else(|| error!(Argument, "its settings are missing"))
    }

    /// The results that the rule described. Empty in the rule itself.
    pub fn outputs(&self) -> &'a [Output] {
        self.outputs
    }

    /// The results themselves, in a derivative rule. Empty elsewhere.
    pub fn results(&self) -> &'a [Array] {
        self.results
    }

    /// The only result of a built-in operation: that from the rule, or in the rule that which was asked for.
    pub(crate) fn output(&self) -> Result<&'a Output> {
        let requested = || self.options?.requested.as_ref();
        self.outputs.first().or_else(requested).ok_or_else(|| error!(Argument, "no result was described"))
    }

    pub(crate) fn traversal(&self) -> Option<&'a Traversal<'a>> {
        self.traversal
    }

    /// Implements the call as one piece of pending work.
    pub(crate) fn pending<'b>(
        &self,
        work: Work,
        operands: impl IntoIterator<Item = &'b Array>,
    ) -> Result<Implementation> {
        self.pending_in(self.output()?.dtype(), work, operands)
    }

    /// As `pending`, for work that gives `f32` where the call's result is a half.
    pub(crate) fn pending_unhalved<'b>(
        &self,
        work: Work,
        operands: impl IntoIterator<Item = &'b Array>,
    ) -> Result<Implementation> {
        self.pending_in(self.output()?.dtype().unhalved(), work, operands)
    }

    fn pending_in<'b>(
        &self,
        dtype: DType,
        work: Work,
        operands: impl IntoIterator<Item = &'b Array>,
    ) -> Result<Implementation> {
        let views = operands.into_iter().map(|operand| operand.view().cloned()).collect::<Result<_>>()?;
        let output = self.output()?;
        let array = Array::pending(self.device, work, views, Layout::dense(output.shape())?, dtype)?;
        Ok(Implementation::composition([array.cast(output.dtype())?]))
    }
}

impl std::fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Call").field("operands", &self.operands).field("outputs", &self.outputs).finish()
    }
}

/// How an algorithm computes one call's results.
#[derive(Debug)]
pub struct Implementation(pub(super) SmallVec<[Array; 1]>);

impl Implementation {
    /// Results made with array operations, each of which goes through the registry in turn.
    pub fn composition(results: impl IntoIterator<Item = Array>) -> Self {
        Self(results.into_iter().collect())
    }
}
