//! Data to and from the host.

use std::panic::Location;

use ndarray::{ArrayRef, Dimension, IxDyn};

use super::evaluate::storage_of;
use super::{Array, Device};
use crate::dtype::Storable;
use crate::error::{Result, ensure, error};
use crate::runtime::Read;

impl Array {
    /// Uploads elements in row-major order.
    #[track_caller]
    pub fn from_slice<T: Storable>(device: &Device, shape: impl AsRef<[usize]>, values: &[T]) -> Array {
        Array::attempt(device, "from_slice", || {
            let shape = shape.as_ref();
            Array::filled(device, shape, T::STORED_AS, |layout| {
                ensure!(layout.len() == values.len(), Shape, "shape {shape:?} does not have {} elements", values.len());
                device.runtime().upload(shape, values)
            })
        })
    }

    /// An array of rank 0 with one number, in that number's type.
    #[track_caller]
    pub fn scalar<T: Storable>(device: &Device, value: T) -> Array {
        Array::attempt(device, "scalar", || Array::literal(device, value.into(), T::STORED_AS))
    }

    /// Uploads an `ndarray` array or view of any layout. One without gaps is sent as it lies in memory.
    #[track_caller]
    pub fn from_ndarray<T: Storable, D: Dimension>(device: &Device, array: &ArrayRef<T, D>) -> Array {
        Array::attempt(device, "from_ndarray", || {
            // Undo broadcasting and flips and sort the axes, which the device's view then does again.
            let mut view = array.view().into_dyn();
            let mut order: Vec<_> = (0..view.ndim()).collect();
            let flipped: Vec<_> = order.iter().copied().filter(|&axis| view.strides()[axis] < 0).collect();
            view.slice_each_axis_inplace(|axis| match axis.stride {
                0 => (..axis.len.min(1)).into(),
                stride => ndarray::Slice::new(0, None, stride.signum()),
            });
            order.sort_by_key(|&axis| std::cmp::Reverse(view.strides()[axis]));
            let mut back = order.clone();
            back.sort_by_key(|&place| order[place]);
            let sorted = view.permuted_axes(order);
            let mut gathered = Vec::new();
            if !sorted.is_standard_layout() {
                let len = sorted.len();
                gathered
                    .try_reserve_exact(len)
                    .map_err(|_| error!(OutOfMemory, "the host has no room for {len} elements"))?;
                sorted.iter().for_each(|&value| gathered.push(value));
            }
            let uploaded = Array::from_slice(device, sorted.shape(), sorted.as_slice().unwrap_or(&gathered));
            Ok(uploaded.permute_dims(back).flip(flipped).broadcast_to(array.shape()))
        })
    }

    /// Runs this array's work and starts to fetch its elements, in row-major order. `T` must be its type.
    #[track_caller]
    pub fn to_vec_async<T: Storable>(&self) -> Read<Vec<T>> {
        self.read("to_vec", |_| Ok(()), Ok)
    }

    /// As [`to_vec_async`](Array::to_vec_async), for the only element.
    #[track_caller]
    pub fn item_async<T: Storable>(&self) -> Read<T> {
        let single = |array: &Array| {
            ensure!(array.len() == 1, Shape, "shape {:?} does not have exactly one element", array.shape());
            Ok(())
        };
        self.read("item", single, |values| values.first().copied().ok_or_else(|| error!(Shape, "the array is empty")))
    }

    /// As [`to_vec_async`](Array::to_vec_async), into an `ndarray` array of this rank or of dynamic rank.
    #[track_caller]
    pub fn to_ndarray_async<T: Storable, D: Dimension + 'static>(&self) -> Read<ndarray::Array<T, D>> {
        let same_rank = |array: &Array| {
            let rank = D::NDIM.unwrap_or(array.ndim());
            ensure!(rank == array.ndim(), Shape, "shape {:?} does not have rank {rank}", array.shape());
            Ok(())
        };
        let shape = IxDyn(self.shape());
        self.read("to_ndarray", same_rank, |values| {
            let array = ndarray::Array::from_shape_vec(shape, values).and_then(ndarray::Array::into_dimensionality);
            array.map_err(|cause| error!(Shape, "{cause}"))
        })
    }

    #[track_caller]
    fn read<T: Storable, R: Send + 'static>(
        &self,
        operation: &'static str,
        check: impl FnOnce(&Array) -> Result<()>,
        finish: impl FnOnce(Vec<T>) -> Result<R> + Send + 'static,
    ) -> Read<R> {
        let location = Location::caller();
        let started = self.view().and_then(|_| check(self)).and_then(|()| {
            let (held, asked) = (self.dtype(), T::STORED_AS);
            ensure!(held == asked, Type, "the array holds {held}, not {asked}; convert it with astype");
            self.fetch()
        });
        Read::new(async move {
            let result = async { finish(started?.await?) }.await;
            result.map_err(|error| error.or_blame(operation, location))
        })
    }

    /// The one way to the host: starts to fetch the elements as their own type or as bytes, and checks their guards.
    pub(crate) fn fetch<T: Storable>(&self) -> Result<Read<Vec<T>>> {
        let node = &self.view()?.node;
        node.ensure_single()?;
        let mut values = None;
        if !self.is_empty() {
            // Of pending work, only the part that is asked for runs.
            let in_place = self.fills_its_node() || (self.layout().is_contiguous() && node.pending().is_none());
            let source = if in_place { self.clone() } else { self.copy()? };
            let (storage, first) = (storage_of(&self.device, &source.view()?.node)?, source.layout().first() as usize);
            let scale = self.dtype().size() / size_of::<T>();
            values = Some(self.device.runtime().download(&storage, first * scale..(first + self.len()) * scale)?);
        }
        let guards = node.guards().resolve(&self.device)?;
        // A device finishes its work when its last handle goes, which must not block the start of a read.
        let device = self.device.clone();
        Ok(Read::new(async move {
            let _device = device;
            // In the order in which they arrive.
            let values = match values {
                Some(values) => values.await,
                None => Ok(Vec::new()),
            };
            guards.await.and(values)
        }))
    }
}

/// The blocking twins, which a browser cannot have.
#[cfg(not(target_arch = "wasm32"))]
impl Array {
    /// Runs this array's work and fetches its elements, in row-major order. `T` must be its type.
    #[track_caller]
    pub fn to_vec<T: Storable>(&self) -> Result<Vec<T>> {
        crate::sync::block_on(self.to_vec_async())
    }

    /// As [`to_vec`](Array::to_vec), for the only element.
    #[track_caller]
    pub fn item<T: Storable>(&self) -> Result<T> {
        crate::sync::block_on(self.item_async())
    }

    /// As [`to_vec`](Array::to_vec), into an `ndarray` array of this rank or of dynamic rank.
    #[track_caller]
    pub fn to_ndarray<T: Storable, D: Dimension + 'static>(&self) -> Result<ndarray::Array<T, D>> {
        crate::sync::block_on(self.to_ndarray_async())
    }
}
