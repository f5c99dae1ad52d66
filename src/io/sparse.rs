//! Sparse matrices, as `scipy.sparse.save_npz` writes them.

use super::Archive;
use crate::{DType, Device, Error, ErrorKind, Read, Result, SparseMatrix, s};

fn refusal(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io, cause)
}

impl Archive<'_> {
    /// Reads the matrix of a file from `scipy.sparse.save_npz`, in the format CSR, CSC or COO. The values have the type
    /// that [`load`](Archive::load) gives, or `f32` if they are integers. It waits for the check of the indices.
    pub fn load_sparse_async(&mut self, device: &Device) -> Read<SparseMatrix> {
        let (started, context) = (self.start_sparse(device), self.context.clone());
        Read::new(async move {
            let in_context = |error: Error| context.map(|context| super::within(context, &error)).unwrap_or(error);
            started?.await.map_err(in_context)
        })
    }

    /// The blocking twin of [`load_sparse_async`](Archive::load_sparse_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn load_sparse(&mut self, device: &Device) -> Result<SparseMatrix> {
        crate::sync::block_on(self.load_sparse_async(device))
    }

    fn start_sparse(&mut self, device: &Device) -> Result<impl Future<Output = Result<SparseMatrix>> + use<>> {
        let format = self
            .entries
            .word("format")
            .unwrap_or_else(|| Err(refusal("it is not a sparse matrix from SciPy's save_npz")));
        let format = format.map_err(|error| self.in_context(error))?;
        let names = match &*format {
            "csr" | "csc" => ["indptr", "indices"],
            "coo" => ["row", "col"],
            other => {
                let cause = format!("the sparse format `{other}` is not supported: save the matrix after `.tocsr()`");
                return Err(self.in_context(refusal(cause)));
            }
        };
        let shape = self.load_as(device, "shape", DType::I32)?.to_vec_async::<i32>();
        let [first, second] =
            [self.load_as(device, names[0], DType::I32)?, self.load_as(device, names[1], DType::I32)?];
        let values = self.load(device, "data")?;
        Ok(async move {
            let (rows, columns) = match shape.await?[..] {
                [rows @ 0..=i32::MAX, columns @ 0..=i32::MAX] => (rows as usize, columns as usize),
                ref other => return Err(refusal(format!("{other:?} is not the shape of a matrix"))),
            };
            let matrix = match &*format {
                "csr" => SparseMatrix::from_csr([rows, columns], &first, &second, &values),
                "csc" => SparseMatrix::from_csr([columns, rows], &first, &second, &values)?.transpose(),
                _ => SparseMatrix::from_triplets([rows, columns], &first, &second, &values),
            }?;
            // A read of no elements still fetches the checks.
            let checks = [matrix.row_starts(), matrix.columns()].map(|x| x.slice(s![..0]).to_vec_async::<i32>());
            for check in checks {
                check.await?;
            }
            Ok(matrix)
        })
    }
}
