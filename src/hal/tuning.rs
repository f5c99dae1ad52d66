//! The values by which planners fit their work to a device.

use super::{DeviceInfo, DeviceKind};

/// Nanoseconds for each position of a product's inner axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pace {
    /// What a workgroup takes of its compute unit.
    pub busy: f32,
    /// What the unit waits, however many workgroups it has.
    pub idle: f32,
}

/// One device's profile. Plans depend on nothing else that can vary, so a given profile gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tuning {
    /// The workgroups that run side by side at full speed.
    pub units: usize,
    /// The workgroups that a reduction, a scan, a sort or a count needs to fill the device and its memory's bus.
    pub enough_groups: usize,
    /// The instructions that one launch, or one submission, may have.
    pub launch_cost: u64,
    /// For each tile of the general product, in the order of `ops/matmul/tiles.rs`.
    pub tiles: [Pace; 12],
    /// For the square tile of the matrix units, and that of twice the width.
    pub matrix_units: [Pace; 2],
    /// Nanoseconds to add up the parts of a product: for the launch, and for each partial result.
    pub sum_launch: f32,
    pub sum_element: f32,
}

/// A tenth of a second on the slowest integrated GPUs, and a quarter of one on slow discrete cards. Windows resets a GPU
/// after two seconds.
const INTEGRATED_LAUNCH_COST: u64 = 20_000_000_000;
const DISCRETE_LAUNCH_COST: u64 = 100_000_000_000;
/// The slowest discrete cards that offer matrix units do about 10¹² instructions a second.
const WITH_MATRIX_UNITS: u64 = 4;

const fn pace(busy: f32, idle: f32) -> Pace {
    Pace { busy, idle }
}

/// Fitted to times on an NVIDIA H200.
const LARGE_CARD: Tuning = Tuning {
    units: 128,
    enough_groups: 1024,
    launch_cost: DISCRETE_LAUNCH_COST,
    tiles: [
        pace(186.0, 22.0),
        pace(177.0, 22.0),
        pace(104.0, 18.0),
        pace(50.0, 19.0),
        pace(52.0, 22.0),
        pace(31.0, 20.0),
        pace(26.5, 38.0),
        pace(31.0, 16.0),
        pace(16.5, 30.0),
        pace(16.5, 30.0),
        pace(9.0, 14.0),
        // Not fitted: it is there for drivers that allow no other.
        pace(16.0, 40.0),
    ],
    matrix_units: [pace(9.0, 5.0), pace(17.0, 2.0)],
    sum_launch: 8000.0,
    sum_element: 0.0012,
};

impl Tuning {
    /// The profile of a device that has not been measured.
    pub fn default_for(info: &DeviceInfo) -> Self {
        let units = |guess| info.compute_units.map_or(guess, |units| units.max(1) as usize);
        match info.kind {
            DeviceKind::Discrete => {
                let speed = if info.features.matrix_units.is_some() { WITH_MATRIX_UNITS } else { 1 };
                Self { units: units(LARGE_CARD.units), launch_cost: speed * DISCRETE_LAUNCH_COST, ..LARGE_CARD }
            }
            DeviceKind::Integrated => Self {
                units: units(32),
                enough_groups: 256,
                launch_cost: INTEGRATED_LAUNCH_COST,
                // Its memory is the host's.
                sum_element: 10.0 * LARGE_CARD.sum_element,
                ..LARGE_CARD
            },
            // It plans as a large card does, so that tests on it take the same paths.
            DeviceKind::Emulated => LARGE_CARD,
            DeviceKind::Cpu => Self { launch_cost: u64::MAX, ..LARGE_CARD },
        }
    }
}
