//! An entry point: its parameters, its variables and its built-in values.

use naga::{
    AddressSpace, Binding, Block, BuiltIn, Expression, GlobalVariable, Handle, ResourceBinding, Scalar, Statement,
};

use super::places::Place;
use super::statements::Body;
use super::types::{Type, Value};
use super::{Result, Writer, identifier};

/// The most memory that a thread's variables take in a user's kernel. On a CPU they lie on a stack, for a whole
/// workgroup at once.
pub(super) const MAX_PRIVATE_BYTES: usize = 16 << 10;
const MAX_STACK_BYTES: usize = 4 << 20;
/// Uniforms of up to this size in all are passed by value. Every device takes twice as much.
const MAX_BYTES_BY_VALUE: usize = 512;

/// Without it, PoCL can take a branch after the last barrier for one that all threads follow alike.
const CLOSING_BARRIER: &str = "#ifdef POCL_DEVICE_ADDRESS_BITS\n    barrier(CLK_LOCAL_MEM_FENCE);\n#endif\n";

/// What one parameter of a translated kernel takes from a binding.
#[derive(Clone, Copy)]
pub(crate) enum Argument {
    Buffer(ResourceBinding),
    /// The bytes of a uniform, padded to a multiple of 16.
    Bytes(ResourceBinding),
    /// How many elements fit in the buffer after `offset`, as a `uint`.
    Length {
        of: ResourceBinding,
        offset: usize,
        stride: usize,
    },
}

/// What a kernel has before its statements.
#[derive(Default)]
struct Head {
    parameters: Vec<String>,
    arguments: Vec<Argument>,
    declarations: Vec<String>,
    /// The statements that make workgroup memory zero.
    clearing: Vec<String>,
}

impl Writer<'_> {
    /// Writes the module's only entry point.
    pub(super) fn kernel(&mut self, name: &str) -> Result<(String, Vec<Argument>)> {
        let (ir, info) = (self.ir, self.analysis.get_entry_point(0));
        let (function, size @ [x, y, z]) = (&ir.entry_points[0].function, ir.entry_points[0].workgroup_size);
        let threads = size.iter().fold(1_usize, |count, &extent| count.saturating_mul(extent as usize)).max(1);
        self.max_private_bytes = MAX_PRIVATE_BYTES.min(MAX_STACK_BYTES / threads);

        let mut head = Head::default();
        if !self.options.prelude.is_empty() {
            self.adopt_arrays()?;
            head.parameters.push("BINDINGS".into());
            self.shared.push(["BINDINGS".into(), "BOUND".into()]);
        }
        // A private variable may be passed by pointer and never used.
        let used = ir.global_variables.iter();
        let used: Vec<_> = used
            .filter(|&(handle, variable)| !info[handle].is_empty() || variable.space == AddressSpace::Private)
            .collect();
        let uniforms = used.iter().filter(|(_, variable)| variable.space == AddressSpace::Uniform);
        let sizes = uniforms.map(|(_, variable)| ir.types[variable.ty].inner.try_size(ir.to_ctx()).unwrap_or(u32::MAX));
        let by_value =
            sizes.map(|bytes| u64::from(bytes).next_multiple_of(16)).sum::<u64>() <= MAX_BYTES_BY_VALUE as u64;
        for (handle, _) in used {
            self.locate(ir.global_variables.get_span(handle));
            self.globals[handle.index()] = self.global(handle, by_value, (size, threads), &mut head)?;
        }
        if !head.clearing.is_empty() {
            head.clearing.push("barrier(CLK_LOCAL_MEM_FENCE);".into());
        }

        let mut given = Vec::new();
        for (place, argument) in (0..).zip(&function.arguments) {
            let expression =
                function.expressions.iter().find(|(_, found)| **found == Expression::FunctionArgument(place));
            self.locate(expression.map(|(handle, _)| function.expressions.get_span(handle)).unwrap_or_default());
            given.push(self.built_in(argument.ty, argument.binding.as_ref(), size)?);
        }
        let mut body = Body::new(self, function, info);
        head.declarations.iter().chain(&head.clearing).for_each(|line| body.line(line));
        for (place, (value, argument)) in given.into_iter().zip(&function.arguments).enumerate() {
            body.argument(identifier("a", place, argument.name.as_deref()), &value)?;
        }
        let mut statements = function.body.clone();
        drop_last_returns(&mut statements);
        let (parameters, mut body) = (head.parameters.join(", "), body.write(&statements)?);
        if ends_together(&statements) {
            body += CLOSING_BARRIER;
        }
        let attribute = format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))");
        Ok((format!("kernel {attribute} void {name}({parameters}) {{\n{body}}}\n"), head.arguments))
    }

    /// Declares a variable of the module in the kernel, and has it passed to every function.
    fn global(
        &mut self,
        handle: Handle<GlobalVariable>,
        by_value: bool,
        (size, threads): ([u32; 3], usize),
        head: &mut Head,
    ) -> Result<Option<Place>> {
        let variable = &self.ir.global_variables[handle];
        if self.is_in_prelude(self.ir.global_variables.get_span(handle)) {
            // Only the prelude's own functions know how its buffers lie.
            let name = variable.name.clone().filter(|_| variable.space == AddressSpace::Uniform);
            return name.map(|name| Ok(Place::constant(self.declared(variable.ty)?, name))).transpose();
        }
        let (ty, name) = (self.declared(variable.ty)?, identifier("g", handle.index(), variable.name.as_deref()));
        let (pointer, place) = match (variable.space, variable.binding) {
            (AddressSpace::Uniform, Some(binding)) if by_value => {
                let block = identifier(&format!("{}u", self.options.prefix), handle.index(), None);
                let bytes = self.size_of(&ty).next_multiple_of(16);
                self.definitions +=
                    &format!("typedef struct {{ uchar e[{bytes}]; }} __attribute__((aligned(8))) {block};\n\n");
                head.parameters.push(format!("{block} {name}_value"));
                head.arguments.push(Argument::Bytes(binding));
                head.declarations.push(format!("private uchar* const {name} = {name}_value.e;"));
                ("private uchar*".into(), Place::in_bytes(ty, "private", &name))
            }
            (AddressSpace::Uniform | AddressSpace::Storage { .. }, Some(binding)) => {
                head.parameters.push(format!("global uchar* {name}"));
                head.arguments.push(Argument::Buffer(binding));
                let (offset, last) = self.members(&ty)?.pop().map_or((0, ty.clone()), |last| (last.offset, last.ty));
                if let Type::Array { len: None, stride, .. } = last {
                    head.parameters.push(format!("uint {name}_length"));
                    head.arguments.push(Argument::Length { of: binding, offset, stride });
                    self.shared.push([format!("const uint {name}_length"), format!("{name}_length")]);
                }
                ("global uchar*".into(), Place::in_bytes(ty, "global", &name))
            }
            (AddressSpace::WorkGroup, _) => {
                let declared = self.name_of(&ty)?;
                head.declarations.push(format!("local {declared} {name}_value;"));
                head.declarations.push(format!("local {declared}* const {name} = &{name}_value;"));
                if self.options.checked {
                    let (element, len, part) = match &ty {
                        Type::Array { element, len, .. } => (&**element, len.unwrap_or(0), ".e[k]"),
                        whole => (whole, 1, ""),
                    };
                    let (first, zero) = (local_index(size), self.zero(element)?.whole());
                    let each = format!("for (uint k = {first}; k < {len}u; k += {threads}u)");
                    head.clearing.push(format!("{each} {name}_value{part} = {zero};"));
                }
                (format!("local {declared}*"), Place::variable(ty, "local", format!("(*{name})")))
            }
            (AddressSpace::Private, _) => {
                self.reserve(&ty)?;
                let initial = match variable.init {
                    Some(init) => self.constant(&self.ir.global_expressions, init)?,
                    None => self.zero(&ty)?,
                };
                let declared = self.name_of(&ty)?;
                head.declarations.push(format!("{declared} {name}_value = {};", initial.whole()));
                head.declarations.push(format!("{declared}* const {name} = &{name}_value;"));
                (format!("{declared}*"), Place::variable(ty, "private", format!("(*{name})")))
            }
            _ => return self.unsupported("a variable in this address space"),
        };
        self.shared.push([format!("{pointer} const {name}"), name]);
        Ok(Some(place))
    }

    /// Counts a variable of each thread. Scalars and vectors end up in registers.
    pub(super) fn reserve(&mut self, ty: &Type) -> Result<()> {
        self.private_bytes = self.private_bytes.saturating_add(Some(self.size_of(ty)).filter(|&n| n > 64).unwrap_or(0));
        if self.options.checked && self.private_bytes > self.max_private_bytes {
            return self
                .unsupported(&format!("over {} bytes of arrays in a thread, copies included", self.max_private_bytes));
        }
        Ok(())
    }

    /// An argument of the entry point.
    fn built_in(&mut self, ty: Handle<naga::Type>, binding: Option<&Binding>, size: [u32; 3]) -> Result<Value> {
        if let naga::TypeInner::Struct { members, .. } = &self.ir.types[ty].inner {
            let members = members.iter().map(|member| self.built_in(member.ty, member.binding.as_ref(), size));
            let members = members.collect::<Result<Vec<_>>>()?;
            return self.compose(&Type::Struct(ty), &members);
        }
        let function = match binding.and_then(Binding::to_built_in) {
            Some(BuiltIn::LocalInvocationIndex) => return Ok(Value::of_lanes(Scalar::U32, vec![local_index(size)])),
            Some(BuiltIn::GlobalInvocationId) => "get_global_id",
            Some(BuiltIn::LocalInvocationId) => "get_local_id",
            Some(BuiltIn::WorkGroupId) => "get_group_id",
            Some(BuiltIn::WorkGroupSize) => "get_local_size",
            Some(BuiltIn::NumWorkGroups) => "get_num_groups",
            _ => return self.unsupported("the built-in values of subgroups"),
        };
        Ok(Value::of_lanes(Scalar::U32, (0..3).map(|axis| format!("((uint){function}({axis}))")).collect()))
    }
}

/// Removes the returns that only lead to a kernel's end. `naga` adds one to each branch of a last statement.
fn drop_last_returns(block: &mut Block) {
    match block.last_mut() {
        Some(Statement::Return { .. }) => block.cull(block.len() - 1..),
        Some(Statement::Block(inner)) => drop_last_returns(inner),
        Some(Statement::If { accept, reject, .. }) => [accept, reject].into_iter().for_each(drop_last_returns),
        Some(Statement::Switch { cases, .. }) => {
            cases.iter_mut().filter(|case| !case.fall_through).for_each(|case| drop_last_returns(&mut case.body));
        }
        _ => {}
    }
}

/// Whether a barrier follows every early return, so that a workgroup comes to the end whole or not at all.
fn ends_together(body: &[Statement]) -> bool {
    let mut last = body
        .iter()
        .rev()
        .take_while(|statement| !contains(statement, &|inner| matches!(inner, Statement::Return { .. })));
    last.any(|statement| contains(statement, &|inner| matches!(inner, Statement::ControlBarrier(_))))
}

fn contains(statement: &Statement, is_wanted: &dyn Fn(&Statement) -> bool) -> bool {
    let within = |block: &Block| block.iter().any(|inner| contains(inner, is_wanted));
    match statement {
        Statement::Block(block) => within(block),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Loop { body, continuing, .. } => within(body) || within(continuing),
        Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
        other => is_wanted(other),
    }
}

fn local_index([x, y, z]: [u32; 3]) -> String {
    match (y, z) {
        (1, 1) => "((uint)get_local_id(0))".into(),
        _ => format!("((uint)((get_local_id(2) * {y} + get_local_id(1)) * {x} + get_local_id(0)))"),
    }
}
