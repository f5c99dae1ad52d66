//! Spreads the ranks of one machine over its GPUs.

use gridstride::{Device, DeviceInfo, Inventory, Result};

/// For the rank with this number among those of its machine.
pub fn open(local_rank: usize) -> Result<Device> {
    let named = std::env::var("GRIDSTRIDE_DEVICE").unwrap_or_default().to_ascii_lowercase();
    if named == "cpu" || named.contains(':') {
        return Device::best();
    }
    let inventory = Inventory::scan();
    let allowed: Vec<_> =
        inventory.devices().filter(|info| named.is_empty() || info.backend().to_string() == named).collect();
    // Without one, this has the error that says why.
    let Some(info) = in_turn(&allowed, group, local_rank) else { return Device::best() };
    Device::open(&format!("{}:{}", info.backend(), info.index()))
}

/// A GPU that two backends or two drivers offer must count once, and a weaker kind not at all.
fn group(info: &&DeviceInfo) -> impl PartialEq + use<> {
    (info.backend(), info.platform().index(), info.kind())
}

/// One of those in the same group as the first, which is the best.
fn in_turn<T, G: PartialEq>(ranked: &[T], group: impl Fn(&T) -> G, turn: usize) -> Option<&T> {
    let best = group(ranked.first()?);
    let peers: Vec<_> = ranked.iter().filter(|&other| group(other) == best).collect();
    Some(peers[turn % peers.len()])
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranks_take_turns_among_the_best() {
        let ranked = [("vulkan", 0), ("vulkan", 1), ("opencl", 0), ("vulkan", 2), ("cpu", 0)];
        let taken = (0..5).map(|turn| super::in_turn(&ranked, |device| device.0, turn).unwrap().1);
        assert_eq!(Vec::from_iter(taken), [0, 1, 2, 0, 1]);
    }
}
