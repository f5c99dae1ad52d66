//! PNG and JPEG images.

use std::fmt::Display;
use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageError, ImageFormat, ImageReader, Limits};

use super::elements::{self, Class, Stored};
use super::{Format, ReadOptions, palette};
use crate::{Array, DType, Device, Error, ErrorKind, Result};

const MAX_DECODED_BYTES: u64 = 1 << 30;
/// Deflate packs at most 1032 bytes into one, and each may hold 8 pixels.
const MAX_PNG_PIXELS_PER_BYTE: u64 = 1032 * 8;
/// A block of 64 pixels takes at least a bit.
const MAX_JPEG_PIXELS_PER_BYTE: u64 = 64 * 8;
const JPEG_QUALITY: u8 = 95;

pub(super) fn decode(device: &Device, bytes: &[u8], format: Format, options: &ReadOptions) -> Result<Array> {
    // Pictures from the web often have the other one's extension.
    let image = match (image::guess_format(bytes), format) {
        (Ok(ImageFormat::Png), _) if options.palette_indices => indices(bytes)?,
        (Ok(ImageFormat::Png), _) | (Err(_), Format::Png) => pixels(bytes, ImageFormat::Png, MAX_PNG_PIXELS_PER_BYTE)?,
        (Ok(ImageFormat::Jpeg), _) if !reaches_end_of_image(bytes) => return Err(malformed("it is cut short")),
        (Ok(ImageFormat::Jpeg) | Err(_), _) => pixels(bytes, ImageFormat::Jpeg, MAX_JPEG_PIXELS_PER_BYTE)?,
        (Ok(other), _) => return Err(malformed(format!("it is {}, not PNG or JPEG", other.to_mime_type()))),
    };
    let channels = usize::from(image.color().channel_count());
    if options.palette_indices && channels > 1 {
        let message = format!("the image has {channels} channels and no palette, so it has no indices to read");
        return Err(Error::new(ErrorKind::Argument, message));
    }
    let shape = [image.height() as usize, image.width() as usize, channels];
    let size = usize::from(image.color().bytes_per_pixel()) / channels;
    let stored = Stored { class: Class::Unsigned, size, big_endian: cfg!(target_endian = "big") };
    elements::upload(
        device,
        if channels == 1 { &shape[..2] } else { &shape },
        stored,
        image.as_bytes(),
        options.wanted(),
    )
}

/// Those of the palette, or the pixels of a PNG that has none.
fn indices(png: &[u8]) -> Result<DynamicImage> {
    let decode = |png| pixels(png, ImageFormat::Png, MAX_PNG_PIXELS_PER_BYTE);
    let Some(grey) = palette::as_grey(png)? else { return decode(png) };
    let mut levels = decode(&grey.png)?.into_luma8();
    levels.iter_mut().for_each(|level| *level /= grey.step);
    Ok(levels.into())
}

fn pixels(bytes: &[u8], format: ImageFormat, max_pixels_per_byte: u64) -> Result<DynamicImage> {
    let too_large =
        || Error::new(ErrorKind::Limit, format!("the image is too large: the limit is {MAX_DECODED_BYTES} bytes"));
    let failure = |error| if matches!(error, ImageError::Limits(_)) { too_large() } else { malformed(error) };
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);

    let decoder = reader.into_decoder().map_err(failure)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) / max_pixels_per_byte > bytes.len() as u64 {
        return Err(malformed(format!("it is cut short: {} bytes cannot hold {width} x {height} pixels", bytes.len())));
    }
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(too_large());
    }
    DynamicImage::from_decoder(decoder).map_err(failure)
}

/// The JPEG decoder would make up the pixels of a file that stops early.
fn reaches_end_of_image(jpeg: &[u8]) -> bool {
    let mut rest = jpeg;
    loop {
        let skipped = match *rest {
            [0xff, 0xd9, ..] => return true,
            // A segment states its length. It may hold a thumbnail, which has an end of its own.
            [0xff, 0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => 1,
        };
        let Some(later) = rest.get(skipped..) else { return false };
        rest = later;
    }
}

pub(super) async fn encode_png(array: &Array) -> Result<Vec<u8>> {
    let (height, width, color) = geometry(array.shape()).ok_or_else(|| misshapen(array, "PNG", "1 to 4"))?;
    let deep =
        [ColorType::L16, ColorType::La16, ColorType::Rgb16, ColorType::Rgba16][usize::from(color.channel_count()) - 1];
    let (samples, color) = if array.dtype() == DType::U16 { (array.clone(), deep) } else { (samples(array), color) };
    let (samples, mut bytes) = (samples.fetch()?.await?, Vec::new());
    write(PngEncoder::new(&mut bytes), &samples, (height, width, color))?;
    Ok(bytes)
}

pub(super) async fn encode_jpeg(array: &Array) -> Result<Vec<u8>> {
    let geometry = geometry(array.shape()).filter(|(.., color)| !color.has_alpha());
    let geometry = geometry.ok_or_else(|| misshapen(array, "JPEG", "1 or 3"))?;
    let (samples, mut bytes) = (samples(array).to_vec_async().await?, Vec::new());
    write(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY), &samples, geometry)?;
    Ok(bytes)
}

fn write(encoder: impl ImageEncoder, samples: &[u8], (height, width, color): (u32, u32, ColorType)) -> Result<()> {
    let written = encoder.write_image(samples, width, height, color.into());
    written.map_err(|error| Error::new(ErrorKind::Io, format!("cannot encode the image: {error}")))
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
        _ => array.astype(array.dtype().register()).clip(0, 255).astype(DType::U8),
    }
}

fn misshapen(array: &Array, format: &str, channels: &str) -> Error {
    let wanted = format!("a {format} needs the shape [height, width] or [height, width, {channels}]");
    Error::new(ErrorKind::Shape, format!("{wanted}, and at least one pixel, but the array has {:?}", array.shape()))
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid image: {cause}"))
}
