//! Compiled programs and measured profiles on disk, so that a later process need not make them again.
//!
//! A file holds its whole key, the binary and a checksum, and appears by a rename. So whatever happens to the folder,
//! the worst outcome is a miss.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

/// The folder, or `off`.
const SETTING: &str = "GRIDSTRIDE_CACHE";
const MAX_BYTES: u64 = 256 << 20;

/// What a cache holds.
pub(crate) struct Shelf {
    /// Within the user's cache.
    pub folder: &'static str,
    pub extension: &'static str,
}

pub(crate) struct DiskCache {
    pub folder: PathBuf,
    /// No other file in the folder is ever touched.
    pub extension: &'static str,
    /// All that a binary depends on besides its source: the device, the driver and the build options.
    pub compiler: String,
    pub max_bytes: u64,
}

impl DiskCache {
    /// The cache that the environment names, or else, `by_default`, the user's.
    pub fn find(shelf: Shelf, compiler: String, by_default: bool) -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || match env::consts::OS {
            "windows" => variable("LOCALAPPDATA"),
            "macos" => Some(variable("HOME")?.join("Library/Caches")),
            _ => variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache"))),
        };
        let folder = match variable(SETTING) {
            Some(setting) => Some(setting).filter(|setting| setting.as_os_str() != "off")?,
            None => usual().filter(|folder| by_default && folder.is_absolute())?.join("gridstride").join(shelf.folder),
        };
        Some(Self { folder, extension: shelf.extension, compiler, max_bytes: MAX_BYTES })
    }

    /// What the file for this source starts with, and where it is.
    fn entry(&self, source: &str) -> (String, PathBuf) {
        let key = format!("{} {}\n{}\n{source}\n", self.compiler.len(), source.len(), self.compiler);
        let path = self.folder.join(format!("{:016x}.{}", hash(key.as_bytes()), self.extension));
        (key, path)
    }

    pub fn load(&self, source: &str) -> Option<Vec<u8>> {
        let (key, path) = self.entry(source);
        let (file, mut contents) = (File::open(path).ok()?, Vec::new());
        (&file).take(self.max_bytes).read_to_end(&mut contents).ok()?;
        let (binary, checksum) = contents.strip_prefix(key.as_bytes())?.split_last_chunk()?;
        // The files that were used longest ago are the first to go.
        _ = file.set_modified(SystemTime::now());
        (hash(binary) == u64::from_le_bytes(*checksum)).then(|| binary.into())
    }

    pub fn store(&self, source: &str, binary: &[u8]) -> io::Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let mut folder = DirBuilder::new();
        // What is in it gets run.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;

        let (key, path) = self.entry(source);
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let draft = path.with_extension(format!("{}-{number}.{}", std::process::id(), self.extension));
        let contents = [key.as_bytes(), binary, &hash(binary).to_le_bytes()].concat();
        let written = File::create_new(&draft)?.write_all(&contents);
        written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))?;
        self.trim()
    }

    pub fn path(&self, source: &str) -> PathBuf {
        self.entry(source).1
    }

    /// Drafts that a dead process left count too, and age like the rest.
    fn trim(&self) -> io::Result<()> {
        let ours = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path());
        let ours = ours.filter(|path| path.extension().is_some_and(|extension| extension == self.extension));
        let mut files: Vec<_> = ours
            .filter_map(|path| {
                let about = fs::metadata(&path).ok()?;
                Some((about.modified().ok()?, about.len(), path))
            })
            .collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            kept += bytes;
            if kept > self.max_bytes {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// It may change with the version of Rust, which only makes the old files miss.
fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
