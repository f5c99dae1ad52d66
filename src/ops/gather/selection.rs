//! What a subscript selects from an array, by NumPy's rules: slices, with any index arrays and masks among them.

use std::panic::Location;

use smallvec::SmallVec;

use super::positions::positions;
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Caller, Operand, Value};
use crate::error::{Result, ensure, error};
use crate::layout::{Dims, Index};
use crate::ops::Expr;
use crate::runtime::MAX_ELEMENTS;
use crate::scalar::Scalar;

/// As many as an array can have axes.
const MAX_PICKERS: usize = 32;

pub(crate) struct Selection {
    /// Keeps whole the axes that the pickers work on.
    slices: SmallVec<[Index; 4]>,
    pickers: SmallVec<[Picker; 1]>,
    /// NumPy counts integers as index arrays too, and puts the picked axes first if a slice comes between any two.
    picked_go_first: bool,
    location: &'static Location<'static>,
}

/// An index array or a mask.
struct Picker {
    array: Array,
    /// Its first axis in the slice.
    axis: usize,
}

/// The slice with all its picked axes as one, and the positions on that axis.
struct Rows {
    array: Array,
    axis: usize,
    positions: Array,
    /// The slice's axes in the order that they have here.
    order: Dims,
}

impl Selection {
    #[track_caller]
    pub fn new(target: &Array, items: &[Value]) -> Result<Self> {
        let (mut slices, mut found) = (SmallVec::<[Index; 4]>::new(), SmallVec::<[_; 1]>::new());
        for item in items {
            match item {
                Value::Index(index) => slices.push(*index),
                Value::None => slices.push(Index::NewAxis),
                Value::Number(Scalar::Int(_) | Scalar::UInt(_)) => slices.push(Index::At(item.read::<isize>()?)),
                Value::Array(_) | Value::Constant(_) | Value::Sequence(_) => {
                    let mut array = item.clone().into_array(target.device(), None)?;
                    if array.is_empty() && matches!(item, Value::Sequence(_)) {
                        array = array.astype(DType::I32);
                    }
                    let width = width(&array);
                    found.push((slices.len(), array));
                    slices.extend(std::iter::repeat_n(Index::ALL, width));
                }
                _ => return Err(item.is_not("an integer, a slice, None, `...` or an array as an index")),
            }
        }
        ensure!(found.len() <= MAX_PICKERS, Limit, "a subscript can have {MAX_PICKERS} index arrays at most");
        let named = slices.iter().filter(|index| matches!(index, Index::At(_) | Index::Range { .. })).count();
        let axes = |index: &Index| match index {
            Index::At(_) => 0,
            Index::Ellipsis => target.ndim().saturating_sub(named),
            _ => 1,
        };
        let pickers =
            found.into_iter().map(|(entry, array)| Picker { array, axis: slices[..entry].iter().map(axes).sum() });
        let picks = |item: &&Value| {
            !matches!(item, Value::None) && !matches!(item, Value::Index(index) if !matches!(index, Index::At(_)))
        };
        let picked_go_first = items.iter().skip_while(|item| !picks(item)).skip_while(picks).any(|item| picks(&item));
        Ok(Self { pickers: pickers.collect(), slices, picked_go_first, location: Caller::line() })
    }

    /// Whether it waits for the count of a mask, which writing one value through one mask does not.
    #[cfg(all(feature = "web", target_arch = "wasm32"))]
    pub fn needs_count(&self, writes_one_value: bool) -> bool {
        let has_mask = self.pickers.iter().any(|picker| picker.array.dtype() == DType::Bool);
        has_mask && !(writes_one_value && self.pickers.len() == 1)
    }

    pub async fn read(self, target: &Array) -> Result<Array> {
        let slice = target.slice(&self.slices[..]);
        if self.pickers.is_empty() {
            return Ok(slice);
        }
        let Rows { array, axis, positions, .. } = self.rows(&slice, "take").await?;
        Ok(target.device().call("take", [array, positions], Some(&Attributes::along(&[axis]))))
    }

    /// Writes in place if `target` is the only holder of its storage.
    pub async fn write(self, target: &mut Array, value: Value) -> Result<()> {
        let (device, dtype) = (target.device().clone(), target.dtype());
        let source = match self.pickers.is_empty() {
            true => value.into_operand(&device, Some(dtype))?,
            false => {
                let value = value.into_array(&device, Some(dtype))?.assigned_as(dtype)?;
                Operand::from(self.put(target.slice(&self.slices[..]), value).await?)
            }
        };
        target.set(&self.slices[..], source)
    }

    /// The slice with the picked elements replaced.
    async fn put(&self, slice: Array, value: Array) -> Result<Array> {
        if let ([mask], 0) = (&self.pickers[..], value.ndim())
            && mask.array.dtype() == DType::Bool
        {
            // One value for all needs no count.
            slice.check()?;
            let ones = vec![1; slice.ndim() - mask.axis - mask.extents(&slice)?.len()];
            return Ok(mask.array.reshape([mask.array.shape(), &ones].concat()).select(value, slice));
        }
        let Rows { array, axis, positions, order } = self.rows(&slice, "index_put").await?;
        array.check()?;
        let spare = value.ndim().saturating_sub(array.ndim() - 1 + positions.ndim());
        let ones = value.shape()[..spare].iter().take_while(|&&extent| extent == 1).count();
        let value = value.reshape(&value.shape()[ones..]);
        let written = slice.device().call("index_put", [array, positions, value], Some(&Attributes::along(&[axis])));
        let shape: Dims = order.iter().map(|&axis| slice.shape()[axis]).collect();
        Ok(written.reshape(&shape[..]).moveaxis((0..order.len()).collect::<Vec<_>>(), &order[..]))
    }

    async fn rows(&self, slice: &Array, operation: &'static str) -> Result<Rows> {
        slice.check()?;
        let (mut picked, mut all, mut count) = (Dims::new(), None::<Expr>, 1_usize);
        for picker in &self.pickers {
            let extent = picker.extents(slice)?.iter().product();
            let own = Expr(match picker.array.dtype() {
                DType::Bool => picker.array.flatnonzero_async().await?,
                _ => positions(&picker.array, extent, operation, self.location)
                    .map_err(|error| error.or_blame(operation, self.location))?,
            });
            count = count.saturating_mul(extent);
            ensure!(
                count <= MAX_ELEMENTS,
                Limit,
                "the indexed axes of shape {:?} have too many elements",
                slice.shape()
            );
            picked.extend(picker.axis..picker.axis + width(&picker.array));
            all = Some(Expr(all.map_or_else(|| own.clone(), |earlier| earlier * extent + &own).0.checked()?));
        }
        let positions = all.ok_or_else(|| error!(Index, "the subscript has no index array"))?.0;
        let axis = if self.picked_go_first { 0 } else { self.pickers[0].axis };
        let mut order: Dims = (0..slice.ndim()).filter(|axis| !picked.contains(axis)).collect();
        let mut shape: Dims = order.iter().map(|&axis| slice.shape()[axis]).collect();
        shape.insert(axis, count);
        order.insert_from_slice(axis, &picked);
        let is_in_place = picked[..] == [axis];
        let array = if is_in_place { slice.clone() } else { slice.permute_dims(&order[..]).reshape(&shape[..]) };
        Ok(Rows { array, axis, positions, order })
    }
}

/// The axes that an index array or a mask works on.
fn width(picker: &Array) -> usize {
    if picker.dtype() == DType::Bool { picker.ndim() } else { 1 }
}

impl Picker {
    /// The slice's extents on its axes, which a mask must have too, or 0 as in NumPy.
    fn extents<'a>(&self, slice: &'a Array) -> Result<&'a [usize]> {
        let (own, shape, axis) = (self.array.shape(), slice.shape(), self.axis);
        let extents = &shape[axis..axis + width(&self.array)];
        let fits =
            self.array.dtype() != DType::Bool || own.iter().zip(extents).all(|(own, due)| own == due || *own == 0);
        ensure!(fits, Shape, "a mask of shape {own:?} does not fit shape {shape:?} at axis {axis}");
        Ok(extents)
    }
}
