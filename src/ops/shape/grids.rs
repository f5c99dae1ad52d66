//! Several arrays, stretched to one shape. None is copied.

use std::borrow::Borrow;
use std::panic::Location;

use crate::engine::{Arguments, Array, Entry, Operation, Value};
use crate::error::Result;
use crate::layout;

/// The order of the first two axes of a [`meshgrid`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    /// As in a plot: the first vector runs across, and the second down.
    Xy,
    /// As in a matrix: each vector runs along the axis of its number.
    Ij,
}

/// The shape to which all of these broadcast.
pub fn broadcast_shapes(shapes: impl IntoIterator<Item: AsRef<[usize]>>) -> Result<Vec<usize>> {
    let shapes: Vec<_> = shapes.into_iter().collect();
    Ok(layout::broadcast_shapes(shapes.iter().map(AsRef::as_ref))?.into_vec())
}

/// Each array in the shape to which they all broadcast.
#[track_caller]
pub fn broadcast_arrays(arrays: impl IntoIterator<Item: Borrow<Array>>) -> Result<Vec<Array>> {
    let location = Location::caller();
    let arrays = arrays.into_iter().map(|array| array.borrow().clone().checked()).collect::<Result<Vec<_>>>()?;
    let stretched = broadcast_shapes(arrays.iter().map(Array::shape))
        .and_then(|shape| arrays.iter().map(|array| array.broadcast_to(&shape).checked()).collect());
    stretched.map_err(|error| error.blame("broadcast_arrays", location))
}

/// The coordinates of every point of the grid that these vectors span.
///
/// ```
/// # use gridstride::{Array, Device, Indexing, meshgrid};
/// # let device = Device::best()?;
/// let vectors = [Array::from_slice(&device, [3], &[1, 2, 3]), Array::from_slice(&device, [2], &[10, 20])];
/// let [x, y] = meshgrid(vectors, Indexing::Xy);
/// assert_eq!((x + y).to_vec::<i32>()?, [11, 12, 13, 21, 22, 23]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn meshgrid<const N: usize>(vectors: [impl Borrow<Array>; N], indexing: Indexing) -> [Array; N] {
    let (vectors, location) = (vectors.map(|vector| vector.borrow().clone()), Location::caller());
    let grids = vectors.iter().try_for_each(Array::check).and_then(|()| {
        along_own_axes(&vectors, indexing).and_then(broadcast_arrays).map_err(|error| error.blame("meshgrid", location))
    });
    std::array::from_fn(|k| match &grids {
        Ok(grids) => grids[k].clone(),
        Err(error) => Array::failed(vectors[k].device(), error.clone()),
    })
}

fn along_own_axes(vectors: &[Array], indexing: Indexing) -> Result<Vec<Array>> {
    let swaps = indexing == Indexing::Xy && vectors.len() > 1;
    let placed = |(k, vector): (usize, &Array)| {
        let mut shape = vec![1; vectors.len()];
        shape[if swaps && k < 2 { 1 - k } else { k }] = vector.len();
        vector.reshape(shape).checked()
    };
    vectors.iter().enumerate().map(placed).collect()
}

pub(super) fn operations() -> Vec<Operation> {
    vec![
        (Operation::shorthand("meshgrid")
            .further_operands("arrays")
            .attribute("indexing", "xy")
            .attribute("sparse", false))
        .description("A tuple with the coordinates of every point of the grid that some vectors span.")
        .entered_by(Entry::Several(meshgrid_entry)),
        (Operation::shorthand("broadcast_arrays").further_operands("arrays"))
            .description("A tuple of the arrays, in the shape to which they all broadcast.")
            .entered_by(Entry::Several(|a| broadcast_arrays(a.further_arrays("arrays")?))),
        (Operation::shorthand("broadcast_shapes").further_operands("shapes"))
            .description("The shape to which all of these broadcast.")
            .entered_by(Entry::Any(|a| {
                let shapes = a.further("shapes").iter().map(Value::read).collect::<Result<Vec<Vec<usize>>>>()?;
                Ok(Value::named_tuple(&[], broadcast_shapes(shapes)?.into_iter().map(Value::count)))
            })),
    ]
}

fn meshgrid_entry(a: &mut Arguments<'_>) -> Result<Vec<Array>> {
    let indexing = if a.choice("indexing", &["xy", "ij"])? == "xy" { Indexing::Xy } else { Indexing::Ij };
    let grids = along_own_axes(&a.further_arrays("arrays")?, indexing)?;
    if a.get("sparse")? { Ok(grids) } else { broadcast_arrays(grids) }
}
