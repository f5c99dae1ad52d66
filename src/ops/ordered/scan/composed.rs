//! Running results that are made of other operations.

use crate::dtype::DType;
use crate::engine::{Arguments, Array, Operation};
use crate::error::{Result, ensure};
use crate::layout::Axes;
use crate::ops::composed::short;
use crate::ops::concat;

impl Array {
    /// [`cumsum`](Array::cumsum), which can start with the empty sum 0.
    #[track_caller]
    pub fn cumulative_sum(&self, axis: impl Into<Axes>, include_initial: bool) -> Array {
        self.derive("cumulative_sum", || starting_with(self, &axis.into(), Array::cumsum, include_initial.then_some(0)))
    }

    /// [`cumprod`](Array::cumprod), which can start with the empty product 1.
    #[track_caller]
    pub fn cumulative_prod(&self, axis: impl Into<Axes>, include_initial: bool) -> Array {
        self.derive("cumulative_prod", || {
            starting_with(self, &axis.into(), Array::cumprod, include_initial.then_some(1))
        })
    }

    /// `log(cumsum(exp(x)))` along an axis, without overflow or underflow on the way. It takes a pass over the array
    /// for each doubling of the axis.
    #[track_caller]
    pub fn logcumsumexp(&self, axis: impl Into<Axes>) -> Array {
        self.derive("logcumsumexp", || {
            let (axis, dtype) = (axis.into().single(self.ndim())?, self.dtype().to_float());
            Ok(self.astype(dtype.unhalved()).scan_by_doubling(axis, |a, b| a.logaddexp(b))?.astype(dtype))
        })
    }

    /// The running results of an associative function, in a pass for each doubling of the axis.
    pub(in crate::ops) fn scan_by_doubling(&self, axis: usize, join: fn(Array, Array) -> Array) -> Result<Array> {
        let (mut totals, mut reach) = (self.clone().checked()?, 1);
        let extent = self.shape()[axis];
        while reach < extent {
            let joined = join(totals.part(axis, 0, extent - reach)?, totals.part(axis, reach, extent - reach)?);
            totals = concat([totals.part(axis, 0, reach)?, joined], axis);
            reach *= 2;
        }
        Ok(totals)
    }
}

fn starting_with(x: &Array, axis: &Axes, scan: fn(&Array, usize) -> Array, first: Option<i32>) -> Result<Array> {
    let (axis, mut widths) = (axis.single(x.ndim())?, vec![(0, 0); x.ndim()]);
    widths[axis] = (1, 0);
    Ok(first.map_or_else(|| scan(x, axis), |first| scan(x, axis).pad(widths, first)))
}

pub(super) fn operations() -> Vec<Operation> {
    let standard = |name, entry| {
        let operation = short(name, entry).operand("x").keywords_only().attribute("axis", None::<isize>);
        operation.attribute("dtype", None::<DType>).attribute("include_initial", false)
    };
    vec![
        standard("cumulative_sum", |a| entry(a, Array::cumulative_sum))
            .description("`cumsum`, which can start with 0. Only a vector needs no `axis`."),
        standard("cumulative_prod", |a| entry(a, Array::cumulative_prod))
            .description("`cumprod`, which can start with 1. Only a vector needs no `axis`."),
        (short("logcumsumexp", |a| a.along().map(|(x, axis)| x.logcumsumexp(axis)))
            .operand("x")
            .attribute("axis", None::<isize>))
        .description("`log(cumsum(exp(x)))`, without overflow or underflow on the way."),
    ]
}

fn entry(a: &mut Arguments<'_>, scan: fn(&Array, isize, bool) -> Array) -> Result<Array> {
    let (x, axis, include_initial) = (a.x()?, a.get::<Option<isize>>("axis")?, a.get("include_initial")?);
    ensure!(axis.is_some() || x.ndim() <= 1, Argument, "needs an `axis` for shape {:?}", x.shape());
    let x = if x.ndim() == 0 { x.ravel() } else { x };
    a.in_dtype(&x, |x| scan(x, axis.unwrap_or(0), include_initial))
}
