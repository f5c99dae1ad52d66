//! Headers and arrays apart, for the npm package, whose files arrive bit by bit.

use std::collections::HashMap;
use std::io::Cursor;

use super::archive::Entries;
use super::elements::{Stored, Wanted};
use super::gguf::{Encoding, Header, Tensor};
use super::stream::Stream;
use super::{Archive, Metadata, npy};
use crate::{Array, DType, Device, Quantized, Result};

/// An array in a file.
pub(crate) struct Piece {
    pub start: u64,
    /// As it is stored, which for Fortran's order is the reverse of the array's.
    shape: Vec<usize>,
    is_transposed: bool,
    encoding: Result<Encoding>,
}

impl Piece {
    pub fn plain(shape: &[usize], dtype: DType) -> Self {
        Self { start: 0, shape: shape.into(), is_transposed: false, encoding: Ok(Encoding::Plain(Stored::of(dtype))) }
    }

    pub fn bytes(&self) -> usize {
        self.encoding.as_ref().map_or(0, |encoding| encoding.bytes(&self.shape).unwrap_or(usize::MAX))
    }

    /// The stored type, unless it is quantized.
    pub fn dtype(&self) -> Result<Option<DType>> {
        if let Encoding::Plain(stored) = self.encoding.clone()? { stored.dtype().map(Some) } else { Ok(None) }
    }

    pub fn ensure_room(&self, device: &Device, dtype: Option<DType>) -> Result<()> {
        self.encoding.clone()?.ensure_room(device, &self.shape, wanted(dtype))
    }

    pub fn load(&self, device: &Device, bytes: &[u8], dtype: Option<DType>) -> Result<Array> {
        // The device widens halves many times as fast as the host of a browser does.
        let widens = dtype == Some(DType::F32) && self.dtype()?.is_some_and(DType::is_half);
        let mut array = self.encoding.clone()?.load(device, &self.shape, bytes, wanted(dtype.filter(|_| !widens)))?;
        if widens {
            array = array.astype(DType::F32);
            array.eval()?;
        }
        Ok(if self.is_transposed { array.t() } else { array })
    }

    pub fn load_quantized(&self, device: &Device, bytes: &[u8]) -> Result<Quantized> {
        self.encoding.clone()?.load_quantized(device, &self.shape, bytes)
    }
}

fn wanted(dtype: Option<DType>) -> Wanted {
    dtype.map_or(Wanted::Usual, Wanted::Type)
}

/// The array of the `.npy` file that starts so.
pub(crate) fn npy(start: &[u8]) -> Result<Piece> {
    let mut rest = start;
    let (shape, stored, is_transposed) = npy::layout(&mut Stream { source: &mut rest, malformed: npy::malformed })?;
    Ok(Piece { start: (start.len() - rest.len()) as u64, shape, is_transposed, encoding: Ok(Encoding::Plain(stored)) })
}

type Contents = (HashMap<String, Metadata>, Vec<(String, Piece)>);

/// What the GGUF file that starts so holds. That is `None` if the header goes on, unless this is the whole file.
pub(crate) fn gguf(start: &[u8], is_whole: bool) -> Result<Option<Contents>> {
    let (mut source, length) = (Cursor::new(start), start.len() as u64);
    let Header { metadata, tensors } = match Header::read(&mut source, if is_whole { length } else { u64::MAX }) {
        Err(_) if !is_whole && source.position() >= length => return Ok(None),
        header => header?,
    };
    let pieces = tensors.into_iter().map(|Tensor { name, start, shape, encoding, .. }| {
        (name, Piece { start, shape, is_transposed: false, encoding: Encoding::of(encoding) })
    });
    Ok(Some((metadata, pieces.collect())))
}

/// Arrays that are loaded already.
struct Loaded(Vec<String>, Vec<Array>);

impl Entries for Loaded {
    fn names(&self) -> Vec<String> {
        self.0.clone()
    }

    fn load(&mut self, device: &Device, name: &str, _: Wanted) -> Option<Result<Array>> {
        let array = self.1.get(self.0.iter().position(|known| known == name)?)?;
        Some(device.ensure_holds(array).map(|()| array.clone()))
    }
}

impl Archive<'_> {
    pub(crate) fn of_arrays(names: Vec<String>, arrays: Vec<Array>) -> Self {
        Self::of_entries(Box::new(Loaded(names, arrays)))
    }
}
