//! Where the elements of a few ranks lie in each row, which the CPU finds without sorting it.

use std::sync::Arc;

use bytemuck::cast_slice;
use smallvec::smallvec;

use super::keys::Keys;
use super::lines::{self, LINE, PART, POSITION, PerPart};
use crate::codegen::{Access, HostKernel, HostOperands, Op, Plan, Span, Tile};
use crate::dtype::DType;
use crate::engine::{Array, Job, Work};
use crate::error::Result;
use crate::layout::Layout;
use crate::runtime::Storage;

pub(super) const MAX_RANKS: usize = 8;
/// The elements that pay for setting up a workgroup.
const ELEMENTS: usize = 1 << 13;

#[derive(Clone, Hash)]
struct Selection {
    keys: Keys,
}

impl Plan for Selection {
    const PARAMS: &[&str] = &["rows", "length", "share", "count", "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7"];
    const ON_HOST: Option<HostKernel<Self>> = Some(select_on_host);
}

/// What `argsort` along the last axis has at these ranks, which ascend.
pub(super) fn places_of_ranks(rows: &Array, ranks: Vec<usize>) -> Result<Array> {
    let layout = Layout::dense([&rows.shape()[..rows.ndim() - 1], &[ranks.len()]].concat())?;
    let work = Work::Launch(Arc::new(move |job| select(job, &ranks)));
    Array::pending(rows.device(), work, smallvec![rows.view()?.clone()], layout, DType::I32)
}

fn select(job: &Job<'_>, ranks: &[usize]) -> Result<Storage> {
    let mut fused = lines::stored(job, &job.operands[0])?;
    let (plan, axis) = (Selection { keys: Keys::of(&fused.program)? }, fused.shape.len() - 1);
    fused.program.results[0] = fused.program.push(Op::Argument(0), DType::I32);
    let (places, length, invocation) =
        (PerPart::new(&fused.shape, axis, ranks.len())?, fused.shape[axis], job.invocation(fused));
    let space = places.extend(lines::space(&invocation, axis, &places.map), 1);
    let (rows, share) = (space.len(LINE), ELEMENTS.div_ceil(length));
    let mut params = [&[rows, length, share, ranks.len()], ranks].concat();
    params.resize(Selection::PARAMS.len(), 0);
    let result = invocation.allocate_result(&places.shape)?;
    invocation.launch(plan, &space, &[&result], |_| Access::Single, &params, rows.div_ceil(share))?;
    Ok(result)
}

fn select_on_host(plan: &Selection, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [rows, length, share, count] = std::array::from_fn(|k| params[k] as usize);
    let (mut machine, mut keys, ranks) = (plan.keys.on_host(), Vec::with_capacity(length), &params[4..4 + count]);
    for row in (group * share..rows).take(share) {
        machine.load(&mut keys, operands, row, Span { group: POSITION, start: 0, len: length });
        // With its position in the low bits every key is distinct, and the order is that of a stable sort.
        let places = if plan.keys.words() == 1 {
            keys.iter_mut().zip(0..).for_each(|(key, position)| *key = *key << 32 | position);
            ranked(&mut keys, ranks, |pair| pair as u32)
        } else {
            let pairs = keys.iter().zip(0..).map(|(&key, position)| u128::from(key) << 32 | position);
            ranked(&mut pairs.collect::<Vec<_>>(), ranks, |pair| pair as u32)
        };
        let tile = Tile {
            rows: Span { group: LINE, start: row, len: 1 },
            columns: Span { group: PART, start: 0, len: count },
        };
        // SAFETY: each row belongs to one workgroup.
        unsafe { operands.store(0, tile, cast_slice(&places[..count])) };
    }
}

fn ranked<T: Ord + Copy>(pairs: &mut [T], ranks: &[u32], position: fn(T) -> u32) -> [u32; MAX_RANKS] {
    let (mut places, mut done) = ([0; MAX_RANKS], 0);
    for (place, &rank) in places.iter_mut().zip(ranks) {
        *place = position(*pairs[done..].select_nth_unstable(rank as usize - done).1);
        done = rank as usize + 1;
    }
    places
}
