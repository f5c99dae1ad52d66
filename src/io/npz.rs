//! NumPy's `.npz`: a zip file of `.npy` files.

use std::fmt::Display;
use std::io::{BufReader, Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::archive::{Entries, Source};
use super::elements::Wanted;
use super::npy;
use super::stream::Stream;
use crate::{Array, Device, Error, ErrorKind, Result};

pub(super) struct Npz<'a>(ZipArchive<Box<dyn Source + 'a>>);

impl<'a> Npz<'a> {
    pub(super) fn new(source: Box<dyn Source + 'a>) -> Result<Self> {
        ZipArchive::new(source).map(Self).map_err(|error| malformed(format!("it is cut short or damaged ({error})")))
    }

    /// Goes by the entry's own header, whatever size the directory claims.
    fn read(&mut self, device: &Device, index: usize, wanted: Wanted) -> Result<Array> {
        let source = &mut BufReader::new(self.0.by_index(index).map_err(malformed)?);
        let mut stream = Stream { source, malformed };
        let array = npy::read_next(device, &mut stream, wanted)?;
        stream.ensure_ends_after(array)
    }
}

impl Entries for Npz<'_> {
    fn names(&self) -> Vec<String> {
        self.0.file_names().filter_map(|name| name.strip_suffix(".npy")).map(Into::into).collect()
    }

    fn load(&mut self, device: &Device, name: &str, wanted: Wanted) -> Option<Result<Array>> {
        let index = self.0.index_for_name(&format!("{name}.npy"))?;
        Some(self.read(device, index, wanted))
    }

    #[cfg(feature = "linalg")]
    fn word(&mut self, name: &str) -> Option<Result<String>> {
        let entry = self.0.by_index(self.0.index_for_name(&format!("{name}.npy"))?).map_err(malformed);
        Some(entry.and_then(|entry| npy::read_word(&mut Stream { source: &mut BufReader::new(entry), malformed })))
    }
}

/// Without compression, as `numpy.savez` writes it.
pub(super) async fn encode(arrays: &[(String, Array)]) -> Result<Vec<u8>> {
    let failure = |cause: &dyn Display| Error::new(ErrorKind::Io, format!("cannot encode the .npz file: {cause}"));
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, array) in arrays {
        let (name, bytes) = (format!("{name}.npy"), npy::encode(array).await?);
        if u16::try_from(name.len()).is_err() {
            return Err(Error::new(ErrorKind::Limit, "a name in an .npz file must be shorter than 64 KiB"));
        }
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        zip.start_file(name, options.large_file(bytes.len() >= u32::MAX as usize)).map_err(|error| failure(&error))?;
        zip.write_all(&bytes).map_err(|error| failure(&error))?;
    }
    zip.finish().map(Cursor::into_inner).map_err(|error| failure(&error))
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid .npz file: {cause}"))
}
