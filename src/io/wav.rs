//! WAV: a RIFF file with a chunk that describes the samples and one that holds them, frame by frame.
//!
//! The `hound` crate has no 64-bit samples, and loses its place after a chunk of odd length, such as a title.

use std::fmt::Display;

use super::elements::{self, Class, Stored, Wanted};
use crate::{Array, DType, Device, Error, ErrorKind, Result};

const PCM: u16 = 1;
const FLOAT: u16 = 3;
/// The real code then follows, at the start of a GUID.
const EXTENSIBLE: u16 = 0xfffe;
/// The length that a program writes to a pipe, before it knows better.
const UNKNOWN_LENGTH: u32 = u32::MAX;

pub(super) fn decode(device: &Device, bytes: &[u8], wanted: Wanted) -> Result<(Array, u32)> {
    let (description, data) = chunks(bytes)?;
    let field =
        |start: usize| description.get(start..).and_then(<[u8]>::first_chunk).map(|&bytes| u16::from_le_bytes(bytes));
    let field = |start| field(start).ok_or_else(|| malformed("its fmt chunk is too short"));
    let code = if field(0)? == EXTENSIBLE { field(24)? } else { field(0)? };
    let rate = u32::from(field(4)?) | u32::from(field(6)?) << 16;
    let (channels, frame, bits) = (usize::from(field(2)?), usize::from(field(12)?), usize::from(field(14)?));
    let size = frame.checked_div(channels).unwrap_or(0);
    let class = match (code, size) {
        (PCM, 1) => Class::Unsigned,
        (PCM, _) => Class::Signed,
        (FLOAT, _) => Class::Float,
        _ => {
            return Err(Error::new(
                ErrorKind::Type,
                format!("the WAV encoding {code:#x} is not supported: save it as PCM or floats"),
            ));
        }
    };
    if rate == 0 || size == 0 || size * channels != frame || bits.div_ceil(8) != size {
        return Err(malformed(format!(
            "{channels} channels of {bits} bits at {rate} Hz do not make frames of {frame} bytes"
        )));
    } else if !data.len().is_multiple_of(frame) {
        return Err(malformed("it is cut short within a frame"));
    }
    let shape = &[data.len() / frame, channels][..channels.min(2)];
    let stored = Stored { class, size: if size == 3 { 4 } else { size }, big_endian: false };
    elements::ensure_room(device, shape, stored, wanted)?;
    let mut widened = Vec::new();
    if size == 3 {
        // In the upper bits, so that full scale is that of the type.
        elements::reserve(&mut widened, data.len() / 3 * 4)?;
        widened.extend(data.as_chunks().0.iter().flat_map(|&[low, middle, high]| [0, low, middle, high]));
    }
    Ok((elements::upload(device, shape, stored, if size == 3 { &widened } else { data }, wanted)?, rate))
}

/// The contents of the chunks `fmt ` and `data`.
fn chunks(file: &[u8]) -> Result<(&[u8], &[u8])> {
    let Some((&[b'R', b'I', b'F', b'F', a, b, c, d, b'W', b'A', b'V', b'E'], mut rest)) = file.split_first_chunk()
    else {
        return Err(malformed("it does not start with RIFF and WAVE"));
    };
    let is_finished = u32::from_le_bytes([a, b, c, d]) as usize == file.len() - 8;
    let mut description = None;
    while let Some((&[ref name @ .., a, b, c, d], after)) = rest.split_first_chunk::<8>() {
        let length = match u32::from_le_bytes([a, b, c, d]) {
            UNKNOWN_LENGTH if name == b"data" && !is_finished => after.len(),
            0 if name == b"data" && !is_finished && !after.is_empty() => {
                return Err(malformed("its header was never finished"));
            }
            length => length as usize,
        };
        let cut_short =
            || malformed(format!("it is cut short: a chunk needs {length} bytes, and {} are there", after.len()));
        let contents = after.get(..length).ok_or_else(cut_short)?;
        match name {
            b"fmt " => description = Some(contents),
            b"data" => {
                return Ok((description.ok_or_else(|| malformed("no fmt chunk comes before its data"))?, contents));
            }
            _ => {}
        }
        rest = after.get(length.next_multiple_of(2)..).unwrap_or_default();
    }
    Err(malformed("it is cut short before its data"))
}

pub(super) async fn encode(array: &Array, rate: u32) -> Result<Vec<u8>> {
    let array = &array.astype(array.dtype().unhalved());
    let (dtype, shape) = (array.dtype(), array.shape());
    let code = match dtype {
        DType::U8 | DType::I16 | DType::I32 | DType::I64 => PCM,
        DType::F32 | DType::F64 => FLOAT,
        _ => {
            return Err(Error::new(
                ErrorKind::Type,
                format!("WAV has no {dtype}: convert it with astype to int16 or float32"),
            ));
        }
    };
    let channels = match *shape {
        [_] => Some(1),
        [_, channels] => u8::try_from(channels).ok().filter(|&channels| channels > 0).map(u16::from),
        _ => None,
    };
    let wanted = "a WAV file needs the shape [frames] or [frames, 1 to 255 channels]";
    let channels =
        channels.ok_or_else(|| Error::new(ErrorKind::Shape, format!("{wanted}, but the array has {shape:?}")))?;
    let (size, length) = (dtype.size() as u16, array.len().saturating_mul(dtype.size()));
    let byte_rate = rate.checked_mul((channels * size).into()).filter(|_| rate > 0);
    let byte_rate =
        byte_rate.ok_or_else(|| Error::new(ErrorKind::Argument, format!("the sample rate {rate} is out of range")))?;
    super::Format::Wav.ensure_size(length as u64)?;

    let chunk = |name: &[u8], length: usize| [name, &(length as u32).to_le_bytes()].concat();
    let [code_bytes, count, frame, bits] = [code, channels, channels * size, 8 * size].map(u16::to_le_bytes);
    let description = [&code_bytes[..], &count, &rate.to_le_bytes(), &byte_rate.to_le_bytes(), &frame, &bits].concat();
    let header = match code {
        PCM => [chunk(b"fmt ", 16), description].concat(),
        // Other encodings state an empty extension, and the number of frames.
        _ => [chunk(b"fmt ", 18), description, vec![0, 0], chunk(b"fact", 4), (shape[0] as u32).to_le_bytes().into()]
            .concat(),
    };
    let total = 4 + header.len() + 8 + length.next_multiple_of(2);
    let mut bytes = [chunk(b"RIFF", total), b"WAVE".into(), header, chunk(b"data", length)].concat();
    elements::download(array, &mut bytes).await?;
    bytes.resize(8 + total, 0);
    Ok(bytes)
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid WAV file: {cause}"))
}
