//! What rules and algorithms are told about one call of an operation, and what they answer.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::signature::{Signature, in_argument};
use super::{Array, Attribute, Device, FromAttribute, Invocation, Value, Work};
use crate::dtype::DType;
use crate::error::{Result, ensure, error};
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

/// What one call gives besides operands.
#[derive(Clone, Default)]
pub(crate) struct Attributes {
    /// The attribute `axis` of a built-in operation, as distinct axes of the first operand.
    pub axes: Option<Dims>,
    /// Built-in callers may add hints, which no signature has and which change no result.
    named: SmallVec<[(Cow<'static, str>, Value); 3]>,
}

impl Attributes {
    pub fn along(axes: &[usize]) -> Self {
        Self { axes: Some(Dims::from_slice(axes)), ..Self::default() }
    }

    pub fn of(name: &'static str, value: impl Into<Attribute>) -> Self {
        Self::default().with(name, value)
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Attribute>) -> Self {
        self.named.retain(|(known, _)| known != name);
        self.set(name.into(), value.into().0);
        self
    }

    pub fn set(&mut self, name: Cow<'static, str>, value: Value) {
        self.named.push((name, value));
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
    pub(super) attributes: Option<&'a Attributes>,
    pub(super) signature: &'a Signature,
    pub(super) outputs: &'a [Output],
    pub(super) results: &'a [Array],
    pub(super) traversal: Option<&'a Traversal<'a>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(device: &'a Device, operands: &'a [Array], attributes: Option<&'a Attributes>) -> Self {
        Self { device, operands, attributes, signature: Signature::EMPTY, outputs: &[], results: &[], traversal: None }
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

    /// The axes that a built-in operation with the attribute `axis` works along, ascending. A reduction's result lacks them.
    pub fn axes(&self) -> &'a [usize] {
        self.attributes.and_then(|attributes| attributes.axes.as_deref()).unwrap_or_default()
    }

    /// The value of an attribute that the operation declares, or else its default.
    ///
    /// A built-in operation gets its attributes in their plainest form. For example, `sum` never sees `keepdims`, a
    /// `dtype` or a negative `axis`, because its caller sees to those.
    pub fn attribute<T: FromAttribute>(&self, name: &str) -> Result<T> {
        ensure!(!self.signature.has_operand(name), Argument, "`{name}` is an operand, and no attribute");
        let axes = self.attributes.and_then(|attributes| attributes.axes.as_deref()).filter(|_| name == "axis");
        let axes = axes.map(|axes| if let &[axis] = axes { Attribute::from(axis).0 } else { Attribute::from(axes).0 });
        let value = self.signature.or_default(name, axes.as_ref().or_else(|| self.given(name)))?;
        value.read().map_err(|error| in_argument(name, &error))
    }

    /// An attribute or a hint, as it was given.
    pub(crate) fn given(&self, name: &str) -> Option<&'a Value> {
        self.attributes?.named.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// The results that the rule described. Empty in the rule itself.
    pub fn outputs(&self) -> &'a [Output] {
        self.outputs
    }

    /// The results themselves, in a derivative rule. Empty elsewhere.
    pub fn results(&self) -> &'a [Array] {
        self.results
    }

    /// The first result that the rule described.
    pub(crate) fn output(&self) -> Result<&'a Output> {
        self.outputs.first().ok_or_else(|| error!(Argument, "no result was described"))
    }

    /// Calls a built-in operation with this call's attributes.
    pub(crate) fn with_operands(&self, operation: &str, operands: impl IntoIterator<Item = Array>) -> Array {
        self.device.call(operation, operands, self.attributes)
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
