//! The functions as formulas call them, with NumPy's and SciPy's arguments.

use super::stack::order_of;
use super::{
    Triangle, cholesky, determinant, eig, eigh, functions, least_squares, lu, qr, solve, sparse, svd, triangular,
};
use crate::engine::{Arguments, Array, Entry, Operation, Value};
use crate::error::{Result, ensure};
use crate::ops::composed::{awaited, short};

fn named<const N: usize>(names: &'static [&'static str; N], results: impl Into<[Array; N]>) -> Value {
    Value::named_tuple(names, results.into().map(Value::Array))
}

fn matrix(a: &mut Arguments<'_>) -> Result<Array> {
    a.array("a", None)
}

/// A function of matrices that has several results.
fn giving(operation: Operation, entry: fn(&mut Arguments<'_>) -> Result<Value>) -> Operation {
    operation.operand("a|x").entered_by(Entry::Any(entry))
}

fn of_matrix(operation: Operation, entry: fn(&mut Arguments<'_>) -> Result<Array>) -> Operation {
    operation.operand("a|x").entry(entry)
}

/// The matrices whose lower triangles are what `UPLO` names.
fn hermitian(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, part) = (matrix(a)?, a.choice("UPLO", &["L", "U"])?);
    order_of(&x).map(|_| if part == "L" { x.clone() } else { x.adjoint() })
}

/// What turns `cholesky`'s operand and result into those of the lower triangle, and back.
fn to_lower(a: &mut Arguments<'_>) -> Result<fn(&Array) -> Array> {
    Ok(if a.get("upper")? { Array::adjoint } else { Array::clone })
}

/// SciPy's `trans`, as whether to transpose and whether to conjugate.
fn transposition(a: &mut Arguments<'_>) -> Result<(bool, bool)> {
    a.convert("trans", |value| {
        let place = match &value {
            Value::Text(text) => ["N", "T", "C"].iter().position(|name| **name == **text),
            other => other.read::<usize>().ok().filter(|&place| place < 3),
        };
        place.map(|place| (place > 0, place > 1)).ok_or_else(|| value.is_not("0, 1, 2, 'N', 'T' or 'C'"))
    })
}

fn pair(a: &mut Arguments<'_>, name: &str, wanted: &str) -> Result<(Array, Value)> {
    let device = a.device;
    a.convert(name, |value| match value.items() {
        Some([first, second]) => Ok((first.clone().into_array(device, None)?, second.clone())),
        _ => Err(value.is_not(wanted)),
    })
}

fn solve_triangular(a: &mut Arguments<'_>) -> Result<Array> {
    let ([x, b], (transposes, conjugates)) = (a.together(["a", "b"])?, transposition(a)?);
    let (x, triangle) =
        (if conjugates { x.conjugated() } else { x }, Triangle::new(a.get("lower")?, a.get("unit_diagonal")?));
    Ok(if transposes {
        x.matrix_transpose().solve_triangular(&b, triangle.transposed())
    } else {
        x.solve_triangular(&b, triangle)
    })
}

fn lu_solve(a: &mut Arguments<'_>) -> Result<Array> {
    let (factors, pivots) = pair(a, "lu_and_piv", "the pair that lu_factor gives")?;
    let (pivots, b) = (pivots.into_array(a.device, None)?, a.array("b", Some(factors.dtype()))?);
    Ok(match transposition(a)? {
        (false, _) => factors.lu_solve(&pivots, &b),
        (true, false) => factors.lu_solve_transposed(&pivots, &b),
        (true, true) => factors.conjugated().lu_solve_transposed(&pivots, &b),
    })
}

fn cho_solve(a: &mut Arguments<'_>) -> Result<Array> {
    let (factor, is_lower) = pair(a, "c_and_lower", "a pair of a factor and whether it is the lower one")?;
    let b = a.array("b", Some(factor.dtype()))?;
    Ok(if is_lower.read()? { factor } else { factor.adjoint() }.cho_solve(&b))
}

fn qr(a: &mut Arguments<'_>) -> Result<Value> {
    let x = matrix(a)?;
    Ok(match a.choice("mode", &["reduced", "complete", "r"])? {
        "reduced" => named(&["Q", "R"], x.qr()),
        "complete" => named(&["Q", "R"], x.qr_complete()),
        _ => Value::Array(x.qr().1),
    })
}

fn svd(a: &mut Arguments<'_>) -> Result<Value> {
    let (x, is_full) = (matrix(a)?, a.get("full_matrices")?);
    Ok(if a.get("compute_uv")? { named(&["U", "S", "Vh"], x.svd(is_full)) } else { Value::Array(x.svdvals()) })
}

fn lstsq(a: &mut Arguments<'_>) -> Result<Value> {
    let [x, b] = a.together(["a", "b"])?;
    // -1 is how older NumPy asks for a cutoff at the rounding errors.
    let fit = x.lstsq(&b, a.get::<Option<f64>>("rcond")?.filter(|&rcond| rcond != -1.0));
    Ok(named(
        &["solution", "residuals", "rank", "singular_values"],
        [fit.solution, fit.residuals, fit.rank, fit.singular_values],
    ))
}

fn matrix_rank(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, absolute, relative) = (matrix(a)?, a.get::<Option<f64>>("tol")?, a.get::<Option<f64>>("rtol")?);
    // NumPy takes a vector for one row.
    let x = if x.ndim() == 1 { x.expand_dims(0) } else { x };
    let Some(tolerance) = absolute else { return Ok(x.matrix_rank(relative)) };
    ensure!(relative.is_none(), Argument, "takes `tol` or `rtol`, not both");
    Ok(x.singular_values("matrix_rank")?.greater(tolerance).count_nonzero(-1).astype(crate::DType::I32))
}

fn matrix_power(a: &mut Arguments<'_>) -> Result<Array> {
    Ok(matrix(a)?.matrix_power(a.get("n")?))
}

pub(super) fn operations() -> Vec<Operation> {
    let (shorthand, none) = (Operation::shorthand, None::<f64>);
    vec![
        (solve::operation().operand("a|x1").operand("b|x2"))
            .entry(|a| a.together(["a", "b"]).map(|[x, b]| x.solve(&b)))
            .description("The `x` for which `a @ x` is `b`. A singular matrix is an error."),
        giving(shorthand("solve_with_status"), |a| {
            a.together(["a", "b"]).map(|[x, b]| named(&["solution", "status"], x.solve_with_status(&b)))
        })
        .operand("b")
        .description("A tuple of that `.solution` and each matrix's `.status`, which is 0 unless it is singular."),
        of_matrix(shorthand("inv"), |a| Ok(matrix(a)?.inv())).description("The inverse. A singular matrix is an error."),
        giving(shorthand("inv_with_status"), |a| Ok(named(&["inverse", "status"], matrix(a)?.inv_with_status())))
            .description("A tuple of the `.inverse` and each matrix's `.status`."),
        of_matrix(determinant::operation(), |a| Ok(matrix(a)?.det())).description("The determinant."),
        giving(shorthand("slogdet"), |a| Ok(named(&["sign", "logabsdet"], matrix(a)?.slogdet())))
            .description("A tuple of the determinant's `.sign` and the logarithm of its magnitude, `.logabsdet`."),
        (of_matrix(triangular::operation(), solve_triangular).operand("b"))
            .attribute("trans", 0)
            .attribute("lower", false)
            .attribute("unit_diagonal", false)
            .description("As `solve`, for the upper or the `lower` triangle of `a`."),
        giving(lu::operation(), |a| Ok(named(&["lu", "piv"], matrix(a)?.lu_factor())))
            .description("A tuple of both triangular factors in one matrix, `.lu`, and the row swaps, `.piv`."),
        (short("lu_solve", lu_solve).operand("lu_and_piv").operand("b").attribute("trans", 0))
            .description("As `solve`, from the tuple that `lu_factor` gives."),
        of_matrix(cholesky::operation(), |a| to_lower(a).and_then(|turn| Ok(turn(&turn(&matrix(a)?).cholesky()))))
            .attribute("upper", false)
            .description("The lower or the `upper` Cholesky factor. A matrix that is not positive definite is an error."),
        giving(shorthand("cholesky_with_status"), |a| {
            let turn = to_lower(a)?;
            let (factor, status) = turn(&matrix(a)?).cholesky_with_status();
            Ok(named(&["factor", "status"], [turn(&factor), status]))
        })
        .attribute("upper", false)
        .description("A tuple of that `.factor` and each matrix's `.status`."),
        (short("cho_solve", cho_solve).operand("c_and_lower").operand("b"))
            .description("As `solve`, from a tuple such as `(cholesky(a), True)`."),
        (giving(qr::operation(), qr).attribute("mode", "reduced"))
            .description("A tuple of the orthonormal `.Q` and the triangle `.R`. `mode` may be `'complete'`, or `'r'` for that alone."),
        giving(eigh::operation(), |a| Ok(named(&["eigenvalues", "eigenvectors"], hermitian(a)?.eigh())))
            .attribute("UPLO", "L")
            .description("A tuple of a Hermitian matrix's `.eigenvalues`, ascending, and its `.eigenvectors`, as columns."),
        giving(shorthand("eigh_with_status"), |a| {
            Ok(named(&["eigenvalues", "eigenvectors", "status"], hermitian(a)?.eigh_with_status()))
        })
        .attribute("UPLO", "L")
        .description("The same, and each matrix's `.status`, which is 0 unless it failed."),
        (of_matrix(shorthand("eigvalsh"), |a| Ok(hermitian(a)?.eigvalsh())).attribute("UPLO", "L"))
            .description("Those eigenvalues alone."),
        (eig::operation().operand("a|x"))
            .entered_by(Entry::Waiting(|a| {
                Ok(awaited(matrix(a)?.eig_async(), |both| named(&["eigenvalues", "eigenvectors"], both)))
            }))
            .description("A tuple of any square matrix's complex `.eigenvalues` and `.eigenvectors`. It runs on the host."),
        (shorthand("eigvals").operand("a|x"))
            .entered_by(Entry::Waiting(|a| Ok(awaited(matrix(a)?.eigvals_async(), Value::Array))))
            .description("Those eigenvalues alone. It runs on the host."),
        (giving(svd::operation(), svd).attribute("full_matrices", true).attribute("compute_uv", true))
            .description("A tuple of `.U`, the singular values `.S`, descending, and `.Vh`."),
        giving(shorthand("svd_with_status"), |a| {
            Ok(named(&["U", "S", "Vh", "status"], matrix(a)?.svd_with_status(a.get("full_matrices")?)))
        })
        .attribute("full_matrices", true)
        .description("The same, and each matrix's `.status`."),
        of_matrix(shorthand("svdvals"), |a| Ok(matrix(a)?.svdvals())).description("The singular values alone."),
        (of_matrix(least_squares::operation(), |a| Ok(matrix(a)?.pinv(a.get("rcond")?))).attribute("rcond|rtol", none))
            .description("The pseudo-inverse, without the singular values up to `rcond` times the largest."),
        (giving(shorthand("lstsq"), lstsq).operand("b").attribute("rcond|rtol", none))
            .description("A tuple of the least-squares `.solution`, `.residuals`, `.rank` and `.singular_values`."),
        (of_matrix(shorthand("matrix_rank"), matrix_rank).attribute("tol", none).attribute("rtol", none))
            .description("The number of singular values above `tol`, or above `rtol` times the largest."),
        (of_matrix(shorthand("matrix_power"), matrix_power).required_attribute("n"))
            .description("A matrix to a whole power, which may be negative."),
        of_matrix(functions::operation(), |a| Ok(matrix(a)?.expm())).description("The matrix exponential."),
        (sparse::operation().operand("data").operand("indices").operand("indptr").operand("x"))
            .entry(sparse::by_name)
            .description("The product of a sparse matrix, given as SciPy's three CSR arrays, with a vector or a matrix."),
    ]
}
