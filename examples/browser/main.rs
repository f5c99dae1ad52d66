//! Heat spreading through a plate, on every device that there is, in a browser or natively.
//!
//! `npm --prefix web run example` builds this for wasm and serves it.
//! `cargo run --example browser` runs the same code in a terminal.

#![allow(clippy::reversed_empty_ranges, reason = "in s![], a negative end counts from the back")]

use std::f64::consts::PI;

use gridstride::{Array, DType, Device, Inventory, Result, s};

const SIDE: usize = 129;
const STEPS: i32 = 200;
const RATE: f64 = 0.25;

/// The temperature at the centre, which starts at 1, of a plate whose edges stay at 0.
async fn cool(device: &Device) -> Result<f32> {
    let arch = Array::linspace(device, 0.0, PI, SIDE, DType::F32).sin();
    let mut u = arch.expand_dims(1) * &arch;
    for _ in 0..STEPS {
        let vertical = u.slice(s![..-2, 1..-1]) + u.slice(s![2.., 1..-1]);
        let horizontal = u.slice(s![1..-1, ..-2]) + u.slice(s![1..-1, 2..]);
        let next = (vertical + horizontal) * RATE + u.slice(s![1..-1, 1..-1]) * (1.0 - 4.0 * RATE);
        u.set(s![1..-1, 1..-1], next)?;
        device.ready().await?; // a browser cannot block, so this keeps the queue short
    }
    u.slice(s![SIDE / 2, SIDE / 2]).item_async().await
}

async fn run() -> Result<()> {
    let decay = 1.0 - 4.0 * RATE * (1.0 - (PI / (SIDE - 1) as f64).cos());
    show(&format!("theory: {:.4}", decay.powi(STEPS)));
    for info in Inventory::scan_async().await.devices() {
        let device = Device::open_async(&format!("{}:{}", info.backend(), info.index())).await?;
        show(&format!("{info}: {:.4}", cool(&device).await?));
    }
    Ok(())
}

#[cfg(target_arch = "wasm32")]
#[wasm_bindgen::prelude::wasm_bindgen]
extern "C" {
    /// Defined in index.html.
    fn show(line: &str);
}

#[cfg(target_arch = "wasm32")]
fn main() {
    wasm_bindgen_futures::spawn_local(async { run().await.unwrap_or_else(|error| show(&error.to_string())) });
}

#[cfg(not(target_arch = "wasm32"))]
fn show(line: &str) {
    println!("{line}");
}

#[cfg(not(target_arch = "wasm32"))]
fn main() -> Result<()> {
    pollster::block_on(run())
}
