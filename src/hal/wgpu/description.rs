//! An adapter's own account of itself.

use super::wgpu;
use crate::hal::PlatformInfo;
use crate::hal::description::{Description, vendor_name};

/// `siblings` is the number of adapters behind the same interface.
pub(super) fn description(
    about: &wgpu::AdapterInfo,
    features: wgpu::Features,
    limits: &wgpu::Limits,
    siblings: usize,
) -> Description {
    let extents =
        [limits.max_compute_workgroup_size_x, limits.max_compute_workgroup_size_y, limits.max_compute_workgroup_size_z];
    Description {
        platform: PlatformInfo {
            index: about.backend as usize,
            name: about.backend.to_string(),
            device_count: siblings,
            ..PlatformInfo::default()
        },
        // Metal gives no number, and starts the name with the maker.
        vendor: vendor_name(about.vendor).or(about.name.split(' ').next()).unwrap_or_default().into(),
        driver_version: about.driver_info.clone(),
        extensions: match cfg!(target_arch = "wasm32") {
            true => Vec::new(),
            false => features.iter_names().map(|(name, _)| name.into()).collect(),
        },
        has_images: true,
        max_workgroup_extents: extents.map(|extent| extent as usize).into(),
        ..Description::default()
    }
}
