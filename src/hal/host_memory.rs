//! How much memory the host has.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::LazyLock;

/// Its memory and swap, or its container's share, on Linux. That grants allocations past either, and kills the process
/// when it uses them; other systems refuse them.
pub(crate) static HOST_MEMORY: LazyLock<Option<u64>> = LazyLock::new(|| {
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
    shares.fold(bytes("MemTotal:")?, u64::min).checked_add(bytes("SwapTotal:")?)
});
