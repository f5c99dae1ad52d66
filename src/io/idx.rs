//! IDX, the format of MNIST: two zero bytes, the type, the rank, each extent, and the elements, all big-endian.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

use super::elements::{self, Class, Stored, Wanted};
use super::stream::Stream;
use crate::{Array, Device, Error, ErrorKind, Result};

const GZIP_SIGNATURE: &[u8] = &[0x1f, 0x8b];

/// Each type's code, class and size.
const TYPES: [(u8, Class, usize); 6] = [
    (0x08, Class::Unsigned, 1),
    (0x09, Class::Signed, 1),
    (0x0b, Class::Signed, 2),
    (0x0c, Class::Signed, 4),
    (0x0d, Class::Float, 4),
    (0x0e, Class::Float, 8),
];

/// Goes by the signature, since browsers unpack downloads without renaming them.
pub(super) fn read(device: &Device, mut source: impl BufRead, wanted: Wanted) -> Result<Array> {
    if source.fill_buf().map_err(malformed)?.starts_with(GZIP_SIGNATURE) {
        read_unpacked(device, &mut BufReader::new(MultiGzDecoder::new(source)), wanted)
    } else {
        read_unpacked(device, &mut source, wanted)
    }
}

fn read_unpacked(device: &Device, source: &mut dyn BufRead, wanted: Wanted) -> Result<Array> {
    let mut stream = Stream { source, malformed };
    let [0, 0, code, rank] = stream.exactly(4, "its header")?[..] else {
        return Err(malformed("it lacks the signature"));
    };
    let known = TYPES.iter().find(|(known, ..)| *known == code);
    let &(_, class, size) = known.ok_or_else(|| malformed(format!("the type code {code:#04x} is unknown")))?;
    let extents = stream.exactly(4 * usize::from(rank), "its shape")?;
    let shape: Vec<_> = extents.as_chunks().0.iter().map(|&extent| u32::from_be_bytes(extent) as usize).collect();
    let array = stream.array(device, &shape, Stored { class, size, big_endian: true }, wanted)?;
    stream.ensure_ends_after(array)
}

pub(super) async fn encode(array: &Array) -> Result<Vec<u8>> {
    let dtype = array.dtype();
    let known = TYPES.iter().find(|&&(_, class, size)| (class, size) == (elements::class(dtype), dtype.size()));
    let &(code, _, size) = known.ok_or_else(|| {
        let advice = "convert it with astype to uint8, int8, int16, int32, float32 or float64";
        Error::new(ErrorKind::Type, format!("IDX has no {dtype}: {advice}"))
    })?;
    let too_large = |_| Error::new(ErrorKind::Limit, format!("shape {:?} is too large for IDX", array.shape()));
    let mut bytes = vec![0, 0, code, u8::try_from(array.ndim()).map_err(too_large)?];
    for &extent in array.shape() {
        bytes.extend(u32::try_from(extent).map_err(too_large)?.to_be_bytes());
    }
    let start = bytes.len();
    elements::download(array, &mut bytes).await?;
    bytes[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
    Ok(bytes)
}

pub(super) fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let packed = encoder.write_all(bytes).and_then(|()| encoder.finish());
    packed.map_err(|error| Error::new(ErrorKind::Io, format!("cannot compress the IDX file: {error}")))
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid IDX file: {cause}"))
}
