//! PNG images.

use std::io::Cursor;

use image::codecs::png::PngEncoder;
use image::{ColorType, ImageEncoder, ImageError, ImageFormat, ImageReader, Limits};

use super::elements::{self, Class, Stored};
use crate::{Array, DType, Device, Error, ErrorKind, Result};

/// A small file can claim any size, so the decoded image is bounded.
const MAX_DECODED_BYTES: u64 = 1 << 30;

pub(super) fn decode(device: &Device, bytes: &[u8]) -> Result<Array> {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), ImageFormat::Png);
    reader.limits(limits);
    let image = reader.decode().map_err(|error| match error {
        ImageError::Limits(_) => {
            Error::new(ErrorKind::Limit, format!("the image is too large: the limit is {MAX_DECODED_BYTES} bytes"))
        }
        _ => Error::new(ErrorKind::Io, format!("not a valid PNG file: {error}")),
    })?;

    let channels = usize::from(image.color().channel_count());
    let shape = [image.height() as usize, image.width() as usize, channels];
    let size = usize::from(image.color().bytes_per_pixel()) / channels;
    let stored = Stored { class: Class::Unsigned, size, big_endian: cfg!(target_endian = "big") };
    elements::upload(device, if channels == 1 { &shape[..2] } else { &shape }, stored, image.as_bytes())
}

pub(super) async fn encode(array: &Array) -> Result<Vec<u8>> {
    let (height, width, color) = geometry(array.shape()).ok_or_else(|| {
        let wanted = "a PNG needs the shape [height, width] or [height, width, 1 to 4], and at least one pixel";
        Error::new(ErrorKind::Shape, format!("{wanted}, but the array has {:?}", array.shape()))
    })?;
    let samples = samples(array).to_vec_async::<u8>().await?;
    let mut bytes = Vec::new();
    let written = PngEncoder::new(&mut bytes).write_image(&samples, width, height, color.into());
    written.map_err(|error| Error::new(ErrorKind::Io, format!("cannot encode the PNG: {error}")))?;
    Ok(bytes)
}

fn geometry(shape: &[usize]) -> Option<(u32, u32, ColorType)> {
    let color = match shape {
        [_, _] | [_, _, 1] => ColorType::L8,
        [_, _, 2] => ColorType::La8,
        [_, _, 3] => ColorType::Rgb8,
        [_, _, 4] => ColorType::Rgba8,
        _ => return None,
    };
    let side = |extent: usize| u32::try_from(extent).ok().filter(|&side| side > 0);
    Some((side(shape[0])?, side(shape[1])?, color))
}

/// Converts on the device, so that only a byte for each sample is read back.
fn samples(array: &Array) -> Array {
    match array.dtype() {
        DType::U8 => array.clone(),
        DType::Bool => array.astype(DType::U8) * 255,
        // The cast from a float saturates, and makes 0 of NaN.
        dtype if dtype.is_float() => array.round().astype(DType::U8),
        _ => array.clip(0, 255).astype(DType::U8),
    }
}
