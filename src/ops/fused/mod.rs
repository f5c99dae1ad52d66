//! Running a pending elementwise expression, which is an operation like any other.

mod elementwise;
pub(super) mod prologue;
mod transpose;

use crate::engine::{Algorithm, Call, FUSED, Implementation, Operation, Traversal};
use crate::error::{Result, error};
use crate::hal::Backend;

type Run = fn(&Traversal<'_>) -> Result<()>;

pub(super) fn operations() -> Vec<Operation> {
    let algorithm = |name, score: f32, suits: fn(&Traversal<'_>) -> bool, on_gpu: Run, on_cpu: Run| {
        let implement = |run: Run| {
            move |call: &Call<'_>| {
                run(call.traversal().ok_or_else(|| error!(Argument, "there is no pending work"))?)?;
                Ok(Implementation::composition([]))
            }
        };
        Algorithm::with_name(name)
            .suitability(move |call| if call.traversal().is_some_and(suits) { score } else { 0.0 })
            .implementation(implement(on_gpu))
            .implementation_for(Backend::Cpu, implement(on_cpu))
    };
    let by_rows = elementwise::rows_on_cpu;
    let fused = Operation::with_name(FUSED, |_| Ok(Vec::new()))
        .internal()
        .algorithm(algorithm(
            "contiguous",
            0.9,
            |work| elementwise::vectors(work).is_some(),
            elementwise::quads,
            by_rows,
        ))
        .algorithm(algorithm(
            "tiled",
            0.7,
            |work| transpose::turn(work).is_some(),
            transpose::run,
            transpose::run_on_cpu,
        ))
        .algorithm(algorithm("strided", 0.5, |_| true, elementwise::strided, by_rows));
    vec![fused]
}
