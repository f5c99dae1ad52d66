//! Measured profiles on disk, as lists of numbers.

use std::path::PathBuf;

use super::disk_cache::{DiskCache, Shelf};
use super::{DeviceInfo, Pace, Tuning};
use crate::error::{Result, error};

const PROFILES: Shelf = Shelf { folder: "tuning", extension: "gridstride-tuning" };
/// Whatever changes the kernels' speeds or the list's meaning must change this.
const SUBJECT: &str = concat!("profile 1 of gridstride ", env!("CARGO_PKG_VERSION"));
/// No plan overflows with counts up to this.
const MAX_COUNT: f64 = 65536.0;

fn cache(info: &DeviceInfo) -> Option<DiskCache> {
    // An application's device may lack some features, and is the same card. Bounds checks change the speeds.
    let device = format!("{} / {} / {} / {}", info.backend, info.name, info.driver, info.features.plain);
    DiskCache::find(PROFILES, device, true)
}

impl Tuning {
    /// The profile that was saved for this device and driver, if it is intact.
    pub fn load(info: &DeviceInfo) -> Option<Self> {
        Self::from_numbers(&bytemuck::pod_collect_to_vec(&cache(info)?.load(SUBJECT)?))
    }

    /// Gives the file, unless the cache is off.
    pub fn save(&self, info: &DeviceInfo) -> Result<Option<PathBuf>> {
        let Some(cache) = cache(info) else { return Ok(None) };
        let path = cache.path(SUBJECT);
        let stored = cache.store(SUBJECT, bytemuck::cast_slice(&self.numbers()));
        stored.map_err(|cause| error!(Io, "cannot write {}: {cause}", path.display()))?;
        Ok(Some(path))
    }

    fn numbers(&self) -> Vec<f64> {
        let counts = [self.units as f64, self.enough_groups as f64, self.launch_cost as f64];
        let paces = self.tiles.iter().chain(&self.matrix_units).flat_map(|pace| [pace.busy, pace.idle]);
        counts.into_iter().chain([self.sum_launch, self.sum_element].into_iter().chain(paces).map(f64::from)).collect()
    }

    fn from_numbers(numbers: &[f64]) -> Option<Self> {
        let (&[units, enough_groups, launch_cost, sum_launch, sum_element], rest) = numbers.split_first_chunk()?;
        let paces = rest.as_chunks().0.iter().map(|&[busy, idle]| Pace { busy: busy as f32, idle: idle as f32 });
        let paces: Vec<_> = paces.collect();
        let (&tiles, matrix_units) = paces.split_first_chunk()?;
        let is_sane = numbers.iter().all(|&number| number > 0.0 && (number as f32).is_finite())
            && [units, enough_groups].iter().all(|count| (1.0..=MAX_COUNT).contains(count));
        is_sane.then_some(Self {
            units: units as usize,
            enough_groups: enough_groups as usize,
            launch_cost: launch_cost as u64,
            tiles,
            matrix_units: matrix_units.try_into().ok()?,
            sum_launch: sum_launch as f32,
            sum_element: sum_element as f32,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_give_the_profile_again_unless_one_makes_no_sense() {
        let tuning = Tuning { launch_cost: 123_456_789_012, ..Tuning::default_for(&DeviceInfo::host()) };
        let numbers = tuning.numbers();
        assert_eq!(Tuning::from_numbers(&numbers), Some(tuning));
        for place in 0..numbers.len() {
            assert_eq!(Tuning::from_numbers(&numbers[..place]), None);
            for wrong in [0.0, -1.0, f64::NAN, 1e300] {
                let mut damaged = numbers.clone();
                damaged[place] = wrong;
                assert_eq!(Tuning::from_numbers(&damaged), None, "{wrong} at {place}");
            }
        }
    }
}
