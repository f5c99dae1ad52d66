//! Cuts a length into the radices of its stages or of its passes.

use smallvec::{SmallVec, smallvec};

/// The primes that have butterflies.
const PRIMES: [usize; 11] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31];
/// The largest butterfly that is taken by choice, and so the elements that a thread usually holds.
pub(super) const USUAL_RADIX: usize = 16;
/// Past this length a thread holds twice those in any case.
const LONG: usize = 4096;

pub(super) type Factors = SmallVec<[usize; 4]>;

/// Whether all its prime factors have butterflies.
pub(super) fn is_smooth(length: usize) -> bool {
    let without = |mut rest: usize, prime| {
        while rest > 1 && rest.is_multiple_of(prime) {
            rest /= prime;
        }
        rest
    };
    PRIMES.into_iter().fold(length, without) == 1
}

/// The next smooth length of a few that lie at most a third apart, so that similar lengths share their kernels.
pub(super) fn padded(least: usize) -> usize {
    let power = least.next_power_of_two();
    [power / 8 * 5, power / 8 * 6].into_iter().find(|&length| length >= least).unwrap_or(power)
}

/// The butterflies of a smooth length.
pub(super) fn radices(length: usize) -> Factors {
    let limit = if length > LONG { 2 * USUAL_RADIX } else { USUAL_RADIX };
    let Some(prime) = PRIMES.into_iter().find(|&prime| prime > limit && length > prime && length.is_multiple_of(prime))
    else {
        return balanced(length, if PRIMES.contains(&length) { length } else { limit });
    };
    [prime].into_iter().chain(radices(length / prime)).collect()
}

/// The fewest factors of a length that are within a limit, which its prime factors must be. They are as even as can be, and descend.
pub(super) fn balanced(length: usize, limit: usize) -> Factors {
    (1..usize::BITS).find_map(|count| split(length, limit, count)).unwrap_or_default()
}

fn split(length: usize, limit: usize, count: u32) -> Option<Factors> {
    if count == 1 {
        return (length <= limit).then(|| smallvec![length]);
    }
    let least = (length as f64).powf(f64::from(count).recip()) as usize;
    (least.max(2)..=limit).filter(|&largest| length.is_multiple_of(largest)).find_map(|largest| {
        let mut factors = split(length / largest, largest, count - 1)?;
        factors.insert(0, largest);
        Some(factors)
    })
}

/// The two radices that a butterfly is made of, unless its own is prime.
pub(super) fn halves(radix: usize) -> Option<[usize; 2]> {
    let first = [4, 2, 3].into_iter().find(|&first| radix > first && radix.is_multiple_of(first))?;
    Some([first, radix / first])
}
