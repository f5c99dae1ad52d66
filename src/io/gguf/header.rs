//! All of a GGUF file before its elements. It is walked twice, so that nothing is kept before all of its counts have proved true.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use super::{Encoding, malformed};
use crate::io::archive::Source;
use crate::{Error, ErrorKind, Result};

/// The largest vocabularies have about a million values, in 20 MB.
const MAX_VALUES: u64 = 1 << 22;
const MAX_BYTES: u64 = 1 << 28;
const MAX_NESTING: usize = 8;
const MAX_RANK: u32 = 8;
const USUAL_ALIGNMENT: u64 = 32;

/// A setting in a GGUF file, from [`Archive::metadata`](crate::io::Archive::metadata).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Metadata {
    /// A truth value.
    Bool(bool),
    /// An integer of any of the format's types.
    Integer(i128),
    /// A float of either size.
    Float(f64),
    /// A string. Bytes that are not UTF-8 become U+FFFD.
    Text(String),
    /// Values of one kind, such as the tokens of a vocabulary.
    List(Vec<Metadata>),
}

#[derive(Clone)]
pub(in crate::io) struct Tensor {
    pub name: String,
    /// Outermost first, unlike in the file.
    pub shape: Vec<usize>,
    pub encoding: u32,
    /// Where its elements lie, if their type is supported.
    pub start: u64,
    pub bytes: usize,
}

pub(in crate::io) struct Header {
    pub metadata: HashMap<String, Metadata>,
    /// In the order of the file's list.
    pub tensors: Vec<Tensor>,
}

impl Header {
    /// `length` is that of the file.
    pub fn read(source: &mut dyn Source, length: u64) -> Result<Self> {
        Self::walk(source, length, false)?;
        Self::walk(source, length, true)
    }

    fn walk(source: &mut dyn Source, length: u64, keeps: bool) -> Result<Self> {
        source.rewind().map_err(|cause| malformed(&cause))?;
        let mut reader = Reader { source, length, position: 0, values: 0, keeps };
        if reader.bytes()? != *b"GGUF" {
            return Err(malformed(&"it does not start with `GGUF`"));
        }
        match u32::from_le_bytes(reader.bytes()?) {
            2 | 3 => {}
            other if matches!(other.swap_bytes(), 1..=3) => {
                return Err(malformed(&"big-endian files are not supported"));
            }
            other => return Err(malformed(&format!("only versions 2 and 3 are supported, not {other}"))),
        }
        let (tensors, settings) = (reader.count("arrays")?, reader.count("settings")?);
        let mut header = Self { metadata: HashMap::new(), tensors: Vec::new() };
        let twice = |name: &str| malformed(&format!("it has `{name}` twice"));
        for _ in 0..settings {
            let (key, kind) = (reader.text()?, u32::from_le_bytes(reader.bytes()?));
            let value = reader.value(kind, 0)?;
            if keeps && header.metadata.insert(key.clone(), value).is_some() {
                return Err(twice(&key));
            }
        }
        for _ in 0..tensors {
            let tensor = reader.tensor()?;
            header.tensors.extend(keeps.then_some(tensor));
        }
        let mut seen = HashSet::new();
        if let Some(tensor) = header.tensors.iter().find(|tensor| !seen.insert(tensor.name.as_str())) {
            return Err(twice(&tensor.name));
        }
        header.locate_tensors(reader.position, length).map(|()| header)
    }

    /// Turns the arrays' offsets into places in the file, and checks that they lie apart inside it.
    fn locate_tensors(&mut self, header_bytes: u64, length: u64) -> Result<()> {
        let alignment = match self.metadata.get("general.alignment") {
            None => USUAL_ALIGNMENT,
            Some(&Metadata::Integer(alignment @ 1..=0xffff_ffff)) => alignment as u64,
            Some(_) => return Err(malformed(&"its alignment is not a positive integer of 32 bits")),
        };
        let mut order = Vec::new();
        for (place, tensor) in self.tensors.iter_mut().enumerate() {
            let name = &tensor.name;
            // The other arrays of the file can still be loaded.
            let Ok(encoding) = Encoding::of(tensor.encoding) else { continue };
            let unfit = || malformed(&format!("the shape {:?} of `{name}` does not fit its type", tensor.shape));
            tensor.bytes = encoding.bytes(&tensor.shape).ok_or_else(unfit)?;
            tensor.start = tensor.start.saturating_add(header_bytes.next_multiple_of(alignment));
            let end = tensor.start.saturating_add(tensor.bytes as u64);
            if end > length {
                return Err(malformed(&format!("it is cut short: `{name}` needs {end} bytes, and it has {length}")));
            }
            if tensor.start % alignment != 0 {
                return Err(malformed(&format!("`{name}` does not start at a multiple of {alignment} bytes")));
            }
            // By their starts, and the empty ones first.
            order.push(u128::from(tensor.start) << 64 | u128::from(tensor.bytes > 0) << 63 | place as u128);
        }
        order.sort_unstable();
        let mut pairs = order.windows(2).map(|pair| [pair[0], pair[1]].map(|key| &self.tensors[key as u32 as usize]));
        let overlap = pairs.find(|[first, next]| next.start < first.start + first.bytes as u64);
        overlap.map_or(Ok(()), |[first, next]| Err(malformed(&format!("`{}` and `{}` overlap", first.name, next.name))))
    }
}

struct Reader<'a> {
    source: &'a mut dyn Source,
    length: u64,
    position: u64,
    /// All that the counts so far have claimed.
    values: u64,
    /// Otherwise its texts and its lists come back empty.
    keeps: bool,
}

impl Reader<'_> {
    /// Fails unless the file has so many more bytes.
    fn ensure_left(&self, count: u64, claim: impl FnOnce() -> String) -> Result<()> {
        match self.position.saturating_add(count) {
            end if end > self.length => {
                Err(malformed(&format!("it is cut short: {} in {} bytes", claim(), self.length)))
            }
            end if end > MAX_BYTES => Err(past_limit(MAX_BYTES, "bytes")),
            _ => Ok(()),
        }
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.ensure_left(bytes.len() as u64, || "its header does not end".into())?;
        self.position += bytes.len() as u64;
        self.source.read_exact(bytes).map_err(|cause| malformed(&cause))
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    /// A number of things, each of which takes a byte at least.
    fn count(&mut self, things: &str) -> Result<u64> {
        let count = u64::from_le_bytes(self.bytes()?);
        self.ensure_left(count, || format!("it claims {count} {things}"))?;
        self.values += count;
        if self.values > MAX_VALUES { Err(past_limit(MAX_VALUES, "values")) } else { Ok(count) }
    }

    fn text(&mut self) -> Result<String> {
        let count = u64::from_le_bytes(self.bytes()?);
        self.ensure_left(count, || format!("it claims a text of {count} bytes"))?;
        if !self.keeps {
            self.position += count;
            let skipped = std::io::copy(&mut (&mut *self.source).take(count), &mut std::io::sink());
            return skipped.map(|_| String::new()).map_err(|cause| malformed(&cause));
        }
        let mut bytes = vec![0; count as usize];
        self.fill(&mut bytes).map(|()| String::from_utf8_lossy(&bytes).into())
    }

    fn value(&mut self, kind: u32, depth: usize) -> Result<Metadata> {
        Ok(match kind {
            0 => Metadata::Integer(u8::from_le_bytes(self.bytes()?).into()),
            1 => Metadata::Integer(i8::from_le_bytes(self.bytes()?).into()),
            2 => Metadata::Integer(u16::from_le_bytes(self.bytes()?).into()),
            3 => Metadata::Integer(i16::from_le_bytes(self.bytes()?).into()),
            4 => Metadata::Integer(u32::from_le_bytes(self.bytes()?).into()),
            5 => Metadata::Integer(i32::from_le_bytes(self.bytes()?).into()),
            6 => Metadata::Float(f32::from_le_bytes(self.bytes()?).into()),
            7 => Metadata::Bool(self.bytes()? != [0]),
            8 => Metadata::Text(self.text()?),
            9 if depth == MAX_NESTING => return Err(past_limit(MAX_NESTING as u64, "levels of lists")),
            9 => {
                let (kind, count) = (u32::from_le_bytes(self.bytes()?), self.count("items in a list")?);
                let keeps = self.keeps;
                let items = (0..count).map(|_| self.value(kind, depth + 1));
                Metadata::List(items.filter(|item| keeps || item.is_err()).collect::<Result<_>>()?)
            }
            10 => Metadata::Integer(u64::from_le_bytes(self.bytes()?).into()),
            11 => Metadata::Integer(i64::from_le_bytes(self.bytes()?).into()),
            12 => Metadata::Float(f64::from_le_bytes(self.bytes()?)),
            _ => return Err(malformed(&format!("a setting has the unknown type {kind}"))),
        })
    }

    fn tensor(&mut self) -> Result<Tensor> {
        let (name, rank) = (self.text()?, u32::from_le_bytes(self.bytes()?));
        if rank > MAX_RANK {
            return Err(past_limit(MAX_RANK.into(), "axes in an array"));
        }
        let extent = |_| self.bytes().map(|bytes| usize::try_from(u64::from_le_bytes(bytes)).unwrap_or(usize::MAX));
        let mut shape = (0..rank).map(extent).collect::<Result<Vec<_>>>()?;
        shape.reverse();
        let (encoding, start) = (u32::from_le_bytes(self.bytes()?), u64::from_le_bytes(self.bytes()?));
        Ok(Tensor { name, shape, encoding, start, bytes: 0 })
    }
}

fn past_limit(limit: u64, things: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("the header of a GGUF file may have {limit} {things} at most"))
}
