//! An entry point's parameters: the variables that it uses, with each member of a uniform struct on its own.

use naga::common::wgsl::TypeContext;
use naga::proc::IndexableLength;
use naga::valid::GlobalUse;
use naga::{AddressSpace, ArraySize, Handle, Type, TypeInner};

use super::Module;
use crate::error::{Result, ensure, error};
use crate::hal::DeviceInfo;
use crate::hal::program::{Binding, LAYOUT_TYPE, Number, Parameter, Role};

pub(in crate::hal) struct Signature {
    pub parameters: Vec<Parameter>,
    pub slots: Vec<Slot>,
    pub workgroup: [usize; 3],
    pub workgroup_memory_bytes: usize,
}

/// One binding of a bind group.
pub(in crate::hal) struct Slot {
    pub place: naga::ResourceBinding,
    pub contents: Contents,
}

pub(in crate::hal) enum Contents {
    /// The buffer of this parameter.
    Storage(usize),
    /// So many bytes, with these parameters at these offsets.
    Uniform(usize, Vec<(usize, usize)>),
}

impl Contents {
    /// The buffer or the bytes that a launch gives it. Bytes are padded to a multiple of 16.
    pub fn binding(&self, given: &[Binding]) -> Result<Binding> {
        let mismatch = || error!(Argument, "an argument does not have its parameter's form");
        match self {
            &Self::Storage(parameter) => match &given[parameter] {
                // No more than the array, so that `arrayLength` and the bounds checks go by it.
                Binding::Buffer(handle, bytes) => Ok(Binding::Buffer(handle.clone(), bytes.next_multiple_of(4))),
                _ => Err(mismatch()),
            },
            Self::Uniform(bytes, members) => {
                let mut block = vec![0; bytes.next_multiple_of(16)];
                for &(parameter, offset) in members {
                    let Binding::Bytes(bytes) = &given[parameter] else { return Err(mismatch()) };
                    block.get_mut(offset..offset + bytes.len()).ok_or_else(mismatch)?.copy_from_slice(bytes);
                }
                Ok(Binding::Bytes(block))
            }
        }
    }
}

impl Signature {
    /// That of a kernel which the module has, if it is within the device's limits.
    pub fn of(
        module: &Module<'_>,
        kernel: &str,
        overrides: &[(String, f64)],
        device: &DeviceInfo,
        max_uniform_bytes: u64,
    ) -> Result<Self> {
        let entry = module.ir.entry_points.iter().position(|entry| entry.name == kernel).unwrap_or_default();
        let (ir, uses) = (&module.ir, module.analysis.get_entry_point(entry));
        // Sizes may depend on overrides.
        let (sized, _) = module.specialised(kernel, overrides)?;
        let workgroup = sized.entry_points.first().map_or([1; 3], |entry| entry.workgroup_size.map(|n| n as usize));

        let mut signature = Self { parameters: Vec::new(), slots: Vec::new(), workgroup, workgroup_memory_bytes: 0 };
        for (handle, variable) in ir.global_variables.iter().filter(|&(handle, _)| !uses[handle].is_empty()) {
            let name = variable.name.as_deref().unwrap_or_default();
            let contents = match variable.space {
                AddressSpace::Private => continue,
                AddressSpace::Uniform => {
                    let (bytes, most) = (size(ir, variable.ty) as u64, max_uniform_bytes);
                    ensure!(bytes <= most, Limit, "the uniform `{name}` has {bytes} bytes, past the limit of {most}");
                    signature.add_uniform(ir, name, variable.ty)
                }
                AddressSpace::Storage { access } => {
                    let role = Role::Array {
                        element: element(ir, variable.ty),
                        triples: is_array_of_triples(ir, variable.ty),
                        min_bytes: size(ir, variable.ty),
                        written: uses[handle].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
                        exclusive: access.contains(naga::StorageAccess::STORE),
                    };
                    Contents::Storage(signature.add(ir, name, variable.ty, role))
                }
                AddressSpace::WorkGroup => {
                    let twin = sized.global_variables.iter().find(|(_, twin)| twin.name == variable.name);
                    let bytes = twin.map_or(0, |(_, twin)| size(&sized, twin.ty));
                    signature.workgroup_memory_bytes += bytes;
                    let role = Role::Local { element: element(ir, variable.ty), bytes: Some(bytes) };
                    signature.add(ir, name, variable.ty, role);
                    continue;
                }
                _ => {
                    signature.add(ir, name, variable.ty, Role::Unsupported);
                    continue;
                }
            };
            signature.slots.extend(variable.binding.map(|place| Slot { place, contents }));
        }
        device.ensure_allows_workgroup(workgroup)?;
        let (bytes, room) = (signature.workgroup_memory_bytes, device.workgroup_memory_bytes());
        ensure!(
            bytes <= room,
            Limit,
            "`{kernel}` needs {bytes} bytes of local memory, past the limit of {room} on {device}"
        );
        Ok(signature)
    }

    fn add(&mut self, ir: &naga::Module, name: &str, ty: Handle<Type>, role: Role) -> usize {
        self.parameters.push(Parameter { name: name.into(), declared: ir.to_ctx().type_to_string(ty), role });
        self.parameters.len() - 1
    }

    fn add_uniform(&mut self, ir: &naga::Module, name: &str, ty: Handle<Type>) -> Contents {
        let is_layout = |ty: Handle<Type>| ir.types[ty].name.as_deref() == Some(LAYOUT_TYPE);
        let members = match &ir.types[ty].inner {
            TypeInner::Struct { members, .. } if !is_layout(ty) => (members.iter())
                .map(|member| (member.name.as_deref().unwrap_or_default(), member.ty, member.offset as usize))
                .filter(|(name, ..)| !name.starts_with('_'))
                .collect(),
            _ => vec![(name, ty, 0)],
        };
        let add = |(name, ty, offset)| {
            let value = || Role::Value { numbers: numbers(ir, ty, 0), bytes: Some(size(ir, ty)) };
            (self.add(ir, name, ty, if is_layout(ty) { Role::Layout } else { value() }), offset)
        };
        Contents::Uniform(size(ir, ty), members.into_iter().map(add).collect())
    }
}

/// An array of any length counts one element.
fn size(ir: &naga::Module, ty: Handle<Type>) -> usize {
    match ir.types[ty].inner {
        TypeInner::Array { size, stride, .. } => length(ir, size).saturating_mul(stride as usize),
        ref other => other.try_size(ir.to_ctx()).unwrap_or(0) as usize,
    }
}

fn length(ir: &naga::Module, size: ArraySize) -> usize {
    match size.resolve(ir.to_ctx()) {
        Ok(IndexableLength::Known(length)) => length as usize,
        _ => 1,
    }
}

fn is_array_of_triples(ir: &naga::Module, ty: Handle<Type>) -> bool {
    let TypeInner::Array { base, .. } = ir.types[ty].inner else { return false };
    matches!(ir.types[base].inner, TypeInner::Vector { size: naga::VectorSize::Tri, .. })
}

fn number(scalar: naga::Scalar) -> Option<Number> {
    match scalar.kind {
        naga::ScalarKind::Float => Some(Number::Float(scalar.width.into())),
        naga::ScalarKind::Sint => Some(Number::Signed(scalar.width.into())),
        naga::ScalarKind::Uint => Some(Number::Unsigned(scalar.width.into())),
        _ => None,
    }
}

/// The type of all the numbers in a type, if they have only one.
fn element(ir: &naga::Module, ty: Handle<Type>) -> Option<Number> {
    match ir.types[ty].inner {
        TypeInner::Array { base, .. } => element(ir, base),
        TypeInner::Struct { ref members, .. } => {
            members.iter().map(|member| element(ir, member.ty)).reduce(|a, b| a.filter(|_| a == b))?
        }
        TypeInner::Atomic(scalar) => number(scalar),
        ref other => number(other.scalar()?),
    }
}

/// The numbers of a value that starts at `offset`, in order, each with its own offset.
fn numbers(ir: &naga::Module, ty: Handle<Type>, offset: usize) -> Option<Vec<(usize, Number)>> {
    // Three rows take the room of four.
    let columns = |columns: usize, rows: usize, scalar| {
        let number = number(scalar)?;
        let place = |k: usize| offset + (k / rows * rows.next_power_of_two() + k % rows) * number.size();
        Some((0..columns * rows).map(|k| (place(k), number)).collect())
    };
    let parts: Option<Vec<_>> = match ir.types[ty].inner {
        TypeInner::Scalar(scalar) => return columns(1, 1, scalar),
        TypeInner::Vector { size, scalar } => return columns(1, size as usize, scalar),
        TypeInner::Matrix { columns: count, rows, scalar } => return columns(count as usize, rows as usize, scalar),
        TypeInner::Array { base, size, stride } => {
            (0..length(ir, size)).map(|k| numbers(ir, base, offset + k * stride as usize)).collect()
        }
        TypeInner::Struct { ref members, .. } => {
            members.iter().map(|member| numbers(ir, member.ty, offset + member.offset as usize)).collect()
        }
        _ => None,
    };
    Some(parts?.concat())
}
