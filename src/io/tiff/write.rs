//! Arrays as TIFF pages, each one strip with no compression.

use std::io::Cursor;

use tiff::TiffResult;
use tiff::encoder::{Rational, TiffEncoder};
use tiff::tags::Tag;

use super::stack;
use crate::io::Format;
use crate::io::elements::{self, Class};
use crate::{Array, DType, Error, ErrorKind, Result};

/// A last axis of up to 4 holds channels, as for a PNG, and any leading axes count pages.
pub(in crate::io) async fn encode(array: &Array) -> Result<Vec<u8>> {
    let page = match *array.shape() {
        [.., height, width, channels @ 1..=4] if !array.is_empty() => [height, width, channels],
        [.., height, width] if !array.is_empty() => [height, width, 1],
        ref shape => {
            let message = format!("a TIFF needs at least 2 axes and one pixel, but the array has {shape:?}");
            return Err(Error::new(ErrorKind::Shape, message));
        }
    };
    let array = &match array.dtype() {
        DType::Bool => array.astype(DType::U8) * 255,
        DType::BF16 => array.astype(DType::F32),
        _ => array.clone(),
    };
    Format::Tiff.ensure_size(array.len().saturating_mul(array.dtype().size()) as u64)?;
    let (mut samples, mut file) = (Vec::new(), Vec::new());
    elements::download(array, &mut samples).await?;
    let written = write(array, page, &samples, &mut file);
    written.map_err(|error| Error::new(ErrorKind::Io, format!("cannot encode the TIFF file: {error}")))?;
    Ok(file)
}

fn write(array: &Array, [height, width, channels]: [usize; 3], samples: &[u8], file: &mut Vec<u8>) -> TiffResult<()> {
    let (mut encoder, size) = (TiffEncoder::new(Cursor::new(file))?, array.dtype().size());
    let format = match elements::class(array.dtype()) {
        Class::Signed => 2_u16,
        Class::Float => 3,
        _ => 1,
    };
    let (length, mut first) = (height * width * channels * size, 0);
    for number in 0..samples.len() / length {
        let mut page = encoder.image_directory()?;
        if number == 0 {
            // `tifffile` takes a stack with a described shape to be in one piece. What follows starts at an even place.
            first = page.write_data(samples)?;
            page.write_data(&[0_u8][..samples.len() % 2])?;
        }
        let start = u32::try_from(first + (number * length) as u64)?;
        let lengths = [
            (Tag::ImageWidth, width),
            (Tag::ImageLength, height),
            (Tag::RowsPerStrip, height),
            (Tag::StripByteCounts, length),
        ];
        lengths.into_iter().try_for_each(|(tag, value)| page.write_tag(tag, value as u32))?;
        page.write_tag(Tag::StripOffsets, start)?;
        page.write_tag(Tag::Compression, 1_u16)?;
        // RGB, or grey with 0 as black.
        page.write_tag(Tag::PhotometricInterpretation, if channels > 2 { 2_u16 } else { 1 })?;
        page.write_tag(Tag::SamplesPerPixel, channels as u16)?;
        page.write_tag(Tag::BitsPerSample, &vec![8 * size as u16; channels][..])?;
        page.write_tag(Tag::SampleFormat, &vec![format; channels][..])?;
        if channels.is_multiple_of(2) {
            // Alpha that the colours were not multiplied by.
            page.write_tag(Tag::ExtraSamples, 2_u16)?;
        }
        // Square pixels of no stated size.
        [Tag::XResolution, Tag::YResolution]
            .into_iter()
            .try_for_each(|tag| page.write_tag(tag, Rational { n: 1, d: 1 }))?;
        page.write_tag(Tag::ResolutionUnit, 1_u16)?;
        if number == 0 {
            page.write_tag(Tag::ImageDescription, &stack::description(array.shape())[..])?;
        }
        page.finish()?;
    }
    Ok(())
}
