//! Offers the processor.

use super::Cpu;
use crate::hal::{Adapter, DeviceInfo};

pub(crate) fn adapters() -> Vec<Adapter> {
    vec![Adapter::new(DeviceInfo::host(), |_| async { Ok(Cpu::open()) })]
}
