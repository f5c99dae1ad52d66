//! What NVIDIA's driver offers through inline PTX.

use opencl3::device::Device;

use crate::error::{Result, ensure};
use crate::hal::{Features, HOPPER_ONLY, MatrixUnits};

/// The oldest driver on which building edited PTX has been seen to work.
const WARPGROUP_DRIVER: u32 = 580;

pub(super) fn features(device: Device) -> Features {
    // Other drivers for the same cards, such as PoCL, answer the query too but have compilers of their own.
    let own_driver = device.extensions().is_ok_and(|names| names.contains("cl_nv_compiler_options"));
    let Some(generation) = own_driver.then(|| device.compute_capability_major_nv().ok()).flatten() else {
        return Features::default();
    };
    let driver = device.driver_version().ok().and_then(|version| version.split('.').next()?.parse().ok());
    let matrix_units = match generation {
        9 if driver >= Some(WARPGROUP_DRIVER) => Some(MatrixUnits::Warpgroups),
        8.. => Some(MatrixUnits::Warps),
        _ => None,
    };
    Features {
        many_registers: true,
        fits_tall_tiles: true,
        builds_one_at_a_time: true,
        matrix_units,
        ..Features::default()
    }
}

/// A program's binary, which is PTX, for the target `sm_90a` and with the lines that need it.
pub(super) fn for_hopper(binary: &[u8]) -> Result<Vec<u8>> {
    let ptx = String::from_utf8_lossy(binary);
    ensure!(ptx.contains(HOPPER_ONLY) && ptx.contains(".target sm_90"), Compile, "the driver gave no PTX for sm_90");
    let ptx = ptx.replace(".target sm_90a", ".target sm_90").replace(".target sm_90", ".target sm_90a");
    Ok(ptx.replace(HOPPER_ONLY, "").into_bytes())
}

#[cfg(test)]
mod tests {
    use super::for_hopper;

    #[test]
    fn ptx_gets_the_target_and_its_lines() {
        let edited = for_hopper(b".target sm_90, texmode_independent\n// sm_90a: wgmma.fence;\n// note\n\0").unwrap();
        assert_eq!(edited, b".target sm_90a, texmode_independent\n wgmma.fence;\n// note\n\0");
        // Without its lines, the kernel would give zeros.
        assert!(for_hopper(b".target sm_90\n").is_err());
        assert!(for_hopper(b".target sm_89\n// sm_90a: wgmma.fence;\n").is_err());
    }
}
