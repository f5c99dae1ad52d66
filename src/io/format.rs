//! The formats, and the file names that stand for them.

use std::path::Path;

use crate::{Error, ErrorKind, Result};

/// A file format.
///
/// Readers keep the stored type, but widen `int8`, `int16` and `uint16` to `int32` and refuse `uint64`, unless
/// [`stored_type`](super::ReadOptions::stored_type) is set. They refuse by name any type that is no [`DType`](crate::DType).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's `.npy`, versions 1 to 3, in either byte order and in C or Fortran order.
    Npy,
    /// NumPy's `.npz`, compressed or not: an [`Archive`](super::Archive).
    Npz,
    /// `.safetensors`: an [`Archive`](super::Archive).
    Safetensors,
    /// `.csv`: a table of numbers as spreadsheets and `numpy.savetxt` save it, whose separator and decimal mark are
    /// found from its text.
    ///
    /// It gives `[rows, columns]`, or `[rows]` for one column. A title, a header and blank rows are skipped, and empty
    /// cells are NaN. The type is `float32`, unless that would round an integer. Where the text could mean two
    /// things, the error names the row, and [`ReadOptions`](super::ReadOptions) settles it.
    Csv,
    /// `.tsv`: read as [`Csv`](Self::Csv) is, and written with tabs.
    Tsv,
    /// The format of MNIST, in `.idx` or in names such as `train-images-idx3-ubyte`.
    Idx,
    /// [`Idx`](Self::Idx) with `.gz` after its name. Either reads both.
    GzippedIdx,
    /// PNG: `[height, width]` for grey, otherwise `[height, width, channels]` with 2 (grey and alpha), 3 (RGB) or 4
    /// (RGBA) channels.
    ///
    /// Palettes are expanded, unless [`palette_indices`](super::ReadOptions::palette_indices) is set. Samples are read
    /// as `uint8`, or as `int32` from 0 to 65535 where they have 16 bits. A `uint16` array is written in 16 bits, and
    /// any other in 8: `bool` as 0 or 255, and numbers rounded and clamped to that range, with NaN as 0.
    Png,
    /// JPEG, in `.jpg` or `.jpeg`: as [`Png`](Self::Png), but only grey or RGB in 8 bits, and lossy. It is written at
    /// quality 95.
    Jpeg,
    /// TIFF, in `.tif` or `.tiff`: the stored numbers of any type, as `tifffile` gives them. A stack of pages has a
    /// further first axis.
    Tiff,
    /// `.wav`: `[frames]`, or `[frames, channels]`, always in the stored type, which sets the scale. Writing needs a
    /// [`sample_rate`](super::WriteOptions::sample_rate).
    Wav,
    /// `.txt`: read as [`Csv`](Self::Csv) is, and written with spaces, as by `numpy.savetxt`.
    Text,
    /// `.gguf`: an [`Archive`](super::Archive), which is only read. Its types may be F32, F16 and BF16, or Q4_0, Q8_0, Q4_K
    /// and Q6_K, which load as `float32` or [as they are](super::Archive::load_quantized).
    Gguf,
}

/// The size of the largest table, image or sound, which are read whole.
pub(super) const MAX_WHOLE_BYTES: u64 = 1 << 30;

const EXTENSIONS: &[(&str, Format)] = &[
    (".npy", Format::Npy),
    (".npz", Format::Npz),
    (".safetensors", Format::Safetensors),
    (".csv", Format::Csv),
    (".tsv", Format::Tsv),
    (".idx", Format::Idx),
    (".idx.gz", Format::GzippedIdx),
    (".png", Format::Png),
    (".jpg", Format::Jpeg),
    (".jpeg", Format::Jpeg),
    (".tif", Format::Tiff),
    (".tiff", Format::Tiff),
    (".wav", Format::Wav),
    (".txt", Format::Text),
    (".gguf", Format::Gguf),
];

impl Format {
    /// The format that the extension of `path` names, in either case.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        match EXTENSIONS.iter().find(|(extension, _)| name.ends_with(extension)) {
            Some(&(_, format)) => Ok(format),
            None if is_named_like_mnist(&name) => Ok(Self::Idx),
            None if name.strip_suffix(".gz").is_some_and(is_named_like_mnist) => Ok(Self::GzippedIdx),
            None => {
                let choices = EXTENSIONS.iter().map(|&(extension, _)| extension).collect::<Vec<_>>().join(", ");
                let message = format!("{}: the file's extension must be one of {choices}", path.display());
                Err(Error::new(ErrorKind::Argument, message))
            }
        }
    }

    /// Whether a file of this format holds any number of named arrays.
    pub fn is_archive(self) -> bool {
        matches!(self, Self::Npz | Self::Safetensors | Self::Gguf)
    }

    pub(super) fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Text)
    }

    pub(super) fn ensure_size(self, bytes: u64) -> Result<()> {
        if bytes > MAX_WHOLE_BYTES
            && (self.is_table() || matches!(self, Self::Png | Self::Jpeg | Self::Tiff | Self::Wav))
        {
            let message = format!("a table, an image or a sound may have {MAX_WHOLE_BYTES} bytes at most, not {bytes}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }
}

/// Whether it ends in `idx`, the rank, and the type.
fn is_named_like_mnist(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(start, dtype)| {
        start.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("idx")
            && ["ubyte", "byte", "short", "int", "float", "double"].contains(&dtype)
    })
}
