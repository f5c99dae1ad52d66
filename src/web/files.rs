//! The steps of reading a file that is still arriving. JavaScript fetches the bytes that each one needs.

use wasm_bindgen::prelude::*;

use super::array::ArrayHandle;
use super::device::DeviceHandle;
use super::values::{Outcome, handles, list, number, object};
use crate::Scalar;
use crate::io::Metadata;
use crate::io::streamed::{self, Piece};

/// An array in a file.
#[wasm_bindgen]
pub struct PieceHandle(Piece);

#[wasm_bindgen]
impl PieceHandle {
    /// One of row-major, little-endian elements.
    pub fn plain(shape: &[usize], dtype: &str) -> Outcome<Self> {
        Ok(Self(Piece::plain(shape, dtype.parse()?)))
    }

    /// That of the `.npy` file that starts so.
    pub fn npy(start: &[u8]) -> Outcome<Self> {
        Ok(Self(streamed::npy(start)?))
    }

    /// Where it starts in its file, and its size there.
    pub fn start(&self) -> f64 {
        self.0.start as f64
    }

    pub fn bytes(&self) -> f64 {
        self.0.bytes() as f64
    }

    /// Its stored type, unless it is quantized. It fails for a type that cannot be read.
    pub fn dtype(&self) -> Outcome<Option<String>> {
        Ok(self.0.dtype()?.map(|dtype| dtype.name().into()))
    }

    /// Refuses an array that the device could never hold.
    #[wasm_bindgen(js_name = ensureRoom)]
    pub fn ensure_room(&self, device: &DeviceHandle, dtype: Option<String>) -> Outcome<()> {
        Ok(self.0.ensure_room(&device.0, dtype.map(|name| name.parse()).transpose()?)?)
    }

    pub fn load(&self, device: &DeviceHandle, bytes: &[u8], dtype: Option<String>) -> Outcome<ArrayHandle> {
        ArrayHandle::new(self.0.load(&device.0, bytes, dtype.map(|name| name.parse()).transpose()?)?)
    }

    /// The `bits`, and as `arrays` the codes, the scales and any offsets.
    #[wasm_bindgen(js_name = loadQuantized)]
    pub fn load_quantized(&self, device: &DeviceHandle, bytes: &[u8]) -> Outcome {
        let weights = self.0.load_quantized(&device.0, bytes)?;
        let (codes, scales, offsets) = weights.parts();
        let mut parts = vec![codes.clone(), scales.clone()];
        parts.extend(offsets.cloned());
        Ok(object(&[("bits", (weights.bits() as f64).into()), ("arrays", handles(parts)?)]))
    }
}

/// The `metadata` and the `pieces` of the GGUF file that starts so, each as pairs with their names. It gives nothing if
/// the header goes on, unless this is the whole file.
#[wasm_bindgen(js_name = ggufHeader)]
pub fn gguf_header(start: &[u8], is_whole: bool) -> Outcome {
    let Some((metadata, pieces)) = streamed::gguf(start, is_whole)? else { return Ok(JsValue::UNDEFINED) };
    let pair = |name: &str, value| list([name.into(), value]);
    let metadata = list(metadata.iter().map(|(key, value)| pair(key, setting(value))));
    let pieces = list(pieces.into_iter().map(|(name, piece)| pair(&name, PieceHandle(piece).into())));
    Ok(object(&[("metadata", metadata), ("pieces", pieces)]))
}

fn setting(value: &Metadata) -> JsValue {
    match value {
        Metadata::Bool(truth) => (*truth).into(),
        Metadata::Integer(whole) => number(Scalar::whole(*whole)),
        Metadata::Float(float) => (*float).into(),
        Metadata::Text(text) => text.into(),
        Metadata::List(items) => list(items.iter().map(setting)),
    }
}
