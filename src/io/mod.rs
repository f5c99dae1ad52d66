//! Arrays to and from files: NumPy's `.npy`, and PNG.
//!
//! [`load`] and [`save`] choose the [`Format`] by the file's extension. [`decode`] and [`encode`] work on bytes, and
//! so also in a browser.
//!
//! ```no_run
//! use gridstride::{DType, Device, io};
//!
//! let photo = io::load(&Device::best()?, "cat.png")?;
//! io::save("darker.png", &(photo.astype(DType::F32) * 0.5))?;
//! # Ok::<(), gridstride::Error>(())
//! ```

mod elements;
#[cfg(not(target_arch = "wasm32"))]
mod files;
mod npy;
mod png;

use std::path::Path;

#[cfg(not(target_arch = "wasm32"))]
pub use self::files::{load, save};
use crate::{Array, Device, Error, ErrorKind, Result};

/// A file format that holds one array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's `.npy`, versions 1 to 3, in either byte order and in C or Fortran order.
    ///
    /// `int8`, `int16` and `uint16` are read as `int32`, and `bfloat16` is written as `float32`. A type that no [`DType`] holds
    /// without loss is refused by name.
    ///
    /// [`DType`]: crate::DType
    Npy,
    /// PNG: `[height, width]` for grey, otherwise `[height, width, channels]` with 2 (grey and alpha), 3 (RGB) or 4
    /// (RGBA) channels.
    ///
    /// Palettes are expanded. Samples are read as `uint8`, or as `int32` from 0 to 65535 where they have 16 bits. They
    /// are written in 8 bits: `bool` as 0 or 255, and numbers rounded and clamped to that range, with NaN as 0.
    Png,
}

const EXTENSIONS: &[(&str, Format)] = &[("npy", Format::Npy), ("png", Format::Png)];

impl Format {
    /// The format that the extension of `path` names, in either case.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let extension = path.extension().unwrap_or_default();
        let known = EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        known.map(|&(_, format)| format).ok_or_else(|| {
            let choices: Vec<_> = EXTENSIONS.iter().map(|(extension, _)| format!(".{extension}")).collect();
            let message = format!("{}: the file's extension must be one of {}", path.display(), choices.join(", "));
            Error::new(ErrorKind::Argument, message)
        })
    }
}

/// Makes an array on `device` from the contents of a file.
pub fn decode(device: &Device, bytes: &[u8], format: Format) -> Result<Array> {
    let array = match format {
        Format::Npy => npy::decode(device, bytes)?,
        Format::Png => png::decode(device, bytes)?,
    };
    array.check()?;
    Ok(array)
}

/// Reads `array`, and gives the contents of a file that holds it.
pub async fn encode(array: &Array, format: Format) -> Result<Vec<u8>> {
    array.check()?;
    match format {
        Format::Npy => npy::encode(array).await,
        Format::Png => png::encode(array).await,
    }
}
