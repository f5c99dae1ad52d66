//! Users' own programs on one device.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use super::{Runtime, Storage};
use crate::error::{Result, error};
use crate::hal::Handle;
use crate::hal::program::{Binding, Built, Programs, Recipe, UserKernel};
use crate::sync::lock;

type Origin = dyn Any + Send + Sync;

/// Each build, for as long as what it was built from lives.
#[derive(Default)]
pub(super) struct Builds(Mutex<Vec<(Weak<Origin>, Arc<Built>)>>);

/// The arguments of one run of a user's kernel.
pub(crate) struct UserLaunch<'a> {
    pub kernel: &'a UserKernel,
    pub bindings: &'a [Binding],
    /// The storage behind the bindings.
    pub inputs: &'a [Arc<Storage>],
    pub outputs: &'a [Arc<Storage>],
    pub bytes_written: usize,
    pub threads: &'a [usize],
    pub workgroup: Option<[usize; 3]>,
}

impl Storage {
    /// Its first bytes as a kernel's argument.
    pub fn binding(&self, bytes: usize) -> Binding {
        Binding::Buffer(self.buffer().clone(), bytes)
    }
}

impl Runtime {
    fn programs(&self) -> Result<&dyn Programs> {
        self.hardware.programs().ok_or_else(|| error!(Device, "{} runs neither OpenCL C nor WGSL", self.info()))
    }

    pub fn build(&self, recipe: &Recipe<'_>) -> Result<Built> {
        let built = self.programs()?.build(recipe)?;
        lock(&self.counters).kernels_compiled += built.kernels.len() as u64;
        Ok(built)
    }

    /// As `build`, unless the recipe of this `origin`, which does not change, has been built before.
    pub fn build_once(&self, origin: &Arc<Origin>, recipe: &Recipe<'_>) -> Result<Arc<Built>> {
        let origin = Arc::downgrade(origin);
        if let Some((_, built)) = lock(&self.builds.0).iter().find(|(known, _)| known.ptr_eq(&origin)) {
            return Ok(built.clone());
        }
        let built = Arc::new(self.build(recipe)?);
        let mut builds = lock(&self.builds.0);
        builds.retain(|(known, _)| known.strong_count() > 0);
        builds.push((origin, built.clone()));
        Ok(built)
    }

    /// Queues a user's kernel, or adds it to the script of its outputs.
    ///
    /// # Safety
    /// As for [`Programs::launch`].
    pub unsafe fn launch_user_kernel(&self, launch: &UserLaunch<'_>) -> Result<()> {
        let &UserLaunch { kernel, bindings, inputs, outputs, bytes_written, threads, workgroup } = launch;
        if let Some(script) = outputs.iter().find_map(|output| output.script()) {
            let known: Vec<_> = inputs.iter().chain(outputs).map(|storage| storage.buffer().clone()).collect();
            let (kernel, bindings, threads) = (kernel.clone(), bindings.to_vec(), threads.to_vec());
            let queue = move |runtime: &Self, buffers: &[&Handle]| {
                let mut bindings = bindings.clone();
                for binding in &mut bindings {
                    if let Binding::Buffer(buffer, _) = binding
                        && let Some(place) = known.iter().position(|known| known.is(buffer))
                    {
                        *buffer = buffers[place].clone();
                    }
                }
                // SAFETY: the caller's promise holds for each call of its compiled function, whose buffers are as large.
                let queue = || unsafe { runtime.programs()?.launch(&kernel, &bindings, &threads, workgroup) };
                runtime.with_room(bytes_written, bytes_written, queue).map(Into::into)
            };
            return script.add(inputs.iter(), outputs.iter().map(|output| &**output), bytes_written, Box::new(queue));
        }
        inputs.iter().try_for_each(|input| input.ensure_real())?;
        // SAFETY: the caller's promise is the same.
        let queue = || unsafe { self.programs()?.launch(kernel, bindings, threads, workgroup) };
        let mut status = self.with_room(bytes_written, bytes_written, queue)?;
        // The kernel may read its outputs too.
        inputs.iter().chain(outputs).for_each(|storage| status.absorb(&storage.status()));
        outputs.iter().for_each(|output| output.depend_on(&status));
        self.count_launch(bytes_written);
        Ok(())
    }
}
