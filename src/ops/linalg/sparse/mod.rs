//! Sparse matrices in compressed rows.

#[cfg(feature = "cpu")]
mod host;
mod pattern;
mod product;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use pattern::Pattern;
pub(super) use product::operation;
pub(in crate::ops) use product::product_by_parts;

use super::stack::working_type;
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Caller, Device};
use crate::error::{Result, ensure};
use crate::ops::gather::pick;
use crate::runtime::Read;

/// A matrix that stores only some of its elements, row by row (CSR). Cheap to clone.
///
/// Entries in one place add up, and those of a row may be in any order. Indices are checked on the device, so one that
/// is out of range is an error at the next read. Derivatives reach the values and the other factor.
///
/// ```
/// use gridstride::{Array, Device, SparseMatrix};
///
/// let device = Device::best()?;
/// let rows = Array::from_slice(&device, [3], &[1, 0, 1]);
/// let columns = Array::from_slice(&device, [3], &[0, 2, 1]);
/// let values = Array::from_slice(&device, [3], &[4.0_f32, 5.0, 6.0]);
/// let a = SparseMatrix::from_triplets([2, 3], &rows, &columns, &values)?;
/// let x = Array::from_slice(&device, [3], &[1.0_f32, 10.0, 100.0]);
/// assert_eq!(a.matmul(&x).to_vec::<f32>()?, [500.0, 64.0]);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseMatrix {
    pattern: Arc<Pattern>,
    values: Array,
}

/// Runs the body of a public function, whose errors name it and its caller.
#[track_caller]
fn attempt<T>(function: &str, operands: &[&Array], body: impl FnOnce() -> Result<T>) -> Result<T> {
    let location = Location::caller();
    let _caller = Caller::enter(location);
    operands.iter().try_for_each(|operand| operand.view().map(drop))?;
    body().map_err(|error| error.blame(function, location))
}

impl SparseMatrix {
    /// From three vectors of one length, with each entry's row, column and value. The entries are sorted by row, and
    /// otherwise keep their order.
    #[track_caller]
    pub fn from_triplets(shape: [usize; 2], rows: &Array, columns: &Array, values: &Array) -> Result<Self> {
        attempt("from_triplets", &[rows, columns, values], || {
            let (pattern, order) = Pattern::of_places(shape, rows, columns)?;
            let unsorted = Self::new(Arc::new(pattern), values)?;
            Self::new(unsorted.pattern, &permuted(&unsorted.values, &order)?)
        })
    }

    /// From SciPy's `indptr`, `indices` and `data`: the entries of row `i` are those from `row_starts[i]` up to
    /// `row_starts[i + 1]`.
    #[track_caller]
    pub fn from_csr(shape: [usize; 2], row_starts: &Array, columns: &Array, values: &Array) -> Result<Self> {
        attempt("from_csr", &[row_starts, columns, values], || {
            Self::new(Arc::new(Pattern::of_rows(shape, row_starts, columns)?), values)
        })
    }

    /// The elements of a matrix that are not zero. It waits for their number.
    #[track_caller]
    pub fn from_dense_async(matrix: &Array) -> Read<Self> {
        let (location, matrix) = (Location::caller(), matrix.clone());
        let places = attempt("from_dense", &[&matrix], || {
            ensure!(matrix.ndim() == 2, Shape, "needs a matrix, not shape {:?}", matrix.shape());
            Ok(matrix.flatnonzero_async())
        });
        Read::new(async move {
            let places = places?.await?;
            let (_caller, shape) = (Caller::enter(location), [matrix.shape()[0], matrix.shape()[1]]);
            let (rows, columns) = (places.floor_divide(shape[1].max(1)), &places % shape[1].max(1));
            Self::from_triplets(shape, &rows, &columns, &permuted(&matrix.reshape([matrix.len()]), &places)?)
        })
    }

    /// The blocking twin of [`from_dense_async`](Self::from_dense_async).
    #[cfg(not(target_arch = "wasm32"))]
    #[track_caller]
    pub fn from_dense(matrix: &Array) -> Result<Self> {
        crate::sync::block_on(Self::from_dense_async(matrix))
    }

    /// The same places with other values, in the order of [`values`](Self::values). To differentiate by the values, call
    /// this inside the function.
    #[track_caller]
    pub fn with_values(&self, values: &Array) -> Result<Self> {
        attempt("with_values", &[values], || Self::new(self.pattern.clone(), values))
    }

    fn new(pattern: Arc<Pattern>, values: &Array) -> Result<Self> {
        pattern.columns.device().ensure_holds(values)?;
        let entries = pattern.columns.len();
        ensure!(
            values.shape() == [entries],
            Shape,
            "{entries} entries cannot have values of shape {:?}",
            values.shape()
        );
        let values = values.cast(working_type(&[values]))?.contiguous();
        values.eval()?;
        Ok(Self { pattern, values })
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }

    /// The type of its values: a real or complex float of single or double precision.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.values.device()
    }

    /// The value of each entry, row by row.
    pub fn values(&self) -> &Array {
        &self.values
    }

    /// The column of each entry, as `i32`.
    pub fn columns(&self) -> &Array {
        &self.pattern.columns
    }

    /// The first entry of each row, and then the number of entries, as `i32`.
    pub fn row_starts(&self) -> &Array {
        &self.pattern.row_starts
    }

    /// The transpose. The first call sorts the entries by column, and later ones, on any clone, reuse that.
    #[track_caller]
    pub fn transpose(&self) -> Result<Self> {
        attempt("transpose", &[], || {
            let (pattern, order) = self.pattern.transposed()?;
            Self::new(pattern, &permuted(&self.values, &order)?)
        })
    }

    /// The product with a vector or a dense matrix. It takes the same time however the entries are spread over the rows.
    #[track_caller]
    pub fn matmul(&self, x: &Array) -> Array {
        self.values.derive_with("sparse_matmul", [x], || {
            let fits = matches!(x.shape(), [rows] | [rows, _] if *rows == self.shape()[1]);
            ensure!(fits, Shape, "cannot multiply a sparse {:?} matrix by shape {:?}", self.shape(), x.shape());
            let dtype = working_type(&[&self.values, x]);
            let matrix = if x.ndim() == 1 { x.expand_dims(1) } else { x.clone() };
            let product = product::multiply(&self.pattern, &self.values.cast(dtype)?, &matrix.cast(dtype)?)?;
            Ok(if x.ndim() == 1 { product.squeeze(1) } else { product })
        })
    }

    /// With zeros for the elements that it does not store.
    #[track_caller]
    pub fn to_dense(&self) -> Array {
        self.values.derive("to_dense", || {
            let zeros = Array::zeros(self.device(), self.shape(), self.dtype()).checked()?;
            let places = self.pattern.rows()? * self.shape()[1] + self.columns();
            Ok(zeros.reshape([zeros.len()]).index_add(&places, &self.values, 0).reshape(self.shape()))
        })
    }
}

impl fmt::Debug for SparseMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (entries, device) = (self.values.len(), self.device().info());
        write!(f, "SparseMatrix({} {:?} with {entries} entries on {device})", self.dtype(), self.shape())
    }
}

/// The rows of `x` at places that are known to be in range.
fn permuted(x: &Array, order: &Array) -> Result<Array> {
    pick(x, order, 0)
}

pub(super) fn by_name(a: &mut Arguments<'_>) -> Result<Array> {
    let ([values, x], columns, row_starts) =
        (a.together(["data", "x"])?, a.array("indices", None)?, a.array("indptr", None)?);
    let shape = [row_starts.len().saturating_sub(1), x.shape().first().copied().unwrap_or(0)];
    Ok(SparseMatrix::from_csr(shape, &row_starts, &columns, &values)?.matmul(&x))
}
