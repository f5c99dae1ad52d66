//! Finds barriers that only some threads of a workgroup may reach.
//!
//! WGSL forbids those, but `naga` lets them pass. In OpenCL C they are undefined, and crash drivers for CPUs. This is the
//! specification's analysis, except that whatever a function gets by pointer counts as varying between threads.

use std::collections::HashMap;

use naga::{AddressSpace, Binding, Block, BuiltIn, Expression, Function, Handle, Statement, StorageAccess, TypeInner};

use super::{Result, Unsupported};

/// A function, whether only some threads call it, and which of its arguments vary.
type Call = (Handle<Function>, bool, Vec<bool>);

/// Checks the kernels, and the functions that are `exported` for any thread to call.
pub(super) fn check(ir: &naga::Module, exported: &dyn Fn(&str) -> bool) -> Result<()> {
    let known = &mut HashMap::new();
    for entry in &ir.entry_points {
        let arguments = entry.function.arguments.iter().map(|given| varies(ir, given.ty, given.binding.as_ref()));
        Walk::through(ir, known, &entry.function, false, &arguments.collect::<Vec<_>>())?;
    }
    for (_, function) in ir.functions.iter().filter(|(_, function)| function.name.as_deref().is_some_and(exported)) {
        Walk::through(ir, known, function, true, &vec![true; function.arguments.len()])?;
    }
    Ok(())
}

fn varies(ir: &naga::Module, ty: Handle<naga::Type>, binding: Option<&Binding>) -> bool {
    if let TypeInner::Struct { members, .. } = &ir.types[ty].inner {
        return members.iter().any(|member| varies(ir, member.ty, member.binding.as_ref()));
    }
    let built_in = binding.and_then(Binding::to_built_in);
    !matches!(built_in, Some(BuiltIn::WorkGroupId | BuiltIn::WorkGroupSize | BuiltIn::NumWorkGroups))
}

/// What may differ between threads at one point of a function.
#[derive(Clone, PartialEq)]
struct State {
    locals: Vec<bool>,
    /// Whether some threads have taken another branch, left the loop or returned.
    branched: bool,
    broken: bool,
    continued: bool,
    returned: bool,
}

impl State {
    fn is_divergent(&self) -> bool {
        self.branched || self.broken || self.continued || self.returned
    }

    fn join(&mut self, other: &Self) {
        self.locals.iter_mut().zip(&other.locals).for_each(|(own, other)| *own |= other);
        self.broken |= other.broken;
        self.continued |= other.continued;
        self.returned |= other.returned;
    }
}

struct Walk<'a> {
    ir: &'a naga::Module,
    /// Whether the result of each call so far varies.
    known: &'a mut HashMap<Call, bool>,
    function: &'a Function,
    arguments: &'a [bool],
    /// Whether each expression's value varies. For a pointer, that is its address.
    values: Vec<bool>,
    state: State,
    /// The join of the states at the jumps within the present loop.
    jumps: State,
    result: bool,
}

impl<'a> Walk<'a> {
    /// Whether the function's result varies.
    fn through(
        ir: &'a naga::Module,
        known: &'a mut HashMap<Call, bool>,
        function: &'a Function,
        branched: bool,
        arguments: &'a [bool],
    ) -> Result<bool> {
        let locals = vec![false; function.local_variables.len()];
        let state = State { locals, branched, broken: false, continued: false, returned: false };
        let values = vec![false; function.expressions.len()];
        let mut walk = Self { ir, known, function, arguments, values, jumps: state.clone(), state, result: false };
        walk.block(&function.body).map(|()| walk.result)
    }

    fn varies(&self, value: Handle<Expression>) -> bool {
        match self.function.expressions[value] {
            Expression::FunctionArgument(place) => self.arguments[place as usize],
            _ => self.values[value.index()],
        }
    }

    /// The variable or parameter that a pointer points into.
    fn root(&self, mut pointer: Handle<Expression>) -> &'a Expression {
        while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
            self.function.expressions[pointer]
        {
            pointer = base;
        }
        &self.function.expressions[pointer]
    }

    fn evaluate(&self, value: Handle<Expression>) -> bool {
        let any = |operands: &[Handle<Expression>]| operands.iter().any(|&operand| self.varies(operand));
        match self.function.expressions[value] {
            Expression::Load { pointer } => {
                let contents_vary = match *self.root(pointer) {
                    Expression::LocalVariable(local) => self.state.locals[local.index()],
                    Expression::GlobalVariable(global) => !matches!(
                        self.ir.global_variables[global].space,
                        AddressSpace::Uniform | AddressSpace::Storage { access: StorageAccess::LOAD }
                    ),
                    _ => true,
                };
                contents_vary || self.varies(pointer)
            }
            Expression::ArrayLength(_) => false,
            Expression::AccessIndex { base: a, .. }
            | Expression::Splat { value: a, .. }
            | Expression::Swizzle { vector: a, .. }
            | Expression::Unary { expr: a, .. }
            | Expression::Relational { argument: a, .. }
            | Expression::As { expr: a, .. }
            | Expression::Bitcast { expr: a, .. } => any(&[a]),
            Expression::Access { base: a, index: b } | Expression::Binary { left: a, right: b, .. } => any(&[a, b]),
            Expression::Select { condition, accept, reject } => any(&[condition, accept, reject]),
            Expression::Compose { ref components, .. } => any(components),
            Expression::Math { arg, arg1, arg2, arg3, .. } => {
                [Some(arg), arg1, arg2, arg3].into_iter().flatten().any(|operand| self.varies(operand))
            }
            _ => true,
        }
    }

    fn block(&mut self, block: &'a Block) -> Result<()> {
        for (statement, &span) in block.span_iter() {
            let divergent = self.state.is_divergent();
            match *statement {
                Statement::ControlBarrier(_) | Statement::WorkGroupUniformLoad { .. } if divergent => {
                    let message = "OpenCL cannot run a barrier that only some threads of a workgroup may reach".into();
                    return Err(Unsupported { span, message });
                }
                Statement::WorkGroupUniformLoad { pointer, result } => {
                    self.values[result.index()] = self.varies(pointer)
                }
                Statement::Emit(ref values) => {
                    values.clone().for_each(|value| self.values[value.index()] = self.evaluate(value));
                }
                Statement::Block(ref block) => self.block(block)?,
                Statement::If { condition, ref accept, ref reject } => self.branch(condition, [accept, reject])?,
                Statement::Switch { selector, ref cases } => {
                    // Only cases without statements fall through.
                    let broken = (self.state.broken, self.jumps.broken);
                    self.branch(selector, cases.iter().map(|case| &case.body))?;
                    self.state.join(&self.jumps);
                    (self.state.broken, self.jumps.broken) = broken;
                }
                Statement::Loop { ref body, ref continuing, break_if } => self.repeat(body, continuing, break_if)?,
                Statement::Break => {
                    self.state.broken |= divergent;
                    self.jumps.join(&self.state);
                }
                Statement::Continue => {
                    self.state.continued |= divergent;
                    self.jumps.join(&self.state);
                }
                Statement::Return { value } => {
                    self.state.returned |= divergent;
                    self.result |= divergent || value.is_some_and(|value| self.varies(value));
                }
                Statement::Store { pointer, value } => {
                    if let Expression::LocalVariable(local) = *self.root(pointer) {
                        let is_whole = matches!(self.function.expressions[pointer], Expression::LocalVariable(_));
                        let rest = !is_whole && self.state.locals[local.index()];
                        self.state.locals[local.index()] =
                            rest || divergent || self.varies(pointer) || self.varies(value);
                    }
                }
                Statement::Atomic { result: Some(result), .. } => self.values[result.index()] = true,
                Statement::Call { function, ref arguments, result } => {
                    let varies = self.call(function, arguments)?;
                    result.into_iter().for_each(|result| self.values[result.index()] = varies);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn branch(&mut self, selector: Handle<Expression>, blocks: impl IntoIterator<Item = &'a Block>) -> Result<()> {
        let start = State { branched: self.state.branched || self.varies(selector), ..self.state.clone() };
        let mut end = self.state.clone();
        for block in blocks {
            self.state = start.clone();
            self.block(block)?;
            end.join(&self.state);
        }
        self.state = end;
        Ok(())
    }

    /// Goes round until nothing more can vary at the start.
    fn repeat(&mut self, body: &'a Block, continuing: &'a Block, break_if: Option<Handle<Expression>>) -> Result<()> {
        let (before, outer) = (self.state.clone(), std::mem::replace(&mut self.jumps, self.state.clone()));
        loop {
            let start = self.state.clone();
            self.block(body)?;
            self.state.join(&self.jumps);
            self.block(continuing)?;
            self.state.broken |= break_if.is_some_and(|condition| self.varies(condition));
            self.state.join(&start);
            if self.state == start {
                break;
            }
        }
        (self.state.broken, self.state.continued, self.jumps) = (before.broken, before.continued, outer);
        Ok(())
    }

    fn call(&mut self, function: Handle<Function>, arguments: &[Handle<Expression>]) -> Result<bool> {
        let call = (function, self.state.is_divergent(), arguments.iter().map(|&given| self.varies(given)).collect());
        for &argument in arguments {
            if let Expression::LocalVariable(local) = *self.root(argument) {
                self.state.locals[local.index()] = true;
            }
        }
        if let Some(&varies) = self.known.get(&call) {
            return Ok(varies);
        }
        let varies = Walk::through(self.ir, self.known, &self.ir.functions[function], call.1, &call.2)?;
        self.known.insert(call, varies);
        Ok(varies)
    }
}
