//! Arrays as rows of text.

use std::fmt::Write;

use crate::io::elements::{self, Stored};
use crate::{Array, DType, Error, ErrorKind, Result, Scalar};

/// A vector is one column. Numbers need no quoting.
pub(in crate::io) async fn encode(array: &Array, separator: u8, names: &[String]) -> Result<Vec<u8>> {
    let width = match *array.shape() {
        [] | [_] if !array.is_empty() => 1,
        [_, width] if !array.is_empty() => width,
        ref shape => {
            let message = format!("a table needs at most 2 axes and at least one element, but the array has {shape:?}");
            return Err(Error::new(ErrorKind::Shape, message));
        }
    };
    let (mut text, mut bytes) = (header(names, width, separator)?, Vec::new());
    // With one space, `1 250` could be a single number.
    let between = char::from(separator).to_string().replace(' ', "  ");
    elements::download(array, &mut bytes).await?;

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
        text.push_str(if count % width == 0 { "\n" } else { &between });
    }
    Ok(text.into_bytes())
}

/// Above spaced numbers it is a comment, which `numpy.loadtxt` skips.
fn header(names: &[String], width: usize, separator: u8) -> Result<String> {
    let (count, refusal) = (names.len(), |cause: String| Error::new(ErrorKind::Argument, cause));
    if count == 0 {
        return Ok(String::new());
    } else if count != width {
        return Err(refusal(format!("the header needs a name for each column: {width}, not {count}")));
    }
    let names = names.iter().map(|name| {
        if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.clone() }
    });
    if separator == b' ' {
        let names: Vec<_> = names.collect();
        return match names.iter().find(|name| name.is_empty() || name.contains(char::is_whitespace)) {
            Some(name) => {
                Err(refusal(format!("the name {name:?} is empty or has a space, which would shift the columns")))
            }
            None => Ok(format!("# {}\n", names.join(" "))),
        };
    }
    // Spreadsheets of other countries split at semicolons and tabs too.
    let quoted = |name: String| {
        if name.is_empty() || name.contains([',', ';', '\t', '|', '"', '#', '\n', '\r']) {
            format!("\"{}\"", name.replace('"', "\"\""))
        } else {
            name
        }
    };
    Ok(names.map(quoted).collect::<Vec<_>>().join(&char::from(separator).to_string()) + "\n")
}
