//! Many threads on one device, and reads that nobody waits for.

use std::sync::Barrier;

use rayon::prelude::*;

use super::{assert_works, backends, open, sized, without_hanging};
use crate::hal::PROMPT_READ_BYTES;
use crate::{Array, DType, s};

const THREADS: usize = 16;
/// Enough for the CPU to share a kernel among Rayon's threads.
const SHAPE: [usize; 2] = [8, 20_000];

/// Pending work of two kernels, on a device that has compiled none.
fn shared_input(backend: &str) -> Array {
    let x = Array::arange(&open(backend), 0, SHAPE[0] * SHAPE[1], 1, DType::I32).reshape(SHAPE) % 7;
    &x - x.max(..)
}

fn use_input(shared: &Array, thread: usize) {
    let mut own = shared * thread as i32;
    own.set(s![0], thread as i32).unwrap();
    let row = |row: usize| (row * SHAPE[1]..(row + 1) * SHAPE[1]).map(|n| n as i32 % 7 - 6).sum::<i32>();
    let want: Vec<_> = (0..SHAPE[0]).map(|r| thread as i32 * if r == 0 { SHAPE[1] as i32 } else { row(r) }).collect();
    assert_eq!(own.sum(1).to_vec::<i32>().unwrap(), want, "{}", shared.device().info());
    assert_eq!(shared.slice(s![0, ..3]).to_vec::<i32>().unwrap(), [-6, -5, -4]);
}

#[test]
fn threads_get_the_results_of_one() {
    for backend in backends().repeat(sized(1, 10)) {
        without_hanging(move || {
            let (shared, start) = (&shared_input(backend), &Barrier::new(THREADS));
            std::thread::scope(|scope| {
                for thread in 0..THREADS {
                    scope.spawn(move || {
                        start.wait();
                        use_input(shared, thread);
                    });
                }
            });
        });
    }
}

#[test]
fn so_do_the_threads_of_rayon() {
    for backend in backends().repeat(sized(1, 10)) {
        without_hanging(move || {
            let shared = shared_input(backend);
            let pool = rayon::ThreadPoolBuilder::new().num_threads(sized(4, THREADS)).build().unwrap();
            pool.install(|| (0..THREADS).into_par_iter().for_each(|thread| use_input(&shared, thread)));
        });
    }
}

#[test]
fn a_small_read_does_not_overtake_a_large_one() {
    for &backend in backends() {
        let x = Array::from_slice(&open(backend), [2 * PROMPT_READ_BYTES], &vec![7_u8; 2 * PROMPT_READ_BYTES]);
        let mut large = x.to_vec_async::<u8>();
        assert_eq!(x.slice(s![..1]).to_vec::<u8>().unwrap(), [7]);
        assert!(large.try_take().is_some(), "{backend}");
    }
}

#[test]
fn a_read_keeps_its_values_and_may_be_dropped_half_way() {
    for &backend in backends() {
        without_hanging(move || {
            let device = open(backend);
            // The larger one moves in three pieces, the last of them ragged.
            for len in [1001, 2 * PROMPT_READ_BYTES + 1003] {
                let values = &Vec::from_iter(0..251_u8).repeat(len / 251 + 1)[..len];
                let x = Array::from_slice(&device, [len], values);
                let mut dropped = x.to_vec_async::<u8>();
                drop((dropped.try_take(), dropped));

                let kept = x.slice(s![3..]).to_vec_async::<u8>();
                drop(x);
                let next = Array::from_slice(&device, [len], &vec![9_u8; len]);
                assert!(pollster::block_on(kept).unwrap() == values[3..], "{backend}: {len} bytes");
                drop(next.to_vec_async::<u8>());
            }
            assert_works(&device);
            assert_eq!(device.counters().bytes_in_use, 0);
        });
    }
}
