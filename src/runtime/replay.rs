//! A finished script, with its temporaries planned in one arena.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use smallvec::SmallVec;

use super::script::{Draft, Script, Slot, Step};
use super::{Runtime, Storage};
use crate::error::{Result, error};
use crate::hal::{Handle, Status};
use crate::sync::lock;

/// Temporaries share a buffer if their sizes differ by up to this factor.
const SIMILAR: usize = 4;

type Note<'a> = dyn Fn(usize, Option<Duration>) + 'a;

pub(crate) struct Replay {
    steps: Vec<Step>,
    /// For each slot.
    homes: Vec<Home>,
    passing: Vec<Passing>,
    results: Vec<usize>,
    /// The size of each of the arena's buffers.
    capacities: Vec<usize>,
    /// That of the fixed storage.
    status: Status,
    /// Kept between runs, with the status of the latest. A run takes it out, so a second one beside it makes its own.
    arena: Mutex<Option<(Vec<Storage>, Status)>>,
}

enum Home {
    Fixed(Arc<Storage>),
    Arena(usize),
    Passing(usize),
}

/// An argument or a result, whose storage differs from run to run.
struct Passing {
    capacity: usize,
    is_written: bool,
    /// The step after which it goes back to the pool, unless it is a result.
    last_step: Option<usize>,
}

impl Script {
    /// Ends the script. Its first slots are its arguments.
    pub fn finish(&self, arguments: usize, results: Vec<usize>) -> Replay {
        let Draft { slots, steps, .. } = std::mem::take(&mut *lock(&self.0));
        let (mut last_steps, mut are_written) = (vec![None; slots.len()], vec![false; slots.len()]);
        for (number, step) in steps.iter().enumerate() {
            step.slots.iter().for_each(|&slot| last_steps[slot] = Some(number));
            step.slots[step.reads..].iter().for_each(|&slot| are_written[slot] = true);
        }
        let mut are_results = vec![false; slots.len()];
        results.iter().for_each(|&slot| (are_results[slot], last_steps[slot]) = (true, None));

        let size = |slot: usize| match slots[slot] {
            Slot::Open(capacity) if slot >= arguments && !are_results[slot] => Some(capacity),
            _ => None,
        };
        let (buffers, capacities) = plan_arena(&steps, &last_steps, size);
        let (mut passing, mut status) = (Vec::new(), Status::default());
        let home = |(number, slot): (usize, Slot)| match slot {
            Slot::Fixed(storage) => {
                status.absorb(&storage.status());
                Home::Fixed(storage)
            }
            Slot::Open(capacity) if number < arguments || are_results[number] => {
                passing.push(Passing { capacity, is_written: are_written[number], last_step: last_steps[number] });
                Home::Passing(passing.len() - 1)
            }
            Slot::Open(_) => Home::Arena(buffers[number].unwrap_or(0)),
        };
        let homes = slots.into_iter().enumerate().map(home).collect();
        Replay { steps, homes, passing, results, capacities, status, arena: Mutex::default() }
    }
}

/// The buffer of each slot that has a `size`, and the capacity of each buffer.
fn plan_arena(
    steps: &[Step],
    last_steps: &[Option<usize>],
    size: impl Fn(usize) -> Option<usize>,
) -> (Vec<Option<usize>>, Vec<usize>) {
    let (mut buffers, mut capacities, mut free) =
        (vec![None; last_steps.len()], Vec::<usize>::new(), Vec::<usize>::new());
    for (number, step) in steps.iter().enumerate() {
        for &slot in &step.slots {
            let Some(bytes) = size(slot).filter(|_| buffers[slot].is_none()) else { continue };
            let capacity = |place: usize| capacities[free[place]];
            let is_similar = |&place: &usize| capacity(place).max(bytes) / SIMILAR <= capacity(place).min(bytes);
            // The smallest that is large enough, or else the largest, which grows.
            let misfit = |&place: &usize| (capacity(place) < bytes, capacity(place).abs_diff(bytes));
            let buffer = match (0..free.len()).filter(is_similar).min_by_key(misfit) {
                Some(place) => free.swap_remove(place),
                None => {
                    capacities.push(0);
                    capacities.len() - 1
                }
            };
            (buffers[slot], capacities[buffer]) = (Some(buffer), capacities[buffer].max(bytes));
        }
        // A step may read one slot as two types.
        for buffer in
            step.slots.iter().filter(|&&slot| last_steps[slot] == Some(number)).filter_map(|&slot| buffers[slot])
        {
            free.extend((!free.contains(&buffer)).then_some(buffer));
        }
    }
    (buffers, capacities)
}

impl Replay {
    /// Whether a run changes this argument's storage.
    pub fn writes(&self, argument: usize) -> bool {
        self.passing[argument].is_written
    }

    /// The bytes of the fixed storage that nothing else holds.
    pub fn own_bytes(&self) -> u64 {
        let own = |home: &Home| match home {
            Home::Fixed(storage) if Arc::strong_count(storage) == 1 => storage.capacity() as u64,
            _ => 0,
        };
        self.homes.iter().map(own).sum()
    }

    /// Gives the arena back to the pool.
    pub fn rest(&self) {
        drop(lock(&self.arena).take());
    }

    /// Queues every step, and gives the storage of each result. `note` gets each step's number, and its time if
    /// it was timed.
    pub fn run(&self, runtime: &Runtime, arguments: Vec<Arc<Storage>>, note: &Note<'_>) -> Result<Vec<Arc<Storage>>> {
        let kept = lock(&self.arena).take();
        let arena = match kept {
            Some((arena, latest)) if !matches!(latest.peek(), Some(Err(_))) => arena,
            failed => {
                // One of its buffers may be what failed, and the pool must not lend that again.
                if let Some((arena, latest)) = failed {
                    arena.iter().for_each(|storage| storage.depend_on(&latest));
                }
                self.capacities.iter().map(|&capacity| runtime.take(capacity)).collect::<Result<_>>()?
            }
        };
        let mut status = self.status.clone();
        arguments.iter().for_each(|argument| status.absorb(&argument.status()));
        let mut passing: Vec<_> = arguments.into_iter().map(Some).collect();
        let count = passing.len();
        passing.resize(self.passing.len(), None);
        let queued = self.queue(runtime, &arena, &mut passing, &mut status, note);
        *lock(&self.arena) = Some((arena, status.clone()));
        queued?;

        let result = |&slot: &usize| match self.homes[slot] {
            Home::Fixed(ref storage) => Some(storage.clone()),
            Home::Passing(place) => passing[place].clone().inspect(|storage| {
                // An argument that only passes through may still be another array's.
                if place >= count || self.writes(place) {
                    storage.depend_on(&status);
                }
            }),
            Home::Arena(_) => None,
        };
        self.results.iter().map(result).collect::<Option<_>>().ok_or_else(|| error!(Device, "no kernel gave a result"))
    }

    fn queue(
        &self,
        runtime: &Runtime,
        arena: &[Storage],
        passing: &mut [Option<Arc<Storage>>],
        status: &mut Status,
        note: &Note<'_>,
    ) -> Result<()> {
        for (number, step) in self.steps.iter().enumerate() {
            let homes = || step.slots.iter().map(|&slot| &self.homes[slot]);
            let places =
                || homes().filter_map(|home| if let Home::Passing(place) = home { Some(*place) } else { None });
            for place in places() {
                if passing[place].is_none() {
                    passing[place] = Some(Arc::new(runtime.take(self.passing[place].capacity)?));
                }
            }
            let buffers = homes().filter_map(|home| match home {
                Home::Fixed(storage) => Some(storage.buffer()),
                Home::Arena(buffer) => Some(arena[*buffer].buffer()),
                Home::Passing(place) => passing[*place].as_deref().map(Storage::buffer),
            });
            let queued = (step.queue)(runtime, &buffers.collect::<SmallVec<[&Handle; 8]>>())?;
            status.absorb(&queued.status);
            note(number, queued.time);
            runtime.count_launch(step.bytes_written);
            for place in places().filter(|&place| self.passing[place].last_step == Some(number)) {
                passing[place] = None;
            }
        }
        Ok(())
    }
}
