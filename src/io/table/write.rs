//! Arrays as rows of text.

use std::fmt::Write;

use crate::io::elements::{self, Stored};
use crate::{Array, DType, Error, ErrorKind, Result, Scalar};

/// No header, and a vector as one column. Numbers need no quoting.
pub(in crate::io) async fn encode(array: &Array, separator: char) -> Result<Vec<u8>> {
    let width = match *array.shape() {
        [] | [_] if !array.is_empty() => 1,
        [_, width] if !array.is_empty() => width,
        ref shape => {
            let message = format!("a table needs at most 2 axes and at least one element, but the array has {shape:?}");
            return Err(Error::new(ErrorKind::Shape, message));
        }
    };
    let mut bytes = Vec::new();
    elements::download(array, &mut bytes).await?;

    let mut text = String::new();
    for (count, number) in (1..).zip(Stored::of(array.dtype()).numbers(&bytes)?) {
        // Writing to a string cannot fail.
        let _ = match number {
            Scalar::Float(value) if value.is_nan() => write!(text, "nan"),
            // The shortest digits of a large f32 are those of another integer, which a reader would then keep exactly.
            Scalar::Float(value) if array.dtype() != DType::F64 && !(16_777_216.0..1e19).contains(&value.abs()) => {
                write!(text, "{:?}", value as f32)
            }
            Scalar::Bool(value) => write!(text, "{}", u8::from(value)),
            number => write!(text, "{number}"),
        };
        text.push(if count % width == 0 { '\n' } else { separator });
    }
    Ok(text.into_bytes())
}
