//! Choices about how a file is read.

use super::elements::Wanted;
use super::{Archive, Format, idx, images, npy, table, tiff, wav};
use crate::{Array, DType, Device, Result};

/// Reads files otherwise than [`decode`](super::decode) does.
///
/// ```
/// use gridstride::io::{Format, ReadOptions};
/// use gridstride::{DType, Device};
///
/// let text = "2024;2025\n1.250;980\n";
/// let options = ReadOptions::new().skip_rows(1).decimal(',').dtype(DType::I32);
/// let sales = options.decode(&Device::best()?, text.as_bytes(), Format::Csv)?;
/// assert_eq!(sales.to_vec::<i32>()?, [1250, 980]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(super) dtype: Option<DType>,
    stored_type: bool,
    pub(super) skip_rows: Option<usize>,
    pub(super) decimal: Option<char>,
    pub(super) columns: Vec<String>,
    pub(super) widen: bool,
    pub(super) palette_indices: bool,
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Converts to this type on the host, so that the device need not have the stored one.
    ///
    /// A float type rounds. A number beyond the type's range is an error, and for an integer type so is a fraction.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Keeps `int8`, `int16` and `uint16`, which otherwise become `int32`, and `uint64`, which is otherwise refused. It
    /// has no effect on tables, or beside [`dtype`](Self::dtype).
    pub fn stored_type(self, stored_type: bool) -> Self {
        Self { stored_type, ..self }
    }

    pub(super) fn wanted(&self) -> Wanted {
        self.dtype.map_or(if self.stored_type { Wanted::Stored } else { Wanted::Usual }, Wanted::Type)
    }

    /// For tables: the number of lines before the data. No title or header is then looked for.
    pub fn skip_rows(self, count: usize) -> Self {
        Self { skip_rows: Some(count), ..self }
    }

    /// For tables: the decimal mark, `'.'` or `','`. The other one may then group thousands.
    pub fn decimal(self, mark: char) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// For tables: the columns to read, by their names in the header and in this order. The others may hold any text.
    /// An empty list means all.
    pub fn columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// For tables: gives `float64` where `float32` would move a cell by over a thousandth of its column's spread, as it
    /// does to Julian dates. It has no effect beside [`dtype`](Self::dtype).
    pub fn widen(self, widen: bool) -> Self {
        Self { widen, ..self }
    }

    /// For images: gives the `[height, width]` indices of a PNG with a palette, such as a mask of labels, instead of its
    /// colours. A plain grey image gives its levels as ever, and any other is an error.
    pub fn palette_indices(self, palette_indices: bool) -> Self {
        Self { palette_indices, ..self }
    }

    /// Makes an array on `device` from the contents of a file. An archive must hold exactly one array.
    pub fn decode(&self, device: &Device, bytes: &[u8], format: Format) -> Result<Array> {
        self.decode_with_warnings(device, bytes, format, &mut Vec::new())
    }

    /// The samples in the contents of a WAV file, and how many frames of them make a second.
    pub fn decode_audio(&self, device: &Device, bytes: &[u8]) -> Result<(Array, u32)> {
        Format::Wav.ensure_size(bytes.len() as u64)?;
        wav::decode(device, bytes, self.dtype.map_or(Wanted::Stored, Wanted::Type))
    }

    pub(super) fn decode_with_warnings(
        &self,
        device: &Device,
        bytes: &[u8],
        format: Format,
        warnings: &mut Vec<String>,
    ) -> Result<Array> {
        format.ensure_size(bytes.len() as u64)?;
        match format {
            Format::Npy => npy::read(device, bytes, self.wanted()),
            Format::Npz | Format::Safetensors | Format::Gguf => {
                Archive::from_bytes(bytes, format)?.load_only(device, self.wanted())
            }
            Format::Csv | Format::Tsv | Format::Text => table::decode(device, bytes, format, self, warnings),
            Format::Idx | Format::GzippedIdx => idx::read(device, bytes, self.wanted()),
            Format::Png | Format::Jpeg => images::decode(device, bytes, format, self),
            Format::Tiff => tiff::decode(device, bytes, self.wanted()),
            Format::Wav => self.decode_audio(device, bytes).map(|(samples, _)| samples),
        }
    }
}
