//! LU by halving the columns. `faer`'s own divides by a zero pivot, where a singular matrix must keep its factors.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::traits::math_utils::{abs1, one, recip, zero};
use faer::{Accum, MatMut, MatRef, Par};

use super::Field;

/// Up to this many columns go one at a time.
const NARROW: usize = 8;
/// Up to this many rows are divided by their pivot, so that a repeated row cancels exactly.
const SHORT: usize = 128;

pub(super) fn factor<T: Field>(a: MatMut<'_, T>, pivots: MatMut<'_, i32>, par: Par) {
    if let Some(pivots) = pivots.col_mut(0).try_as_col_major_mut() {
        factor_block(a, pivots.as_slice_mut(), par);
    }
}

/// The pivots count from the block's first row.
fn factor_block<T: Field>(mut a: MatMut<'_, T>, pivots: &mut [i32], par: Par) {
    if a.ncols() <= NARROW || pivots.len() == 1 {
        return factor_columns(a, pivots);
    }
    let middle = (pivots.len() / 2).next_multiple_of(if pivots.len() > NARROW { NARROW } else { 1 });
    let ((mut left, mut right), (first, second)) = (a.as_mut().split_at_col_mut(middle), pivots.split_at_mut(middle));
    factor_block(left.as_mut(), first, par);
    swap_rows(right.as_mut(), first);
    let ((corner, mut below), (mut upper, mut rest)) = (left.split_at_row_mut(middle), right.split_at_row_mut(middle));
    solve_unit_lower_triangular_in_place(corner.as_ref(), upper.as_mut(), par);
    matmul(rest.as_mut(), Accum::Add, below.as_ref(), upper.as_ref(), -one::<T>(), par);
    factor_block(rest, second, par);
    swap_rows(below.as_mut(), second);
    second.iter_mut().for_each(|pivot| *pivot += middle as i32);
}

/// The columns of an output, which are dense.
pub(super) fn columns_of<T>(a: MatMut<'_, T>) -> impl Iterator<Item = &mut [T]> {
    a.col_iter_mut().filter_map(|column| Some(column.try_as_col_major_mut()?.as_slice_mut()))
}

fn swap_rows<T>(a: MatMut<'_, T>, pivots: &[i32]) {
    for column in columns_of(a) {
        pivots.iter().enumerate().for_each(|(row, &pivot)| column.swap(row, pivot as usize));
    }
}

fn factor_columns<T: Field>(mut a: MatMut<'_, T>, pivots: &mut [i32]) {
    for (k, pivot) in pivots.iter_mut().enumerate() {
        let (mut best, mut largest) = (k, abs1(&a[(k, k)]));
        for (row, size) in a.as_ref().col(k).iter().map(abs1).enumerate().skip(k + 1) {
            if size > largest {
                (best, largest) = (row, size);
            }
        }
        *pivot = best as i32;
        columns_of(a.as_mut()).for_each(|column| column.swap(k, best));
        let mut columns = columns_of(a.as_mut()).skip(k);
        let Some((&mut pivot, lower)) = columns.next().and_then(|column| column[k..].split_first_mut()) else { return };
        if pivot != zero() && lower.len() < SHORT {
            lower.iter_mut().for_each(|element| *element = T::quotient(*element, pivot));
        } else if pivot != zero() {
            let reciprocal = recip(&pivot);
            lower.iter_mut().for_each(|element| *element *= reciprocal);
        }
        for column in columns {
            let upper = column[k];
            column[k + 1..].iter_mut().zip(&*lower).for_each(|(element, &factor)| *element -= factor * upper);
        }
    }
}

pub(super) fn row_order(pivots: MatRef<'_, i32>, order: MatMut<'_, i32>) {
    for rows in columns_of(order) {
        (0..).zip(&mut *rows).for_each(|(place, row)| *row = place);
        pivots.col(0).iter().enumerate().for_each(|(row, &pivot)| rows.swap(row, pivot as usize));
    }
}
