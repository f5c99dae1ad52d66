//! safetensors: the length of a JSON header, the header, and the elements of each array in turn.

use std::fmt::Display;
use std::io::SeekFrom;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo, TensorView};

use super::archive::{Entries, Source, read_at};
use super::elements::{self, Class, Stored, Wanted};
use crate::{Array, DType, Device, Error, ErrorKind, Result};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// The key under which the header keeps notes, in place of an array.
const RESERVED_NAME: &str = "__metadata__";

const TYPES: [(Dtype, Class); 14] = [
    (Dtype::BOOL, Class::Bool),
    (Dtype::U8, Class::Unsigned),
    (Dtype::U16, Class::Unsigned),
    (Dtype::U32, Class::Unsigned),
    (Dtype::U64, Class::Unsigned),
    (Dtype::I8, Class::Signed),
    (Dtype::I16, Class::Signed),
    (Dtype::I32, Class::Signed),
    (Dtype::I64, Class::Signed),
    (Dtype::BF16, Class::BrainFloat),
    (Dtype::F16, Class::Float),
    (Dtype::F32, Class::Float),
    (Dtype::F64, Class::Float),
    (Dtype::C64, Class::Complex),
];

pub(super) struct Safetensors<'a> {
    source: Box<dyn Source + 'a>,
    header: Metadata,
    data_start: u64,
}

impl<'a> Safetensors<'a> {
    /// The crate's own reader wants the whole file in memory, so it is given only the header.
    pub(super) fn new(mut source: Box<dyn Source + 'a>) -> Result<Self> {
        let file_length = source.seek(SeekFrom::End(0)).map_err(malformed)?;
        let cut_short = |needed| malformed(format!("it is cut short: it needs {needed} bytes, and has {file_length}"));
        let length = read_at(&mut source, 0, 8, |cause| malformed(cause))?
            .try_into()
            .map(u64::from_le_bytes)
            .map_err(|_| cut_short(8))?;
        if length > MAX_HEADER_BYTES {
            return Err(malformed(format!("its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}")));
        }
        let data_start = 8 + length;
        if data_start > file_length {
            return Err(cut_short(data_start));
        }
        // Parsing checks each array's shape against its bytes, and that the arrays follow one another.
        let header: Metadata =
            serde_json::from_slice(&read_at(&mut source, 8, length as usize, |cause| malformed(cause))?)
                .map_err(malformed)?;
        let needed = data_start.saturating_add(header.data_len() as u64);
        if needed > file_length {
            return Err(cut_short(needed));
        }
        Ok(Self { source, header, data_start })
    }

    /// Where an array starts in the file, its shape and its type.
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) fn locate(&self, name: &str) -> Result<(u64, Vec<usize>, Stored)> {
        let absent = || Error::new(ErrorKind::Argument, format!("there is no array `{name}`"));
        let info = self.header.info(name).ok_or_else(absent)?;
        Ok((self.data_start + info.data_offsets.0 as u64, info.shape.clone(), stored_type(info)?))
    }

    fn read(&mut self, device: &Device, info: &TensorInfo, wanted: Wanted) -> Result<Array> {
        let ((start, end), stored) = (info.data_offsets, stored_type(info)?);
        elements::ensure_room(device, &info.shape, stored, wanted)?;
        let bytes = read_at(&mut self.source, self.data_start + start as u64, end - start, |cause| malformed(cause))?;
        elements::upload(device, &info.shape, stored, &bytes, wanted)
    }
}

impl Entries for Safetensors<'_> {
    fn names(&self) -> Vec<String> {
        let mut names = self.header.offset_keys();
        // Empty arrays share an offset, and would come in the order of a hash table.
        names.sort_by_cached_key(|name| (self.header.info(name).map(|info| info.data_offsets), name.clone()));
        names
    }

    fn load(&mut self, device: &Device, name: &str, wanted: Wanted) -> Option<Result<Array>> {
        let info = self.header.info(name)?.clone();
        Some(self.read(device, &info, wanted))
    }
}

pub(super) async fn encode(arrays: &[(String, Array)]) -> Result<Vec<u8>> {
    let failure = |cause| Error::new(ErrorKind::Io, format!("cannot encode the safetensors file: {cause}"));
    let mut contents = Vec::new();
    for (name, array) in arrays {
        if name == RESERVED_NAME {
            return Err(Error::new(ErrorKind::Argument, format!("safetensors reserves the name `{name}`")));
        }
        let mut bytes = Vec::new();
        elements::download(array, &mut bytes).await?;
        contents.push(bytes);
    }
    let views = arrays.iter().zip(&contents).map(|((name, array), bytes)| {
        let view = TensorView::new(type_name(array.dtype())?, array.shape().into(), bytes).map_err(failure)?;
        Ok((name, view))
    });
    safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None).map_err(failure)
}

/// All of a file that comes before the elements, where each array has the bytes between two of the `bounds`.
#[cfg(not(target_arch = "wasm32"))]
pub(super) fn header_of(arrays: &[(&str, &[usize], DType)], bounds: &[u64]) -> Result<Vec<u8>> {
    let mut entries = serde_json::Map::new();
    for (&(name, shape, dtype), offsets) in arrays.iter().zip(bounds.windows(2)) {
        let entry = serde_json::json!({ "dtype": type_name(dtype)?, "shape": shape, "data_offsets": offsets });
        if name == RESERVED_NAME || entries.insert(name.into(), entry).is_some() {
            return Err(Error::new(ErrorKind::Argument, format!("the name `{name}` is reserved, or comes twice")));
        }
    }
    let mut text = serde_json::Value::Object(entries).to_string().into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
}

fn stored_type(info: &TensorInfo) -> Result<Stored> {
    let &(_, class) = TYPES.iter().find(|(known, _)| *known == info.dtype).ok_or_else(|| {
        Error::new(ErrorKind::Type, format!("the type {} is not supported: convert it first", info.dtype))
    })?;
    Ok(Stored { class, size: info.dtype.bitsize() / 8, big_endian: false })
}

fn type_name(dtype: DType) -> Result<Dtype> {
    let found =
        TYPES.iter().find(|(name, class)| (*class, name.bitsize()) == (elements::class(dtype), 8 * dtype.size()));
    found.map(|&(name, _)| name).ok_or_else(|| Error::new(ErrorKind::Type, format!("safetensors has no {dtype}")))
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid safetensors file: {cause}"))
}
