//! Arrays to and from files: `.npy`, `.npz`, safetensors, GGUF, tables of text, IDX, PNG, JPEG, TIFF and WAV.
//!
//! [`load`] and [`save`] choose the [`Format`] by the file's extension. [`decode`] and [`encode_async`] work on bytes, and
//! so also in a browser. [`ReadOptions`] loads as another type, and [`Archive`] takes named arrays from a file of many.
//!
//! ```no_run
//! use gridstride::{DType, Device, io};
//!
//! let photo = io::load(&Device::best()?, "cat.png")?;
//! io::save("darker.jpg", &(photo.astype(DType::F32) * 0.5))?;
//! # Ok::<(), gridstride::Error>(())
//! ```

mod archive;
mod convert;
mod elements;
#[cfg(not(target_arch = "wasm32"))]
mod files;
mod format;
mod gguf;
mod idx;
mod images;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod located;
mod npy;
mod npz;
mod palette;
mod read_options;
mod safetensors;
#[cfg(feature = "linalg")]
mod sparse;
mod stream;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
pub(crate) mod streamed;
mod table;
mod tiff;
mod wav;
mod write_options;

#[cfg(not(target_arch = "wasm32"))]
pub use self::archive::encode_archive;
pub use self::archive::{Archive, encode_archive_async};
#[cfg(not(target_arch = "wasm32"))]
pub use self::files::{load, load_archive, load_audio, save, save_archive};
pub use self::format::Format;
pub use self::gguf::Metadata;
pub use self::read_options::ReadOptions;
pub use self::write_options::WriteOptions;
use crate::{Array, Device, Error, Result};

/// Makes an array on `device` from the contents of a file. An archive must hold exactly one array.
pub fn decode(device: &Device, bytes: &[u8], format: Format) -> Result<Array> {
    ReadOptions::new().decode(device, bytes, format)
}

/// Reads `array`, and gives the contents of a file that holds it. In an archive it is named `arr_0`, as by NumPy.
pub async fn encode_async(array: &Array, format: Format) -> Result<Vec<u8>> {
    WriteOptions::new().encode_async(array, format).await
}

/// The blocking twin of [`encode_async`].
#[cfg(not(target_arch = "wasm32"))]
pub fn encode(array: &Array, format: Format) -> Result<Vec<u8>> {
    crate::sync::block_on(encode_async(array, format))
}

/// Says where an error arose.
fn within(place: impl std::fmt::Display, error: &Error) -> Error {
    Error::new(error.kind(), format!("{place}: {}", error.message()))
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/files.md")]
struct Manual;
