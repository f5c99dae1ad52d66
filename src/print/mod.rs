//! Arrays as text, the way NumPy 2's `print` shows them with its default options.

mod complex;
mod floats;

use std::cmp::Reverse;

use half::{bf16, f16};
use num_complex::Complex;

use self::floats::FloatType;
use crate::{Array, DType, Element, Index, Read, Storable};

/// Larger arrays show only `EDGE` entries at both ends of each axis.
const MAX_ELEMENTS: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const MAX_DECIMALS: usize = 8;

/// Runs the array's work and shows it as NumPy's `print` does. A precision, as in `{:.3}`, limits the decimals.
///
/// Of more than 1000 elements, only three at both ends of each axis are fetched and shown. A failed array shows its
/// error. A browser cannot wait, and has only [`Array::to_string_async`].
///
/// ```
/// use gridstride::{Array, DType, Device};
///
/// let x = Array::arange(&Device::best()?, 0, 4, 1, DType::F32).reshape([2, 2]).sqrt();
/// assert_eq!(format!("{x:.3}"), "[[0.    1.   ]\n [1.414 1.732]]");
/// # Ok::<(), gridstride::Error>(())
/// ```
#[cfg(not(target_arch = "wasm32"))]
impl std::fmt::Display for Array {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Returning an error would make `println!` panic.
        match crate::sync::block_on(text(self, f.precision())) {
            Ok(text) => f.write_str(&text),
            Err(error) => write!(f, "<error: {error}>"),
        }
    }
}

impl Array {
    /// Starts to fetch the text that `Display` gives, which is that of NumPy's `print`. Only the elements that it shows
    /// are downloaded.
    pub fn to_string_async(&self) -> Read<String> {
        text(self, None)
    }
}

fn text(array: &Array, precision: Option<usize>) -> Read<String> {
    let cut: Vec<bool> = array.shape().iter().map(|&extent| array.len() > MAX_ELEMENTS && extent > 2 * EDGE).collect();
    // Longest first, which keeps the arrays in between small.
    let mut axes: Vec<usize> = (0..cut.len()).filter(|&axis| cut[axis]).collect();
    axes.sort_by_key(|&axis| Reverse(array.shape()[axis]));
    let shown = axes.into_iter().fold(array.clone(), |array, axis| both_ends(&array, axis));
    let (words, shape) = (words(&shown, precision), shown.shape().to_vec());
    Read::new(async move {
        Ok(match words.await?.as_slice() {
            [] => "[]".into(),
            [word] if shape.is_empty() => word.trim_start().into(),
            words => nest(words, &shape, &cut, 0),
        })
    })
}

/// A word for each element, all of one width.
fn words(array: &Array, precision: Option<usize>) -> Read<Vec<String>> {
    match array.dtype() {
        DType::Bool => spelled(array, |values| {
            values.into_iter().map(|value: bool| if value { " True" } else { "False" }.into()).collect()
        }),
        DType::U8 => spelled(array, integers::<u8>),
        DType::I8 => spelled(array, integers::<i8>),
        DType::I16 => spelled(array, integers::<i16>),
        DType::U16 => spelled(array, integers::<u16>),
        DType::I32 => spelled(array, integers::<i32>),
        DType::U32 => spelled(array, integers::<u32>),
        DType::I64 => spelled(array, integers::<i64>),
        DType::U64 => spelled(array, integers::<u64>),
        DType::F16 => reals::<f16>(array, floats::F16, precision),
        DType::BF16 => reals::<bf16>(array, floats::BF16, precision),
        DType::F32 => reals::<f32>(array, floats::F32, precision),
        DType::F64 => reals::<f64>(array, floats::F64, precision),
        DType::C64 => pairs::<f32>(array, floats::F32, precision),
        DType::C128 => pairs::<f64>(array, floats::F64, precision),
    }
}

fn spelled<T: Storable>(
    array: &Array,
    spell: impl FnOnce(Vec<T>) -> Vec<String> + Send + 'static,
) -> Read<Vec<String>> {
    let values = array.to_vec_async();
    Read::new(async move { values.await.map(spell) })
}

fn integers<T: ToString>(values: Vec<T>) -> Vec<String> {
    align_right(values.iter().map(T::to_string).collect())
}

fn reals<T: Element + Into<f64>>(array: &Array, float: FloatType, precision: Option<usize>) -> Read<Vec<String>> {
    let is_lone = array.ndim() == 0;
    spelled(array, move |values: Vec<T>| {
        let values: Vec<f64> = values.into_iter().map(Into::into).collect();
        match values[..] {
            [value] if is_lone => vec![floats::lone(value, float, precision.unwrap_or(usize::MAX))],
            _ => align_right(floats::in_columns(&values, float, precision.unwrap_or(MAX_DECIMALS))),
        }
    })
}

fn pairs<T: Into<f64> + Copy>(array: &Array, float: FloatType, precision: Option<usize>) -> Read<Vec<String>>
where
    Complex<T>: Storable,
{
    let is_lone = array.ndim() == 0;
    spelled(array, move |values: Vec<Complex<T>>| {
        let (re, im): (Vec<f64>, Vec<f64>) = values.iter().map(|z| (z.re.into(), z.im.into())).unzip();
        match is_lone {
            true => vec![complex::lone(re[0], im[0], float, precision.unwrap_or(usize::MAX))],
            false => complex::in_columns(&re, &im, float, precision.unwrap_or(MAX_DECIMALS)),
        }
    })
}

fn both_ends(array: &Array, axis: usize) -> Array {
    let part = |start, stop| {
        let mut indices = vec![Index::Range { start: None, stop: None, step: 1 }; array.ndim()];
        indices[axis] = Index::Range { start, stop, step: 1 };
        array.slice(indices.as_slice())
    };
    crate::concat([part(None, Some(EDGE as isize)), part(Some(-(EDGE as isize)), None)], axis as isize)
}

/// Brackets `words` from `axis` inwards. An axis that is `cut` gets dots in its middle.
fn nest(words: &[String], shape: &[usize], cut: &[bool], axis: usize) -> String {
    let inner_axes = shape.len() - axis - 1;
    let mut items: Vec<String> = match inner_axes {
        0 => words.to_vec(),
        _ => words.chunks(words.len() / shape[axis]).map(|words| nest(words, shape, cut, axis + 1)).collect(),
    };
    if cut[axis] {
        items.insert(EDGE, "...".into());
    }
    let mut separator = "\n".repeat(inner_axes.max(1));
    separator.push_str(&" ".repeat(axis + 1));
    if inner_axes == 0 {
        // Every axis takes a column for its opening bracket and another for its closing one.
        items = wrap(items, LINE_WIDTH.saturating_sub(2 * shape.len()));
    }
    format!("[{}]", items.join(&separator))
}

fn wrap(words: Vec<String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= width => *line += &format!(" {word}"),
            full => {
                if let Some(line) = full {
                    line.truncate(line.trim_end().len());
                }
                lines.push(word);
            }
        }
    }
    lines
}

fn align_right(words: Vec<String>) -> Vec<String> {
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}
