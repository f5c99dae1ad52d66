//! Outcomes as a table, as JSON Lines, or as explanations.

use gridstride::{DeviceInfo, Explanation};
use serde_json::json;

use super::measure::Timing;
use super::setback::{Setback, Status};
use super::workload::Workload;

/// Above this many matrix-product operations per byte, a rate in TFLOP/s says more than one in GB/s.
const DENSE_FLOPS_PER_BYTE: f64 = 4.0;

pub struct Table {
    name_width: usize,
    class_width: usize,
}

impl Table {
    pub fn new(workloads: &[Workload]) -> Self {
        Self {
            name_width: workloads.iter().map(|work| work.name.len()).fold("workload".len(), usize::max),
            class_width: workloads.iter().map(|work| work.class.len()).fold("class".len(), usize::max),
        }
    }

    pub fn heading(&self, device: &DeviceInfo) -> String {
        format!("{device}\n{}", self.line("workload", "class", &columns("ms", "kernels", "rate", "")))
    }

    pub fn row(&self, workload: &Workload, outcome: &Result<Timing, Setback>) -> String {
        let rest = match outcome {
            Ok(timing) => {
                let (rate, unit) = rate(timing);
                let kernels = (timing.kernels * 100.0).round() / 100.0;
                columns(&four_digits(timing.ms), &kernels.to_string(), &four_digits(rate), unit)
            }
            Err(setback) => describe(setback),
        };
        self.line(&workload.name, &workload.class, &rest)
    }

    fn line(&self, name: &str, class: &str, rest: &str) -> String {
        format!("  {name:<0$}  {class:<1$}  {rest}", self.name_width, self.class_width)
    }
}

fn columns(ms: &str, kernels: &str, rate: &str, unit: &str) -> String {
    format!("{ms:>9}  {kernels:>7}  {rate:>9} {unit}")
}

fn four_digits(value: f64) -> String {
    format!("{value:.*}", (3.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}

fn rate(Timing { ms, cost, .. }: &Timing) -> (f64, &'static str) {
    if cost.flops > DENSE_FLOPS_PER_BYTE * cost.bytes {
        (cost.flops / ms / 1e9, "TFLOP/s")
    } else {
        (cost.bytes / ms / 1e6, "GB/s")
    }
}

/// A workload without a time has null for `ms` and `kernels`, and a `reason`.
pub fn json_line(workload: &Workload, device: &DeviceInfo, outcome: &Result<Timing, Setback>) -> String {
    let mut line = json!({
        "workload": workload.name,
        "class": workload.class,
        "peer": format!("gridstride-{}", device.backend()),
        "device": device.name(),
        "status": outcome.as_ref().map_or_else(|setback| label(setback.status), |_| "ok"),
        "ms": null,
        "kernels": null,
    });
    match outcome {
        Ok(timing) => {
            let (rate, unit) = rate(timing);
            line["ms"] = timing.ms.into();
            line["kernels"] =
                if timing.kernels.fract() == 0.0 { json!(timing.kernels as u64) } else { json!(timing.kernels) };
            line["rate"] = rate.into();
            line["unit"] = unit.into();
            line["input_bytes"] = timing.memory.inputs.into();
            line["output_bytes"] = timing.memory.output.into();
            line["scratch_bytes"] = timing.memory.scratch.into();
            line["samples"] = json!(timing.samples);
        }
        Err(setback) => line["reason"] = setback.reason.as_str().into(),
    }
    line.to_string()
}

pub fn explanation(workload: &Workload, outcome: &Result<Explanation, Setback>) -> String {
    let body = outcome.as_ref().map_or_else(describe, ToString::to_string);
    format!("  {}: {}\n    {}", workload.name, workload.formula, body.replace('\n', "\n    "))
}

fn describe(setback: &Setback) -> String {
    format!("{}: {}", label(setback.status), setback.reason)
}

fn label(status: Status) -> &'static str {
    match status {
        Status::Unsupported => "unsupported",
        Status::OverLimit => "exceeds limits",
        Status::Unverified => "cannot be verified",
        Status::Failed => "failed",
    }
}
