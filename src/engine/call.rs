//! One call of an operation, from its operands through the registry to its results.

use std::any::Any;
use std::cell::Cell;
use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Array, Device, Invocation, Operand, View, Work};
use crate::dtype::DType;
use crate::error::{Result, ensure, error};
use crate::layout::{Dims, Folded, Layout};
use crate::runtime::Storage;
use crate::scalar::Scalar;

/// How deep operations may call each other before an algorithm is taken to be calling itself.
const MAX_NESTING: usize = 48;

/// The shape and type of one result of an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    shape: Dims,
    dtype: DType,
}

impl Output {
    /// Describes a result.
    pub fn new(shape: impl AsRef<[usize]>, dtype: DType) -> Self {
        Self { shape: shape.as_ref().into(), dtype }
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
#[derive(Default)]
pub(crate) struct Options {
    pub axes: Dims,
    /// The result, for an operation that is told it.
    pub requested: Option<Output>,
    /// Whatever else it takes, in a type that its own family knows.
    pub settings: Option<Arc<dyn Any + Send + Sync>>,
}

impl Options {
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
    device: &'a Device,
    operands: &'a [Array],
    options: Option<&'a Options>,
    outputs: &'a [Output],
    traversal: Option<&'a Traversal<'a>>,
}

impl<'a> Call<'a> {
    pub(super) fn traversing(traversal: &'a Traversal<'a>) -> Self {
        Self {
            device: traversal.invocation.device,
            operands: &[],
            options: None,
            outputs: &[],
            traversal: Some(traversal),
        }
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

    /// The value of an operand that is a literal.
    pub fn literal(&self, operand: usize) -> Option<Scalar> {
        let is_literal = |view: &View| view.layout.shape().is_empty() && view.node.layout.shape().is_empty();
        self.operands.get(operand).filter(|operand| operand.view().is_ok_and(is_literal))?.constant()
    }

    /// The axes that a reduction or a concatenation works along, ascending. A reduction's result lacks them.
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
pub struct Implementation(SmallVec<[Array; 1]>);

impl Implementation {
    /// Results made with array operations, each of which goes through the registry in turn.
    pub fn composition(results: impl IntoIterator<Item = Array>) -> Self {
        Self(results.into_iter().collect())
    }
}

/// Counts this thread's nested calls while it lives.
pub(super) struct Nesting {
    outside: usize,
}

thread_local!(static NESTING: Cell<usize> = const { Cell::new(0) });

impl Nesting {
    fn enter() -> Result<Self> {
        ensure!(
            NESTING.get() < MAX_NESTING,
            Limit,
            "operations nest over {MAX_NESTING} deep; does an algorithm call itself?"
        );
        Ok(Self { outside: NESTING.replace(NESTING.get() + 1) })
    }

    /// Counts from 0 for a while. A thread that waits for a CPU kernel may take on the program's other Rayon tasks.
    pub fn suspend() -> Self {
        Self { outside: NESTING.replace(0) }
    }
}

impl Drop for Nesting {
    fn drop(&mut self) {
        NESTING.set(self.outside);
    }
}

impl Device {
    /// Calls an operation with one result by its name: an elementwise function, `matmul`, `dot`, or one that was added.
    #[track_caller]
    pub fn apply(&self, operation: &str, operands: impl IntoIterator<Item: Into<Operand>>) -> Array {
        self.call(operation, operands, None)
    }

    /// As [`apply`](Device::apply), for any number of results.
    #[track_caller]
    pub fn apply_all(&self, operation: &str, operands: impl IntoIterator<Item: Into<Operand>>) -> Result<Vec<Array>> {
        self.call_all(operation, operands, None)
    }

    #[track_caller]
    pub(crate) fn call_all(
        &self,
        name: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        options: Option<&Options>,
    ) -> Result<Vec<Array>> {
        self.dispatch(name, operands.into_iter().map(Into::into).collect(), options, Location::caller())
            .map(SmallVec::into_vec)
    }

    #[track_caller]
    pub(crate) fn call(
        &self,
        name: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        options: Option<&Options>,
    ) -> Array {
        let location = Location::caller();
        match self
            .dispatch(name, operands.into_iter().map(Into::into).collect(), options, location)
            .map(SmallVec::into_inner)
        {
            Ok(Ok([result])) => result,
            Ok(Err(all)) => {
                Array::failed(self, error!(Argument, "has {} results; use apply_all", all.len()).blame(name, location))
            }
            Err(error) => Array::failed(self, error),
        }
    }

    fn dispatch(
        &self,
        name: &str,
        operands: SmallVec<[Operand; 3]>,
        options: Option<&Options>,
        location: &'static Location<'static>,
    ) -> Result<SmallVec<[Array; 1]>> {
        // An operand's error keeps its own blame.
        operands.iter().filter_map(Operand::array).try_for_each(|array| array.view().map(drop))?;
        let run = || {
            let _nesting = Nesting::enter()?;
            let operation = self.operation(name)?;
            ensure!(
                operation.by_name || options.is_some(),
                Argument,
                "takes options, so it must be called as a method"
            );
            let operands = operation.literals.resolve(self, operands)?;
            operands.iter().try_for_each(|operand| self.ensure_holds(operand))?;
            let call = Call { device: self, operands: &operands, options, outputs: &[], traversal: None };
            let outputs = (operation.rule)(&call)?;
            let call = Call { outputs: &outputs, ..call };
            let choice = operation.choose(&call, location)?;
            let Implementation(results) = choice.implement(&call)?;

            for result in &results {
                self.ensure_holds(result)?;
                result.view()?.node.note(&choice);
            }
            let described = outputs.iter().map(|output| (output.shape(), output.dtype()));
            let agree = described.eq(results.iter().map(|result| (result.shape(), result.dtype())));
            ensure!(
                agree,
                Shape,
                "the algorithm {} gave {results:?} where the rule says {outputs:?}",
                choice.algorithm()
            );
            Ok(results)
        };
        run().map_err(|error: crate::Error| error.blame(name, location))
    }
}
