//! Textures in both directions, through a buffer whose rows are aligned as copies need.

use super::buffers::export;
use super::storage::submit_filling;
use super::wgpu::{self, TextureFormat as Format, TextureUsages};
use crate::error::{ensure, error};
use crate::{Array, DType, Device, Read, Result, s};

/// The texels of the first level and layer of a 2-D texture, as `[height, width, channels]`. It needs `COPY_SRC`.
///
/// The format has one, two or four channels, which keep their order and their bits: 8-bit unsigned ones (normalised,
/// sRGB and BGRA too) are `u8`, and the others `f16`, `f32`, `u32` or `i32`.
#[track_caller]
pub fn from_texture(device: &Device, texture: &wgpu::Texture) -> Array {
    Array::attempt(device, "from_texture", || {
        let rows = Rows::of(texture, TextureUsages::COPY_SRC)?;
        let padded = Array::filled(device, &rows.padded, rows.dtype, |_| {
            let storage = device.runtime().allocate(&rows.padded, rows.dtype)?;
            submit_filling(device, &storage, |encoder, buffer| {
                encoder.copy_texture_to_buffer(texture.as_image_copy(), rows.within(buffer), rows.extent);
            })?;
            Ok(storage)
        });
        Ok(padded?.slice(s![.., ..rows.shape[1], ..]))
    })
}

/// Submits an array's work and a copy of it to the first level and layer of a texture, which needs `COPY_DST`.
///
/// The array has the shape and type that [`from_texture`] would give; one channel needs no axis. This completes as
/// [`to_buffer_async`](super::to_buffer_async) does, and if it fails, the texture may hold anything.
#[track_caller]
pub fn to_texture_async(array: &Array, texture: &wgpu::Texture) -> Read<()> {
    let rows = Rows::of(texture, TextureUsages::COPY_DST);
    let padded = array.derive("to_texture", || rows.clone()?.pad(array));
    let record = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
        if let Ok(rows) = rows {
            encoder.copy_buffer_to_texture(rows.within(buffer), texture.as_image_copy(), rows.extent);
        }
    };
    export("to_texture", &padded, record, |_| Ok(()))
}

/// The blocking twin of [`to_texture_async`].
#[cfg(not(target_arch = "wasm32"))]
#[track_caller]
pub fn to_texture(array: &Array, texture: &wgpu::Texture) -> Result<()> {
    crate::sync::block_on(to_texture_async(array, texture))
}

/// A texture as an array.
#[derive(Clone)]
struct Rows {
    extent: wgpu::Extent3d,
    shape: [usize; 3],
    /// The shape with aligned rows.
    padded: [usize; 3],
    dtype: DType,
}

impl Rows {
    fn of(texture: &wgpu::Texture, usage: TextureUsages) -> Result<Self> {
        ensure!(texture.usage().contains(usage), Argument, "the texture lacks the usage {usage:?}");
        let plain = texture.dimension() == wgpu::TextureDimension::D2 && texture.sample_count() == 1;
        ensure!(plain, Argument, "the texture must have two dimensions and one sample");
        let format = texture.format();
        let dtype = element_type(format).ok_or_else(|| error!(Type, "no array has the format {format:?}"))?;
        let (height, width, channels) =
            (texture.height() as usize, texture.width() as usize, format.components().into());
        let pitch = width.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize / (channels * dtype.size()));
        let extent = wgpu::Extent3d { depth_or_array_layers: 1, ..texture.size() };
        Ok(Self { extent, shape: [height, width, channels], padded: [height, pitch, channels], dtype })
    }

    fn within<'a>(&self, buffer: &'a wgpu::Buffer) -> wgpu::TexelCopyBufferInfo<'a> {
        let bytes_per_row = Some((self.padded[1] * self.padded[2] * self.dtype.size()) as u32);
        wgpu::TexelCopyBufferInfo {
            buffer,
            layout: wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() },
        }
    }

    fn pad(&self, array: &Array) -> Result<Array> {
        let Self { shape: shape @ [height, width, channels], padded, dtype, .. } = *self;
        let fits = array.shape() == shape || (channels == 1 && array.shape() == [height, width]);
        ensure!(fits, Shape, "the texture has the shape {shape:?}, not {:?}", array.shape());
        ensure!(array.dtype() == dtype, Type, "the texture holds {dtype}, not {}; convert with astype", array.dtype());
        if padded == shape {
            return Ok(array.clone());
        }
        let filler = Array::zeros(array.device(), [height, padded[1] - width, channels], dtype);
        Ok(crate::concat([array.reshape(shape), filler], 1))
    }
}

fn element_type(format: Format) -> Option<DType> {
    Some(match format.remove_srgb_suffix() {
        Format::R8Unorm | Format::Rg8Unorm | Format::Rgba8Unorm | Format::Bgra8Unorm => DType::U8,
        Format::R8Uint | Format::Rg8Uint | Format::Rgba8Uint => DType::U8,
        Format::R16Float | Format::Rg16Float | Format::Rgba16Float => DType::F16,
        Format::R32Float | Format::Rg32Float | Format::Rgba32Float => DType::F32,
        Format::R32Uint | Format::Rg32Uint | Format::Rgba32Uint => DType::U32,
        Format::R32Sint | Format::Rg32Sint | Format::Rgba32Sint => DType::I32,
        _ => return None,
    })
}
