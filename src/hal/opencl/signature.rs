//! A kernel's parameters and limits, from the driver.

use opencl3::kernel::{self, get_kernel_arg_info, get_kernel_work_group_info};
use opencl3::types::{cl_device_id, cl_int, cl_kernel};

use crate::hal::program::{KernelInfo, LAYOUT_TYPE, Number, Parameter, Role};

pub(super) fn info(kernel: cl_kernel, device: cl_device_id, name: &str) -> Result<KernelInfo, cl_int> {
    let ask = |question| get_kernel_work_group_info(kernel, device, question);
    let required = <[usize; 3]>::try_from(ask(kernel::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.to_vec_size());
    Ok(KernelInfo {
        name: name.into(),
        max_workgroup_size: ask(kernel::CL_KERNEL_WORK_GROUP_SIZE)?.to_size(),
        required_workgroup: required.ok().filter(|extents| !extents.contains(&0)),
        preferred_workgroup_multiple: Some(ask(kernel::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.to_size()),
        workgroup_memory_bytes: ask(kernel::CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong() as usize,
        private_memory_bytes: Some(ask(kernel::CL_KERNEL_PRIVATE_MEM_SIZE)?.to_ulong() as usize),
    })
}

pub(super) fn parameters(kernel: cl_kernel) -> Result<Vec<Parameter>, cl_int> {
    let count = kernel::get_kernel_info(kernel, kernel::CL_KERNEL_NUM_ARGS)?.to_uint();
    (0..count).map(|index| parameter(kernel, index)).collect()
}

fn parameter(kernel: cl_kernel, index: u32) -> Result<Parameter, cl_int> {
    let ask = |question| get_kernel_arg_info(kernel, index, question);
    let declared = String::from(ask(kernel::CL_KERNEL_ARG_TYPE_NAME)?);
    let is_const =
        ask(kernel::CL_KERNEL_ARG_TYPE_QUALIFIER)?.to_ulong() & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST) != 0;
    // Only images and pipes have an access qualifier.
    let is_image = ask(kernel::CL_KERNEL_ARG_ACCESS_QUALIFIER)?.to_uint() != kernel::CL_KERNEL_ARG_ACCESS_NONE;
    let vector = vector_type(declared.trim_end_matches(['*', ' ']));
    let element = vector.map(|(number, _)| number);
    let role = match ask(kernel::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.to_uint() {
        _ if matches!(&*declared, "sampler_t" | "queue_t") => Role::Unsupported,
        kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => Role::Local { element, bytes: None },
        kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE if declared.rsplit(' ').next() == Some(LAYOUT_TYPE) => Role::Layout,
        kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE => Role::Value {
            numbers: vector.map(|(number, lanes)| (0..lanes).map(|lane| (lane * number.size(), number)).collect()),
            // Three lanes take the room of four.
            bytes: vector.map(|(number, lanes)| lanes.next_power_of_two() * number.size()),
        },
        _ if is_image && !declared.ends_with('*') => Role::Unsupported,
        space => {
            let written = !is_const && space != kernel::CL_KERNEL_ARG_ADDRESS_CONSTANT;
            let triples = matches!(vector, Some((_, 3)));
            Role::Array { element, triples, min_bytes: 0, written, exclusive: written }
        }
    };
    Ok(Parameter { name: as_written(&String::from(ask(kernel::CL_KERNEL_ARG_NAME)?)).into(), declared, role })
}

/// A name from the driver as the source has it. PoCL renames whatever shares its name with a built-in, such as `step`.
pub(super) fn as_written(name: &str) -> &str {
    name.strip_prefix("_cl_").unwrap_or(name)
}

/// The numbers of a built-in type such as `uint` or `float4`, and how many it has.
fn vector_type(name: &str) -> Option<(Number, usize)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let lanes = match &name[stem.len()..] {
        "" => 1,
        digits => digits.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?,
    };
    let number = match &*stem.replace("unsigned ", "u") {
        "half" => Number::Float(2),
        "float" => Number::Float(4),
        "double" => Number::Float(8),
        "char" => Number::Signed(1),
        "short" => Number::Signed(2),
        "int" => Number::Signed(4),
        "long" => Number::Signed(8),
        "uchar" => Number::Unsigned(1),
        "ushort" => Number::Unsigned(2),
        "uint" => Number::Unsigned(4),
        "ulong" => Number::Unsigned(8),
        _ => return None,
    };
    Some((number, lanes))
}
