//! Routines for one matrix on the host, which run on `faer`. They know nothing of this crate, since `web/solver` builds
//! them into a wasm module of their own.

mod eig;
mod lu;
mod qr;
mod spectral;

use std::ops::{Add, Mul, Neg, Range, Sub};

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place};
use faer::traits::ComplexField;
use faer::traits::math_utils::nan;
use faer::{MatMut, MatRef, Par};

use super::task::{Strided, Task};

pub trait Field:
    ComplexField + Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// A number over itself is exactly 1, and nothing overflows on the way.
    fn quotient(self, divisor: Self) -> Self;
}

macro_rules! fields {
    ($($real:ty, $complex:ty);*) => {$(
        impl Field for $real {
            fn quotient(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Field for $complex {
            fn quotient(self, divisor: Self) -> Self {
                let size = divisor.re.abs().max(divisor.im.abs());
                (self / size) / (divisor / size)
            }
        }
    )*};
}

fields!(f32, faer::c32; f64, faer::c64);

/// # Safety
/// As for [`run`], with `T` as this matrix's type.
unsafe fn view<'a, T>(
    &Strided { first, shape: [rows, columns], strides: [down, across], .. }: &Strided,
) -> MatMut<'a, T> {
    // SAFETY: the caller's promise.
    unsafe { MatMut::from_raw_parts_mut(first.cast(), rows, columns, down, across) }
}

/// The same, to be read only.
unsafe fn read<'a, T>(
    &Strided { first, shape: [rows, columns], strides: [down, across], .. }: &Strided,
) -> MatRef<'a, T> {
    // SAFETY: the caller's promise.
    unsafe { MatRef::from_raw_parts(first.cast(), rows, columns, down, across) }
}

/// # Safety
/// The matrices are those that the task names, in aligned memory, and hold `T`, its real part or `i32` as it says. Nothing
/// else writes any of them meanwhile, or reads a written one.
pub unsafe fn run<T: Field>(task: Task, m: &[Strided], is_parallel: bool) {
    let par = match is_parallel {
        #[cfg(not(target_arch = "wasm32"))]
        true => Par::rayon(0),
        _ => Par::Seq,
    };
    // SAFETY: each arm views each matrix once, as its task says.
    unsafe {
        let report = |outcome: Option<()>| view::<i32>(&m[m.len() - 1]).fill(outcome.is_none().into());
        match task {
            Task::Lu => lu::factor::<T>(view(&m[0]), view(&m[1]), par),
            Task::RowOrder => lu::row_order(read(&m[0]), view(&m[1])),
            Task::Cholesky => cholesky::<T>(view(&m[0]), par),
            Task::Lower | Task::UnitLower | Task::Upper | Task::UnitUpper => {
                substitute::<T>(read(&m[0]), view(&m[1]), task, par)
            }
            Task::Reflectors => qr::factor::<T>(view(&m[1]), view(&m[0]), view(&m[2]), par),
            Task::Reflect | Task::ReflectIdentity => {
                qr::reflect_all::<T>(read(&m[0]), read(&m[1]), view(&m[2]), task == Task::ReflectIdentity, par)
            }
            Task::Eigh => report(spectral::eigh::<T>(read(&m[0]), view(&m[1]), view(&m[2]), par)),
            Task::Svd => report(spectral::svd::<T>(read(&m[0]), view(&m[1]), [view(&m[2]), view(&m[3])], par)),
            Task::Eig => report(eig::decompose(read(&m[0]), view(&m[1]), view(&m[2]))),
        }
    }
}

fn blocks(end: usize, length: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..end.div_ceil(length)).map(move |block| block * length..end.min((block + 1) * length))
}

fn cholesky<T: Field>(mut a: MatMut<'_, T>, par: Par) {
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(a.nrows(), par, Default::default()));
    let outcome =
        cholesky_in_place(a.as_mut(), Default::default(), par, MemStack::new(&mut scratch), Default::default());
    if let Err(LltError::NonPositivePivot { index }) = outcome {
        a[(index, index)] = nan();
    }
}

fn substitute<T: Field>(a: MatRef<'_, T>, x: MatMut<'_, T>, task: Task, par: Par) {
    let is_lower = matches!(task, Task::Lower | Task::UnitLower);
    let (a, x) = if is_lower { (a, x) } else { (a.reverse_rows_and_cols(), x.reverse_rows_mut()) };
    match task {
        Task::UnitLower | Task::UnitUpper => solve_unit_lower_triangular_in_place(a, x, par),
        _ => solve_lower_triangular_in_place(a, x, par),
    }
}
