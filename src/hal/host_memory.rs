//! How much memory the host has, and how much of it a device may take.

use std::sync::LazyLock;

use super::{DeviceInfo, DeviceKind};

/// In bytes.
#[derive(Clone, Copy)]
pub(super) struct HostMemory {
    /// Or its container's share.
    physical: u64,
    /// With the swap, on Linux. That grants allocations past it, and kills the process when it uses them; other systems
    /// refuse them.
    pub overcommitted: Option<u64>,
}

pub(super) static HOST_MEMORY: LazyLock<Option<HostMemory>> = LazyLock::new(measure);

/// The limit that a device starts with, if its driver would not refuse too much by itself.
pub(crate) fn default_memory_limit(device: &DeviceInfo) -> Option<u64> {
    match device.kind {
        DeviceKind::Discrete => None,
        // The system and the program's own data need the rest. OpenCL says how much the GPU may have.
        DeviceKind::Integrated => {
            device.memory_bytes().into_iter().chain(HOST_MEMORY.map(|host| host.physical / 4 * 3)).min()
        }
        DeviceKind::Cpu | DeviceKind::Emulated => (*HOST_MEMORY)?.overcommitted,
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn measure() -> Option<HostMemory> {
    use std::fs::read_to_string;
    use std::path::Path;

    let table = read_to_string("/proc/meminfo").ok()?;
    let bytes = |name: &str| {
        let kibibytes = table.lines().find_map(|line| line.strip_prefix(name))?.trim_end_matches("kB").trim();
        kibibytes.parse::<u64>().ok()?.checked_mul(1024)
    };
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = Path::new(groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default());
    let shares = own.ancestors().filter_map(|group| {
        read_to_string(Path::new("/sys/fs/cgroup").join(group).join("memory.max")).ok()?.trim().parse().ok()
    });
    let physical = shares.fold(bytes("MemTotal:")?, u64::min);
    Some(HostMemory { physical, overcommitted: physical.checked_add(bytes("SwapTotal:")?) })
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn measure() -> Option<HostMemory> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    Some(HostMemory { physical: system.total_memory(), overcommitted: None }).filter(|host| host.physical > 0)
}
