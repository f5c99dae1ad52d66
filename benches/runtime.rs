//! Times what the runtime adds to kernels: transfers, a second process's first result, and a small step.
//!
//! `cargo bench --bench runtime -- opencl wgpu`. `benches/runtime.py` prints PyTorch's times for the same work.

use std::process::Command;
use std::time::Instant;

use gridstride::{Array, Device};

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// 256 MiB of `f32`.
const LEN: usize = 64 << 20;
const FIRST_RESULT: &str = "--first-result";

fn main() -> Fallible {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, name] = &arguments[..]
        && flag == FIRST_RESULT
    {
        return first_result(name);
    }
    for name in if arguments.is_empty() { vec!["opencl".into(), "wgpu".into()] } else { arguments } {
        let device = Device::open(&name)?;
        println!("{}", device.info());
        transfers(&device)?;
        small_steps(&device)?;
        for process in ["first", "second"] {
            print!("  {process} process: ");
            let child = Command::new(std::env::current_exe()?).args([FIRST_RESULT, &name]).output()?;
            print!("{}", String::from_utf8_lossy(&[child.stdout, child.stderr].concat()));
        }
    }
    Ok(())
}

/// In milliseconds, of seven runs after a first. The results are dropped off the clock.
fn median<T>(mut run: impl FnMut() -> Fallible<T>) -> Fallible<f64> {
    let mut times = Vec::new();
    for _ in 0..8 {
        let start = Instant::now();
        let _result = run()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    times[1..].sort_by(f64::total_cmp);
    Ok(times[4])
}

fn transfers(device: &Device) -> Fallible {
    let len = LEN.min(device.info().max_buffer_bytes() as usize / size_of::<f32>());
    let values: Vec<_> = (0..len).map(|index| (index % 1_000_003) as f32).collect();
    let upload = || {
        let array = Array::from_slice(device, [len], &values);
        device.wait().and(array.check())?;
        Ok(array)
    };
    let array = upload()?;
    assert!(array.to_vec::<f32>()? == values, "the values came back changed");
    let (up, down) = (median(upload)?, median(|| Ok(array.to_vec::<f32>()?))?);
    println!("  {} MiB: upload {up:.1} ms, download {down:.1} ms", (len * size_of::<f32>()) >> 20);
    Ok(())
}

/// A thousand steps take as many milliseconds as one takes microseconds.
fn small_steps(device: &Device) -> Fallible {
    let y = Array::from_slice(device, [32, 32], &[0.03_f32; 32 * 32]);
    let steps = |step: fn(&Array, &Array) -> Array| {
        median(|| {
            let mut x = y.clone();
            for _ in 0..1000 {
                x = step(&x, &y);
                x.eval()?;
            }
            Ok(device.wait()?)
        })
    };
    let (sum, product) = (steps(|x, y| x + y)?, steps(|x, y| x.matmul(y).tanh())?);
    println!("  32 x 32: x + y {sum:.2} µs, tanh(x @ y) {product:.2} µs");
    Ok(())
}

fn first_result(name: &str) -> Fallible {
    let start = Instant::now();
    let device = Device::open(name)?;
    let opened = start.elapsed();
    let x = Array::from_slice(&device, [256, 256], &vec![0.5_f32; 256 * 256]);
    let total = (x.matmul(&x) / 64).square().sum(..).item::<f32>()?;
    assert_eq!(total, 65536.0);
    let (rest, kernels) = (start.elapsed() - opened, device.counters().kernels_compiled);
    println!("opening {opened:.0?}, then {rest:.0?} to a result of {kernels} kernels");
    Ok(())
}
