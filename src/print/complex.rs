//! Complex numbers as NumPy writes them: each part as a float.

use super::align_right;
use super::floats::{self, FloatType};

/// Words of one width, in which each part has its own notation and columns.
pub(super) fn in_columns(re: &[f64], im: &[f64], float: FloatType, max_decimals: usize) -> Vec<String> {
    let [re, im] = [re, im].map(|part| floats::in_columns(part, float, max_decimals));
    let im = align_right(im.into_iter().map(signed).collect());
    let word = |(re, im): (String, String)| {
        let (digits, padding) = im.split_at(im.trim_end().len());
        format!("{re}{digits}j{padding}")
    };
    align_right(re).into_iter().zip(im).map(word).collect()
}

/// A rank-0 array prints as Python's `complex` does.
pub(super) fn lone(re: f64, im: f64, float: FloatType, max_decimals: usize) -> String {
    let word = |part| {
        let text = floats::lone(part, float, max_decimals);
        text.strip_suffix(".0").unwrap_or(&text).to_owned()
    };
    if re == 0.0 && re.is_sign_positive() { word(im) + "j" } else { format!("({}{}j)", word(re), signed(word(im))) }
}

fn signed(word: String) -> String {
    if word.starts_with('-') { word } else { format!("+{word}") }
}
