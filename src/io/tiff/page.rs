//! One page of a TIFF file, and whether the file can hold what it claims.

use std::fmt;

use tiff::ColorType;
use tiff::decoder::ChunkType;
use tiff::tags::{SampleFormat, Tag};

use super::{Decoder, failure, malformed, unsupported};
use crate::Result;
use crate::io::elements::{self, Class, Stored};

/// Each method's code, and the most bytes that it packs into one.
const COMPRESSIONS: [(u16, u64); 5] = [(1, 1), (5, 4096), (8, 1032), (32946, 1032), (32773, 64)];

#[derive(Clone, PartialEq)]
pub(super) struct Page {
    /// With the samples of a pixel last, or first if they are stored in planes.
    pub shape: Vec<usize>,
    class: Class,
    bits: usize,
}

impl Page {
    /// The page that the decoder is at, and the fewest bytes that it can take in a file.
    pub fn of(decoder: &mut Decoder<'_>, file_length: u64) -> Result<(Self, u64)> {
        let mut number = |tag| decoder.find_tag_unsigned::<u16>(tag).map(|found| found.unwrap_or(1)).map_err(failure);
        let (samples, method, fill_order) =
            (number(Tag::SamplesPerPixel)?, number(Tag::Compression)?, number(Tag::FillOrder)?);
        let known = COMPRESSIONS.iter().find(|&&(code, _)| code == method).filter(|_| fill_order == 1);
        let &(_, ratio) = known.ok_or_else(|| unsupported(format!("compression {method}, fill order {fill_order}")))?;
        let (color, (width, height)) = (decoder.colortype().map_err(failure)?, decoder.dimensions().map_err(failure)?);
        let layout = decoder.image_buffer_layout().map_err(failure)?;
        let class = match (layout.sample_format, color.bit_depth(), color) {
            (_, _, ColorType::YCbCr(_)) => return Err(unsupported("YCbCr")),
            (SampleFormat::Uint, 1, ColorType::Gray(_)) => Class::Bool,
            (SampleFormat::Uint, 8 | 16 | 32 | 64, _) => Class::Unsigned,
            (SampleFormat::Int, 8 | 16 | 32 | 64, _) => Class::Signed,
            (SampleFormat::IEEEFP, 16 | 32 | 64, _) => Class::Float,
            (format, bits, _) => return Err(unsupported(format!("samples of {bits} bits as {format:?}"))),
        };
        let mut shape = vec![height as usize, width as usize];
        if samples > 1 {
            shape.insert(if is_planar(decoder)? { 0 } else { 2 }, samples.into());
        }
        let page = Self { shape, class, bits: color.bit_depth().into() };
        if layout.complete_len != page.packed_bytes() {
            return Err(unsupported(format!("{samples} samples in {color:?}")));
        }

        // Tiles are stored whole, even past the edges.
        let (is_tiled, (tile_width, tile_height)) =
            (decoder.get_chunk_type() == ChunkType::Tile, decoder.chunk_dimensions());
        let tile_bytes = if is_tiled {
            (u64::from(tile_width) * u64::from(tile_height) / 8).saturating_mul(page.bits as u64)
        } else {
            0
        };
        let least = (layout.complete_len as u64).max(tile_bytes).div_ceil(ratio);
        let tags =
            if is_tiled { [Tag::TileOffsets, Tag::TileByteCounts] } else { [Tag::StripOffsets, Tag::StripByteCounts] };
        let [starts, lengths] =
            tags.map(|tag| decoder.find_tag_unsigned_vec::<u64>(tag).map(Option::unwrap_or_default).map_err(failure));
        let (starts, lengths) = (starts?, lengths?);
        let are_inside = starts
            .iter()
            .zip(&lengths)
            .all(|(&start, &length)| length > 0 && start.saturating_add(length) <= file_length);
        if !are_inside || lengths.iter().sum::<u64>() < least {
            return Err(malformed(format!("it is cut short: it lacks some of the data for a page of {page}")));
        }
        Ok((page, least))
    }

    pub fn stored(&self) -> Stored {
        Stored { class: self.class, size: self.bits.div_ceil(8), big_endian: cfg!(target_endian = "big") }
    }

    /// As an array.
    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.stored().size, |bytes, &extent| bytes.saturating_mul(extent))
    }

    /// As the decoder gives it, where each row of single bits fills whole bytes.
    fn packed_bytes(&self) -> usize {
        if self.bits == 1 { self.shape[0].saturating_mul(self.shape[1].div_ceil(8)) } else { self.bytes() }
    }

    /// Appends the samples of the page that the decoder is at.
    pub fn read(&self, decoder: &mut Decoder<'_>, samples: &mut Vec<u8>) -> Result<()> {
        let start = samples.len();
        samples.resize(start + self.packed_bytes(), 0);
        if self.shape.len() == 3 && self.bits > 1 && decoder.get_chunk_type() == ChunkType::Tile && is_planar(decoder)?
        {
            return self.read_tiled_planes(decoder, &mut samples[start..]);
        }
        decoder.read_image_bytes(&mut samples[start..]).map_err(failure)?;
        if self.bits == 1 {
            let (packed, width) = (samples.split_off(start), self.shape[1]);
            for row in packed.chunks(width.div_ceil(8)) {
                samples.extend((0..width).map(|column| row[column / 8] >> (7 - column % 8) & 1));
            }
        }
        Ok(())
    }

    /// The decoder would write the rows that pad the last tiles of a later plane past the plane's end.
    fn read_tiled_planes(&self, decoder: &mut Decoder<'_>, samples: &mut [u8]) -> Result<()> {
        let (size, (tile_width, tile_height)) = (self.stored().size, decoder.chunk_dimensions());
        let (row, tile_row, tile_height) = (self.shape[2] * size, tile_width as usize * size, tile_height as usize);
        let (mut tile, mut number) = (elements::with_capacity(tile_row * tile_height)?, 0);
        tile.resize(tile_row * tile_height, 0);
        for band in samples.chunks_mut(self.shape[1] * row).flat_map(|plane| plane.chunks_mut(tile_height * row)) {
            for left in (0..row).step_by(tile_row) {
                decoder.read_chunk_bytes(number, &mut tile).map_err(failure)?;
                let width = tile_row.min(row - left);
                for (target, source) in band.chunks_mut(row).zip(tile.chunks(width)) {
                    target[left..][..width].copy_from_slice(source);
                }
                number += 1;
            }
        }
        Ok(())
    }
}

fn is_planar(decoder: &mut Decoder<'_>) -> Result<bool> {
    Ok(decoder.find_tag_unsigned::<u16>(Tag::PlanarConfiguration).map_err(failure)? == Some(2))
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.shape, self.stored())
    }
}
