//! What a file can hold besides an array.

use super::{Format, encode_archive_async, idx, images, npy, table, tiff, wav};
use crate::{Array, Error, ErrorKind, Result};

/// Writes files with more than [`encode_async`](super::encode_async) puts in them.
///
/// ```
/// use gridstride::io::{Format, WriteOptions};
/// use gridstride::{Array, Device};
///
/// let table = Array::from_slice(&Device::best()?, [2, 2], &[1, 2, 3, 4]);
/// let text = WriteOptions::new().header(["x", "y"]).encode(&table, Format::Csv)?;
/// assert_eq!(text, b"x,y\n1,2\n3,4\n");
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct WriteOptions {
    header: Vec<String>,
    sample_rate: Option<u32>,
}

impl WriteOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// For tables: a name for each column. One that a spreadsheet would run as a formula gets an apostrophe in front.
    pub fn header(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { header: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// For WAV files, which need it: the frames in a second.
    pub fn sample_rate(self, rate: u32) -> Self {
        Self { sample_rate: Some(rate), ..self }
    }

    /// Reads `array`, and gives the contents of a file that holds it. An option that the format has no place for is an
    /// error.
    pub async fn encode_async(&self, array: &Array, format: Format) -> Result<Vec<u8>> {
        array.check()?;
        let refusal = |message| Err(Error::new(ErrorKind::Argument, message));
        match (format, self.sample_rate) {
            _ if !self.header.is_empty() && !format.is_table() => refusal("only a table has a header"),
            (Format::Wav, Some(rate)) => wav::encode(array, rate).await,
            (Format::Wav, None) => refusal("a WAV file needs a sample rate"),
            (_, Some(_)) => refusal("only a WAV file has a sample rate"),
            (Format::Npy, _) => npy::encode(array).await,
            (Format::Npz | Format::Safetensors | Format::Gguf, _) => {
                encode_archive_async([("arr_0", array)], format).await
            }
            _ if array.dtype().is_complex() => Err(Error::new(
                ErrorKind::Type,
                "only .npy, .npz and safetensors files hold complex numbers: save the parts or the magnitude",
            )),
            (Format::Csv, _) => table::encode(array, b',', &self.header).await,
            (Format::Tsv, _) => table::encode(array, b'\t', &self.header).await,
            (Format::Text, _) => table::encode(array, b' ', &self.header).await,
            (Format::Idx, _) => idx::encode(array).await,
            (Format::GzippedIdx, _) => idx::gzip(&idx::encode(array).await?),
            (Format::Png, _) => images::encode_png(array).await,
            (Format::Jpeg, _) => images::encode_jpeg(array).await,
            (Format::Tiff, _) => tiff::encode(array).await,
        }
    }

    /// The blocking twin of [`encode_async`](Self::encode_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn encode(&self, array: &Array, format: Format) -> Result<Vec<u8>> {
        crate::sync::block_on(self.encode_async(array, format))
    }
}
