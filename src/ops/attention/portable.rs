//! The kernels of attention that stay within plain WebGPU, for heads of any size.

use super::kernel::{self, COMPONENTS, PARAMS, Roles, Task, Tile};
#[cfg(feature = "cpu")]
use crate::codegen::HostKernel;
use crate::codegen::{Plan, template};
use crate::engine::{Algorithm, Call, Job};
use crate::error::Result;
use crate::runtime::Storage;

const MAX_THREADS: usize = 128;
/// The rows of a workgroup of [`FewQueries`], which are the parts of one vector.
pub(super) const FEW_ROWS: usize = 4;

/// Products through slabs of workgroup memory. A thread has 4 held lines by 8 streamed ones.
#[derive(Clone, Hash)]
struct Tiled {
    roles: Roles,
    threads: usize,
    /// Those that a thread has of each line of the result.
    quads: usize,
}

impl Plan for Tiled {
    const PARAMS: &[&str] = PARAMS;

    fn own_threads(&self) -> Option<usize> {
        Some(self.threads)
    }

    template!(wgsl: Tiled, "attention/tiled.wgsl");
}

/// Its time is that of reading the keys and the values, which go straight into registers.
#[derive(Clone, Hash)]
pub(super) struct FewQueries {
    pub roles: Roles,
    threads: usize,
    /// The threads that share a value, with a quad each.
    lanes: usize,
}

impl Plan for FewQueries {
    const PARAMS: &[&str] = PARAMS;
    #[cfg(feature = "cpu")]
    const ON_HOST: Option<HostKernel<Self>> = Some(super::host::run);

    fn own_threads(&self) -> Option<usize> {
        Some(self.threads)
    }

    template!(wgsl: FewQueries, "attention/few_queries.wgsl");
}

/// The components of the result that a workgroup computes. Each further workgroup computes the scores again.
fn width(task: &Task) -> usize {
    if task.width() > 64 { 128 } else { 64 }
}

pub(super) fn tiled() -> Algorithm {
    fn launch(job: &Job<'_>, task: &Task) -> Result<Vec<Storage>> {
        let (threads, width) = (job.threads.min(MAX_THREADS), width(task));
        let tile = Tile { held: threads / 2, streamed: 64, width, for_each_unit: 2 };
        task.launch(job, (Tiled { roles: task.roles, threads, quads: width / 32 }, tile), |_, _| ())
    }
    Algorithm::with_name("tiled")
        .suitability(|call| kernel::extents(call).map_or(0.0, |_| 0.7))
        .implementation_for_gpus(|call| kernel::implement(call, (4, Ok), launch))
}

pub(super) fn few_queries() -> Algorithm {
    fn launch(job: &Job<'_>, task: &Task) -> Result<Vec<Storage>> {
        let (threads, width) = (job.threads.min(MAX_THREADS), width(task));
        let on_gpu = Tile { held: FEW_ROWS, streamed: threads, width, for_each_unit: 8 };
        let tile = job.device.planner([on_gpu, Tile { width: task.width(), for_each_unit: 0, ..on_gpu }]);
        task.launch(job, (FewQueries { roles: task.roles, threads, lanes: width / 4 }, tile), |_, _| ())
    }
    let score = |call: &Call<'_>| match kernel::extents(call) {
        Some((_, extents)) if extents.rows() <= 2 * FEW_ROWS => 0.9,
        Some(_) => 0.1,
        None => 0.0,
    };
    Algorithm::with_name("few_queries")
        .suitability(score)
        .implementation(|call| kernel::implement(call, (4, Ok), launch))
}
