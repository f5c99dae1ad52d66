//! The error for a name that is not known, with the nearest that is.

use crate::{Error, ErrorKind};

/// Longer names are no slips of the finger, and would take long to compare.
const MAX_LENGTH: usize = 64;

/// `what` is the kind of name.
pub(super) fn unknown(what: &str, name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Error {
    let known: Vec<_> = known.into_iter().filter(|other| other.as_ref().len().max(name.len()) <= MAX_LENGTH).collect();
    let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    // Of equally near names, one with the same start is likelier.
    let shared_start = |other: &str| name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let ranked =
        known.iter().map(AsRef::as_ref).map(|other| (distance(other), std::cmp::Reverse(shared_start(other)), other));
    // Past a third of its letters, it is another word.
    let nearest = ranked.min().filter(|&(distance, ..)| distance <= (name.chars().count() + 1) / 3);
    let advice = nearest.map(|(.., other)| format!("; did you mean `{other}`?")).unwrap_or_default();
    Error::new(ErrorKind::Argument, format!("unknown {what} `{name}`{advice}"))
}
