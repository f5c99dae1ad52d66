//! Collections of arrays, which derivatives and optimizers take apart and put together.

use std::collections::BTreeMap;

use crate::engine::Array;
use crate::error::Result;

/// An array, or any collection of them: a tuple, a vector, a map, or a struct of your own.
///
/// ```
/// use gridstride::{Array, Arrays};
///
/// struct Layer {
///     weights: Array,
///     bias: Array,
///     stride: usize,
/// }
///
/// impl Arrays for Layer {
///     fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
///         Self { weights: f(&self.weights), bias: f(&self.bias), stride: self.stride }
///     }
/// }
/// ```
pub trait Arrays: Sized {
    /// A copy with `f` applied to each array, in an order that is always the same. An array that it copies without `f`
    /// is a constant to derivatives and optimizers.
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self;

    /// Its arrays, in that order.
    fn to_arrays(&self) -> Vec<Array> {
        let mut arrays = Vec::new();
        self.map_arrays(&mut |array| {
            arrays.push(array.clone());
            array.clone()
        });
        arrays
    }

    /// A copy with these arrays in place of its first ones.
    fn with_arrays(&self, arrays: impl IntoIterator<Item = Array>) -> Self {
        let mut arrays = arrays.into_iter();
        self.map_arrays(&mut |own| arrays.next().unwrap_or_else(|| own.clone()))
    }

    /// Whether each array of `other` is in the same place as its counterpart here: under the same key of a map, for
    /// one. Optimizers and [`jvp`](crate::jvp) refuse collections that do not pair, and a
    /// [compiled](crate::compile) function is traced again for them. It holds by default, so a struct with maps, options,
    /// vectors or settings should ask those.
    fn pairs_with(&self, _other: &Self) -> bool {
        true
    }
}

/// The collection with arrays that hold no memory, for [`Arrays::with_arrays`] to fill again.
pub(in crate::engine) fn skeleton<X: Arrays>(x: &X) -> X {
    x.map_arrays(&mut |array| Array::scalar(array.device(), false))
}

impl Arrays for Array {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        f(self)
    }
}

impl<T: Arrays> Arrays for Option<T> {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        self.as_ref().map(|item| item.map_arrays(f))
    }

    fn pairs_with(&self, other: &Self) -> bool {
        items_pair(self.as_slice(), other.as_slice())
    }
}

impl<T: Arrays> Arrays for Vec<T> {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        self.iter().map(|item| item.map_arrays(f)).collect()
    }

    fn pairs_with(&self, other: &Self) -> bool {
        items_pair(self, other)
    }
}

impl<T: Arrays, const N: usize> Arrays for [T; N] {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        self.each_ref().map(|item| item.map_arrays(f))
    }

    fn pairs_with(&self, other: &Self) -> bool {
        items_pair(self, other)
    }
}

fn items_pair<T: Arrays>(own: &[T], other: &[T]) -> bool {
    own.len() == other.len() && own.iter().zip(other).all(|(own, other)| own.pairs_with(other))
}

/// A `HashMap` is no such collection, since two with the same keys can differ in order.
impl<K: Clone + Ord, T: Arrays> Arrays for BTreeMap<K, T> {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        self.iter().map(|(key, item)| (key.clone(), item.map_arrays(f))).collect()
    }

    fn pairs_with(&self, other: &Self) -> bool {
        self.keys().eq(other.keys()) && self.values().zip(other.values()).all(|(own, other)| own.pairs_with(other))
    }
}

macro_rules! tuples {
    ($(($($item:ident $place:tt),*))*) => {$(
        impl<$($item: Arrays),*> Arrays for ($($item,)*) {
            fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
                ($(self.$place.map_arrays(f),)*)
            }

            fn pairs_with(&self, other: &Self) -> bool {
                $(self.$place.pairs_with(&other.$place))&&*
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// What a function to be differentiated returns: [`Arrays`], or a [`Result`] of them, so that it can use `?`. Sealed.
pub trait Outcome: sealed::Sealed {
    /// What it holds on success.
    type Arrays: Arrays;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Arrays>;
}

mod sealed {
    pub trait Sealed {}

    impl<T: super::Arrays> Sealed for T {}
    impl<T: super::Arrays> Sealed for super::Result<T> {}
}

impl<T: Arrays> Outcome for T {
    type Arrays = T;

    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: Arrays> Outcome for Result<T> {
    type Arrays = T;

    fn into_result(self) -> Self {
        self
    }
}
