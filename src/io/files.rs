//! Reading and replacing files on disk.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::format::MAX_WHOLE_BYTES;
use super::{Archive, Format, ReadOptions, WriteOptions, elements, encode_archive, idx, npy, within};
use crate::{Array, Device, Error, ErrorKind, Result};

/// Reads the file at `path` onto `device`, in the [`Format`] that its extension names. An archive must hold exactly one
/// array. Text under any other name, such as `.dat`, is read as [`Format::Csv`].
pub fn load(device: &Device, path: impl AsRef<Path>) -> Result<Array> {
    ReadOptions::new().load(device, path)
}

/// Reads every array of an `.npz`, `.safetensors` or `.gguf` file onto `device`, by name. [`Archive::load_all`] takes options.
pub fn load_archive(device: &Device, path: impl AsRef<Path>) -> Result<BTreeMap<String, Array>> {
    Archive::open(path)?.load_all(device, &ReadOptions::new())
}

/// Reads the samples of a WAV file onto `device`, and gives how many frames of them make a second.
pub fn load_audio(device: &Device, path: impl AsRef<Path>) -> Result<(Array, u32)> {
    ReadOptions::new().load_audio(device, path)
}

impl ReadOptions {
    /// As [`load_audio`], with these options.
    pub fn load_audio(&self, device: &Device, path: impl AsRef<Path>) -> Result<(Array, u32)> {
        let bytes = File::open(&path).map_err(from_system).and_then(|file| whole(BufReader::new(file), Format::Wav));
        let audio = bytes.and_then(|bytes| self.decode_audio(device, &bytes));
        audio.map_err(|error| within(format_args!("cannot read {}", path.as_ref().display()), &error))
    }

    /// As [`load`], with these options.
    pub fn load(&self, device: &Device, path: impl AsRef<Path>) -> Result<Array> {
        self.load_with_warnings(device, path).map(|(array, _)| array)
    }

    /// As [`load`](Self::load), with messages about digits that were lost and that `float64` would keep. They name the
    /// columns of a table for which [`widen`](Self::widen) would take effect.
    pub fn load_with_warnings(&self, device: &Device, path: impl AsRef<Path>) -> Result<(Array, Vec<String>)> {
        let (path, mut warnings) = (path.as_ref(), Vec::new());
        let unreadable = |error| within(format_args!("cannot read {}", path.display()), &error);
        let named = Format::from_path(path);
        if named.as_ref().is_ok_and(|format| format.is_archive()) {
            return Ok((Archive::open(path)?.load_only(device, self.wanted())?, warnings));
        }
        let mut file = BufReader::new(File::open(path).map_err(from_system).map_err(unreadable)?);
        let format = match named {
            Err(_) if is_text(file.fill_buf().map_err(from_system).map_err(unreadable)?) => Format::Csv,
            named => named?,
        };
        let array = self.read(device, file, format, &mut warnings).map_err(unreadable)?;
        Ok((array, warnings))
    }

    fn read(
        &self,
        device: &Device,
        file: BufReader<File>,
        format: Format,
        warnings: &mut Vec<String>,
    ) -> Result<Array> {
        match format {
            Format::Npy => npy::read(device, file, self.wanted()),
            Format::Idx | Format::GzippedIdx => idx::read(device, file, self.wanted()),
            _ => self.decode_with_warnings(device, &whole(file, format)?, format, warnings),
        }
    }
}

fn whole(file: BufReader<File>, format: Format) -> Result<Vec<u8>> {
    let size = file.get_ref().metadata().map_err(from_system)?.len();
    format.ensure_size(size)?;
    let mut bytes = elements::with_capacity(size as usize)?;
    // A pipe does not know its size.
    file.take(MAX_WHOLE_BYTES + 1).read_to_end(&mut bytes).map_err(from_system)?;
    Ok(bytes)
}

/// Judged by the start of a file. Only UTF-16 has the lowest bytes in its text.
fn is_text(start: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(start).is_some() || start.iter().all(|&byte| byte >= b'\t')
}

impl Archive<'static> {
    /// Opens an `.npz`, `.safetensors` or `.gguf` file, and reads its list of arrays.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (format, context) = (Format::from_path(path)?, format!("cannot read {}", path.display()));
        let file = File::open(path).map_err(from_system);
        let opened = file.and_then(|file| Self::new(Box::new(BufReader::new(file)), format));
        let mut archive = opened.map_err(|error| within(&context, &error))?;
        archive.context = Some(context);
        Ok(archive)
    }
}

/// Writes `array` to `path`, in the [`Format`] that its extension names. A file that is already there is replaced
/// only once the new one is complete.
pub fn save(path: impl AsRef<Path>, array: &Array) -> Result<()> {
    WriteOptions::new().save(path, array)
}

impl WriteOptions {
    /// As [`save`], with these options.
    pub fn save(&self, path: impl AsRef<Path>, array: &Array) -> Result<()> {
        let format = Format::from_path(&path)?;
        array.check()?;
        write(path.as_ref(), self.encode(array, format))
    }
}

/// As [`save`], for named arrays in an `.npz` or `.safetensors` file.
pub fn save_archive(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Array>)>,
) -> Result<()> {
    write(path.as_ref(), encode_archive(arrays, Format::from_path(&path)?))
}

fn write(path: &Path, contents: Result<Vec<u8>>) -> Result<()> {
    let written = contents.and_then(|bytes| replace(path, &bytes).map_err(from_system));
    written.map_err(|error| within(format_args!("cannot write {}", path.display()), &error))
}

fn from_system(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming onto a symbolic link would replace the link instead of its file.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let (file, draft) = create_beside(&target)?;
    fill(file, &target, bytes).and_then(|()| fs::rename(&draft, &target)).inspect_err(|_| {
        // The first failure is the one to report.
        let _ = fs::remove_file(&draft);
    })
}

/// A new file in the folder of `target`, since a rename cannot cross file systems.
fn create_beside(target: &Path) -> io::Result<(File, PathBuf)> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    loop {
        let name = format!(".gridstride-{}-{}.part", std::process::id(), DRAFTS.fetch_add(1, Ordering::Relaxed));
        let draft = target.with_file_name(name);
        match File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map(|file| (file, draft)),
        }
    }
}

fn fill(mut file: File, target: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Ok(old) = fs::metadata(target) {
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_all()
}
