//! NumPy's `.npy`: a signature, a header that is a Python dictionary of three keys, and the elements.
//!
//! The crates for this format parse the header with `pest`, which needs a C compiler to build.

use std::fmt::Display;
use std::io::BufRead;

use super::elements::{self, Class, Stored, Wanted};
use super::stream::Stream;
use crate::{Array, DType, Device, Error, ErrorKind, Result};

const SIGNATURE: &[u8] = b"\x93NUMPY";
/// NumPy's own limit. The header of an array of numbers needs a few hundred bytes.
const MAX_HEADER_BYTES: usize = 10_000;
/// NumPy pads the header so that the elements start at a multiple of this.
const ALIGNMENT: usize = 64;

const CLASSES: [(Class, char); 5] =
    [(Class::Bool, 'b'), (Class::Signed, 'i'), (Class::Unsigned, 'u'), (Class::Float, 'f'), (Class::Complex, 'c')];

/// Ignores what follows the array, as NumPy does, which can save several to one open file.
pub(super) fn read(device: &Device, mut source: impl BufRead, wanted: Wanted) -> Result<Array> {
    read_next(device, &mut Stream { source: &mut source, malformed }, wanted)
}

/// The text of an array that is one short string of bytes or of ASCII characters.
#[cfg(feature = "linalg")]
pub(super) fn read_word(stream: &mut Stream<'_>) -> Result<String> {
    const MAX_BYTES: usize = 64;
    header(stream)?;
    Ok(stream.up_to(MAX_BYTES)?.into_iter().filter(u8::is_ascii_alphanumeric).map(char::from).collect())
}

pub(super) fn read_next(device: &Device, stream: &mut Stream<'_>, wanted: Wanted) -> Result<Array> {
    let (shape, stored, is_transposed) = layout(stream)?;
    stream.array(device, &shape, stored, wanted).map(|array| if is_transposed { array.t() } else { array })
}

/// The shape in which the elements are stored, their type, and whether the array is the transpose of that.
pub(super) fn layout(stream: &mut Stream<'_>) -> Result<(Vec<usize>, Stored, bool)> {
    let header = String::from_utf8_lossy(&header(stream)?).replace('"', "'").replace(char::is_whitespace, "");
    let stored = stored_type(value_of(&header, "descr")?)?;
    let mut shape = shape(value_of(&header, "shape")?)?;
    match value_of(&header, "fortran_order")?.split([',', '}']).next() {
        Some("False") => Ok((shape, stored, false)),
        Some("True") => {
            shape.reverse();
            Ok((shape, stored, true))
        }
        _ => Err(malformed("its fortran_order is neither True nor False")),
    }
}

pub(super) async fn encode(array: &Array) -> Result<Vec<u8>> {
    // NumPy has no bfloat16, and float32 holds it without loss.
    let array = &if array.dtype() == DType::BF16 { array.astype(DType::F32) } else { array.clone() };
    let mut bytes = header_of(array.shape(), array.dtype());
    elements::download(array, &mut bytes).await?;
    Ok(bytes)
}

/// All of a file that comes before the elements.
pub(super) fn header_of(shape: &[usize], dtype: DType) -> Vec<u8> {
    let (class, size) = (elements::class(dtype), dtype.size());
    let letter = CLASSES.iter().find(|(known, _)| *known == class).map_or('V', |&(_, letter)| letter);
    let order = if size == 1 { '|' } else { '<' };
    let extents: Vec<_> = shape.iter().map(usize::to_string).collect();
    let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
    let header = format!("{{'descr': '{order}{letter}{size}', 'fortran_order': False, 'shape': ({shape}), }}");

    let start = SIGNATURE.len() + 4;
    let length = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let header = format!("{header:width$}\n", width = length - 1);
    [SIGNATURE, &[1, 0], &(length as u16).to_le_bytes(), header.as_bytes()].concat()
}

/// The header's text.
fn header(stream: &mut Stream<'_>) -> Result<Vec<u8>> {
    if stream.up_to(SIGNATURE.len())? != SIGNATURE {
        return Err(malformed("it lacks the signature"));
    }
    let length_bytes = match stream.exactly(2, "its version")?[..] {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        ref other => return Err(malformed(format!("version {}.{} is unknown", other[0], other[1]))),
    };
    let length = stream.exactly(length_bytes, "the length of its header")?;
    let length = length.iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MAX_HEADER_BYTES {
        let message = format!("the .npy header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    stream.exactly(length, "its header")
}

/// The rest of `header` after a key.
fn value_of<'a>(header: &'a str, key: &str) -> Result<&'a str> {
    let found = header.split_once(&format!("'{key}':"));
    found.map(|(_, rest)| rest).ok_or_else(|| malformed(format!("its header has no {key}")))
}

fn shape(text: &str) -> Result<Vec<usize>> {
    let tuple = text.strip_prefix('(').and_then(|text| text.split_once(')'));
    let (extents, _) = tuple.ok_or_else(|| malformed("its shape is not a tuple"))?;
    // Python 2 wrote an L after a long integer.
    let extents = extents.split_terminator(',').map(|extent| extent.trim_end_matches('L').parse().ok());
    extents.collect::<Option<_>>().ok_or_else(|| malformed("an extent is negative, too large or no decimal number"))
}

fn stored_type(text: &str) -> Result<Stored> {
    if text.starts_with('[') {
        return Err(not_numbers("structured"));
    }
    let unknown = || malformed("its descr names no type");
    let (code, _) = text.strip_prefix('\'').and_then(|text| text.split_once('\'')).ok_or_else(unknown)?;
    let mut rest = code.strip_prefix(['<', '>', '|', '=']).unwrap_or(code).chars();
    let letter = rest.next().ok_or_else(unknown)?;
    if let Some(&(class, _)) = CLASSES.iter().find(|(_, known)| *known == letter) {
        let size = rest.as_str().parse().map_err(|_| unknown())?;
        return Ok(Stored { class, size, big_endian: code.starts_with('>') });
    }
    Err(not_numbers(match letter {
        'M' => "datetime64",
        'm' => "timedelta64",
        'S' | 'U' => "string",
        'O' => "object",
        'V' => "raw",
        _ => return Err(unknown()),
    }))
}

fn not_numbers(kind: &str) -> Error {
    let advice = "save the real numbers in it as a plain array, in NumPy with `.astype(\"float32\")`";
    Error::new(ErrorKind::Type, format!("{kind} data is not supported: {advice}"))
}

pub(super) fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid .npy file: {cause}"))
}
