//! NumPy's subscripts, written in Rust.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};
use std::panic::Location;

use super::Selection;
use crate::engine::{Array, Attribute, Caller, Operand, Value};
use crate::error::{Result, error};
use crate::layout::Index;
use crate::ops::by_name::wait;

/// Makes a [`Subscript`](crate::Subscript) with NumPy's meaning, for [`at`](crate::Array::at) and
/// [`set_at`](crate::Array::set_at).
///
/// | NumPy | Here |
/// |---|---|
/// | `m[..., k, :]` | `index![..., k, ..]` |
/// | `x[1:-1, ::2, None]` | `index![1..-1, ..;2, None]` |
/// | `x[3:0:-1]` | `index![3..0;-1]` |
/// | `x[iy, ix]`, `x[x > 0]`, `x[:, [0, 2]]` | `index![&iy, &ix]`, `index![x.greater(0)]`, `index![.., [0, 2]]` |
#[macro_export]
macro_rules! index {
    (@[$($done:expr,)*]) => {
        <$crate::Subscript as ::core::iter::FromIterator<$crate::Subscript>>::from_iter([$($done),*])
    };
    (@[$($done:expr,)*] ... $(, $($rest:tt)*)?) => {
        $crate::index!(@[$($done,)* $crate::Index::Ellipsis.into(),] $($($rest)*)?)
    };
    (@[$($done:expr,)*] None $(, $($rest:tt)*)?) => {
        $crate::index!(@[$($done,)* $crate::Index::NewAxis.into(),] $($($rest)*)?)
    };
    (@[$($done:expr,)*] $item:expr $(; $step:expr)? $(, $($rest:tt)*)?) => {
        $crate::index!(@[$($done,)* {
            #[allow(clippy::reversed_empty_ranges)]
            let item = $crate::Subscript::from($item);
            item $(.step($step))?
        },] $($($rest)*)?)
    };
    (@ $($rest:tt)*) => {
        ::core::compile_error!("an index is a number, a range with an optional `;step`, `...`, `None`, a list or an array")
    };
    ($($items:tt)*) => {
        $crate::index!(@[] $($items)*)
    };
}

/// The entries of a NumPy subscript. [`index!`](crate::index) makes one, and so does collecting others.
///
/// One entry converts from an integer, a range, an [`Index`], a list of integers, an index array or a mask.
#[derive(Clone, Debug)]
pub struct Subscript(Result<Vec<Attribute>>);

impl Subscript {
    fn of(item: Value) -> Self {
        Self(Ok(vec![Attribute(item)]))
    }

    /// Gives a range a step. As in NumPy, a negative one walks down from the start.
    #[must_use]
    pub fn step(self, step: impl TryInto<isize>) -> Self {
        match self.0.as_deref() {
            Ok(&[Attribute(Value::Index(Index::Range { start, stop, .. }))]) => {
                Index::Range { start, stop, step: saturated(step) }.into()
            }
            _ => Self(Err(error!(Argument, "only a range takes a step"))),
        }
    }

    #[track_caller]
    fn select_in(self, array: &Array) -> Result<Selection> {
        Selection::new(array, &self.0?.into_iter().map(|item| item.0).collect::<Vec<_>>())
    }
}

fn saturated(number: impl TryInto<isize>) -> isize {
    number.try_into().unwrap_or(isize::MAX)
}

impl<T: Into<Subscript>> FromIterator<T> for Subscript {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.into().0).collect::<Result<Vec<_>>>().map(|parts| parts.concat()))
    }
}

macro_rules! entries {
    ($($(<$length:ident>)? for $given:ty = |$name:tt| $item:expr;)*) => {$(
        impl$(<const $length: usize>)? From<$given> for Subscript {
            fn from($name: $given) -> Self {
                Self::of($item)
            }
        }
    )*};
}

entries! {
    for Index = |index| Value::Index(index);
    for RangeFull = |_| Value::Index(Index::ALL);
    for Array = |array| Value::Array(array);
    for &Array = |array| Value::Array(array.clone());
}

fn range(start: Option<isize>, stop: Option<isize>) -> Value {
    Value::Index(Index::Range { start, stop, step: 1 })
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        entries! {
            for $integer = |position| Value::Index(Index::At(saturated(position)));
            for Range<$integer> = |given| range(Some(saturated(given.start)), Some(saturated(given.end)));
            for RangeFrom<$integer> = |given| range(Some(saturated(given.start)), None);
            for RangeTo<$integer> = |given| range(None, Some(saturated(given.end)));
            <N> for [$integer; N] = |list| Attribute::from(list).0;
            for &[$integer] = |list| Attribute::from(list).0;
            for &Vec<$integer> = |list| Attribute::from(&list[..]).0;
            for Vec<$integer> = |list| Attribute::from(list).0;
        }
    )*};
}

integers!(i32, isize, usize);

impl Array {
    /// NumPy's `x[subscript]`. Slices copy nothing. Index arrays broadcast against each other, and an index out of range
    /// is an error at the next read.
    ///
    /// A mask waits for its count. A browser cannot, so there pass the result of [`nonzero_async`](Array::nonzero_async).
    ///
    /// ```
    /// # use gridstride::{Array, Device, index};
    /// # let device = Device::best()?;
    /// let x = Array::from_slice(&device, [2, 3], &[0, 1, 2, 3, 4, 5]);
    /// let (iy, ix) = (Array::from_slice(&device, [2], &[1, 0]), Array::from_slice(&device, [2], &[0, 2]));
    /// assert_eq!(x.at(index![&iy, &ix]).to_vec::<i32>()?, [3, 2]);
    /// assert_eq!(x.at(index![..., -1, ..;-1]).to_vec::<i32>()?, [5, 4, 3]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn at(&self, subscript: impl Into<Subscript>) -> Array {
        let (location, subscript) = (Location::caller(), subscript.into());
        let _caller = Caller::enter(location);
        let selected = self.view().and_then(|_| wait(subscript.select_in(self)?.read(self)));
        selected.unwrap_or_else(|error| Array::failed(self.device(), error.or_blame("at", location)))
    }

    /// NumPy's `x[subscript] = value`, as [`set`](Array::set) does it. Of repeated indices the last counts.
    #[track_caller]
    pub fn set_at(&mut self, subscript: impl Into<Subscript>, value: impl Into<Operand>) -> Result<()> {
        let (location, subscript, value) = (Location::caller(), subscript.into(), value.into());
        let _caller = Caller::enter(location);
        self.view()?;
        let selection = subscript.select_in(self);
        selection
            .and_then(|selection| wait(selection.write(self, value.into())))
            .map_err(|error| error.or_blame("set_at", location))
    }
}
