//! Stacks of matrices in storage, which the launches of one job work on in place.

use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use crate::dtype::DType;
use crate::engine::{Array, Fused, Job, Output, Place};
use crate::error::{Result, error};
use crate::layout::IndexMap;
use crate::runtime::Storage;

/// Which elements of a matrix are neighbours in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Major {
    Rows,
    Columns,
}

/// A view with three axes: matrices, rows and columns. A vector is one column.
#[derive(Clone)]
pub(super) struct Matrices {
    pub storage: Arc<Storage>,
    pub dtype: DType,
    pub shape: [usize; 3],
    pub strides: [isize; 3],
    base: isize,
    /// Products and triangular solves then take the conjugates of what is stored.
    pub conjugated: bool,
}

fn three<T: Copy>(given: &[T], missing: T) -> [T; 3] {
    std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(missing))
}

fn within(range: impl RangeBounds<usize>, extent: usize) -> Range<usize> {
    let at =
        |bound: Bound<&usize>, open| if let Bound::Included(&at) | Bound::Excluded(&at) = bound { at } else { open };
    at(range.start_bound(), 0)..at(range.end_bound(), extent)
}

impl Matrices {
    /// With any contents.
    pub fn new(job: &Job<'_>, shape: &[usize], dtype: DType, major: Major) -> Result<Self> {
        let storage = Arc::new(job.allocate(shape, dtype)?);
        let shape @ [_, rows, columns] = three(shape, 1);
        let strides = if major == Major::Rows { [rows * columns, columns, 1] } else { [rows * columns, 1, rows] };
        Ok(Self { storage, dtype, shape, strides: strides.map(|stride| stride as isize), base: 0, conjugated: false })
    }

    /// One of the job's operands where it lies, to be read only.
    pub fn operand(job: &Job<'_>, operand: usize) -> Result<Self> {
        let view = &job.operands[operand];
        let Place { storage, dtype, map } = job.stored(view)?;
        let storage = storage.ok_or_else(|| error!(Argument, "an operand has no storage"))?;
        let (shape, strides) = (three(view.layout.shape(), 1), three(&map.strides, 0));
        Ok(Self { storage, dtype, shape, strides, base: map.base, conjugated: false })
    }

    /// A copy of a stack among the job's operands, which takes in the fused work before it.
    pub fn copy_of(job: &Job<'_>, operand: usize, major: Major) -> Result<Self> {
        let view = &job.operands[operand];
        let copy = Self::new(job, view.layout.shape(), view.node.dtype, major)?;
        copy.fill(job, operand).map(|()| copy)
    }

    /// Overwrites new storage with an operand of its shape.
    pub fn fill(&self, job: &Job<'_>, operand: usize) -> Result<()> {
        let fused = Fused::of(job.device, &job.operands[operand..=operand])?;
        job.invocation(fused).run_elementwise(&[&self.storage], &self.place().map, true)
    }

    pub fn batch(&self) -> usize {
        self.shape[0]
    }

    pub fn rows(&self) -> usize {
        self.shape[1]
    }

    pub fn columns(&self) -> usize {
        self.shape[2]
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub fn place(&self) -> Place {
        let map = IndexMap { base: self.base, strides: self.strides[..].into() };
        Place { storage: Some(self.storage.clone()), dtype: self.dtype, map }
    }

    /// Other extents and strides from the same first element.
    pub fn viewed(&self, shape: [usize; 3], strides: [isize; 3]) -> Self {
        Self { shape, strides, ..self.clone() }
    }

    pub fn block(&self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Self {
        let (rows, columns) = (within(rows, self.rows()), within(columns, self.columns()));
        let base = self.base + rows.start as isize * self.strides[1] + columns.start as isize * self.strides[2];
        Self { base, shape: [self.batch(), rows.len(), columns.len()], ..self.clone() }
    }

    pub fn transposed(&self) -> Self {
        self.viewed([0, 2, 1].map(|axis| self.shape[axis]), [0, 2, 1].map(|axis| self.strides[axis]))
    }

    pub fn adjoint(&self) -> Self {
        Self { conjugated: self.dtype.is_complex() && !self.conjugated, ..self.transposed() }
    }

    pub fn diagonal(&self) -> Self {
        self.viewed([self.batch(), self.rows(), 1], [self.strides[0], self.strides[1] + self.strides[2], 0])
    }

    pub fn upside_down(&self) -> Self {
        let [batch, down, across] = self.strides;
        self.block(self.rows() - 1.., ..).viewed(self.shape, [batch, -down, across])
    }

    /// The real or the imaginary parts of complex elements, as they are stored.
    pub fn part(&self, is_imaginary: bool) -> Self {
        let (base, strides) = (2 * self.base + isize::from(is_imaginary), self.strides.map(|stride| 2 * stride));
        Self { dtype: self.dtype.part(), base, strides, conjugated: false, ..self.clone() }
    }
}

/// Records launches that fill these outputs.
pub(super) fn launched<const N: usize>(
    operands: &[&Array],
    outputs: [Output; N],
    major: Major,
    run: impl Fn(&Job<'_>, &[Matrices; N]) -> Result<()> + Send + Sync + 'static,
) -> Result<[Array; N]> {
    let run = move |job: &Job<'_>, results: &[Matrices]| results.try_into().map_or(Ok(()), |results| run(job, results));
    let results = launched_all(operands, outputs.into(), major, Box::new(run))?;
    results.try_into().map_err(|_| error!(Argument, "a result is missing"))
}

type Run = dyn Fn(&Job<'_>, &[Matrices]) -> Result<()> + Send + Sync;

pub(super) fn launched_all(
    operands: &[&Array],
    outputs: Vec<Output>,
    major: Major,
    run: Box<Run>,
) -> Result<Vec<Array>> {
    let is_turned = |shape: &[usize]| major == Major::Columns && shape.len() == 3;
    let as_stored = |output: &Output| match output.shape() {
        shape if is_turned(shape) => Output::new([shape[0], shape[2], shape[1]], output.dtype()),
        _ => output.clone(),
    };
    let stored: Vec<_> = outputs.iter().map(as_stored).collect();
    let results = Array::pending_together(operands[0].device(), operands, &stored, move |job| {
        let allocate = |output: &Output| Matrices::new(job, output.shape(), output.dtype(), major);
        let results = outputs.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        run(job, &results)?;
        let release =
            |result: Matrices| Arc::into_inner(result.storage).ok_or_else(|| error!(Device, "a result is in use"));
        results.into_iter().map(release).collect()
    })?;
    Ok(results.into_iter().map(|x| if is_turned(x.shape()) { x.matrix_transpose() } else { x }).collect())
}
