//! Arrays as text, the way NumPy 2's `print` shows them with its default options.

use gridstride::{Array, DType, Index, Result};

use crate::host::{self, FloatType};

/// Larger arrays show only `EDGE` entries at both ends of each axis.
const MAX_ELEMENTS: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const MAX_DECIMALS: usize = 8;

/// Downloads only the elements that it shows.
pub async fn like_numpy(array: &Array) -> Result<String> {
    let cut: Vec<bool> = array.shape().iter().map(|&extent| array.len() > MAX_ELEMENTS && extent > 2 * EDGE).collect();
    let shown = (0..cut.len()).filter(|&axis| cut[axis]).fold(array.clone(), |array, axis| both_ends(&array, axis));
    let numbers = host::read(&shown).await?;
    if numbers.is_empty() {
        return Ok("[]".into());
    }

    let words: Vec<String> = if let Some(float) = host::float_type(array.dtype()) {
        let values: Vec<f64> = numbers.iter().map(|number| number.to_f64()).collect();
        if array.ndim() == 0 { vec![lone_float(values[0], float)] } else { floats(&values, float) }
    } else if array.dtype() == DType::Bool {
        numbers.iter().map(|number| if number.to_f64() == 0.0 { "False" } else { " True" }.into()).collect()
    } else {
        align_right(numbers.iter().map(ToString::to_string).collect())
    };
    Ok(if array.ndim() == 0 { words[0].trim_start().into() } else { nest(&words, shown.shape(), &cut, 0) })
}

fn both_ends(array: &Array, axis: usize) -> Array {
    let part = |start, stop| {
        let mut indices = vec![Index::Range { start: None, stop: None, step: 1 }; array.ndim()];
        indices[axis] = Index::Range { start, stop, step: 1 };
        array.slice(indices.as_slice())
    };
    gridstride::concat([part(None, Some(EDGE as isize)), part(Some(-(EDGE as isize)), None)], axis as isize)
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

/// Words of one width, in one notation, with their decimal points in one column.
fn floats(values: &[f64], float: FloatType) -> Vec<String> {
    let sizes = || values.iter().filter(|value| value.is_normal()).map(|value| value.abs());
    let (smallest, largest) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let scientific = largest >= 10f64.powi(float.digits.min(8))
        || smallest < (float.round)(1e-4)
        || (float.round)(largest / smallest) > 1000.0;

    let speller = Speller { float, scientific };
    let spell = |value, decimals| speller.spell(value, decimals);
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let needed = |value| speller.decimals_needed(value, MAX_DECIMALS);
    let decimals = finite().map(needed).max().unwrap_or(0);
    let exponent_digits = finite().map(|value| exponent_width(&spell(value, decimals))).max().unwrap_or(0);
    let word = |&value: &f64| match value {
        _ if !value.is_finite() => value.to_string().to_lowercase(),
        _ if scientific => widen_exponent(&with_point(spell(value, decimals)), exponent_digits),
        _ => with_point(spell(value, needed(value))) + &" ".repeat(decimals - needed(value)),
    };
    align_right(values.iter().map(word).collect())
}

/// A rank-0 array prints as a scalar does: with every digit that it needs, and no padding.
fn lone_float(value: f64, float: FloatType) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let scientific = value != 0.0 && !(1e-4..10f64.powi(float.digits)).contains(&value.abs());
    let speller = Speller { float, scientific };
    let decimals = speller.decimals_needed(value, usize::MAX);
    if scientific { widen_exponent(&speller.spell(value, decimals), 0) } else { speller.spell(value, decimals.max(1)) }
}

/// Writes floats of one type in one notation.
struct Speller {
    float: FloatType,
    scientific: bool,
}

impl Speller {
    fn spell(&self, value: f64, decimals: usize) -> String {
        let rounded =
            |value: f64| if self.scientific { format!("{value:.decimals$e}") } else { format!("{value:.decimals$}") };
        // The gap below a power of two is half the gap above, so the nearest decimal may miss where the next one hits.
        let candidates = [rounded(value), rounded((self.float.shortest)(value))];
        candidates.iter().find(|text| self.identifies(text, value)).unwrap_or(&candidates[0]).clone()
    }

    fn identifies(&self, text: &str, value: f64) -> bool {
        text.parse().map(self.float.round) == Ok(value)
    }

    /// The fewest decimals that identify `value` within its type, or that say all that `limit` decimals would.
    fn decimals_needed(&self, value: f64, limit: usize) -> usize {
        let read_back = |decimals| self.spell(value, decimals).parse::<f64>();
        let exact = (0..limit).find(|&decimals| self.identifies(&self.spell(value, decimals), value));
        exact.or_else(|| (0..limit).find(|&decimals| read_back(decimals) == read_back(limit))).unwrap_or(limit)
    }
}

fn with_point(mut text: String) -> String {
    if !text.contains('.') {
        text.insert(text.find('e').unwrap_or(text.len()), '.');
    }
    text
}

fn exponent_width(text: &str) -> usize {
    text.split_once('e').map_or(0, |(_, exponent)| exponent.trim_start_matches('-').len())
}

/// Gives the exponent a sign, and at least two digits.
fn widen_exponent(text: &str, digits: usize) -> String {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (sign, size) = exponent.strip_prefix('-').map_or(('+', exponent), |size| ('-', size));
    format!("{mantissa}e{sign}{size:0>width$}", width = digits.max(2))
}
