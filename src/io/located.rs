//! Where an array's elements lie in an `.npy` or safetensors file, for reading and writing some of them.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::ops::Range;
use std::path::Path;

use super::elements::{self, Stored};
use super::safetensors::{self, Safetensors};
use super::stream::Stream;
use super::{Format, ReadOptions, npy};
use crate::error::{ensure, error};
use crate::{Array, DType, Device, Layout, Result};

pub(crate) struct Located {
    file: BufReader<File>,
    start: u64,
    /// As it is stored, which for Fortran's order is the reverse of the array's.
    shape: Vec<usize>,
    is_transposed: bool,
    stored: Stored,
}

fn failure(cause: std::io::Error) -> crate::Error {
    error!(Io, "{cause}")
}

impl Located {
    /// An array of a safetensors file has a name.
    pub fn open(path: &Path, name: Option<&str>) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(failure)?);
        let (start, (shape, stored, is_transposed)) = match (Format::from_path(path)?, name) {
            (Format::Npy, None) => {
                let layout = npy::layout(&mut Stream { source: &mut file, malformed: npy::malformed })?;
                (file.stream_position().map_err(failure)?, layout)
            }
            (Format::Safetensors, Some(name)) => {
                let (start, shape, stored) = Safetensors::new(Box::new(&mut file))?.locate(name)?;
                (start, (shape, stored, false))
            }
            _ => {
                return Err(error!(
                    Argument,
                    "only an .npy file, or a named array of a safetensors file, loads into parts"
                ));
            }
        };
        let bytes = (Layout::dense(&shape)?.len() as u64).saturating_mul(stored.dtype()?.size() as u64);
        let (needed, length) = (start.saturating_add(bytes), file.get_ref().metadata().map_err(failure)?.len());
        ensure!(needed <= length, Io, "it is cut short: it needs {needed} bytes, and has {length}");
        Ok(Self { file, start, shape, is_transposed, stored })
    }

    pub fn shape(&self) -> Vec<usize> {
        if self.is_transposed { self.shape.iter().rev().copied().collect() } else { self.shape.clone() }
    }

    /// These positions of an axis.
    pub fn read(
        &mut self,
        device: &Device,
        axis: usize,
        positions: Range<usize>,
        options: &ReadOptions,
    ) -> Result<Array> {
        let (axis, mut shape) =
            (if self.is_transposed { self.shape.len() - 1 - axis } else { axis }, self.shape.clone());
        shape[axis] = positions.len();
        elements::ensure_room(device, &shape, self.stored, options.wanted())?;
        let mut bytes = elements::with_capacity(shape.iter().product::<usize>() * self.stored.size)?;
        let mut place = self.file.stream_position().map_err(failure)?;
        for (offset, count) in runs(&self.shape, axis, positions, self.stored.size) {
            // A relative step keeps what is in the buffer.
            self.file.seek_relative((self.start + offset).wrapping_sub(place) as i64).map_err(failure)?;
            place = self.start
                + offset
                + (&mut self.file).take(count as u64).read_to_end(&mut bytes).map_err(failure)? as u64;
        }
        let part = elements::upload(device, &shape, self.stored, &bytes, options.wanted())?;
        Ok(if self.is_transposed { part.t() } else { part })
    }
}

/// The offset and the length in bytes of each run that some positions of an axis have in a row-major array.
pub(crate) fn runs(
    shape: &[usize],
    axis: usize,
    positions: Range<usize>,
    size: usize,
) -> impl Iterator<Item = (u64, usize)> + use<> {
    // Without elements, the other extents can be too large to multiply by a size.
    let size = if shape.contains(&0) { 0 } else { size };
    let (slab, extent) = (shape[axis + 1..].iter().product::<usize>() * size, shape[axis]);
    let (mut count, mut bytes) = (shape[..axis].iter().product::<usize>(), positions.len() * slab);
    if positions.len() == extent || bytes == 0 {
        (count, bytes) = (1, count * bytes);
    }
    (0..count).map(move |outer| (((outer * extent + positions.start) * slab) as u64, bytes))
}

/// The header of a file that holds these arrays, and where each starts in it, and then the file's length.
pub(crate) fn lay_out(format: Format, arrays: &[(&str, &[usize], DType)]) -> Result<(Vec<u8>, Vec<u64>)> {
    let mut bounds = vec![0_u64];
    for (_, shape, dtype) in arrays {
        let bytes = (shape.iter().product::<usize>() as u64).saturating_mul(dtype.size() as u64);
        bounds.push(bounds[bounds.len() - 1].saturating_add(bytes));
    }
    let header = match (format, arrays) {
        (Format::Npy, [(_, shape, dtype)]) => npy::header_of(shape, *dtype),
        _ => safetensors::header_of(arrays, &bounds)?,
    };
    let starts = bounds.iter().map(|bound| bound.saturating_add(header.len() as u64)).collect();
    Ok((header, starts))
}
