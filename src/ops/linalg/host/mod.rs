//! The algorithms of the CPU, which run on `faer`. A workgroup takes some matrices of the batch, and a lone matrix gets
//! all the threads.

mod lu;
mod qr;
mod spectral;

use std::ops::{Add, Mul, Neg, Range, Sub};

use bytemuck::Pod;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place};
use faer::traits::ComplexField;
use faer::traits::math_utils::nan;
use faer::{MatMut, MatRef, Par};

use super::eigh::mirrored;
use super::kernel::{Crew, launch};
use super::matrices::{Major, Matrices, launched_all};
use super::qr::{Reflectors, by_reflectors, reflector_outputs};
use super::stack::{Method, Normalised, implement};
use super::{Triangle, cholesky};
use crate::codegen::{HostKernel, HostOperands, Plan};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Job, Output};
use crate::error::Result;
use crate::hal::Backend;

/// The multiplications that repay a thread's share of a batch, and those that repay sharing one matrix.
const GROUP_STEPS: usize = 1 << 16;
const SHARED_STEPS: usize = 1 << 23;

pub(super) trait Field:
    ComplexField<Real: Pod + Send> + Pod + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// A number over itself is exactly 1, and nothing overflows on the way.
    fn quotient(self, divisor: Self) -> Self;
}

macro_rules! fields {
    ($($real:ty),*) => {$(
        impl Field for $real {
            fn quotient(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Field for num_complex::Complex<$real> {
            fn quotient(self, divisor: Self) -> Self {
                let size = divisor.re.abs().max(divisor.im.abs());
                (self / size) / (divisor / size)
            }
        }
    )*};
}

fields!(f32, f64);

/// Calls a function for the [`Field`] of a type.
macro_rules! for_dtype {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            $crate::DType::F64 => $function::<f64>($($argument),*),
            $crate::DType::C64 => $function::<faer::c32>($($argument),*),
            $crate::DType::C128 => $function::<faer::c64>($($argument),*),
            _ => $function::<f32>($($argument),*),
        }
    };
}

pub(super) use for_dtype;

pub(super) fn named(name: &str, method: Method) -> Algorithm {
    Algorithm::with_name(name)
        .suitability(|_| 0.7)
        .implementation_for(Backend::Cpu, move |call| implement(call, method))
}

pub(super) fn algorithm(method: Method) -> Algorithm {
    named("faer", method)
}

/// What is done to each matrix. The first output starts as a copy of the last operand, except as noted.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Task {
    Lu,
    Cholesky,
    Substitute(Triangle),
    /// The second output is the copy, and ends as the vectors.
    Reflectors,
    Reflect {
        is_identity: bool,
    },
    /// These copy nothing.
    Eigh,
    Svd,
    RowOrder,
}

/// The most operands and outputs of a task.
const MAX_OPERANDS: usize = 5;

impl Plan for Task {
    const PARAMS: &[&str] = &[
        "batch",
        "share",
        "is_parallel",
        "rows0",
        "columns0",
        "rows1",
        "columns1",
        "rows2",
        "columns2",
        "rows3",
        "columns3",
        "rows4",
        "columns4",
    ];
    const ON_HOST: Option<HostKernel<Self>> = Some(|task, operands, params, group| {
        let [batch, share, is_parallel] = std::array::from_fn(|k| params[k] as usize);
        for member in group * share..batch.min((group + 1) * share) {
            let member = Member { operands, member, shapes: &params[3..], par: parallelism(is_parallel != 0) };
            #[cfg(target_arch = "wasm32")]
            run::<faer::c64>(*task, &member);
            #[cfg(not(target_arch = "wasm32"))]
            for_dtype!(operands.interface.operands[0].dtype, run(*task, &member));
        }
    });
}

fn parallelism(is_parallel: bool) -> Par {
    match is_parallel {
        #[cfg(not(target_arch = "wasm32"))]
        true => Par::rayon(0),
        _ => Par::Seq,
    }
}

/// A browser's module has `faer` for one type, which holds all the others.
fn pending(task: Task, operands: &[&Array], outputs: &[Output]) -> Result<Vec<Array>> {
    if !cfg!(target_arch = "wasm32") || task == Task::RowOrder {
        return pending_as_typed(task, operands, outputs);
    }
    let widened = |(place, output): (usize, &Output)| match output.dtype() {
        DType::I32 => output.clone(),
        _ if place == 0 && matches!(task, Task::Eigh | Task::Svd) => Output::new(output.shape(), DType::F64),
        _ => Output::new(output.shape(), DType::C128),
    };
    let operands = operands.iter().map(|x| x.cast(DType::C128)).collect::<Result<Vec<_>>>()?;
    let wide: Vec<_> = outputs.iter().enumerate().map(widened).collect();
    let results = pending_as_typed(task, &operands.iter().collect::<Vec<_>>(), &wide)?;
    Ok(results.iter().zip(outputs).map(|(result, output)| result.astype(output.dtype())).collect())
}

fn pending_as_typed(task: Task, operands: &[&Array], outputs: &[Output]) -> Result<Vec<Array>> {
    let run = move |job: &Job<'_>, results: &[Matrices]| {
        let mut count = job.operands.len();
        if !matches!(task, Task::Eigh | Task::Svd | Task::RowOrder) {
            count -= 1;
            results[usize::from(task == Task::Reflectors)].fill(job, count)?;
        }
        let read = (0..count).map(|k| Matrices::operand(job, k)).collect::<Result<Vec<_>>>()?;
        let (read, written): (Vec<_>, Vec<_>) = (read.iter().collect(), results.iter().collect());
        let size = |x: &&Matrices| (x.rows() * x.columns()).saturating_mul(read.first().unwrap_or(x).columns());
        let (batch, steps) = (results[0].batch(), read.iter().chain(&written).map(size).max().unwrap_or(0));
        let share = GROUP_STEPS.div_ceil(steps.max(1));
        let mut params = vec![batch, share, usize::from(batch == 1 && steps >= SHARED_STEPS)];
        params.extend(read.iter().chain(&written).flat_map(|x| [x.rows(), x.columns()]));
        params.resize(3 + 2 * MAX_OPERANDS, 0);
        launch(job, task, (&read, &written), &params, Crew { groups: batch.div_ceil(share), threads: 1, steps: 1 })
    };
    launched_all(operands, outputs.into(), Major::Columns, Box::new(run))
}

fn pending_call(task: Task, call: &Call<'_>) -> Result<Vec<Array>> {
    pending(task, &call.operands().iter().collect::<Vec<_>>(), call.outputs())
}

pub(super) fn lu_factor(call: &Call<'_>) -> Result<Vec<Array>> {
    pending_call(Task::Lu, call)
}

pub(super) fn row_order(call: &Call<'_>) -> Result<Vec<Array>> {
    pending_call(Task::RowOrder, call)
}

pub(super) fn solve_triangular(call: &Call<'_>) -> Result<Vec<Array>> {
    pending_call(Task::Substitute(Triangle::of(call)?), call)
}

pub(super) fn cholesky(call: &Call<'_>) -> Result<Vec<Array>> {
    cholesky::finished(&pending(Task::Cholesky, &[&call.operands()[0]], &call.outputs()[..1])?[0])
}

pub(super) fn qr(call: &Call<'_>) -> Result<Vec<Array>> {
    let factor = |a: &Array| {
        let results = pending(Task::Reflectors, &[a], &reflector_outputs(a))?;
        Ok((results[0].clone(), Reflectors { vectors: results[1].clone(), inverse_taus: results[2].clone() }))
    };
    by_reflectors(call, factor, |Reflectors { vectors, inverse_taus }, x, is_identity| {
        Ok(pending(Task::Reflect { is_identity }, &[vectors, inverse_taus, x], &[Output::of(x)])?.swap_remove(0))
    })
}

pub(super) fn eigh(call: &Call<'_>) -> Result<Vec<Array>> {
    let a = Normalised::finite(&mirrored(&call.operands()[0]));
    Ok(a.restore(pending(Task::Eigh, &[&a.values], call.outputs())?))
}

pub(super) fn svd(call: &Call<'_>) -> Result<Vec<Array>> {
    let a = Normalised::finite(&call.operands()[0]);
    Ok(a.restore(pending(Task::Svd, &[&a.values], call.outputs())?))
}

/// Some rows and columns of one matrix of an operand.
///
/// # Safety
/// They are inside the operand, `T` is its type, and nothing else writes them while the view lives. Nothing else reads
/// them either, if the view is written.
pub(super) unsafe fn matrix_mut<'a, T: Pod>(
    operands: &HostOperands<'a>,
    operand: usize,
    member: usize,
    [rows, columns]: [Range<usize>; 2],
) -> MatMut<'a, T> {
    let Some(buffer) = operands.buffer(operand).filter(|_| !rows.is_empty() && !columns.is_empty()) else {
        return MatMut::from_column_major_slice_mut(
            &mut [],
            rows.len() * usize::from(columns.is_empty()),
            columns.len() * usize::from(rows.is_empty()),
        );
    };
    let first = operands.address(operand, &[(0, member), (1, rows.start), (2, columns.start)]) as usize;
    let [down, across] = [1, 2].map(|group| operands.stride(operand, group) as i32 as isize);
    // SAFETY: the strides are the operand's own, and the caller promises the rest.
    unsafe { MatMut::from_raw_parts_mut(buffer.as_ptr::<T>().add(first), rows.len(), columns.len(), down, across) }
}

/// One matrix of each operand and output of a launch.
struct Member<'a> {
    operands: &'a HostOperands<'a>,
    member: usize,
    shapes: &'a [u32],
    par: Par,
}

impl Member<'_> {
    /// # Safety
    /// `T` is the operand's type, and no other view of it is alive unless both are only read.
    unsafe fn view<T: Pod>(&self, operand: usize) -> MatMut<'_, T> {
        let shape = [0, 1].map(|axis| 0..self.shapes[2 * operand + axis] as usize);
        // SAFETY: that is the operand's shape, and each member belongs to one workgroup.
        unsafe { matrix_mut(self.operands, operand, self.member, shape) }
    }
}

fn run<T: Field>(task: Task, member: &Member<'_>) {
    let par = member.par;
    // SAFETY: each arm views each operand once, in the type that the task gives it, and writes only outputs.
    unsafe {
        match task {
            Task::Lu => lu::factor::<T>(member.view(0), member.view(1), par),
            Task::RowOrder => lu::row_order(member.view(0).as_ref(), member.view(1)),
            Task::Cholesky => factor_cholesky::<T>(member.view(0), par),
            Task::Substitute(triangle) => substitute::<T>(member.view(0).as_ref(), member.view(1), triangle, par),
            Task::Reflectors => qr::factor::<T>(member.view(1), member.view(0), member.view(2), par),
            Task::Reflect { is_identity } => {
                qr::reflect_all::<T>(member.view(0).as_ref(), member.view(1).as_ref(), member.view(2), is_identity, par)
            }
            Task::Eigh => {
                let has_converged = spectral::eigh::<T>(member.view(0).as_ref(), member.view(1), member.view(2), par);
                member.view::<i32>(3).fill(has_converged.is_none().into());
            }
            Task::Svd => {
                let vectors = [member.view(2), member.view(3)];
                let has_converged = spectral::svd::<T>(member.view(0).as_ref(), member.view(1), vectors, par);
                member.view::<i32>(4).fill(has_converged.is_none().into());
            }
        }
    }
}

fn factor_cholesky<T: Field>(mut a: MatMut<'_, T>, par: Par) {
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(a.nrows(), par, Default::default()));
    let outcome =
        cholesky_in_place(a.as_mut(), Default::default(), par, MemStack::new(&mut scratch), Default::default());
    if let Err(LltError::NonPositivePivot { index }) = outcome {
        a[(index, index)] = nan();
    }
}

fn substitute<T: Field>(a: MatRef<'_, T>, x: MatMut<'_, T>, triangle: Triangle, par: Par) {
    let (a, x) = if triangle.is_lower() { (a, x) } else { (a.reverse_rows_and_cols(), x.reverse_rows_mut()) };
    if triangle.is_unit() {
        solve_unit_lower_triangular_in_place(a, x, par)
    } else {
        solve_lower_triangular_in_place(a, x, par)
    }
}
