//! Further ways to put axes in another order. All but `ravel` are views.

use crate::engine::{Array, Operation};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Dims};
use crate::ops::composed::short;

impl Array {
    /// The elements in row-major order, as a vector.
    #[track_caller]
    pub fn ravel(&self) -> Array {
        self.derive("ravel", || Ok(self.reshape([self.len()])))
    }

    /// With two axes in each other's places.
    #[track_caller]
    pub fn swapaxes(&self, axis1: impl Into<Axes>, axis2: impl Into<Axes>) -> Array {
        self.derive("swapaxes", || {
            let mut order: Dims = (0..self.ndim()).collect();
            order.swap(axis1.into().single(self.ndim())?, axis2.into().single(self.ndim())?);
            Ok(self.permute_dims(&order[..]))
        })
    }

    /// With some axes in new places, and the others in their order.
    #[track_caller]
    pub fn moveaxis(&self, source: impl Into<Axes>, destination: impl Into<Axes>) -> Array {
        self.derive("moveaxis", || {
            let (from, to) = (source.into().resolve(self.ndim())?, destination.into().resolve(self.ndim())?);
            ensure!(from.len() == to.len(), Argument, "the axes {from:?} do not pair up with the places {to:?}");
            let mut others = (0..self.ndim()).filter(|axis| !from.contains(axis));
            let axis_at = |place| to.iter().position(|&own| own == place).map(|k| from[k]).or_else(|| others.next());
            Ok(self.permute_dims((0..self.ndim()).filter_map(axis_at).collect::<Vec<_>>()))
        })
    }

    /// Turned by so many quarters, from the first of two axes towards the second. For `[0, 1]` that is anticlockwise.
    #[track_caller]
    pub fn rot90(&self, quarters: isize, axes: impl Into<Axes>) -> Array {
        self.derive("rot90", || {
            let [first, second] = pair(&axes.into().resolve(self.ndim())?)?;
            Ok(match quarters.rem_euclid(4) {
                0 => self.clone(),
                1 => self.flip(second).swapaxes(first, second),
                2 => self.flip([first, second]),
                _ => self.flip(first).swapaxes(first, second),
            })
        })
    }
}

fn pair(axes: &[usize]) -> Result<[usize; 2]> {
    ensure!(axes.len() == 2, Argument, "takes two axes, not {axes:?}");
    Ok([axes[0], axes[1]])
}

pub(super) fn operations() -> Vec<Operation> {
    vec![
        short("ravel", |a| Ok(a.x()?.ravel()))
            .operand("x|a")
            .description("The elements in row-major order, as a vector."),
        short("swapaxes", |a| Ok(a.x()?.swapaxes(a.get::<isize>("axis1")?, a.get::<isize>("axis2")?)))
            .operand("x|a")
            .required_attribute("axis1")
            .required_attribute("axis2")
            .description("Swaps two axes."),
        short("moveaxis", |a| Ok(a.x()?.moveaxis(a.get::<Vec<isize>>("source")?, a.get::<Vec<isize>>("destination")?)))
            .operand("x|a")
            .required_attribute("source")
            .required_attribute("destination")
            .description("Moves some axes to new places. The others keep their order."),
        short("rot90", |a| Ok(a.x()?.rot90(a.get("k")?, a.get::<Vec<isize>>("axes")?)))
            .operand("x|m")
            .attribute("k", 1)
            .attribute("axes", [0, 1])
            .description("Turns by `k` quarters, from the first of two axes towards the second."),
    ]
}
