//! Floats as NumPy writes them: with the fewest digits that tell each from its neighbours in its type.

use crate::halves::{odd_f32, round_bf16, round_f16};

/// What printing needs to know about a float type.
#[derive(Clone, Copy)]
pub(super) struct FloatType {
    /// Rounds to the nearest value of the type.
    round: fn(f64) -> f64,
    /// From here on, numbers get an exponent.
    positional_below: f64,
}

pub(super) const F16: FloatType = FloatType { round: |value| round_f16(odd_f32(value)).into(), positional_below: 1e3 };
pub(super) const BF16: FloatType =
    FloatType { round: |value| round_bf16(odd_f32(value)).into(), positional_below: 1e3 };
pub(super) const F32: FloatType = FloatType { round: |value| (value as f32).into(), positional_below: 1e6 };
pub(super) const F64: FloatType = FloatType { round: |value| value, positional_below: 1e16 };

/// Words in one notation, whose decimal points are in one column once they are aligned to the right.
pub(super) fn in_columns(values: &[f64], float: FloatType, max_decimals: usize) -> Vec<String> {
    let sizes = || values.iter().filter(|value| value.is_finite() && **value != 0.0).map(|value| value.abs());
    let (smallest, largest) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let scientific = largest >= float.positional_below.min(1e8)
        || smallest < (float.round)(1e-4)
        || (float.round)(largest / smallest) > 1000.0;

    let speller = Speller { float, scientific };
    let spell = |value, decimals| speller.spell(value, decimals);
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let needed = |value| speller.decimals_needed(value, max_decimals);
    let decimals = finite().map(needed).max().unwrap_or(0);
    let exponent_digits = finite().map(|value| exponent_width(&spell(value, decimals))).max().unwrap_or(0);
    let word = |&value: &f64| match value {
        _ if !value.is_finite() => value.to_string().to_lowercase(),
        _ if scientific => widen_exponent(&with_point(spell(value, decimals)), exponent_digits),
        _ => with_point(spell(value, needed(value))) + &" ".repeat(decimals - needed(value)),
    };
    values.iter().map(word).collect()
}

/// A rank-0 array prints as a scalar does: with every digit that it needs, and no padding.
pub(super) fn lone(value: f64, float: FloatType, max_decimals: usize) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let scientific = value != 0.0 && !(1e-4..float.positional_below).contains(&value.abs());
    let speller = Speller { float, scientific };
    let decimals = speller.decimals_needed(value, max_decimals);
    if scientific { widen_exponent(&speller.spell(value, decimals), 0) } else { speller.spell(value, decimals.max(1)) }
}

/// Writes floats of one type in one notation.
struct Speller {
    float: FloatType,
    scientific: bool,
}

impl Speller {
    fn spell(&self, value: f64, decimals: usize) -> String {
        let nearest = if self.scientific { format!("{value:.decimals$e}") } else { format!("{value:.decimals$}") };
        // The gap below a power of two is half the gap above, so the nearest decimal may miss where the next one hits.
        let next = (!self.identifies(&nearest, value)).then(|| with_last_digit_raised(&nearest)).flatten();
        next.filter(|next| self.identifies(next, value)).unwrap_or(nearest)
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

/// `None` after a 9, where the carry gives a number that needs fewer digits.
fn with_last_digit_raised(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    let (start, last) = mantissa.split_at_checked(mantissa.len().checked_sub(1)?)?;
    let raised = last.parse::<u8>().ok().filter(|&digit| digit < 9)? + 1;
    Some(format!("{start}{raised}{exponent}"))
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
