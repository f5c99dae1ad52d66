//! Arrays as plain bytes, so that what only moves them needs no code for any one element type.

use super::{Array, Device};
use crate::dtype::DType;
use crate::error::{Result, ensure, error};
use crate::halves;
use crate::layout::Layout;
use crate::runtime::Storage;
use crate::scalar::Scalar;

impl Array {
    /// A row-major array over the storage that `fill` makes once the device has accepted the shape and the type.
    pub(crate) fn filled(
        device: &Device,
        shape: &[usize],
        dtype: DType,
        fill: impl FnOnce(&Layout) -> Result<Storage>,
    ) -> Result<Array> {
        let layout = Layout::dense(shape)?;
        device.info().ensure_takes(dtype)?;
        device.relieve_memory(u64::MAX);
        let storage = fill(&layout)?;
        Ok(Array::stored(device, layout, dtype, storage))
    }

    /// Uploads numbers in row-major order, each converted as a literal is.
    pub(crate) fn from_scalars(
        device: &Device,
        shape: &[usize],
        numbers: impl Iterator<Item = Scalar>,
        dtype: DType,
    ) -> Result<Array> {
        let (mut bytes, size) = (Vec::new(), Layout::dense(shape)?.len().saturating_mul(dtype.size()));
        // What the device refuses must not fill the host first. The pool keeps the buffer for the upload.
        drop(device.runtime().allocate(shape, dtype)?);
        bytes.try_reserve_exact(size).map_err(|_| error!(OutOfMemory, "the host has no room for {size} bytes"))?;
        for number in numbers {
            let number = number.convert(dtype)?;
            if let Scalar::Complex(number) = number {
                let words = [number.re, number.im].map(|part| Scalar::Float(part).to_words(dtype.part()));
                bytes.extend(words.iter().flat_map(|part| &part[..dtype.part().words()]).flat_map(|w| w.to_le_bytes()));
                continue;
            }
            let [low, high] = number.to_words(dtype);
            let low = match dtype {
                DType::F16 => halves::f16_to_bits(f32::from_bits(low)).into(),
                DType::BF16 => halves::bf16_to_bits(f32::from_bits(low)).into(),
                _ => low,
            };
            bytes.extend(&(u64::from(high) << 32 | u64::from(low)).to_le_bytes()[..dtype.size()]);
        }
        Array::upload(device, shape, dtype, &bytes)
    }

    /// Uploads the little-endian bytes of elements in row-major order. As a `bool`, any byte but 0 is true.
    ///
    /// ```
    /// # use gridstride::{Array, DType, Device};
    /// let x = Array::from_bytes(&Device::best()?, [2], DType::U16, &[1, 0, 0, 1]);
    /// assert_eq!(x.to_vec::<u16>()?, [1, 256]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn from_bytes(device: &Device, shape: impl AsRef<[usize]>, dtype: DType, bytes: &[u8]) -> Array {
        Array::attempt(device, "from_bytes", || {
            let (count, size) = (bytes.len(), dtype.size());
            ensure!(count.is_multiple_of(size), Shape, "{count} bytes are no whole number of {dtype} elements");
            let is_loose = dtype == DType::Bool && bytes.iter().any(|&byte| byte > 1);
            Array::upload(device, shape.as_ref(), if is_loose { DType::U8 } else { dtype }, bytes)?.cast(dtype)
        })
    }

    /// Starts to fetch the only element.
    pub(crate) fn scalar_async(&self) -> Result<crate::Read<Scalar>> {
        ensure!(self.len() == 1, Shape, "shape {:?} does not have exactly one element", self.shape());
        let (bytes, dtype) = (self.fetch::<u8>()?, self.dtype());
        Ok(crate::Read::new(async move { Ok(Scalar::from_bytes(&bytes.await?, dtype, false)) }))
    }

    /// Uploads elements in row-major order. Those of a `bool` array must be 0 or 1.
    pub(crate) fn upload(device: &Device, shape: &[usize], dtype: DType, bytes: &[u8]) -> Result<Array> {
        Array::filled(device, shape, dtype, |layout| {
            let len = bytes.len() / dtype.size();
            ensure!(layout.len() == len, Shape, "shape {shape:?} does not have {len} elements");
            device.runtime().upload_bytes(shape, dtype, bytes)
        })
    }
}

impl Array {
    /// Runs this array's work, and gives storage that starts with its elements in row-major order.
    #[cfg(any(all(feature = "web", target_arch = "wasm32"), feature = "wgpu-30", feature = "wgpu-31"))]
    pub(crate) fn dense_storage(&self) -> Result<std::sync::Arc<Storage>> {
        let storage = super::evaluate::storage_of(&self.device, &self.contiguous().view()?.node)?;
        storage.ensure_real().map(|()| storage)
    }

    /// Fails if an index behind this array was out of range. It reads from the device only if one may have been.
    #[cfg(any(
        all(feature = "web", target_arch = "wasm32"),
        feature = "wgpu-30",
        feature = "wgpu-31",
        feature = "_dynamic"
    ))]
    pub(crate) fn check_guards(&self) -> Result<crate::Read<()>> {
        Ok(crate::Read::new(self.view()?.node.guards().resolve(&self.device)?))
    }
}
