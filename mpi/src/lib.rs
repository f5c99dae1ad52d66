//! [`Sharded`](gridstride::Sharded) arrays across processes and machines, through MPI.
//!
//! ```no_run
//! use gridstride::{DType, Sharded};
//!
//! fn main() -> std::process::ExitCode {
//!     gridstride_mpi::run(|mesh| {
//!         let x = Sharded::normal(mesh, [1 << 28], 0, 1, DType::F32)?;
//!         let spread = x.std(..)?.gather()?.item::<f32>()?;
//!         if mesh.rank() == 0 {
//!             println!("{spread} on {} ranks", mesh.processes());
//!         }
//!         Ok(())
//!     })
//! }
//! ```
//!
//! Start such a program with `mpirun` or a scheduler. The repository's `docs/sharding.md` is the manual.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod devices;
mod link;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use gridstride::{Device, Mesh, Result};
pub use mpi;
use mpi::Threading;
use mpi::topology::Communicator;

/// Starts MPI, and calls `program` with a mesh that has one part for each rank.
///
/// If it fails or panics in any rank, that rank prints why and ends the whole job with status 1.
pub fn run(program: impl FnOnce(&Mesh) -> Result<(), Box<dyn Error>>) -> ExitCode {
    let Some((universe, _)) = mpi::initialize_with_threading(Threading::Serialized) else {
        eprintln!("error: MPI has been started already; give its communicator to gridstride_mpi::mesh");
        return ExitCode::FAILURE;
    };
    let world = universe.world();
    // It stays out here, since dropping it during a panic would end the job without a word of the rank.
    let mesh = mesh(&world);
    let whole = || {
        let mesh = mesh.as_ref().map_err(ToString::to_string)?;
        program(mesh).map_err(|error| error.to_string())?;
        // A rank that left early would have the others wait for ever.
        mesh.barrier("the end of the program").map_err(|error| error.message().to_owned())
    };
    if let Err(cause) = catch_unwind(AssertUnwindSafe(whole)).unwrap_or_else(|_| Err("it panicked".into())) {
        // In one piece, so that the lines of several ranks do not mix.
        let line = format!("error in rank {} of {}: {cause}\n", world.rank(), world.size());
        eprint!("{line}");
        world.abort(1);
    }
    ExitCode::SUCCESS
}

/// A mesh with one part for each rank of an application's own communicator. All its ranks must call this together.
///
/// The ranks on one machine take turns among its best GPUs. `GRIDSTRIDE_DEVICE` can name a backend for that, or one device
/// for all. Messages go through a duplicate of the communicator, and so never meet the application's. A panic that drops
/// the mesh ends the job, but an error is for the application to act on, since other ranks may be waiting for this one.
/// The mesh's calls are calls of MPI, and count towards the level of threading that the application asked for.
pub fn mesh(communicator: &impl Communicator) -> Result<Mesh> {
    match devices::open(communicator.split_shared(communicator.rank()).rank() as usize) {
        Ok(device) => mesh_on(communicator, [device]),
        // The others then get an error too, where they would have waited.
        Err(error) => mesh_on(communicator, []).map_err(|_| error),
    }
}

/// As [`mesh`], with a part on each of the devices that each rank names.
pub fn mesh_on(communicator: &impl Communicator, devices: impl IntoIterator<Item = Device>) -> Result<Mesh> {
    Mesh::across(link::Link::new(communicator), devices)
}
