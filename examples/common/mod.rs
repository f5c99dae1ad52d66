//! What the examples share: their device, their size, progress, pictures and the verdict.
#![allow(dead_code, reason = "each example uses a part of this module")]

use std::io::{IsTerminal, stderr};
use std::time::Instant;

use gridstride::io::{self, Format};
use gridstride::{Array, Device, Error, ErrorKind, Result};

/// The best device, or that which `GRIDSTRIDE_DEVICE` names.
pub fn device() -> Result<Device> {
    Device::best().inspect(|device| println!("on {}", device.info()))
}

/// `--small` shrinks the work to a few seconds on a CPU.
pub fn size<T>(full: T, small: T) -> T {
    if std::env::args().any(|argument| argument == "--small") { small } else { full }
}

/// The first argument that is no option.
pub fn argument() -> Option<String> {
    std::env::args().skip(1).find(|argument| !argument.starts_with("--"))
}

/// A photograph as `[300, 451, 3]` bytes.
pub fn cat(device: &Device) -> Result<Array> {
    io::decode(device, include_bytes!("../data/cat.png"), Format::Png)
}

/// Runs `step` so many times, and prints how long the device took for each. The first two compile kernels, and do not
/// count.
pub fn repeat(device: &Device, name: &str, count: usize, mut step: impl FnMut(usize) -> Result<()>) -> Result<()> {
    let (mut start, mut percent) = (Instant::now(), 0);
    for done in 0..count {
        if done == 2 {
            device.wait()?;
            start = Instant::now();
        }
        step(done)?;
        if stderr().is_terminal() && 100 * (done + 1) / count > percent {
            percent = 100 * (done + 1) / count;
            eprint!("{name}: {percent}%\r");
        }
    }
    device.wait()?;
    let timed = if count > 2 { count - 2 } else { count };
    println!("{name}: {count} times, {:.3} ms each", start.elapsed().as_secs_f64() * 1e3 / timed as f64);
    Ok(())
}

/// Writes levels from 0 to 255 to a picture in the current folder.
pub fn picture(name: &str, levels: &Array) -> Result<()> {
    io::save(name, levels).inspect(|()| println!("wrote {name}"))
}

/// Prints a finding. One that is not as it should be ends the program with status 1.
pub fn check(holds: bool, finding: String) -> Result<()> {
    if holds {
        println!("ok: {finding}");
        return Ok(());
    }
    Err(Error::new(ErrorKind::Argument, format!("the check failed: {finding}")))
}
