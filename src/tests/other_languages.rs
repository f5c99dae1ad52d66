//! WGSL through `naga`'s writers for Metal and DX12, with the options that wgpu gives them.

use naga::back::{hlsl, msl};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Module, ShaderStage, StorageAccess};

/// `checked` is for a device that keeps a browser's checks.
pub fn assert_translates(source: &str, checked: bool) {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let validated = |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    // Only Vulkan is given kernels with these. Those with the last come only beside `f64`.
    let of_vulkan =
        Capabilities::FLOAT64 | Capabilities::COOPERATIVE_MATRIX | Capabilities::SHADER_INT64_ATOMIC_ALL_OPS;
    if validated(Capabilities::all() - of_vulkan).is_err() {
        return assert!(["f64", "coop", "atomic<i64>"].iter().any(|word| source.contains(word)), "{source}");
    }
    let common = (msl::supported_capabilities() & hlsl::supported_capabilities()) - of_vulkan;
    let info = validated(common).unwrap_or_else(|fault| panic!("{fault:?} in\n{source}"));
    // The oldest versions with which wgpu offers the kernel's types. Model 5.1 is FXC's.
    let (metal, model) = match validated(Capabilities::default()) {
        Ok(_) => ((2, 0), hlsl::ShaderModel::V5_1),
        Err(_) => ((2, 3), hlsl::ShaderModel::V6_2),
    };
    for (metal, model) in [(metal, model), ((3, 2), hlsl::ShaderModel::V6_7)] {
        to_msl(&module, &info, metal, checked).unwrap_or_else(|fault| panic!("MSL {metal:?}: {fault} in\n{source}"));
        to_hlsl(&module, &info, model, checked).unwrap_or_else(|fault| panic!("HLSL {model:?}: {fault} in\n{source}"));
    }
}

fn to_msl(module: &Module, info: &ModuleInfo, lang_version: (u8, u8), checked: bool) -> Result<(), String> {
    let bound = module.global_variables.iter().filter_map(|(_, variable)| {
        let mutable =
            matches!(variable.space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
        let place = variable.binding?;
        Some((place, msl::BindTarget { buffer: Some(place.binding as u8), mutable, ..Default::default() }))
    });
    let resources: msl::BindingMap = bound.collect();
    let resources =
        msl::EntryPointResources { sizes_buffer: Some(resources.len() as u8), resources, immediates_buffer: None };
    let policy = if checked { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    let options = msl::Options {
        lang_version,
        per_entry_point_map: [("run".into(), resources)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies { index: policy, buffer: policy, ..Default::default() },
        zero_initialize_workgroup_memory: checked,
        force_loop_bounding: checked,
        emit_int_div_checks: true,
        ..Default::default()
    };
    let pipeline =
        msl::PipelineOptions { entry_point: Some((ShaderStage::Compute, "run".into())), ..Default::default() };
    let (_, report) = msl::write_string(module, info, &options, &pipeline).map_err(|fault| fault.to_string())?;
    one_entry_point(report.entry_point_names)
}

fn to_hlsl(module: &Module, info: &ModuleInfo, shader_model: hlsl::ShaderModel, checked: bool) -> Result<(), String> {
    let target = |register| hlsl::BindTarget { register, ..Default::default() };
    let places = module.global_variables.iter().filter_map(|(_, variable)| variable.binding);
    let binding_map: hlsl::BindingMap = places.map(|place| (place, target(place.binding))).collect();
    let options = hlsl::Options {
        shader_model,
        // HLSL has no built-in for the number of workgroups.
        special_constants_binding: Some(target(binding_map.len() as u32)),
        binding_map,
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: checked,
        restrict_indexing: checked,
        force_loop_bounding: checked,
        ..Default::default()
    };
    let pipeline =
        hlsl::PipelineOptions { entry_point: Some((ShaderStage::Compute, "run".into())), multisampled: false };
    let report = hlsl::Writer::new(String::new(), &options, &pipeline).write(module, info, None);
    one_entry_point(report.map_err(|fault| fault.to_string())?.entry_point_names)
}

/// A writer leaves out an entry point that it cannot write, and succeeds.
fn one_entry_point(names: Vec<Result<String, impl std::fmt::Debug>>) -> Result<(), String> {
    if matches!(names[..], [Ok(_)]) { Ok(()) } else { Err(format!("{names:?}")) }
}
