//! TIFF: pages of one shape and type, with the numbers that are stored in them.

mod page;
mod stack;
mod write;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Cursor;

use tiff::TiffError;
use tiff::decoder::Limits;
use tiff::tags::Tag;

use self::page::Page;
pub(super) use self::write::encode;
use super::elements::{self, Wanted};
use super::format::MAX_WHOLE_BYTES;
use crate::{Array, Device, Error, ErrorKind, Result};

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

pub(super) fn decode(device: &Device, bytes: &[u8], wanted: Wanted) -> Result<Array> {
    let bytes = &as_grey(bytes)?[..];
    let description = description_at(&mut open(bytes)?);
    let (mut first, mut count, mut packed) = (None::<Page>, 0_usize, 0_u64);
    each_page(bytes, |decoder| {
        let (page, least) = Page::of(decoder, bytes.len() as u64)?;
        stack::refuse_truncated(&description_at(decoder), &page.shape)?;
        (count, packed) = (count + 1, packed.saturating_add(least));
        match first.get_or_insert_with(|| page.clone()) {
            _ if packed > bytes.len() as u64 => {
                Err(malformed(format!("it is cut short: {} bytes cannot hold its pages", bytes.len())))
            }
            first if *first == page => Ok(()),
            first => Err(Error::new(ErrorKind::Shape, format!("page {count} is {page}, but the first is {first}"))),
        }
    })?;
    let page = first.ok_or_else(|| malformed("it has only thumbnails"))?;
    let (shape, total) = (stack::shape(&description, count, &page.shape)?, page.bytes().saturating_mul(count));
    if total as u64 > MAX_WHOLE_BYTES {
        return Err(Error::new(
            ErrorKind::Limit,
            format!("the image is too large: the limit is {MAX_WHOLE_BYTES} bytes"),
        ));
    }
    elements::ensure_room(device, &shape, page.stored(), wanted)?;
    let mut samples = elements::with_capacity(total)?;
    each_page(bytes, |decoder| page.read(decoder, &mut samples))?;
    elements::upload(device, &shape, page.stored(), &samples, wanted)
}

fn open(bytes: &[u8]) -> Result<Decoder<'_>> {
    // The first bounds the lists in tags, each of whose items takes a byte in the file and 32 in memory.
    let mut limits = Limits::default();
    limits.decoding_buffer_size = bytes.len().saturating_mul(32);
    limits.intermediate_buffer_size = MAX_WHOLE_BYTES as usize;
    Ok(Decoder::new(Cursor::new(bytes)).map_err(failure)?.with_limits(limits))
}

fn description_at(decoder: &mut Decoder<'_>) -> String {
    decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default()
}

/// Leaves out the pages that are smaller copies of others.
fn each_page(bytes: &[u8], mut visit: impl FnMut(&mut Decoder<'_>) -> Result<()>) -> Result<()> {
    let decoder = &mut open(bytes)?;
    loop {
        if decoder.find_tag_unsigned::<u32>(Tag::NewSubfileType).map_err(failure)?.unwrap_or(0) & 1 == 0 {
            visit(decoder)?;
        }
        if !decoder.more_images() {
            return Ok(());
        }
        decoder.next_image().map_err(failure)?;
    }
}

/// The file with every page of one sample marked as plain grey. The decoder would refuse a palette, which microscopes
/// add to measurements, and would invert the numbers where 0 is white.
fn as_grey(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    const WHITE_IS_ZERO: u16 = 0;
    const PALETTE: u16 = 3;
    let (is_big_endian, is_big_tiff) =
        (bytes.starts_with(b"MM"), bytes.get(2..4).is_some_and(|version| version.contains(&43)));
    let spelled = |number: u16| if is_big_endian { number.to_be_bytes() } else { number.to_le_bytes() };
    // The bytes of a directory's count and of each entry, and where an entry has its value.
    let (skip, size, value) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
    let mut file = Cow::Borrowed(bytes);
    each_page(bytes, |decoder| {
        if let Some(WHITE_IS_ZERO | PALETTE) =
            decoder.find_tag_unsigned(Tag::PhotometricInterpretation).map_err(failure)?
        {
            let directory = decoder.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
            let mut entries = (directory.saturating_add(skip)..bytes.len().saturating_sub(size)).step_by(size);
            let tag = spelled(Tag::PhotometricInterpretation.to_u16());
            if let Some(entry) = entries.find(|&entry| bytes[entry..].starts_with(&tag)) {
                file.to_mut()[entry + value..][..2].copy_from_slice(&spelled(1));
            }
        }
        Ok(())
    })?;
    Ok(file)
}

fn failure(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(cause) => unsupported(cause),
        TiffError::IoError(cause) => malformed(format!("it is cut short or damaged ({cause})")),
        other => malformed(other),
    }
}

fn unsupported(cause: impl Display) -> Error {
    let advice = "save it as grey or RGB, plain or with LZW, Deflate or PackBits";
    Error::new(ErrorKind::Type, format!("this kind of TIFF is not supported ({cause}): {advice}"))
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid TIFF file: {cause}"))
}
