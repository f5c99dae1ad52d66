//! An array's subscript: slices, and at most one index array or mask among them.

use smallvec::SmallVec;

use super::value::{Bracket, Value};
use crate::{Array, DType, Error, ErrorKind, Index, Operand, Result, Scalar};

pub(super) struct Subscript {
    /// Keeps whole the axes that `picker` works on.
    slices: SmallVec<[Index; 4]>,
    picker: Option<Picker>,
}

/// An index array or a mask.
struct Picker {
    array: Array,
    /// Its first axis in the slice.
    axis: usize,
    /// NumPy counts integers as index arrays too, and puts the picked axes first if a slice comes between any two.
    goes_first: bool,
}

impl Subscript {
    pub(super) fn new(target: &Array, index: &Value) -> Result<Self> {
        let items = match index {
            Value::Sequence(sequence) if sequence.bracket == Bracket::Tuple => &sequence.items,
            _ => std::slice::from_ref(index),
        };
        let (mut slices, mut found) = (SmallVec::<[Index; 4]>::new(), None);
        for item in items {
            match item {
                Value::Index(index) => slices.push(*index),
                Value::None => slices.push(Index::NewAxis),
                Value::Number(Scalar::Int(_)) => slices.push(Index::At(item.read::<isize>()?)),
                Value::Array(_) | Value::Constant(_) | Value::Sequence(_) if found.is_some() => {
                    return Err(Error::new(ErrorKind::Index, "a subscript can have only one index array or mask"));
                }
                Value::Array(_) | Value::Constant(_) | Value::Sequence(_) => {
                    let mut array = item.clone().into_array(target.device(), None)?;
                    if array.is_empty() && matches!(item, Value::Sequence(_)) {
                        array = array.astype(DType::I32);
                    }
                    let width = if array.dtype() == DType::Bool { array.ndim() } else { 1 };
                    found = Some((slices.len(), array));
                    slices.extend(std::iter::repeat_n(Index::ALL, width));
                }
                _ => return Err(item.is_not("an integer, a slice, None, `...` or an array as an index")),
            }
        }
        let picker = found.map(|(entry, array)| {
            let named = slices.iter().filter(|index| matches!(index, Index::At(_) | Index::Range { .. })).count();
            let axes = |index: &Index| match index {
                Index::At(_) => 0,
                Index::Ellipsis => target.ndim().saturating_sub(named),
                _ => 1,
            };
            let picks = |item: &&Value| !matches!(item, Value::Index(_) | Value::None);
            let goes_first = items.iter().skip_while(|item| !picks(item)).skip_while(picks).any(|item| picks(&item));
            Picker { array, axis: slices[..entry].iter().map(axes).sum(), goes_first }
        });
        Ok(Self { slices, picker })
    }

    pub(super) async fn read(self, target: &Array) -> Result<Array> {
        let slice = target.slice(&self.slices[..]);
        let Some(picker) = self.picker else { return Ok(slice) };
        let (rows, indices) = picker.resolve(&slice).await?;
        let taken = rows.take(&indices, picker.axis as isize);
        Ok(taken.permute_dims(picker.order(indices.ndim(), taken.ndim())))
    }

    /// Writes in place if `target` is the only holder of its storage.
    pub(super) async fn write(self, target: &mut Array, value: Value) -> Result<()> {
        let (device, dtype) = (target.device().clone(), target.dtype());
        let source = match self.picker {
            None => value.into_operand(&device, Some(dtype))?,
            Some(picker) => {
                let value = value.into_array(&device, Some(dtype))?.astype(dtype);
                Operand::from(picker.put(target.slice(&self.slices[..]), value).await?)
            }
        };
        target.set(&self.slices[..], source)
    }
}

impl Picker {
    /// The axes of the slice after those of a mask, which must be alike.
    fn after_mask<'a>(&self, slice: &'a Array) -> Result<&'a [usize]> {
        slice.check()?;
        slice.shape()[self.axis..].strip_prefix(self.array.shape()).ok_or_else(|| {
            let (mask, shape, axis) = (self.array.shape(), slice.shape(), self.axis);
            Error::new(
                ErrorKind::Shape,
                format!("a mask of shape {mask:?} does not fit shape {shape:?} at axis {axis}"),
            )
        })
    }

    /// The slice with a mask's axes as one, and the indices into that axis.
    async fn resolve(&self, slice: &Array) -> Result<(Array, Array)> {
        slice.check()?;
        if self.array.dtype() != DType::Bool {
            return Ok((slice.clone(), self.array.clone()));
        }
        let rows = slice.reshape([&slice.shape()[..self.axis], &[self.array.len()], self.after_mask(slice)?].concat());
        rows.check()?;
        Ok((rows, self.array.reshape([-1]).nonzero_async().await?.swap_remove(0)))
    }

    /// NumPy's order for the axes of what `take` gives.
    fn order(&self, picked: usize, rank: usize) -> Vec<usize> {
        let start = if self.goes_first { 0 } else { self.axis };
        (0..start)
            .chain(self.axis..self.axis + picked)
            .chain(start..self.axis)
            .chain(self.axis + picked..rank)
            .collect()
    }

    /// The slice with the picked elements replaced.
    async fn put(&self, slice: Array, value: Array) -> Result<Array> {
        if self.array.dtype() == DType::Bool && value.ndim() == 0 {
            // One value for all needs no count.
            let ones = vec![1; self.after_mask(&slice)?.len()];
            return Ok(self.array.reshape([self.array.shape(), &ones].concat()).select(value, slice));
        }
        let (rows, indices) = self.resolve(&slice).await?;
        let taken = [&rows.shape()[..self.axis], indices.shape(), &rows.shape()[self.axis + 1..]].concat();
        let order = self.order(indices.ndim(), taken.len());
        let mut back = order.clone();
        order.iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
        let value = value.broadcast_to(order.iter().map(|&axis| taken[axis]).collect::<Vec<_>>()).permute_dims(back);
        Ok(rows.index_put(&indices, value, self.axis as isize).reshape(slice.shape()))
    }
}
