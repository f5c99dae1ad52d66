//! A hash map for look-ups that every call makes.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

pub(crate) type QuickMap<K, V> = HashMap<K, V, BuildHasherDefault<WordHasher>>;

/// Far quicker than the default hasher, whose defence against chosen keys small tables do not need.
#[derive(Default)]
pub(crate) struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        let words = words.iter().map(|&word| u64::from_ne_bytes(word)).chain(rest.iter().map(|&byte| byte.into()));
        self.0 = words.fold(self.0, |hash, word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
