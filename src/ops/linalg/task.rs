//! What the host is asked to do with one matrix, in a form that can also go to another wasm module.

/// Each names its matrices in order, with the written ones after a semicolon. Those are column-major and dense.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Task {
    /// `; a` becomes the factors, `pivots`.
    Lu,
    /// `pivots; order`.
    RowOrder,
    /// `; a` becomes the factor.
    Cholesky,
    /// `triangle; b` becomes the solution.
    Lower,
    UnitLower,
    Upper,
    UnitUpper,
    /// `; r`, `a` becomes the vectors, `inverse_taus`.
    Reflectors,
    /// `vectors, inverse_taus; x` becomes Q times itself.
    Reflect,
    ReflectIdentity,
    /// `a; values, vectors, status`. Vectors with no columns are not wanted.
    Eigh,
    /// `a; values, u, v, status`.
    Svd,
    /// As `Eigh`, for any square matrix of `complex128`.
    Eig,
}

/// A matrix in memory, of any type.
#[derive(Clone, Copy)]
pub struct Strided {
    pub first: *mut u8,
    #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "only a message needs it"))]
    pub element_bytes: usize,
    pub shape: [usize; 2],
    /// In elements.
    pub strides: [isize; 2],
}

impl Strided {
    pub fn column_major<T>(elements: &mut [T], shape @ [rows, _]: [usize; 2]) -> Self {
        Self { first: elements.as_mut_ptr().cast(), element_bytes: size_of::<T>(), shape, strides: [1, rows as isize] }
    }
}

/// A message is 64-bit words: the task, the number of matrices, and for each its rows, columns and bytes to an element,
/// and then its elements in column-major order.
#[cfg(target_arch = "wasm32")]
#[allow(dead_code, reason = "each of the two modules uses a part")]
pub mod message {
    use super::{Strided, Task};

    const TASKS: [Task; 13] = {
        use Task::*;
        [
            Lu,
            RowOrder,
            Cholesky,
            Lower,
            UnitLower,
            Upper,
            UnitUpper,
            Reflectors,
            Reflect,
            ReflectIdentity,
            Eigh,
            Svd,
            Eig,
        ]
    };

    fn words(rows: usize, columns: usize, element_bytes: usize) -> usize {
        (rows * columns * element_bytes).div_ceil(8)
    }

    /// With room for the elements.
    pub fn new(task: Task, matrices: &[Strided]) -> Vec<u64> {
        let mut message = vec![task as u64, matrices.len() as u64];
        for &Strided { shape: [rows, columns], element_bytes, .. } in matrices {
            message.extend([rows, columns, element_bytes].map(|word| word as u64));
            message.resize(message.len() + words(rows, columns, element_bytes), 0);
        }
        message
    }

    /// The task of a message that `new` made, and its matrices where they lie.
    pub fn open(message: &mut [u64]) -> (Task, Vec<Strided>) {
        let (head, mut rest) = message.split_at_mut(2);
        let mut matrices = Vec::new();
        for _ in 0..head[1] {
            let [rows, columns, element_bytes] = [0, 1, 2].map(|k| rest[k] as usize);
            let elements;
            (elements, rest) = rest[3..].split_at_mut(words(rows, columns, element_bytes));
            matrices.push(Strided { element_bytes, ..Strided::column_major(elements, [rows, columns]) });
        }
        (TASKS[head[0] as usize], matrices)
    }
}
