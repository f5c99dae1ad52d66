//! Files of many named arrays.

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::io::{Cursor, Read, Seek, SeekFrom};

use super::elements::{self, Wanted};
use super::gguf::{self, Gguf, Metadata};
use super::npz::{self, Npz};
use super::safetensors::{self, Safetensors};
use super::{Format, ReadOptions, within};
use crate::{Array, DType, Device, Error, ErrorKind, Quantized, Result};

/// The most names that an error lists.
const NAMES_SHOWN: usize = 12;

pub(super) trait Source: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Source for T {}

/// Up to `count` bytes. `malformed` makes the format's error.
pub(super) fn read_at(
    source: &mut impl Source,
    start: u64,
    count: usize,
    malformed: fn(&dyn fmt::Display) -> Error,
) -> Result<Vec<u8>> {
    let mut bytes = elements::with_capacity(count)?;
    let read = source.seek(SeekFrom::Start(start)).and_then(|_| source.take(count as u64).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| malformed(&cause))
}

/// What a format of archives provides.
pub(super) trait Entries: Send + Sync {
    fn names(&self) -> Vec<String>;

    /// `None` if there is no such entry.
    fn load(&mut self, device: &Device, name: &str, wanted: Wanted) -> Option<Result<Array>>;

    /// The same for an entry that is a word of text.
    #[cfg(feature = "linalg")]
    fn word(&mut self, _name: &str) -> Option<Result<String>> {
        None
    }

    fn is_quantized(&self, _name: &str) -> bool {
        false
    }

    fn load_quantized(&mut self, _device: &Device, name: &str) -> Option<Result<Quantized>> {
        self.names().iter().any(|known| known == name).then(|| Err(gguf::not_quantized()))
    }

    fn metadata(&self) -> Option<&HashMap<String, Metadata>> {
        None
    }
}

/// An open `.npz`, safetensors or GGUF file. Only the arrays that are asked for are read.
///
/// ```
/// use gridstride::io::{self, Archive, Format};
/// use gridstride::{Array, DType, Device};
///
/// let device = Device::best()?;
/// let (weights, bias) = (Array::ones(&device, [3, 2], DType::F32), Array::zeros(&device, [2], DType::F32));
/// let bytes = io::encode_archive([("w", &weights), ("b", &bias)], Format::Npz)?;
///
/// let mut archive = Archive::from_bytes(&bytes, Format::Npz)?;
/// assert_eq!(archive.names(), ["w", "b"]);
/// assert_eq!(archive.load_as(&device, "w", DType::F16)?.shape(), [3, 2]);
/// # Ok::<(), gridstride::Error>(())
/// ```
pub struct Archive<'a> {
    pub(super) entries: Box<dyn Entries + 'a>,
    names: Vec<String>,
    /// What errors start with, if there is a file to name.
    pub(super) context: Option<String>,
}

impl<'a> Archive<'a> {
    /// Opens the contents of a file, borrowed or owned.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'a, format: Format) -> Result<Self> {
        Self::new(Box::new(Cursor::new(bytes)), format)
    }

    pub(super) fn new(source: Box<dyn Source + 'a>, format: Format) -> Result<Self> {
        Ok(Self::of_entries(match format {
            Format::Npz => Box::new(Npz::new(source)?),
            Format::Safetensors => Box::new(Safetensors::new(source)?),
            Format::Gguf => Box::new(Gguf::new(source)?),
            _ => return Err(not_an_archive()),
        }))
    }

    pub(super) fn of_entries(entries: Box<dyn Entries + 'a>) -> Self {
        Self { names: entries.names(), entries, context: None }
    }

    /// The names of its arrays, in the order in which they are stored.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Reads one array onto `device`.
    pub fn load(&mut self, device: &Device, name: &str) -> Result<Array> {
        self.read(device, name, Wanted::Usual)
    }

    /// Reads one array as another type, converting it as [`ReadOptions::dtype`](super::ReadOptions::dtype) does.
    pub fn load_as(&mut self, device: &Device, name: &str, dtype: DType) -> Result<Array> {
        self.read(device, name, Wanted::Type(dtype))
    }

    /// Reads one array in the type that the options ask for.
    pub fn load_with(&mut self, device: &Device, name: &str, options: &ReadOptions) -> Result<Array> {
        self.read(device, name, options.wanted())
    }

    /// Whether an array of a GGUF file is one that [`load_quantized`](Self::load_quantized) takes.
    pub fn is_quantized(&self, name: &str) -> bool {
        self.entries.is_quantized(name)
    }

    /// Reads quantized weights of a GGUF file without decoding them.
    pub fn load_quantized(&mut self, device: &Device, name: &str) -> Result<Quantized> {
        let loaded = self.entries.load_quantized(device, name);
        self.named(name, loaded)
    }

    /// A setting of a GGUF file, such as `llama.block_count`.
    pub fn metadata(&self, key: &str) -> Option<&Metadata> {
        self.entries.metadata()?.get(key)
    }

    /// Reads every array onto `device`, by name, in the types that the options ask for.
    pub fn load_all(&mut self, device: &Device, options: &ReadOptions) -> Result<BTreeMap<String, Array>> {
        let names = self.names.clone().into_iter();
        names.map(|name| self.load_with(device, &name, options).map(|array| (name, array))).collect()
    }

    pub(super) fn load_only(mut self, device: &Device, wanted: Wanted) -> Result<Array> {
        match self.names.as_slice() {
            [name] => self.read(device, &name.clone(), wanted),
            _ => Err(self.in_context(self.choose_another("name the array to load"))),
        }
    }

    fn read(&mut self, device: &Device, name: &str, wanted: Wanted) -> Result<Array> {
        let loaded = self.entries.load(device, name, wanted);
        self.named(name, loaded)
    }

    /// What an entry gave, with its name in any error.
    fn named<T>(&self, name: &str, loaded: Option<Result<T>>) -> Result<T> {
        let loaded = match loaded {
            Some(loaded) => loaded.map_err(|error| within(format_args!("array `{name}`"), &error)),
            None => Err(self.choose_another(&format!("there is no array `{name}`"))),
        };
        loaded.map_err(|error| self.in_context(error))
    }

    fn choose_another(&self, cause: &str) -> Error {
        let (shown, rest) = self.names.split_at(self.names.len().min(NAMES_SHOWN));
        let held = match (shown.join("`, `"), rest.len()) {
            _ if shown.is_empty() => "none".into(),
            (list, 0) => format!("`{list}`"),
            (list, more) => format!("`{list}` and {more} more"),
        };
        Error::new(ErrorKind::Argument, format!("{cause}; the archive holds {held}"))
    }

    pub(super) fn in_context(&self, error: Error) -> Error {
        self.context.as_ref().map(|context| within(context, &error)).unwrap_or(error)
    }
}

impl fmt::Debug for Archive<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive").field("names", &self.names).finish_non_exhaustive()
    }
}

/// Reads the arrays, and gives the contents of an `.npz` or safetensors file that holds them by name.
pub async fn encode_archive_async(
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Array>)>,
    format: Format,
) -> Result<Vec<u8>> {
    let arrays: Vec<_> =
        arrays.into_iter().map(|(name, array)| (name.as_ref().into(), array.borrow().clone())).collect();
    let mut seen = HashSet::<&String>::new();
    for (name, array) in &arrays {
        array.check()?;
        if !seen.insert(name) {
            return Err(Error::new(ErrorKind::Argument, format!("two arrays have the name `{name}`")));
        }
    }
    match format {
        Format::Npz => npz::encode(&arrays).await,
        Format::Safetensors => safetensors::encode(&arrays).await,
        Format::Gguf => Err(Error::new(ErrorKind::Argument, "GGUF files are only read; write safetensors instead")),
        _ => Err(not_an_archive()),
    }
}

/// The blocking twin of [`encode_archive_async`].
#[cfg(not(target_arch = "wasm32"))]
pub fn encode_archive(
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Array>)>,
    format: Format,
) -> Result<Vec<u8>> {
    crate::sync::block_on(encode_archive_async(arrays, format))
}

fn not_an_archive() -> Error {
    Error::new(ErrorKind::Argument, "only .npz, .safetensors and .gguf files hold named arrays")
}
