//! The array type, and what operations take in its place.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::caller::{AtWork, Caller};
use super::guard::Guards;
use super::node::{Node, Pending, State};
use super::{Device, View, Work, batching, budget};
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::layout::Layout;
use crate::runtime::Storage;
use crate::scalar::Scalar;

/// An n-dimensional array on one device.
///
/// Arrays are values: clones and views share storage, but a write never shows through another array. Operations only
/// record their work, which runs, fused, when a result is read or [evaluated](Array::eval).
///
/// An operation that fails returns an array that carries the error to the next read, `eval` or [`check`](Array::check).
///
/// ```
/// use gridstride::{Array, Device, s};
///
/// let x = Array::from_slice(&Device::best()?, [4], &[1.0_f32, 4.0, 9.0, 16.0]);
/// let steps = x.slice(s![1..]) - x.slice(s![..-1]);
/// assert_eq!((2.0 * &steps).to_vec::<f32>()?, [6.0, 10.0, 14.0]);
/// assert!((x + steps).sqrt().check().unwrap_err().message().contains("[4] and [3]"));
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "operations do nothing until their result is used"]
pub struct Array {
    pub(super) view: Result<View>,
    pub(super) device: Device,
}

impl Array {
    /// The extent of each axis. A failed array has none, so [`check`](Array::check) before relying on it.
    pub fn shape(&self) -> &[usize] {
        self.layout().shape()
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements. A failed array has the shape `[]`, and so reports 1.
    pub fn len(&self) -> usize {
        self.layout().len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the elements. A failed array reports `F32`.
    pub fn dtype(&self) -> DType {
        self.view.as_ref().map_or(DType::F32, |view| view.node.dtype)
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Where its elements lie in its storage. Pending work counts as dense storage.
    pub fn layout(&self) -> &Layout {
        self.view.as_ref().map_or(&RANK_ZERO, |view| &view.layout)
    }

    /// The error that this array carries, if one is known yet. Runs nothing.
    pub fn check(&self) -> Result<()> {
        let node = self.view()?.node.behind();
        node.guards().peek()?;
        node.storage().and_then(|storage| storage.status().peek()).unwrap_or(Ok(()))
    }

    pub(crate) fn view(&self) -> Result<&View> {
        self.view.as_ref().map_err(Error::clone)
    }

    pub(crate) fn into_view(self) -> Result<View> {
        self.view
    }

    /// The array, or the error that it carries.
    pub(crate) fn checked(self) -> Result<Self> {
        self.view()?;
        Ok(self)
    }

    /// Refuses an array that is being differentiated or mapped, where that could not follow it.
    pub(crate) fn ensure_constant(&self) -> Result<()> {
        if self.batch().is_some() {
            return Err(batching::no_rule());
        }
        let refusal = |mode| Err(error!(Derivative, "has no derivative in {mode} mode; pass it a stop_gradient"));
        self.view()?.mode().map_or(Ok(()), refusal)
    }

    /// The value of every element, if the array is known to be one repeated literal.
    pub(crate) fn constant(&self) -> Option<Scalar> {
        match self.view.as_ref().ok()?.node.pending()?.work {
            Work::Constant(value) if !self.is_traced() => Some(value),
            _ => None,
        }
    }

    /// The same, if it is a number rather than an array of them. A float has all the digits that it was given with.
    pub(crate) fn literal_value(&self) -> Option<Scalar> {
        let is_number = |view: &View| view.layout.shape().is_empty() && view.node.layout.shape().is_empty();
        self.view.as_ref().is_ok_and(is_number).then(|| self.constant())?
    }

    pub(crate) fn failed(device: &Device, error: Error) -> Self {
        Self { view: Err(error), device: device.clone() }
    }

    /// Runs the body of a public function, whose errors become a failed array that names the function and its caller.
    #[track_caller]
    pub(crate) fn attempt(device: &Device, operation: &str, body: impl FnOnce() -> Result<Self>) -> Self {
        let location = Location::caller();
        let _caller = Caller::enter(location);
        let made = body().and_then(Self::checked);
        made.unwrap_or_else(|error| Self::failed(device, error.blame(operation, location)))
    }

    /// As `attempt`, for a method. An error that this array already carries passes on unchanged.
    #[track_caller]
    pub(crate) fn derive(&self, operation: &str, body: impl FnOnce() -> Result<Self>) -> Self {
        if self.view.is_err() { self.clone() } else { Self::attempt(&self.device, operation, body) }
    }

    /// The same for a method that takes further arrays, whose errors pass on too.
    #[track_caller]
    pub(crate) fn derive_with<'a>(
        &self,
        operation: &str,
        others: impl IntoIterator<Item = &'a Self>,
        body: impl FnOnce() -> Result<Self>,
    ) -> Self {
        let failed = others.into_iter().find(|other| self.view.is_ok() && other.view.is_err());
        failed.unwrap_or(self).derive(operation, body)
    }

    pub(super) fn of_node(device: &Device, node: Arc<Node>) -> Self {
        Self { view: Ok(View::whole(node)), device: device.clone() }
    }

    pub(super) fn stored(device: &Device, layout: Layout, dtype: DType, storage: Storage) -> Self {
        Self::of_node(device, Node::new(layout, dtype, State::Stored(storage.into()), Guards::default()))
    }

    /// Records work that gives an array with this dense layout.
    pub(crate) fn pending(
        device: &Device,
        mut work: Work,
        mut operands: SmallVec<[View; 3]>,
        layout: Layout,
        dtype: DType,
    ) -> Result<Self> {
        for operand in operands.iter_mut().filter(|operand| operand.trace.is_some()) {
            if dtype.is_inexact() {
                operand.ensure_untraced()?;
            }
            operand.trace = None;
        }
        if operands.iter().any(|operand| operand.node.members().is_some()) {
            return batching::pending(device, work, &operands, &layout, dtype);
        }
        let guards = Guards::of(device, operands.iter().map(|operand| &operand.node))?;
        device.info().ensure_takes(dtype)?;
        if layout.len() == 0 {
            // So no kernel ever has an empty iteration space.
            (work, operands) = (Work::Constant(Scalar::Bool(false)), SmallVec::new());
        }
        let weight = budget::admit(device, &operands)?;
        let choices = if work.fuses() { SmallVec::new() } else { AtWork::choices() };
        let (holds_memory, source) = (!operands.is_empty(), AtWork::source());
        let node =
            Node::new(layout, dtype, State::Pending(Pending { work, operands, choices, source, weight }), guards);
        if holds_memory {
            device.backlogs().add(&node);
        }
        Ok(Self::of_node(device, node))
    }

    /// A literal as an array of rank 0.
    pub(crate) fn literal(device: &Device, value: Scalar, dtype: DType) -> Result<Self> {
        Self::repeated(device, RANK_ZERO.clone(), value, dtype)
    }

    /// One value everywhere in a dense layout.
    pub(crate) fn repeated(device: &Device, layout: Layout, value: Scalar, dtype: DType) -> Result<Self> {
        let value = match value.convert(dtype)? {
            Scalar::Float(value) if dtype == DType::F32 => (value as f32).into(),
            value => value,
        };
        Self::pending(device, Work::Constant(value), SmallVec::new(), layout, dtype)
    }

    /// A number that is an operand of this type. It must fit in `range`, and keeps the digits that this leaves it.
    pub(super) fn operand(device: &Device, value: Scalar, dtype: DType, range: DType) -> Result<Self> {
        Self::pending(device, Work::Constant(value.convert(range)?), SmallVec::new(), RANK_ZERO.clone(), dtype)
    }
}

static RANK_ZERO: LazyLock<Layout> = LazyLock::new(Layout::rank_zero);

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.view {
            Ok(_) => write!(f, "Array({} {:?} on {})", self.dtype(), self.shape(), self.device.info()),
            Err(error) => write!(f, "Array({error:?})"),
        }
    }
}

/// An array, owned or borrowed, or a number. A number is a literal, which takes the type of the array beside it.
#[derive(Clone, Debug)]
pub struct Operand(pub(super) OperandKind);

#[derive(Clone, Debug)]
pub(super) enum OperandKind {
    Array(Array),
    Literal(Scalar),
}

impl Operand {
    pub(crate) fn array(&self) -> Option<&Array> {
        match &self.0 {
            OperandKind::Array(array) => Some(array),
            OperandKind::Literal(_) => None,
        }
    }
}

impl From<Array> for Operand {
    fn from(array: Array) -> Self {
        Self(OperandKind::Array(array))
    }
}

impl From<&Array> for Operand {
    fn from(array: &Array) -> Self {
        array.clone().into()
    }
}

impl<T: Into<Scalar>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self(OperandKind::Literal(value.into()))
    }
}

impl From<Operand> for super::Value {
    fn from(operand: Operand) -> Self {
        match operand.0 {
            OperandKind::Array(array) => Self::Array(array),
            OperandKind::Literal(number) => Self::Number(number),
        }
    }
}
