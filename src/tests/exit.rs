//! A process can end at any time.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use super::{backends, open, open_each, process, sized};
use crate::{Array, DType, DeviceKind};

const WAYS: [&str; 6] = ["static", "thread-local", "exit", "drop", "thread", "beside others"];

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap()
}

/// Leaves work queued, with its kernel still to be compiled where drivers do that late, and a read under way.
fn busy(backend: &str) -> Array {
    let device = open(backend);
    // On a fast GPU, over half a second of it.
    let (side, steps) = if device.info().kind() == DeviceKind::Discrete { (8192, 24) } else { (64, 3) };
    let mut x = Array::full(&device, [side, side], 0.5, DType::F32);
    for _ in 0..steps {
        x = x.matmul(&x).tanh();
        x.eval().unwrap();
    }
    drop(x.slice(crate::s![0]).to_vec_async::<f32>());
    println!("\nleaving at {}", now().as_micros());
    x
}

fn leave(backend: &str, way: &str) {
    static KEPT: OnceLock<Array> = OnceLock::new();
    thread_local!(static LOCAL: RefCell<Option<Array>> = const { RefCell::new(None) });
    let keep_locally = || {
        // Made first and so destroyed last, after any thread-locals of the drivers.
        LOCAL.set(None);
        LOCAL.set(Some(busy(backend)));
    };
    match way {
        "static" => _ = KEPT.set(busy(backend)),
        "thread-local" => keep_locally(),
        "thread" => std::thread::scope(|scope| scope.spawn(keep_locally).join().unwrap()),
        "drop" => drop(busy(backend)),
        "beside others" => std::mem::forget((busy(backend), open_each(backends()))),
        _ => {
            let _held = busy(backend);
            std::process::exit(0)
        }
    }
}

#[test]
fn exit_with_queued_work_succeeds() {
    if let Some(case) = process::case() {
        let (backend, way) = case.split_once(' ').unwrap();
        return leave(backend, way);
    }
    for &backend in backends() {
        let runs = sized(WAYS.len(), 100);
        let (next, longest) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let take_turns = || {
            for run in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&run| run < runs) {
                let mut child =
                    process::child(exit_with_queued_work_succeeds, &format!("{backend} {}", WAYS[run % WAYS.len()]));
                if run % 4 == 0 {
                    child.env("POCL_KERNEL_CACHE", "0").env("MESA_SHADER_CACHE_DISABLE", "true");
                }
                let output = process::run(&mut child);
                let left = output.lines().find_map(|line| line.strip_prefix("leaving at ")?.parse().ok()).unwrap();
                longest.fetch_max((now() - Duration::from_micros(left)).as_millis() as usize, Ordering::Relaxed);
            }
        };
        // On a real GPU, each would wait for the work of the others too.
        let is_shared = open(backend).info().kind() == DeviceKind::Discrete;
        let cores = if is_shared { 1 } else { std::thread::available_parallelism().unwrap().get() };
        std::thread::scope(|scope| (0..cores.min(5)).for_each(|_| _ = scope.spawn(take_turns)));
        println!("> {backend}: {runs} exits, the slowest in {} ms", longest.into_inner());
    }
}
