//! The text of one cell to a number.

use std::ops::RangeBounds;

use crate::{Error, ErrorKind, Result, Scalar};

/// How R, Excel, pandas and databases write a missing value. Case does not matter.
const MISSING: [&str; 7] = ["na", "n/a", "#n/a", "<na>", "null", "none", "\\n"];
/// What may group thousands, besides the point or comma that is not the decimal mark.
const GROUPERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS_SIGN: char = '\u{2212}';

/// The decimal mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub(super) fn of(mark: char) -> Result<Self> {
        match mark {
            '.' => Ok(Self::Point),
            ',' => Ok(Self::Comma),
            _ => Err(Error::new(ErrorKind::Argument, format!("the decimal mark must be '.' or ',', not {mark:?}"))),
        }
    }

    /// This mark, then the other one.
    fn characters(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

/// Whether it reads as a number with either decimal mark.
pub(super) fn is_number(text: &str) -> bool {
    parse(text, Mark::Point).or_else(|| parse(text, Mark::Comma)).is_some()
}

/// Whether it is a number in digits, which `inf`, `NA` and `true` are not: those could as well name a column.
pub(super) fn is_numeral(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && is_number(text)
}

/// Whether it is a value that is not written as integers are, such as `2.0`, `1e-05` or `True`.
pub(super) fn is_unlike_an_integer(text: &str) -> bool {
    let value = || parse(text, Mark::Point).or_else(|| parse(text, Mark::Comma));
    text.contains(|c: char| c == '.' || c == ',' || c.is_alphabetic()) && value().is_some_and(|n| !n.to_f64().is_nan())
}

/// Why a cell did not parse.
pub(super) fn flaw(text: &str) -> &'static str {
    if is_number(text) {
        "has another decimal mark than the rest of the table"
    } else if text.split_whitespace().all(is_number) {
        "is not one number; every row needs as many cells, and the same separator"
    } else {
        "is not a number"
    }
}

pub(super) fn is_digits(text: &str, count: impl RangeBounds<usize>) -> bool {
    count.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whole numbers without an exponent are integers, so that none of their digits is lost.
pub(super) fn parse(text: &str, mark: Mark) -> Option<Scalar> {
    let is = |word: &&str| text.eq_ignore_ascii_case(word);
    if let Some(number) = (mark == Mark::Point || !text.contains('.')).then(|| plain(text)).flatten() {
        Some(number)
    } else if MISSING.iter().any(is) {
        Some(Scalar::Float(f64::NAN))
    } else if let Some(truth) = ["false", "true"].iter().position(is) {
        Some(Scalar::Int(truth as i64))
    } else {
        plain(&respelled(text, mark)?)
    }
}

/// A number as Rust writes it.
fn plain(text: &str) -> Option<Scalar> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    match whole.parse::<i64>().map(i128::from).or_else(|_| whole.parse::<u64>().map(i128::from)) {
        Ok(0) if text.starts_with('-') => text.parse().ok().map(Scalar::Float),
        Ok(integer) if fraction.bytes().all(|digit| digit == b'0') => Some(Scalar::whole(integer)),
        _ => text.parse().ok().map(Scalar::Float),
    }
}

/// With a hyphen for the minus sign, a point for the mark, and no grouping.
fn respelled(text: &str, mark: Mark) -> Option<String> {
    let (mark, other) = mark.characters();
    let text = text.replace(MINUS_SIGN, "-");
    let unsigned = text.trim_start_matches(['+', '-']);
    let sign = &text[..text.len() - unsigned.len()];
    let (whole, fraction) = unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));

    let whole = match whole.chars().find(|&c| c == other || GROUPERS.contains(&c)) {
        None => whole.into(),
        Some(grouper) => {
            let (first, rest) = whole.split_once(grouper)?;
            let in_threes = is_digits(first, 1..=3) && rest.split(grouper).all(|group| is_digits(group, 3..=3));
            (in_threes && !first.starts_with('0')).then(|| whole.replace(grouper, ""))?
        }
    };
    match fraction {
        None => Some(format!("{sign}{whole}")),
        // `1,` is more likely a cell that was split at the wrong place.
        Some("") => None,
        Some(fraction) => Some(format!("{sign}{whole}.{fraction}")),
    }
}
