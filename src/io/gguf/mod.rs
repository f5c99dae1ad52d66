//! GGUF, versions 2 and 3: settings by key, a list of arrays, and the aligned elements of each.

mod blocks;
mod header;

use std::collections::HashMap;
use std::fmt::Display;
use std::io::SeekFrom;

pub use header::Metadata;

pub(super) use self::header::{Header, Tensor};
use super::archive::{Entries, Source, read_at};
use super::elements::{self, Stored, Wanted};
use crate::{Array, DType, Device, Error, ErrorKind, Quantized, Result};

/// The format's name for each type, by number. Those with none are no longer in use.
const TYPE_NAMES: &str = "\
    F32 F16 Q4_0 Q4_1 - - Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K IQ2_XXS IQ2_XS IQ3_XXS IQ1_S IQ4_NL IQ3_S \
    IQ2_S IQ4_XS I8 I16 I32 I64 F64 IQ1_M BF16 - - - TQ1_0 TQ2_0 - - - MXFP4 NVFP4 Q1_0";

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Plain(Stored),
    Blocks(&'static blocks::Format),
}

impl Encoding {
    pub fn of(number: u32) -> Result<Self> {
        Ok(match TYPE_NAMES.split(' ').nth(number as usize).filter(|&name| name != "-") {
            Some("F32") => Self::Plain(Stored::of(DType::F32)),
            Some("F16") => Self::Plain(Stored::of(DType::F16)),
            Some("BF16") => Self::Plain(Stored::of(DType::BF16)),
            Some("Q4_0") => Self::Blocks(&blocks::Q4_0),
            Some("Q8_0") => Self::Blocks(&blocks::Q8_0),
            Some("Q4_K") => Self::Blocks(&blocks::Q4_K),
            Some("Q6_K") => Self::Blocks(&blocks::Q6_K),
            name => {
                let name = name.map_or_else(|| format!("with the number {number}"), Into::into);
                let message =
                    format!("the type {name} is not supported, only F32, F16, BF16, Q4_0, Q8_0, Q4_K and Q6_K");
                return Err(Error::new(ErrorKind::Type, message));
            }
        })
    }

    /// The bytes of an array, unless its rows are not whole blocks, or the number is too large.
    pub fn bytes(self, shape: &[usize]) -> Option<usize> {
        let (weights, bytes) = match self {
            Self::Plain(stored) => (1, stored.size),
            Self::Blocks(format) => (format.weights, format.bytes),
        };
        let len = shape.iter().try_fold(1_usize, |len, &extent| len.checked_mul(extent))?;
        shape.last().unwrap_or(&1).is_multiple_of(weights).then(|| (len / weights).checked_mul(bytes))?
    }

    /// Refuses an array that the device could never hold, even quantized.
    pub fn ensure_room(self, device: &Device, shape: &[usize], wanted: Wanted) -> Result<()> {
        match self {
            Self::Plain(stored) => elements::ensure_room(device, shape, stored, wanted),
            Self::Blocks(format) => elements::ensure_room(
                device,
                &in_units(shape, 32 / format.bits),
                Stored::of(DType::U32),
                Wanted::Stored,
            ),
        }
    }

    pub fn load(self, device: &Device, shape: &[usize], bytes: &[u8], wanted: Wanted) -> Result<Array> {
        if let Self::Plain(stored) = self {
            return elements::upload(device, shape, stored, bytes, wanted);
        }
        let dtype = if let Wanted::Type(dtype) = wanted { dtype } else { DType::F32 };
        if !dtype.is_float() {
            return Err(Error::new(ErrorKind::Type, format!("quantized weights load as floats, not as {dtype}")));
        }
        let array = self.load_quantized(device, shape, bytes)?.dequantize().astype(dtype);
        array.eval().map(|()| array)
    }

    pub fn load_quantized(self, device: &Device, shape: &[usize], bytes: &[u8]) -> Result<Quantized> {
        let Self::Blocks(format) = self else { return Err(not_quantized()) };
        let parts = format.unpack(bytes)?;
        let of_groups = |bytes: &[u8]| Array::from_bytes(device, in_units(shape, format.group), format.dtype, bytes);
        let offsets = format.has_offsets.then(|| of_groups(&parts.offsets));
        let codes = Array::from_bytes(device, in_units(shape, 32 / format.bits), DType::U32, &parts.codes);
        Quantized::from_parts(codes, of_groups(&parts.scales), offsets, format.bits)
    }
}

/// The shape with one element for every so many of each row.
fn in_units(shape: &[usize], unit: usize) -> Vec<usize> {
    let mut shape = shape.to_vec();
    shape.last_mut().into_iter().for_each(|width| *width /= unit);
    shape
}

pub(super) struct Gguf<'a> {
    source: Box<dyn Source + 'a>,
    header: Header,
    /// Those of the arrays in its list, by name.
    places: HashMap<String, usize>,
}

impl<'a> Gguf<'a> {
    pub(super) fn new(mut source: Box<dyn Source + 'a>) -> Result<Self> {
        let length = source.seek(SeekFrom::End(0)).map_err(|cause| malformed(&cause))?;
        let header = Header::read(&mut source, length)?;
        let places = header.tensors.iter().enumerate().map(|(place, tensor)| (tensor.name.clone(), place)).collect();
        Ok(Self { source, header, places })
    }

    fn find(&self, name: &str) -> Option<Tensor> {
        self.header.tensors.get(*self.places.get(name)?).cloned()
    }

    fn read(&mut self, device: &Device, tensor: &Tensor, wanted: Wanted) -> Result<Array> {
        let encoding = Encoding::of(tensor.encoding)?;
        encoding.ensure_room(device, &tensor.shape, wanted)?;
        encoding.load(device, &tensor.shape, &read_at(&mut self.source, tensor.start, tensor.bytes, malformed)?, wanted)
    }

    fn read_quantized(&mut self, device: &Device, tensor: &Tensor) -> Result<Quantized> {
        let encoding @ Encoding::Blocks(_) = Encoding::of(tensor.encoding)? else { return Err(not_quantized()) };
        encoding.ensure_room(device, &tensor.shape, Wanted::Stored)?;
        let bytes = read_at(&mut self.source, tensor.start, tensor.bytes, malformed)?;
        encoding.load_quantized(device, &tensor.shape, &bytes)
    }
}

impl Entries for Gguf<'_> {
    fn names(&self) -> Vec<String> {
        self.header.tensors.iter().map(|tensor| tensor.name.clone()).collect()
    }

    fn load(&mut self, device: &Device, name: &str, wanted: Wanted) -> Option<Result<Array>> {
        self.find(name).map(|tensor| self.read(device, &tensor, wanted))
    }

    fn is_quantized(&self, name: &str) -> bool {
        self.find(name).is_some_and(|tensor| matches!(Encoding::of(tensor.encoding), Ok(Encoding::Blocks(_))))
    }

    fn load_quantized(&mut self, device: &Device, name: &str) -> Option<Result<Quantized>> {
        self.find(name).map(|tensor| self.read_quantized(device, &tensor))
    }

    fn metadata(&self) -> Option<&HashMap<String, Metadata>> {
        Some(&self.header.metadata)
    }
}

pub(super) fn not_quantized() -> Error {
    Error::new(ErrorKind::Type, "it is not quantized: load it as a plain array")
}

fn malformed(cause: &dyn Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid GGUF file: {cause}"))
}
