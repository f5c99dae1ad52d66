//! `gridstride devices`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use gridstride::{DeviceInfo, Inventory};
use indicatif::BinaryBytes;
use serde_json::{Value, json};

use crate::Fallible;

#[derive(Args)]
pub struct Options {
    /// Print one JSON object, with the lists `devices` (best first) and `missing`
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Fallible<ExitCode> {
    let inventory = Inventory::scan();
    let mut out = io::stdout().lock();
    if options.json {
        let devices: Vec<_> = inventory.devices().map(to_json).collect();
        let missing = inventory.missing().iter();
        let missing: Vec<_> =
            missing.map(|(backend, reason)| json!({"backend": backend.to_string(), "reason": reason})).collect();
        writeln!(out, "{:#}", json!({"devices": devices, "missing": missing}))?;
    } else {
        for info in inventory.devices() {
            describe(&mut out, info)?;
        }
        for (backend, reason) in inventory.missing() {
            writeln!(out, "{backend} has no device: {reason}")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn describe(out: &mut impl Write, info: &DeviceInfo) -> io::Result<()> {
    let units = info.compute_units().map(|count| format!(", {count} compute units")).unwrap_or_default();
    writeln!(out, "{info}")?;
    writeln!(out, "  kind    {}{units}", info.kind())?;
    writeln!(out, "  driver  {}", info.driver())?;
    writeln!(
        out,
        "  limits  {} per buffer, {} bindings, workgroups of {} with {}",
        BinaryBytes(info.max_buffer_bytes()),
        info.max_bindings(),
        info.max_workgroup_size(),
        BinaryBytes(info.workgroup_memory_bytes() as u64),
    )?;
    writeln!(out, "  types   {}", type_names(info).join(" "))
}

fn to_json(info: &DeviceInfo) -> Value {
    json!({
        "backend": info.backend().to_string(),
        "index": info.index(),
        "name": info.name(),
        "kind": info.kind().to_string(),
        "driver": info.driver(),
        "compute_units": info.compute_units(),
        "max_buffer_bytes": info.max_buffer_bytes(),
        "max_bindings": info.max_bindings(),
        "max_workgroup_size": info.max_workgroup_size(),
        "workgroup_memory_bytes": info.workgroup_memory_bytes(),
        "dtypes": type_names(info),
    })
}

fn type_names(info: &DeviceInfo) -> Vec<&str> {
    info.dtypes().iter().map(|dtype| dtype.name()).collect()
}
