//! Where a sparse matrix has its entries.

use std::sync::{Arc, OnceLock};

use super::permuted;
use crate::dtype::DType;
use crate::engine::{Array, eval};
use crate::error::{Result, ensure, error};
use crate::ops::create::indices;
use crate::runtime::MAX_ELEMENTS;

/// The entries, with a mark after each row, form one sequence. Work is shared out in multiples of this length of it.
pub(super) const GRANULE: usize = 128;

/// Kernels trust these arrays. Where the given ones were wrong, they are harmless ones that fail when they are read.
pub(super) struct Pattern {
    pub shape: [usize; 2],
    pub row_starts: Array,
    pub columns: Array,
    /// For each granule, and for the end, the rows that have ended before it.
    pub first_rows: Array,
    transposed: OnceLock<(Arc<Pattern>, Array)>,
}

fn ensure_indices(name: &str, x: &Array, len: usize) -> Result<()> {
    ensure!(x.shape() == [len], Shape, "the {name} must have shape [{len}], not {:?}", x.shape());
    ensure!(x.is_empty() || x.dtype().iinfo().is_some(), Type, "the {name} must be integers, not {}", x.dtype());
    Ok(())
}

fn ensure_size([rows, columns]: [usize; 2], entries: usize) -> Result<()> {
    let fits = rows.saturating_add(entries) < MAX_ELEMENTS - GRANULE && columns < MAX_ELEMENTS - GRANULE;
    ensure!(fits, Limit, "shape [{rows}, {columns}] with {entries} entries is past the limit of {MAX_ELEMENTS} in all");
    ensure!(entries == 0 || (rows > 0 && columns > 0), Index, "shape [{rows}, {columns}] has no place for an entry");
    Ok(())
}

/// Whether each is from 0 up to `end`, and those that are, as `i32`.
fn inside(x: &Array, end: usize) -> Result<(Array, Array)> {
    let x = x.stop_gradient().cast(x.dtype().register())?;
    let is_inside = x.greater_equal(0) & x.less(end);
    Ok((is_inside.clone(), is_inside.select(x, 0).cast(DType::I32)?))
}

fn checked_indices(x: &Array, end: usize) -> Result<Array> {
    let (is_inside, x) = inside(x, end)?;
    x.provided(&is_inside, "sparse matrix", |_| error!(Index, "an entry's row or column is outside the shape"))
}

impl Pattern {
    /// From arrays that are known to be right.
    pub fn new(shape: [usize; 2], row_starts: Array, columns: Array) -> Result<Self> {
        let (device, rows) = (columns.device(), shape[0]);
        let marks = row_starts.part(0, 1, rows)? + indices(device, rows)?.0;
        let first_rows = marks.searchsorted(indices(device, (rows + columns.len()).div_ceil(GRANULE) + 1)?.0 * GRANULE);
        Ok(Self::of_parts(shape, [row_starts, columns, first_rows].map(|x| x.contiguous())))
            .and_then(|pattern| eval([&pattern.row_starts, &pattern.columns, &pattern.first_rows]).map(|()| pattern))
    }

    pub fn of_parts(shape: [usize; 2], [row_starts, columns, first_rows]: [Array; 3]) -> Self {
        Self { shape, row_starts, columns, first_rows, transposed: OnceLock::new() }
    }

    pub fn of_rows(shape: [usize; 2], row_starts: &Array, columns: &Array) -> Result<Self> {
        let ([rows, width], entries) = (shape, columns.len());
        ensure_size(shape, entries)?;
        ensure_indices("row starts", row_starts, rows + 1)?;
        ensure_indices("columns", columns, entries)?;
        let ((is_inside, starts), places) = (inside(row_starts, entries + 1)?, indices(columns.device(), rows + 1)?.0);
        let rises = starts.part(0, 1, rows)?.greater_equal(starts.part(0, 0, rows)?).all(..);
        let ends = starts.part(0, 0, 1)?.equal(0) & starts.part(0, rows, 1)?.equal(entries);
        let is_sound = is_inside.all(..) & rises & ends;
        let starts = is_sound.select(starts, places.greater(0).select(entries, 0).cast(DType::I32)?);
        let starts = starts.provided(&is_sound, "sparse matrix", |_| {
            error!(Index, "the row starts do not rise from 0 to the number of entries")
        })?;
        Self::new(shape, starts, checked_indices(columns, width)?)
    }

    /// The pattern, and for each of its entries the place that it had in the list.
    pub fn of_places(shape: [usize; 2], rows: &Array, columns: &Array) -> Result<(Self, Array)> {
        ensure_size(shape, rows.len())?;
        ensure_indices("rows", rows, rows.len())?;
        ensure_indices("columns", columns, rows.len())?;
        Self::sorted(shape, &checked_indices(rows, shape[0])?, &checked_indices(columns, shape[1])?)
    }

    fn sorted(shape: [usize; 2], rows: &Array, columns: &Array) -> Result<(Self, Array)> {
        let [sorted, order] = rows.sort_with_indices_below(shape[0].max(1))?;
        let row_starts = sorted.searchsorted(indices(rows.device(), shape[0] + 1)?.0);
        Ok((Self::new(shape, row_starts, permuted(columns, &order)?)?, order))
    }

    /// The row of each entry.
    pub fn rows(&self) -> Result<Array> {
        let ends = self.row_starts.part(0, 1, self.shape[0])?;
        ends.searchsorted_right(indices(ends.device(), self.columns.len())?.0).checked()
    }

    /// As [`of_places`](Self::of_places), for the transpose.
    pub fn transposed(&self) -> Result<(Arc<Self>, Array)> {
        if let Some(known) = self.transposed.get() {
            return Ok(known.clone());
        }
        let (pattern, order) = Self::sorted([self.shape[1], self.shape[0]], &self.columns, &self.rows()?)?;
        Ok(self.transposed.get_or_init(|| (Arc::new(pattern), order)).clone())
    }
}
