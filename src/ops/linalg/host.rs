//! The algorithms of the CPU, which hand each matrix to a [`Task`]. A workgroup takes some matrices of the batch, and a
//! lone matrix gets all the threads.

use smallvec::SmallVec;

use super::eigh::mirrored;
use super::kernel::{Crew, launch};
use super::matrices::{Major, Matrices, launched_all};
use super::qr::{Reflectors, by_reflectors, reflector_outputs};
use super::stack::{Method, Normalised, implement};
use super::task::{Strided, Task};
use super::{Triangle, cholesky, solver};
use crate::codegen::{HostKernel, HostOperands, Plan};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Job, Output};
use crate::error::Result;
use crate::hal::Backend;

/// The multiplications that repay a thread's share of a batch, and those that repay sharing one matrix.
const GROUP_STEPS: usize = 1 << 16;
const SHARED_STEPS: usize = 1 << 23;

pub(super) fn named(name: &str, method: Method) -> Algorithm {
    Algorithm::with_name(name)
        .suitability(|_| 0.7)
        .implementation_for(Backend::Cpu, move |call| implement(call, method))
}

pub(super) fn algorithm(method: Method) -> Algorithm {
    named("faer", method)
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
    const ON_HOST: Option<HostKernel<Self>> = Some(run_share);
}

fn run_share(&task: &Task, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let ([batch, share, is_parallel], interface) = (std::array::from_fn(|k| params[k] as usize), operands.interface);
    for member in group * share..batch.min((group + 1) * share) {
        let matrix = |operand: usize| {
            let (shape, element_bytes) =
                ([3, 4].map(|k| params[2 * operand + k] as usize), interface.operands[operand].dtype.size());
            let offset = operands.address(operand, &[(0, member)]) as usize * element_bytes;
            let first = operands.buffer(operand)?.as_ptr::<u8>().wrapping_add(offset);
            Some(Strided {
                first,
                element_bytes,
                shape,
                strides: [1, 2].map(|axis| operands.stride(operand, axis) as i32 as isize),
            })
        };
        let matrices: SmallVec<[_; MAX_OPERANDS]> = (0..interface.operands.len()).filter_map(matrix).collect();
        let (dtype, written) = (interface.operands[0].dtype, matrices.len() - interface.first_output());
        // SAFETY: the functions below give each task its matrices, and each member belongs to one workgroup.
        unsafe { solver::solve(task, dtype, &matrices, written, is_parallel != 0) };
    }
}

fn pending(task: Task, operands: &[&Array], outputs: &[Output]) -> Result<Vec<Array>> {
    solver::ensure_present()?;
    if !solver::IS_APART || task == Task::RowOrder {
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
        // Most tasks work in place, on a copy of the last operand.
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
    let task = match Triangle::of(call)? {
        Triangle::Lower => Task::Lower,
        Triangle::UnitLower => Task::UnitLower,
        Triangle::Upper => Task::Upper,
        Triangle::UnitUpper => Task::UnitUpper,
    };
    pending_call(task, call)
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
        let task = if is_identity { Task::ReflectIdentity } else { Task::Reflect };
        Ok(pending(task, &[vectors, inverse_taus, x], &[Output::of(x)])?.swap_remove(0))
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
