//! Slices and writes that start at a position which is held on the device.

use std::borrow::Borrow;

use super::{pick, place};
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Caller, Operand, Operation, Origin};
use crate::error::{Result, ensure, error};
use crate::layout::{Axes, Dims};
use crate::ops::composed::short;
use crate::ops::create::indices;
use crate::runtime::MAX_ELEMENTS;

impl Array {
    /// The `length` positions of an axis from `start` on, which is an integer array of rank 0. If they do not all lie on
    /// the axis, that is an error at the next read.
    #[track_caller]
    pub fn dynamic_slice(&self, start: impl Borrow<Array>, length: usize, axis: impl Into<Axes>) -> Array {
        let start = start.borrow();
        self.derive_with("dynamic_slice", [start], || {
            let window = Window::new(self, start, length, axis.into().single(self.ndim())?, "dynamic_slice")?;
            window.guard(&pick(self, &window.positions()?, window.axis)?)
        })
    }

    /// As [`set`](Array::set), for the positions of an axis from `start` on, as in [`dynamic_slice`](Array::dynamic_slice). There are as
    /// many as `value` has on that axis, when the two arrays' last axes are lined up, or else one. Inside a derivative or
    /// [`vmap`](crate::vmap), it copies the array.
    ///
    /// ```
    /// # use gridstride::{Array, DType, Device};
    /// # let device = Device::best()?;
    /// let (mut x, start) = (Array::zeros(&device, [4], DType::I32), Array::scalar(&device, 1));
    /// x.set_dynamic_slice(&start, Array::from_slice(&device, [2], &[7, 8]), 0)?;
    /// assert_eq!(x.to_vec::<i32>()?, [0, 7, 8, 0]);
    /// assert_eq!(x.dynamic_slice(start + 1, 2, 0).to_vec::<i32>()?, [8, 0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn set_dynamic_slice(
        &mut self,
        start: impl Borrow<Array>,
        value: impl Into<Operand>,
        axis: impl Into<Axes>,
    ) -> Result<()> {
        let (location, start) = (std::panic::Location::caller(), start.borrow());
        let (_caller, value) = (Caller::enter(location), self.assignable("set_dynamic_slice", value.into()));
        [&*self, start, &value].into_iter().try_for_each(|array| array.view().map(drop))?;
        self.write_window(start, value, &axis.into()).map_err(|error| error.blame("set_dynamic_slice", location))
    }

    fn write_window(&mut self, start: &Array, value: Array, axis: &Axes) -> Result<()> {
        self.device().ensure_holds(&value)?;
        let (axis, mut shape) = (axis.single(self.ndim())?, Dims::from_slice(self.shape()));
        shape[axis] = value.shape().iter().nth_back(self.ndim() - 1 - axis).copied().unwrap_or(1);
        let window = Window::new(self, start, shape[axis], axis, "set_dynamic_slice")?;
        let rows = window.guard(&value.spread_over(&shape)?)?;
        drop(value);
        if rows.is_empty() {
            *self = window.guard(self)?;
        } else if [&*self, start, &rows].into_iter().any(Array::is_transformed) {
            let operands = [self.clone(), window.positions()?, rows];
            *self = self.device().call("index_put", operands, Some(&Attributes::along(&[axis]))).checked()?;
        } else {
            place::in_place(self, rows, start.cast(DType::I32)?, axis)?;
        }
        Ok(())
    }
}

struct Window {
    axis: usize,
    length: usize,
    extent: usize,
    start: Array,
    fits: Array,
    operation: &'static str,
}

impl Window {
    fn new(x: &Array, start: &Array, length: usize, axis: usize, operation: &'static str) -> Result<Self> {
        let (dtype, extent) = (start.dtype(), x.shape()[axis]);
        ensure!(dtype.iinfo().is_some(), Type, "the start must be an integer, not {dtype}");
        ensure!(start.ndim() == 0, Shape, "the start must have rank 0, not shape {:?}", start.shape());
        ensure!(length <= extent, Shape, "{length} positions do not fit on axis {axis} of shape {:?}", x.shape());
        ensure!(extent <= MAX_ELEMENTS, Limit, "an axis of extent {extent} is too long to index");
        x.device().ensure_holds(start)?;
        let start = start.cast(dtype.register())?;
        let fits = start.greater_equal(0) & start.less_equal(extent - length);
        Ok(Self { axis, length, extent, start, fits, operation })
    }

    /// They are in range even if the start is not.
    fn positions(&self) -> Result<Array> {
        let start = self.fits.select(&self.start, 0).cast(DType::I32)?;
        // Derivatives depend on these, and not on the values.
        self.guard(&(indices(start.device(), self.length)?.0 + start).checked()?)
    }

    fn guard(&self, values: &Array) -> Result<Array> {
        let failure = |last| error!(Index, "the start is out of range: it must be from 0 to {last}");
        let flag = self.fits.select(-1, self.extent - self.length).checked()?;
        values.guarded(flag, Origin { operation: self.operation, location: Caller::line(), failure })
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let set_dynamic_slice = short("set_dynamic_slice", |a| {
        let (mut x, start, device) = (a.x()?, a.array("start", None)?, a.device);
        let values = a.convert("values", |values| values.into_operand(device, Some(x.dtype())))?;
        x.set_dynamic_slice(start, values, a.axis()?).map(|()| x)
    });
    vec![
        short("dynamic_slice", |a| Ok(a.x()?.dynamic_slice(a.array("start", None)?, a.get("length")?, a.axis()?)))
            .operand("x")
            .operand("start")
            .required_attribute("length")
            .attribute("axis", 0)
            .description("So many positions of an axis, from a start that is held on the device."),
        (set_dynamic_slice.operand("x").operand("start").operand("values").attribute("axis", 0))
            .description("A copy with values put along an axis, from a start that is held on the device."),
    ]
}
