//! Cuts work that is too much for one kernel. The place depends on the steps around it and not on where the work ends,
//! so a loop is cut at the same line each time, and its pieces are one kernel.

use super::cost::expands;
use super::graph::{Cone, Id, Kind, Value};
use super::{Ids, Plan, SPARE_BYTES};

/// The most constants, steps and inputs of a kernel. An input counts as several.
pub(super) const MAX_NODES: usize = 96;
const NODES_PER_INPUT: usize = 4;
/// A longer kernel is no longer held up by memory, and only takes longer to compile.
const MAX_INSTRUCTIONS: u32 = 512;
/// The temporary arrays of its own size that one operation may need.
const TEMPORARIES: u64 = 2;

fn instructions(value: &Value) -> u32 {
    if let Kind::Step(instructions) = value.kind { instructions } else { 0 }
}

/// How much of a kernel some work fills: over 1 if it does not fit.
fn fullness(plan: &Plan<'_>, cone: &Cone) -> f64 {
    let (values, top) = (&plan.graph.values, cone.steps[0]);
    let code: u32 = cone.steps.iter().map(|&id| instructions(&values[id])).sum();
    let nodes = cone.steps.len() + cone.generated + NODES_PER_INPUT * cone.inputs.len();
    let temporaries = cone.inputs.iter().map(|&id| &values[id]).filter(|input| input.kind != Kind::Stored);
    let (bytes, largest) = temporaries
        .filter(|input| !input.outlives_the_kernel())
        .fold((0.0, values[top].bytes), |(sum, most), input| (sum + input.bytes as f64, most.max(input.bytes)));
    let shares = [
        f64::from(code) / f64::from(MAX_INSTRUCTIONS),
        nodes as f64 / MAX_NODES as f64,
        cone.inputs.len() as f64 / plan.machine.inputs as f64,
        bytes / largest.saturating_mul(TEMPORARIES).saturating_add(SPARE_BYTES) as f64,
    ];
    shares.into_iter().fold(0.0, f64::max)
}

/// The earliest step whose work does not fit in a kernel. Work that is far larger than its inputs may exist only
/// because it is never stored, so there only one long chain counts.
pub(super) fn first_overgrown(plan: &Plan<'_>) -> Option<Id> {
    let is_overfull = |id| fullness(plan, &plan.cone(id)) > 1.0;
    if !plan.graph.roots.iter().any(|root| plan.fused().any(|id| id == root.value) && is_overfull(root.value)) {
        return None;
    }
    let chains = plan.depths(instructions, |_| false);
    plan.fused().find(|&id| {
        let cone = plan.cone(id);
        let is_spared = expands(&plan.graph.values[id], &cone) && chains[id] <= MAX_INSTRUCTIONS;
        !is_spared && fullness(plan, &cone) > 1.0
    })
}

/// A step beneath `top`, and those beneath that which later steps read too. Of the cuts that fill a fair part of a
/// kernel, it is the one that costs least to store.
pub(super) fn beneath(plan: &Plan<'_>, top: Id) -> Option<Ids> {
    let values = &plan.graph.values;
    let mut readers = vec![0_usize; values.len()];
    plan.fused().flat_map(|id| &values[id].operands).for_each(|edge| readers[edge.value] += 1);
    let cones: Vec<_> = plan.cone(top).steps[1..].iter().map(|&id| plan.cone(id)).collect();
    let fullest = cones.iter().map(|cone| fullness(plan, cone)).fold(0.0, f64::max).min(1.0);
    let cut = |cone: &Cone| {
        let (id, mut outside) = (cone.steps[0], readers.clone());
        cone.steps.iter().flat_map(|&id| &values[id].operands).for_each(|edge| outside[edge.value] -= 1);
        let crossing: Ids = cone.steps.iter().rev().copied().filter(|&step| outside[step] > 0).collect();
        let mut cost = 0.0;
        for &step in &crossing {
            let own = plan.cone(step);
            plan.can_store(step, &own).then_some(())?;
            cost += plan.machine.prices.storage(&values[step], &own);
        }
        Some((cost as u64, signature(values, id, 2), crossing))
    };
    // The first of equals is the latest.
    let cuts = cones.iter().filter(|cone| fullness(plan, cone) >= fullest / 4.0).filter_map(cut);
    cuts.min_by_key(|&(cost, signature, _)| (cost, signature)).map(|(.., crossing)| crossing)
}

/// A hash of the patterns of a value and of those so many steps beneath it.
fn signature(values: &[Value], id: Id, depth: usize) -> u32 {
    let operands = values[id].operands.iter().filter(|edge| depth > 0 && values[edge.value].is_step());
    operands.fold(values[id].pattern, |hash, edge| super::mix(hash, signature(values, edge.value, depth - 1)))
}
