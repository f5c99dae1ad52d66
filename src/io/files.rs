//! Reading and replacing files on disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Format, decode, encode};
use crate::{Array, Device, Error, ErrorKind, Result};

/// Reads the file at `path` onto `device`, in the [`Format`] that its extension names.
pub fn load(device: &Device, path: impl AsRef<Path>) -> Result<Array> {
    let path = path.as_ref();
    let format = Format::from_path(path)?;
    let failure = |kind, cause: &str| Error::new(kind, format!("cannot read {}: {cause}", path.display()));
    let bytes = fs::read(path).map_err(|error| failure(ErrorKind::Io, &error.to_string()))?;
    decode(device, &bytes, format).map_err(|error| failure(error.kind(), error.message()))
}

/// Writes `array` to `path`, in the [`Format`] that its extension names. A file that is already there is replaced
/// only once the new one is complete.
pub fn save(path: impl AsRef<Path>, array: &Array) -> Result<()> {
    let path = path.as_ref();
    let format = Format::from_path(path)?;
    array.check()?;
    let failure = |kind, cause: &str| Error::new(kind, format!("cannot write {}: {cause}", path.display()));
    let bytes = pollster::block_on(encode(array, format)).map_err(|error| failure(error.kind(), error.message()))?;
    replace(path, &bytes).map_err(|error| failure(ErrorKind::Io, &error.to_string()))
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
