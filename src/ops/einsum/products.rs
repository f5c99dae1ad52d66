//! The products of two arrays that have names of their own.

use std::borrow::Borrow;

use super::einsum;
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Operation, Value};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Dims, Index};
use crate::ops::composed::short;
use crate::ops::stack;

impl Array {
    /// Sums the products over pairs of axes, one of each array. The result has this array's other axes, and then those
    /// of the other array.
    #[track_caller]
    pub fn tensordot(&self, other: impl Borrow<Array>, axes: impl Into<Axes>, other_axes: impl Into<Axes>) -> Array {
        let other = other.borrow();
        self.derive_with("tensordot", [other], || {
            let ([a, b], extents) =
                ([self, other], |x: &Array, axes: &Dims| axes.iter().map(|&k| x.shape()[k]).collect::<Dims>());
            let (inner_a, inner_b) = (axes.into().resolve(a.ndim())?, other_axes.into().resolve(b.ndim())?);
            let (summed, wanted) = (extents(a, &inner_a), extents(b, &inner_b));
            ensure!(
                summed == wanted,
                Shape,
                "the summed extents {summed:?} and {wanted:?} of shapes {:?} and {:?} differ",
                a.shape(),
                b.shape()
            );
            let others = |x: &Array, inner: &Dims| (0..x.ndim()).filter(|axis| !inner.contains(axis)).collect::<Dims>();
            let matrix = |x: &Array, sides: [&Dims; 2]| {
                let shape = sides.map(|side| extents(x, side).into_iter().fold(1, usize::saturating_mul));
                x.permute_dims(sides.map(|side| &side[..]).concat()).reshape(shape)
            };
            let (rows, columns) = (others(a, &inner_a), others(b, &inner_b));
            let product = matrix(a, [&rows, &inner_a]).matmul(&matrix(b, [&inner_b, &columns]));
            Ok(product.reshape([&extents(a, &rows)[..], &extents(b, &columns)].concat()))
        })
    }

    /// The dot products of the vectors along an axis, of which this array's are conjugated. The other axes broadcast.
    #[track_caller]
    pub fn vecdot(&self, other: impl Borrow<Array>, axis: impl Into<Axes>) -> Array {
        let other = other.borrow();
        self.derive_with("vecdot", [other], || {
            Ok(einsum("...i,...i->...", vectors([&self.conjugated(), other], &axis.into())?))
        })
    }

    /// The cross products of the vectors along an axis of extent 3. The other axes broadcast.
    #[track_caller]
    pub fn cross(&self, other: impl Borrow<Array>, axis: impl Into<Axes>) -> Array {
        let (other, axis) = (other.borrow(), axis.into());
        self.derive_with("cross", [other], || {
            let ([a, b], dtype) =
                (vectors([self, other], &axis)?, DType::common([self.dtype(), other.dtype()].into_iter())?);
            ensure!(a.shape().ends_with(&[3]), Shape, "needs vectors of 3 components, not shape {:?}", self.shape());
            let part = |x: &Array, k: isize| x.slice([Index::Ellipsis, Index::At(k % 3)]).astype(dtype.unhalved());
            let component = |k: isize| part(&a, k + 1) * part(&b, k + 2) - part(&a, k + 2) * part(&b, k + 1);
            Ok(stack([0, 1, 2].map(|k| component(k).astype(dtype)), axis))
        })
    }

    /// The Kronecker product: a copy of the other array for each element of this one, times that element.
    #[track_caller]
    pub fn kron(&self, other: impl Borrow<Array>) -> Array {
        let other = other.borrow();
        self.derive_with("kron", [other], || {
            let from_end = |x: &Array, k: usize| x.shape().iter().nth_back(k).copied().unwrap_or(1);
            let pairs: Vec<_> =
                (0..self.ndim().max(other.ndim())).rev().map(|k| [from_end(self, k), from_end(other, k)]).collect();
            let blocks: Vec<_> = pairs.iter().flat_map(|&[outer, _]| [outer, 1]).collect();
            let within: Vec<_> = pairs.iter().flat_map(|&[_, inner]| [1, inner]).collect();
            let shape: Vec<_> = pairs.iter().map(|&[outer, inner]| outer.saturating_mul(inner)).collect();
            Ok((self.reshape(blocks) * other.reshape(within)).reshape(shape))
        })
    }
}

/// Both arrays with the axis last, where they must have one extent.
fn vectors([a, b]: [&Array; 2], axis: &Axes) -> Result<[Array; 2]> {
    let moved = [a.moveaxis(axis.clone(), -1).checked()?, b.moveaxis(axis.clone(), -1).checked()?];
    let agree = moved[0].shape().last() == moved[1].shape().last();
    ensure!(agree, Shape, "the vectors of shapes {:?} and {:?} differ in length", a.shape(), b.shape());
    Ok(moved)
}

pub(super) fn operations() -> Vec<Operation> {
    let of_two = |name, entry| short(name, entry).operand("a|x1").operand("b|x2");
    vec![
        of_two("tensordot", tensordot).attribute("axes", 2).description(
            "Sums the products over the last and the first so many axes, or over a pair of lists of axes.",
        ),
        of_two("vecdot", |a| a.together(["a", "b"]).and_then(|[x, y]| Ok(x.vecdot(y, a.get::<isize>("axis")?))))
            .keywords_only()
            .attribute("axis", -1)
            .description("The dot products of the vectors along an axis."),
        of_two("cross", |a| a.together(["a", "b"]).and_then(|[x, y]| Ok(x.cross(y, a.get::<isize>("axis")?))))
            .keywords_only()
            .attribute("axis", -1)
            .description("The cross products of the vectors along an axis of extent 3."),
        of_two("kron", |a| a.together(["a", "b"]).map(|[x, y]| x.kron(y))).description("The Kronecker product."),
    ]
}

fn tensordot(a: &mut Arguments<'_>) -> Result<Array> {
    let [x, y] = a.together(["a", "b"])?;
    let [own, other] = a.convert("axes", |axes| match axes {
        Value::Number(_) => {
            let count = axes.read::<usize>()?;
            ensure!(
                count <= x.ndim().min(y.ndim()),
                Shape,
                "shapes {:?} and {:?} do not both have {count} axes",
                x.shape(),
                y.shape()
            );
            Ok([(-(count as isize)..0).collect(), (0..count as isize).collect()])
        }
        _ => axes.read::<[Vec<isize>; 2]>(),
    })?;
    Ok(x.tensordot(y, own, other))
}
